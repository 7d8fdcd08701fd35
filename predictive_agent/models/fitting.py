"""Fitting the models to the buffer: screen the channels, drop outdated transitions, select features, grow trees."""

from typing import NamedTuple

from predictive_agent._utils.arrays import BoolArray, FloatArray, IntArray, RecordArray
from predictive_agent.buffer.rows import BufferView
from predictive_agent.config import Config
from predictive_agent.features.candidates import include_features
from predictive_agent.features.extraction import FeatureKeys
from predictive_agent.features.screening import find_velocity_features, select_initial_features
from predictive_agent.models.behavior import BehaviorPolicyModel, fit_behavior_tree
from predictive_agent.models.change_detection import (
    detect_change_point,
    detect_range_expansion,
    find_latest_time_split,
)
from predictive_agent.models.diagnostics import (
    ModelDiagnostics,
    RewardStatistics,
    compute_diagnostics,
    compute_reward_statistics,
)
from predictive_agent.models.dynamics import REWARD_TREE, TERMINATION_TREE, TreeDynamicsModel
from predictive_agent.models.faults import find_fault_free, find_faulty_features
from predictive_agent.models.feature_search import get_warm_start_features, select_features_forward
from predictive_agent.models.layout import InputLayout
from predictive_agent.models.masks import MaskModel, fit_mask_model


class ModelFitResult(NamedTuple):
    model: TreeDynamicsModel
    behavior_model: BehaviorPolicyModel
    masks: MaskModel
    layout: InputLayout
    candidates: RecordArray  # (candidate_count,)
    is_selected: BoolArray  # (candidate_count,): the model's features
    diagnostics: ModelDiagnostics
    rewards: RewardStatistics
    is_reward_predictable: bool
    change_row: int  # the environment has not changed since this row
    valid_rows: IntArray  # the transitions that are not outdated
    fault_free_rows: IntArray  # those of them without a sensor fault, which show the dynamics
    faulty_features: RecordArray  # whose outliers are such faults
    warm_start_features: FeatureKeys  # for the next fit
    training_rows: dict[int, IntArray]  # by index in `model.roots`: the rows that the nodes' ranges index

    @property
    def is_discrete(self) -> bool:
        """Whether all the model's features are."""
        return bool(self.model.features["is_discrete"].all())


def fit_dynamics_model(
    rows: BufferView,
    next_rows: IntArray,
    candidates: RecordArray,
    action_components: FloatArray,
    max_lag: int,
    warm_start_features: FeatureKeys,
    config: Config,
) -> ModelFitResult:
    """Fit the models to the transitions that arrive at `next_rows`.

    `warm_start_features` start as selected, since a good policy no longer makes the errors that selected them.
    """
    recent_batch = rows.get_batch(next_rows[-config.model.recent_row_count :])
    is_selected = select_initial_features(rows, recent_batch, candidates, config.screening)
    discrete_features = candidates[is_selected & candidates["is_discrete"]]

    expansion_row, next_rows = detect_range_expansion(
        rows, next_rows, discrete_features["channel"], config.change
    )
    if 0 < len(discrete_features) == is_selected.sum():
        tested_rows = next_rows[-config.diagnostics.max_row_count :]
        if outdated_count := detect_change_point(
            rows, rows.get_batch(tested_rows), discrete_features, config.change
        ):
            next_rows = tested_rows[outdated_count:]
    batch = rows.get_batch(next_rows)

    velocity_features = find_velocity_features(rows, recent_batch, discrete_features, config.screening)
    is_selected = include_features(candidates, is_selected, velocity_features + warm_start_features)
    faulty_features = find_faulty_features(
        rows, batch, candidates[is_selected], config.outliers.max_transient_persistence
    )
    fault_free_batch = batch
    if len(faulty_features) and (is_fault_free := find_fault_free(rows, next_rows, faulty_features)).any():
        fault_free_batch = rows.get_batch(next_rows[is_fault_free])
    selected = select_features_forward(
        rows, batch, fault_free_batch, candidates, is_selected, action_components, config
    )
    transition_trees, reward_trees, is_selected = selected
    layout = transition_trees.layout
    model = transition_trees.create_model(*reward_trees.get_trees())

    diagnostics = compute_diagnostics(rows, fault_free_batch, model, max_lag, config)
    change_row = max(
        expansion_row,
        find_latest_time_split(rows, transition_trees, config.change.min_transition_conflict_count),
        find_latest_time_split(rows, reward_trees, config.change.min_reward_conflict_count),
    )
    tree_indices = [*layout.current_features.tolist(), REWARD_TREE, TERMINATION_TREE]
    training_rows = transition_trees.get_training_rows() + reward_trees.get_training_rows()
    masks = fit_mask_model(layout, rows, batch.rows[-config.planning.max_row_count :], config)
    behavior_nodes = fit_behavior_tree(layout, rows, recent_batch, config.tree)
    return ModelFitResult(
        model=model,
        behavior_model=BehaviorPolicyModel(layout, behavior_nodes, masks),
        masks=masks,
        layout=layout,
        candidates=candidates,
        is_selected=is_selected,
        diagnostics=diagnostics,
        rewards=compute_reward_statistics(batch, config),
        is_reward_predictable=reward_trees.is_reward_predictable(config.model),
        change_row=change_row,
        valid_rows=next_rows,
        faulty_features=faulty_features,
        fault_free_rows=fault_free_batch.next_rows,
        warm_start_features=get_warm_start_features(rows, selected, diagnostics.stochasticity, config),
        training_rows=dict(zip(tree_indices, training_rows, strict=True)),
    )

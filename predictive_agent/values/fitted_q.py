"""Fitted Q-iteration as an estimator, for environments that the model does not predict well enough to plan in."""

from collections import Counter

import numpy as np

from predictive_agent._utils.array_reader import ArrayReader
from predictive_agent._utils.arrays import FloatArray, IntArray, RecordArray
from predictive_agent._utils.fit_cache import CachedStep
from predictive_agent._utils.jit import DirectCall, jit
from predictive_agent.buffer.rows import ACTION_COLUMN, BufferView, TransitionBatch
from predictive_agent.config import RiskProfile
from predictive_agent.exploration.ensemble_bonus import (
    EnsembleBonus,
    EnsembleBonusWeights,
    compute_count_uncertainty,
    compute_ensemble_bonus,
    find_terminal_actions,
)
from predictive_agent.exploration.schedule import BonusSchedule
from predictive_agent.features.extraction import is_observation_feature, read_state, read_states
from predictive_agent.interfaces import ActionValues, Evidence, FeatureValues, FitContext
from predictive_agent.models.dynamics import ModelWorkspace, TreeDynamicsModel
from predictive_agent.models.q_forest import (
    QEstimate,
    QForest,
    create_training_data,
    fit_q_forest,
    predict_q_values,
)
from predictive_agent.models.q_forest_codec import decode_q_forest, encode_q_forest
from predictive_agent.regression.forest import find_leaves
from predictive_agent.values.model_evidence import get_model_evidence


class ForestQFunction:
    """A Q forest on `features`, read optimistically while exploring and pessimistically otherwise."""

    def __init__(self, context: FitContext, features: RecordArray) -> None:
        fit = context.model_fit
        self._fit = fit
        self._features = features
        batch = context.rows.get_batch(fit.valid_rows)
        profile = _select_risk_profile(context, batch)
        config = context.config.fitted_q
        row_count = min(
            config.max_row_count, config.max_value_count // max(len(features), context.action_count)
        )
        training_batch = batch.select(slice(-row_count, None))
        self._training_rows = training_batch.next_rows
        self.q_forest, mean_td_error = _load_or_fit_forest(
            context, training_batch, features, profile.shrinkage_exponent
        )
        self.bonus = EnsembleBonus(context, batch, profile, mean_td_error)
        self._unvisited_penalty = profile.pessimism_coefficient * context.settings.doubt * mean_td_error
        self._workspace = fit.model.create_workspace()
        self._state = np.zeros(len(features), np.float32)
        self._estimate = QEstimate.allocate(context.action_count)
        self._predict_at_row = DirectCall(_predict_at_row)
        self._fill_action_values = DirectCall(_fill_action_values)

    def estimate_action_values(
        self, rows: BufferView, row: int, candidates: IntArray, explore: bool, out: ActionValues
    ) -> None:
        self._predict_at_row(
            self.q_forest,
            self._features,
            self._fit.model,
            self._workspace,
            rows,
            row,
            self._state,
            self._estimate,
        )
        self._fill_action_values(
            self._estimate, self.bonus.weights, self._unvisited_penalty, candidates, explore, out
        )

    def get_evidence(self, buffer_rows: BufferView, rows: BufferView, row: int, action: int) -> Evidence:
        """Return the action's transitions in the state's leaves, by their weight in the mean."""
        forest = self.q_forest.forest
        state = read_states(rows, np.array([row]), self._features)
        leaves = find_leaves(forest, state)
        split_counts = Counter[int]()
        for node in leaves[:, 0]:
            while (node := forest.nodes["parent"][node]) >= 0:
                split_counts[int(forest.nodes["column"][node])] += 1
        feature_order = [index for index, _ in split_counts.most_common()]

        transitions = self._training_rows[buffer_rows.values[self._training_rows, ACTION_COLUMN] == action]
        states = read_states(buffer_rows, buffer_rows.metadata["previous_row"][transitions], self._features)
        shares_leaf = find_leaves(forest, states) == leaves
        weights = (1 / np.maximum(shares_leaf.sum(axis=1), 1)) @ shares_leaf
        order = np.lexsort((-transitions, -weights))[: np.count_nonzero(weights)]
        return get_model_evidence(self._fit, buffer_rows, rows, row, action)._replace(
            source="remembered returns",
            transitions=transitions[order],
            state=FeatureValues(self._features[feature_order], state[0, feature_order]),
        )


class FittedQEstimator:
    """Implements `ValueEstimator`. It learns only at refits."""

    def fit(self, context: FitContext) -> None:
        self._q_function = ForestQFunction(context, select_value_features(context))
        self._schedule = BonusSchedule(context, [self._q_function.bonus])

    def observe_transition(self, rows: BufferView, row: int) -> None:
        if self._schedule.is_phase_over(row):
            self._schedule.start_phase(row)

    def estimate_action_values(
        self, rows: BufferView, row: int, candidates: IntArray, explore: bool, out: ActionValues
    ) -> bool:
        self._q_function.estimate_action_values(rows, row, candidates, explore, out)
        return True

    def get_evidence(self, buffer_rows: BufferView, rows: BufferView, row: int, action: int) -> Evidence:
        return self._q_function.get_evidence(buffer_rows, rows, row, action)


def select_value_features(context: FitContext) -> RecordArray:
    """Return the model's features, and further candidates that may predict later rewards."""
    fit = context.model_fit
    lags, channels = fit.candidates["lag"], fit.candidates["channel"]
    is_observation = is_observation_feature(context.rows, fit.candidates) & (lags == 0)
    is_action = channels == context.rows.channel_count
    is_included = fit.is_selected | is_observation
    if (
        fit.is_selected & is_action
    ).any() and is_observation.sum() <= context.config.model.max_low_dimensional_count:
        # Where past actions matter, a lagged feature says little without all the actions since.
        has_history = is_action | np.isin(channels, channels[fit.is_selected & (lags > 0)])
        is_included |= has_history & (lags >= 0) & (lags <= context.config.fitted_q.action_history_length)
    return fit.candidates[is_included]


def _load_or_fit_forest(
    context: FitContext, batch: TransitionBatch, features: RecordArray, shrinkage_exponent: float
) -> tuple[QForest, float]:
    settings = context.settings

    def fit_forest() -> tuple[QForest, float]:
        data = create_training_data(context.rows, batch, features, context.model_fit)
        return fit_q_forest(data, shrinkage_exponent, settings, context.config, context.create_rng_state())

    def decode_forest(reader: ArrayReader) -> tuple[QForest, float]:
        return decode_q_forest(reader, len(features), context.action_count, batch.size, settings.trees)

    step = CachedStep("q_forest", fit_forest, encode_q_forest, decode_forest)
    return context.load_or_compute(step, features, shrinkage_exponent, *batch)


def _select_risk_profile(context: FitContext, batch: TransitionBatch) -> RiskProfile:
    config = context.config.fitted_q
    if context.model_fit.is_reward_predictable:
        return config.predictable_reward_profile
    terminal_action_count = find_terminal_actions(batch, context.action_count).sum()
    if (
        0 < terminal_action_count <= config.max_terminal_action_count
        and batch.size > config.terminal_choice_transition_count
    ):
        return config.terminal_choice_profile
    return config.default_profile


@jit
def _predict_at_row(
    q_forest: QForest,
    features: RecordArray,
    model: TreeDynamicsModel,
    workspace: ModelWorkspace,
    rows: BufferView,
    row: int,
    state: FloatArray,
    estimate: QEstimate,
) -> None:
    read_state(rows, row, features, state)
    if q_forest.adds_predicted_reward:
        read_state(rows, row, model.features, workspace.state)
    predict_q_values(q_forest, model, workspace, state, estimate)


@jit
def _fill_action_values(
    estimate: QEstimate,
    bonus_weights: EnsembleBonusWeights,
    unvisited_penalty: float,
    candidates: IntArray,
    explore: bool,
    out: ActionValues,
) -> None:
    for index, action in enumerate(candidates):
        q_value = estimate.q_values[action]
        if explore:
            bonus = compute_ensemble_bonus(bonus_weights, estimate, action)
        else:
            bonus = 0.0
            q_value -= unvisited_penalty * compute_count_uncertainty(estimate, action)
        out.q_values[index] = q_value
        out.optimistic_q_values[index] = q_value + bonus
        out.visit_counts[index] = estimate.visit_counts[action]

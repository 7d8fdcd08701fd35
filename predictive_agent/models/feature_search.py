"""Forward feature selection around the dynamics model: fit the trees, add a feature that explains their errors."""

from typing import NamedTuple

import numpy as np

from predictive_agent._utils.arrays import BoolArray, FloatArray, IntArray, RecordArray
from predictive_agent._utils.repeats import find_conflicts
from predictive_agent.buffer.rows import BufferView, TransitionBatch
from predictive_agent.config import Config, SelectionConfig
from predictive_agent.features.extraction import (
    FeatureKeys,
    get_feature_keys,
    hash_states,
    is_observation_feature,
)
from predictive_agent.features.selection import FeatureScorer
from predictive_agent.models.diagnostics import compute_stochasticity
from predictive_agent.models.layout import InputLayout
from predictive_agent.models.tree_sets import RewardTrees, TransitionTrees

GOLDEN_RATIO_FRACTION = 0.6180339887  # its multiples modulo 1 are a low-discrepancy sequence


class SelectedTrees(NamedTuple):
    transition_trees: TransitionTrees
    reward_trees: RewardTrees
    is_selected: BoolArray  # (candidate_count,)


def select_features_forward(
    rows: BufferView,
    batch: TransitionBatch,
    dynamics_batch: TransitionBatch,
    candidates: RecordArray,
    is_selected: BoolArray,
    action_components: FloatArray,
    config: Config,
) -> SelectedTrees:
    """Extend `is_selected`, and return the trees for the final selection.

    The transition trees use only `dynamics_batch`, a subset of `batch`.
    """
    feature_count = max(int(is_selected.sum()), 1)
    ranked_rows = _rank_by_diversity(rows, batch, candidates[is_selected])

    def sample_batch(ranked_rows: IntArray, row_count: float) -> TransitionBatch:
        size = int(np.clip(row_count, config.model.min_row_count, config.model.max_row_count))
        return rows.get_batch(np.sort(ranked_rows[:size]))

    ranked_dynamics_rows = ranked_rows
    if dynamics_batch.size < batch.size:
        ranked_dynamics_rows = ranked_rows[np.isin(ranked_rows, dynamics_batch.next_rows)]
    transition_batch = sample_batch(
        ranked_dynamics_rows, config.model.transition_fit_budget / feature_count**2
    )
    reward_batch = sample_batch(ranked_rows, config.model.reward_fit_budget / feature_count)
    scored_rows = _select_scored_rows(transition_batch.size, candidates[is_selected], config.selection)
    transition_scorer = FeatureScorer(rows, transition_batch, scored_rows, candidates, config)
    stride = reward_batch.size * len(candidates) // config.selection.reward_scoring_budget + 1
    reward_scorer = FeatureScorer(
        rows, reward_batch, np.arange(0, reward_batch.size, stride), candidates, config
    )

    def fit_trees(is_selected: BoolArray) -> SelectedTrees:
        layout = InputLayout(candidates[is_selected], action_components, config.model)
        transition_trees = TransitionTrees(layout, rows, transition_batch, config)
        return SelectedTrees(
            transition_trees, RewardTrees(transition_trees, rows, reward_batch, config), is_selected
        )

    current = fit_trees(is_selected)
    reward_only = None  # the trees before the features that only the dynamics need
    for _ in range(config.selection.max_round_count):
        transition_trees, reward_trees, is_selected = current
        if is_selected.all():
            break
        reward_inputs = reward_trees.get_action_inputs()
        extended = reward_scorer.select_for_reward(reward_trees.reward, reward_inputs, is_selected)
        if extended is not None:
            reward_only = None
        else:
            reward_only = reward_only or current
            transition_inputs = transition_trees.get_action_inputs()
            extended = transition_scorer.select_for_dynamics(
                transition_trees.targets, transition_inputs, is_selected
            )
        if extended is None:
            extended = reward_scorer.select_for_dynamics(
                [reward_trees.termination], reward_inputs, is_selected
            )
        if extended is None:
            break
        current = fit_trees(extended)

    features = candidates[current.is_selected]
    if reward_only and config.selection.revert_if_stochastic and features["is_discrete"].all():
        scored = transition_batch.select(scored_rows)
        pair_hashes = hash_states(rows, scored.rows, features) + scored.actions
        conflicts = find_conflicts(pair_hashes, hash_states(rows, scored.next_rows, features))
        if compute_stochasticity(*conflicts) > config.diagnostics.stochastic_threshold:
            return reward_only  # the lags have only split the data over more states
    return current


def get_warm_start_features(
    rows: BufferView, selected: SelectedTrees, stochasticity: float, config: Config
) -> FeatureKeys:
    """Return the features that the reward depends on, and the lags that have made the transitions deterministic."""
    if not config.selection.use_warm_start:
        return []
    transition_trees, reward_trees, _ = selected
    layout = transition_trees.layout
    min_gain = config.selection.min_gain
    keys = get_feature_keys(reward_trees.get_significant_features([reward_trees.reward.tree], min_gain))
    is_deterministic = stochasticity < config.diagnostics.deterministic_threshold
    if layout.is_low_dimensional and layout.features["is_discrete"].all() and is_deterministic:
        features = transition_trees.get_significant_features(transition_trees.get_trees(), min_gain)
        keys += get_feature_keys(features[(features["lag"] > 0) & is_observation_feature(rows, features)])
    return keys


def _select_scored_rows(row_count: int, features: RecordArray, config: SelectionConfig) -> IntArray:
    """Return the indices of the latest transitions, or with continuous features, of the first and the latest."""
    budget = config.scoring_budget // max(len(features), 1)
    count = int(np.clip(budget, config.min_scoring_row_count, config.max_scoring_row_count))
    indices = np.arange(row_count)
    if not features["is_discrete"].all() and row_count > 2 * count:
        # A good policy keeps continuous features so steady that their dependence on the past no longer shows.
        return np.union1d(indices[: count // 2], indices[-count // 2 :])
    return indices[-count:]


def _rank_by_diversity(rows: BufferView, batch: TransitionBatch, features: RecordArray) -> IntArray:
    """Return `batch.next_rows` with the latest transition of every state-action pair before a second of any.

    Among equals, recent transitions are more likely to come first, but early ones keep a share.
    """
    keys = (hash_states(rows, batch.rows, features) + 2 * batch.actions + (batch.rewards > 0))[::-1]
    order = np.argsort(keys, kind="stable")
    ages = np.arange(len(keys))
    ranks = np.empty(len(keys))
    ranks[order] = ages - np.searchsorted(keys[order], keys[order])
    ranks += (ages * GOLDEN_RATIO_FRACTION % 1) * np.sqrt((ages + 1) / (len(keys) + 1))
    return batch.next_rows[::-1][np.argsort(ranks)]

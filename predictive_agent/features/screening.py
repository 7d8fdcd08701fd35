"""Filtering out noise channels by univariate tests, before any tree is grown."""

import numpy as np

from predictive_agent._utils.arrays import BoolArray, FloatArray, IntArray, RecordArray
from predictive_agent.buffer.returns import compute_monte_carlo_returns
from predictive_agent.buffer.rows import ACTION_COLUMN, BufferView, TransitionBatch
from predictive_agent.config.features import ScreeningConfig
from predictive_agent.features.extraction import FeatureKeys, is_observation_feature, read_states
from predictive_agent.features.scoring import bin_by_quantile


def select_initial_features(
    rows: BufferView, batch: TransitionBatch, candidates: RecordArray, config: ScreeningConfig
) -> BoolArray:
    """Return which candidates are informative channels of the current observation."""
    is_selected = (candidates["lag"] == 0) & is_observation_feature(rows, candidates)
    features = candidates[is_selected]
    states = read_states(rows, batch.rows, features)
    next_states = read_states(rows, batch.next_rows, features)
    is_selected[is_selected] = find_informative_features(features, states, next_states, batch, config)
    return is_selected


def find_informative_features(
    features: RecordArray,
    states: FloatArray,
    next_states: FloatArray,
    batch: TransitionBatch,
    config: ScreeningConfig,
) -> BoolArray:
    """Return which features depend on the previous step, or bear on the next one or on the return."""
    is_informative = (states == next_states).mean(axis=0) > config.min_constant_fraction
    if is_informative.all():
        return is_informative
    is_informative |= _find_cross_correlated(states, next_states, config)
    actions = batch.actions
    one_stratum = np.zeros_like(actions)
    returns = bin_by_quantile(
        compute_monte_carlo_returns(batch, config.return_discount), config.quantile_count
    )
    for index in np.flatnonzero(~is_informative):
        pair = np.stack([states[:, index], next_states[:, index]])
        if features[index]["is_discrete"]:
            values, next_values = pair.astype(np.int64) % config.discrete_bin_count
        else:
            values, next_values = bin_by_quantile(pair, config.quantile_count)
        tests = (
            (values, next_values, one_stratum),
            (actions, next_values, one_stratum),
            (values, next_values, actions),  # a feature that some actions toggle passes only this one
            (values, returns, actions),
        )
        is_informative[index] = any(
            _is_dependent(first, second, strata, config) for first, second, strata in tests
        )
    return is_informative


def find_velocity_features(
    rows: BufferView, batch: TransitionBatch, features: RecordArray, config: ScreeningConfig
) -> FeatureKeys:
    """Return lag 1 of those discrete `features` whose non-zero difference persists when the action changes."""
    earlier_rows = rows.metadata["previous_row"][batch.rows]
    is_action_change = (earlier_rows >= 0) & (rows.values[batch.rows, ACTION_COLUMN] != batch.actions)
    states = [
        read_states(rows, indices[is_action_change], features)
        for indices in (earlier_rows, batch.rows, batch.next_rows)
    ]
    differences, next_differences = np.diff(states, axis=0)
    is_moving = differences != 0
    persistent_counts = (is_moving & (differences == next_differences)).sum(axis=0)
    fractions = persistent_counts / (is_moving.sum(axis=0) + config.velocity_prior_count)
    return [
        (channel, 1) for channel in features["channel"][fractions > config.min_velocity_fraction].tolist()
    ]


def _find_cross_correlated(states: FloatArray, next_states: FloatArray, config: ScreeningConfig) -> BoolArray:
    """Return which features are nearly copied to or from a feature of the adjacent row."""
    scores, next_scores = (
        (each - each.mean(axis=0)) / (each.std(axis=0) + 1e-9) for each in (states, next_states)
    )
    threshold = max(config.min_lagged_correlation * len(states), config.std_count * np.sqrt(len(states)))
    is_correlated = np.abs(scores.T @ next_scores) > threshold
    return is_correlated.any(axis=0) | is_correlated.any(axis=1)


def _is_dependent(first: IntArray, second: IntArray, strata: IntArray, config: ScreeningConfig) -> bool:
    """Pearson's chi-squared test of independence, summed over `strata`."""
    shape = strata.max() + 1, first.max() + 1, max(config.discrete_bin_count, config.quantile_count)
    counts = np.bincount(
        np.ravel_multi_index((strata, first, second), shape), minlength=np.prod(shape)
    ).reshape(shape)
    first_totals = counts.sum(axis=2, keepdims=True)
    second_totals = counts.sum(axis=1, keepdims=True)
    expected = first_totals * second_totals / np.maximum(first_totals.sum(axis=1, keepdims=True), 1)
    first_freedom, second_freedom = (
        np.maximum((totals > 0).sum(axis=(1, 2)) - 1, 0) for totals in (first_totals, second_totals)
    )
    degrees_of_freedom = first_freedom @ second_freedom
    statistic = ((counts - expected) ** 2 / (expected + 1e-30)).sum()
    threshold = (
        degrees_of_freedom + config.std_count * np.sqrt(2 * degrees_of_freedom) + config.chi_square_margin
    )
    return bool(statistic > threshold)

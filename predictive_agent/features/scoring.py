"""Scoring candidate features by how far they shorten the prequential code of a model tree's errors."""

from typing import NamedTuple

import numpy as np

from predictive_agent._utils.arrays import Array, BoolArray, FloatArray, IntArray, RecordArray
from predictive_agent._utils.jit import disable_unrolling, jit, jit_allocating, release_gil
from predictive_agent.config.features import ScoringConfig
from predictive_agent.features.extraction import FIRST_ROW_LAG
from predictive_agent.regression.model_tree import LEAF, ModelTree

CODE_COUNT = 256  # a candidate's value is one byte
CONTEXT_COUNT = 1 << 12  # the size of the hash table of contexts
LOG_INTERVAL = 32  # likelihood ratios that are multiplied before a logarithm is taken
VALUE_CONTEXT, VALUE_ACTION_CONTEXT = -2, -1
"""Errors are predicted from the candidate's value, from that and the action, or from its equalling action column i."""


class CandidateFeatures(NamedTuple):
    """The candidates' values on the scored samples."""

    codes: IntArray  # (candidate_count, sample_count), uint8
    lags: IntArray  # (candidate_count,)
    actions: IntArray  # (sample_count,)
    action_columns: (
        IntArray  # (column_count, sample_count), uint8: the action's components and predicted effects
    )
    previous_repeats: (
        IntArray  # (sample_count,): the latest earlier sample with the same state and action, or -1
    )
    other_episode_repeats: IntArray  # the same, where that sample is from another episode
    min_leaf_fraction: float  # of a leaf's entropy that a candidate must explain


def bin_by_quantile(values: Array, bin_count: int) -> IntArray:
    edges = np.sort(values, axis=None)[np.arange(1, bin_count) * values.size // bin_count]
    return np.searchsorted(edges, values)


def encode_bytes(features: RecordArray, states: FloatArray, quantile_count: int) -> IntArray:
    """Return `states` as uint8, of shape (feature_count, sample_count). Continuous features are binned."""
    codes = np.ascontiguousarray(states.T, np.int32)
    for index in np.flatnonzero(~features["is_discrete"]):
        codes[index] = bin_by_quantile(states[:, index], quantile_count)
    return codes.astype(np.uint8)


def compute_label_code_length(labels: Array) -> float:
    """Return the number of `labels` times their entropy, in nats."""
    counts = np.unique(labels, return_counts=True)[1]
    return float(counts @ np.log(len(labels) / counts))


def compute_discrete_gains(
    candidates: CandidateFeatures, scored_rows: IntArray, tree: ModelTree, config: ScoringConfig
) -> FloatArray:
    """Return the nats that each candidate saves in predicting where `tree` errs, among its rows `scored_rows`."""
    gains = np.zeros(len(candidates.codes))
    is_error = tree.residuals[scored_rows] != 0
    if not is_error.any():
        return gains
    row_samples = np.full(len(tree.row_order), -1, np.int32)
    row_samples[scored_rows] = np.arange(len(scored_rows))
    sample_order = row_samples[tree.row_order]
    context_counts = np.zeros((CONTEXT_COUNT, 2), np.int32)
    leaves = tree.nodes[tree.nodes["kind"] == LEAF]
    for start, stop in zip(leaves["start"].tolist(), leaves["stop"].tolist(), strict=True):
        if stop - start > config.min_leaf_gain:  # a sample holds less than one nat
            samples = sample_order[start:stop]
            add_leaf_gains(candidates, samples[samples >= 0], is_error, config, context_counts, gains)
    return gains


def compute_continuous_gains(
    codes: IntArray, scored_rows: IntArray, tree: ModelTree, target_variance: float, config: ScoringConfig
) -> FloatArray:
    """Return the nats that each candidate in `codes` saves in a Gaussian code of the clipped residuals."""
    gains = np.zeros(len(codes))
    limit = np.quantile(np.abs(tree.residuals), config.clip_quantile)
    residuals = tree.residuals.clip(-limit, limit)
    residual_variance = residuals.var()
    if residual_variance > config.min_residual_fraction * target_variance:
        is_small = residual_variance < config.small_residual_fraction * target_variance
        min_explained = config.min_explained_small_residual if is_small else config.min_explained_residual
        add_variance_gains(codes, residuals[scored_rows], min_explained, gains)
    return gains


@jit
def compute_prequential_gain(
    contexts: IntArray, is_error: BoolArray, error_rate: float, counts: IntArray
) -> float:
    """Return the nats saved by predicting each error from earlier samples with its context, not from `error_rate`.

    `counts`, of shape (CONTEXT_COUNT, 2), is scratch space that is zero before and after.
    """
    gain = 0.0
    likelihood_ratio = 1.0
    for index in range(contexts.size):
        context = contexts[index]
        probability = (counts[context, 1] + error_rate) / (counts[context, 0] + 1)
        likelihood_ratio *= (
            probability / error_rate if is_error[index] else (1 - probability) / (1 - error_rate)
        )
        counts[context, 0] += 1
        counts[context, 1] += is_error[index]
        if index % LOG_INTERVAL == LOG_INTERVAL - 1:
            gain += np.log(likelihood_ratio)
            likelihood_ratio = 1.0
    for context in contexts:
        counts[context, 0] = counts[context, 1] = 0
    return gain + np.log(likelihood_ratio)


@jit
def compute_disagreement_ratio(
    repeats: IntArray, samples: IntArray, is_error: BoolArray, error_rate: float, min_expected: float
) -> float:
    """Return how often the errors of repeats differ, relative to chance, or NaN if there are too few repeats."""
    pair_count = 0
    disagreement_count = 0
    for sample in samples:
        if repeats[sample] >= 0:
            pair_count += 1
            disagreement_count += int(is_error[sample] != is_error[repeats[sample]])
    expected_count = 2 * error_rate * (1 - error_rate) * pair_count
    return disagreement_count / expected_count if expected_count > min_expected else np.nan


@release_gil
@disable_unrolling
@jit_allocating
def add_leaf_gains(
    candidates: CandidateFeatures,
    samples: IntArray,
    is_error: BoolArray,
    config: ScoringConfig,
    context_counts: IntArray,
    gains: FloatArray,
) -> None:
    """Add to `gains` what each candidate explains of the errors among the `samples` of one leaf."""
    leaf_errors = np.empty(samples.size, np.bool_)
    error_count = 0
    for index, sample in enumerate(samples):
        leaf_errors[index] = is_error[sample]
        error_count += int(is_error[sample])
    if error_count in (0, samples.size):
        return
    rate = error_count / samples.size
    code_length = -error_count * np.log(rate) - (samples.size - error_count) * np.log(1 - rate)
    if code_length < config.min_leaf_gain:
        return
    # If repeats agree, the state already determines the outcome, and only the tree has yet to learn it.
    min_expected = config.min_expected_disagreements
    ratio = compute_disagreement_ratio(candidates.previous_repeats, samples, is_error, rate, min_expected)
    repeats_agree = candidates.min_leaf_fraction > 0 and ratio < config.max_disagreement_ratio
    if repeats_agree:
        # Repeats within one episode share its first row, so they agree even if that determines the outcome.
        ratio = compute_disagreement_ratio(
            candidates.other_episode_repeats, samples, is_error, rate, min_expected
        )
        if not ratio > config.max_disagreement_ratio:
            return
    contexts = np.empty(samples.size, np.int32)
    for candidate, codes in enumerate(candidates.codes):
        if repeats_agree and candidates.lags[candidate] != FIRST_ROW_LAG:
            continue
        best_gain = 0.0
        for kind in range(VALUE_CONTEXT, len(candidates.action_columns)):
            for index, sample in enumerate(samples):
                if kind == VALUE_CONTEXT:
                    contexts[index] = codes[sample]
                elif kind == VALUE_ACTION_CONTEXT:
                    contexts[index] = (
                        codes[sample] + (CODE_COUNT + 1) * candidates.actions[sample]
                    ) % CONTEXT_COUNT
                else:
                    contexts[index] = codes[sample] == candidates.action_columns[kind, sample]
            best_gain = max(best_gain, compute_prequential_gain(contexts, leaf_errors, rate, context_counts))
        if best_gain > max(config.min_leaf_gain, candidates.min_leaf_fraction * code_length):
            gains[candidate] += best_gain


@release_gil
@jit_allocating
def add_variance_gains(
    codes: IntArray, residuals: FloatArray, min_explained: float, gains: FloatArray
) -> None:
    """Add each candidate's gain, if its per-code means explain more than `min_explained` of the squared residuals."""
    squared_error = 1e-30
    for residual in residuals:
        squared_error += residual**2
    for candidate, candidate_codes in enumerate(codes):
        sums = np.zeros(CODE_COUNT)
        counts = np.zeros(CODE_COUNT)
        for sample in range(residuals.size):
            sums[candidate_codes[sample]] += residuals[sample]
            counts[candidate_codes[sample]] += 1
        explained = 0.0
        for code in range(CODE_COUNT):
            if counts[code]:
                # The second term is Akaike's penalty for one parameter.
                explained += sums[code] ** 2 / counts[code] / squared_error - 2 / residuals.size
        if explained > min_explained:
            gains[candidate] -= 0.5 * residuals.size * np.log(max(1 - explained, 1e-6))

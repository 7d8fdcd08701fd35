"""Feature scores against closed forms: a beta-binomial marginal likelihood, and a penalised one-way ANOVA."""

from math import lgamma

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from predictive_agent._utils.repeats import find_previous_occurrences
from predictive_agent.config import ScoringConfig
from predictive_agent.features.extraction import FIRST_ROW_LAG
from predictive_agent.features.scoring import (
    CONTEXT_COUNT,
    CandidateFeatures,
    add_leaf_gains,
    add_variance_gains,
)

SAMPLE_COUNT = 240
CONFIG = ScoringConfig()
NO_REPEATS = np.full(SAMPLE_COUNT, -1, np.int32)


def compute_log_beta(alpha, beta):
    return lgamma(alpha) + lgamma(beta) - lgamma(alpha + beta)


def compute_code_length(is_error):
    """Return the nats that encode `is_error` at its own rate."""
    return -np.log(np.where(is_error, is_error.mean(), 1 - is_error.mean())).sum()


def compute_context_gain(contexts, is_error):
    """Return the nats saved if each context has its own error rate, with the prior Beta(rate, 1 - rate)."""
    rate = is_error.mean()
    log_evidence = 0.0
    for context in np.unique(contexts):
        errors = is_error[contexts == context]
        log_evidence += compute_log_beta(rate + errors.sum(), 1 - rate + (~errors).sum())
        log_evidence -= compute_log_beta(rate, 1 - rate)
    return log_evidence + compute_code_length(is_error)


def sample_candidates(rng, min_leaf_fraction):
    return CandidateFeatures(
        codes=rng.integers(4, size=(4, SAMPLE_COUNT), dtype=np.uint8),
        lags=np.array([1, FIRST_ROW_LAG, 2, 3], np.int32),
        actions=rng.integers(3, size=SAMPLE_COUNT),
        action_columns=rng.integers(4, size=(2, SAMPLE_COUNT), dtype=np.uint8),
        previous_repeats=NO_REPEATS,
        other_episode_repeats=NO_REPEATS,
        min_leaf_fraction=min_leaf_fraction,
    )


def compute_leaf_gains(candidates, samples, is_error):
    gains = np.ones(len(candidates.codes))  # the kernel adds to the gains of earlier leaves
    context_counts = np.zeros((CONTEXT_COUNT, 2), np.int32)
    add_leaf_gains(candidates, samples.astype(np.int32), is_error, CONFIG, context_counts, gains)
    assert not context_counts.any()
    return gains - 1


@pytest.mark.parametrize("cause", ["value", "value and action", "action match"])
@settings(derandomize=True, deadline=None, max_examples=15)
@given(st.integers(0, 999), st.sampled_from([0, 0.1, 0.3]), st.sampled_from([0.0, 0.3]))
def test_discrete_gain_is_the_best_log_bayes_factor(cause, seed, noise_rate, min_leaf_fraction):
    rng = np.random.default_rng(seed)
    candidates = sample_candidates(rng, min_leaf_fraction)
    causal_codes = candidates.codes[0]
    is_error = {
        "value": causal_codes == 0,
        "value and action": (causal_codes + candidates.actions) % 2 == 0,
        "action match": causal_codes == candidates.action_columns[1],
    }[cause] ^ (rng.random(SAMPLE_COUNT) < noise_rate)
    samples = np.flatnonzero(rng.random(SAMPLE_COUNT) < 0.8)

    min_gain = max(CONFIG.min_leaf_gain, min_leaf_fraction * compute_code_length(is_error[samples]))
    expected = []
    for codes in candidates.codes:
        partitions = [codes, 4 * candidates.actions + codes, *(codes == candidates.action_columns)]
        gain = max(compute_context_gain(contexts[samples], is_error[samples]) for contexts in partitions)
        expected.append(gain if gain > min_gain else 0)
    gains = compute_leaf_gains(candidates, samples, is_error)
    assert gains == pytest.approx(expected)
    if not noise_rate:
        assert np.flatnonzero(gains).tolist() == [0]


@pytest.mark.parametrize(
    ("agree_within_episodes", "agree_across_episodes", "expected_candidates"),
    [(False, False, [0, 1]), (True, False, [1]), (True, True, [])],
)
def test_agreeing_repeats_exclude_candidates(
    agree_within_episodes, agree_across_episodes, expected_candidates
):
    """Errors that the state determines need no feature. If it does so only within episodes, the first row may."""
    rng = np.random.default_rng(0)
    candidates = sample_candidates(rng, min_leaf_fraction=0.3)
    candidates.codes[1] = candidates.codes[0]
    is_error = candidates.codes[0] < 2
    agreeing = find_previous_occurrences(is_error)
    independent = find_previous_occurrences(candidates.actions)
    candidates = candidates._replace(
        previous_repeats=agreeing if agree_within_episodes else independent,
        other_episode_repeats=agreeing if agree_across_episodes else independent,
    )
    gains = compute_leaf_gains(candidates, np.arange(SAMPLE_COUNT), is_error)
    assert np.flatnonzero(gains).tolist() == expected_candidates


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(0, 999), st.sampled_from([0.0, 0.08, 0.2]))
def test_continuous_gain_is_the_penalized_gaussian_log_likelihood_ratio(seed, min_explained):
    rng = np.random.default_rng(seed)
    codes = rng.integers([[2], [8], [8], [40]], size=(4, SAMPLE_COUNT)).astype(np.uint8)
    residuals = (
        2 * codes[0] + rng.random() * np.sin(codes[1].astype(float)) + rng.normal(-1, 0.5, SAMPLE_COUNT)
    )
    expected = []
    for candidate_codes in codes:
        groups = [residuals[candidate_codes == code] for code in np.unique(candidate_codes)]
        within_fraction = sum(len(group) * group.var() for group in groups) / (residuals @ residuals)
        unexplained = within_fraction + 2 * len(groups) / SAMPLE_COUNT  # Akaike's penalty
        expected.append(-SAMPLE_COUNT / 2 * np.log(unexplained) if 1 - unexplained > min_explained else 0)
    gains = np.zeros(len(codes))
    add_variance_gains(codes, residuals, min_explained, gains)
    assert gains == pytest.approx(expected)
    assert gains[0] > 0

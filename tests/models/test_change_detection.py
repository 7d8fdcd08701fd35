from collections import Counter, defaultdict

import numpy as np
from gymnasium import spaces
from hypothesis import given, settings
from hypothesis import strategies as st

from predictive_agent import PredictiveAgent
from predictive_agent._utils.repeats import find_previous_occurrences
from predictive_agent.config import ChangeConfig
from predictive_agent.models.change_detection import run_cusum

PAIR_COUNT = 8
OUTCOME_COUNT = 16


def test_range_expansion_never_invalidates_every_transition():
    agent = PredictiveAgent.from_spaces(spaces.Box(0, 9, (1,), int), spaces.Discrete(2), seed=0)
    agent.begin([0])
    agent.begin([1])
    for _ in range(1_200):
        action = agent.step([1], float(agent.decision.action))
    for _ in range(400):
        agent.begin([2])
    assert agent.predict([1])[0] == action == 1


def compute_log_likelihood_ratios(pairs, outcomes, config):
    """Return, for each transition, log P(its rarity | a change) - log P(its rarity | its pair's history)."""
    extra_outcome_count = len(set(zip(pairs, outcomes, strict=True))) - len(set(pairs))
    prior_count = min((extra_outcome_count + config.new_outcome_prior_count) / (len(set(pairs)) + 1), 1)
    changed_rate = config.changed_rare_probability
    histories = defaultdict(list)
    rare_counts = Counter()
    ratios = []
    for pair, outcome in zip(pairs, outcomes, strict=True):
        history = histories[pair]
        if not history:
            ratios.append(0.0)
        else:
            rate = min((rare_counts[pair] + prior_count) / (len(history) + 1), changed_rate)
            is_rare = history.count(outcome) <= config.max_rare_fraction * len(history)
            ratios.append(np.log(changed_rate / rate if is_rare else (1 - changed_rate) / (1 - rate)))
            rare_counts[pair] += is_rare
        history.append(outcome)
    return ratios


def find_change_index(ratios, threshold):
    """Return the last index before the last alarm at which the sum, clipped to [0, threshold], was 0."""
    sums = [0.0]  # before each transition
    for ratio in ratios:
        sums.append(min(max(sums[-1] + ratio, 0), threshold))
    alarms = np.flatnonzero(np.add(sums[:-1], ratios) > threshold)
    if not len(alarms):
        return 0
    return max(index for index in range(alarms[-1] + 1) if sums[index] == 0)


def sample_transitions(seed, regimes, noise_rate):
    """Return pairs and outcomes. Each regime gives every pair another outcome, which noise may replace."""
    rng = np.random.default_rng(seed)
    pairs = rng.integers(PAIR_COUNT, size=len(regimes))
    is_noise = rng.random(len(regimes)) < noise_rate
    return pairs, np.where(is_noise, rng.integers(OUTCOME_COUNT, size=len(regimes)), pairs + regimes)


def run_cusum_on_outcomes(pairs, outcomes, config):
    transitions = pairs * OUTCOME_COUNT + outcomes
    return run_cusum(find_previous_occurrences(pairs), find_previous_occurrences(transitions), config)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    st.integers(0, 999),
    st.lists(st.integers(50, 400), min_size=1, max_size=3),
    st.sampled_from([0, 0.01, 0.1]),
    st.sampled_from([1.0, 3.0, 8.0]),
)
def test_cusum_matches_the_reference(seed, regime_lengths, noise_rate, threshold):
    regimes = np.repeat(np.arange(len(regime_lengths)), regime_lengths)
    pairs, outcomes = sample_transitions(seed, regimes, noise_rate)
    config = ChangeConfig(cusum_threshold=threshold)
    ratios = compute_log_likelihood_ratios(pairs.tolist(), outcomes.tolist(), config)
    assert run_cusum_on_outcomes(pairs, outcomes, config) == find_change_index(ratios, threshold)


@settings(derandomize=True, deadline=None, max_examples=10)
@given(st.integers(0, 999), st.integers(1_000, 2_000))
def test_cusum_locates_a_change_and_ignores_stationary_noise(seed, change_index):
    changed = sample_transitions(seed, np.arange(2_500) >= change_index, noise_rate=0)
    stationary = sample_transitions(seed, np.zeros(2_500, int), noise_rate=0.02)
    assert run_cusum_on_outcomes(*changed, ChangeConfig()) == change_index
    assert run_cusum_on_outcomes(*stationary, ChangeConfig()) == 0

"""Cycle detection and the cap on a cycle's first action, against reference implementations on lists."""

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from predictive_agent.buffer.rows import ACTION_COLUMN
from predictive_agent.features.extraction import FEATURE_DTYPE, read_states
from predictive_agent.interfaces import ActionValues
from predictive_agent.values.cycle_penalty import cap_cycle_values, find_cycles

DISCOUNT = 0.9


def find_cycle_lengths(states, window, match_length):
    """Return the lags at which the last `match_length` states occurred. A self-loop counts only at `window`."""
    return [
        lag
        for lag in range(1, min(window, len(states) - match_length) + 1)
        if states[:-lag][-match_length:] == states[-match_length:]
        and (len(set(states[-lag - 1 :])) > 1 or lag == window)
    ]


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(0, 999), st.integers(1, 8), st.integers(1, 3))
def test_cycles_match_the_reference(sample_interleaved_episodes, seed, window, match_length):
    rows, episodes = sample_interleaved_episodes(
        np.random.default_rng(seed), 100, channel_count=3, level_count=(2, 9, 2), action_count=2
    )
    features = np.zeros(2, FEATURE_DTYPE)
    features["min_level"], features["max_level"] = -128, 128
    features["channel"] = 0, 2
    lengths = np.zeros(window, np.int64)
    for episode in episodes:
        states = [tuple(rows.values[row, [0, 2]]) for row in episode]
        for step, row in enumerate(episode):
            count = find_cycles(features, rows, row, window, match_length, lengths)
            assert lengths[:count].tolist() == find_cycle_lengths(states[: step + 1], window, match_length)


@pytest.fixture(scope="module")
def context(record_random_policy, create_fit_context):
    """One episode, with rewards of -1 and -100."""
    env = gym.make("CliffWalking-v1")
    return create_fit_context(env, record_random_policy(env, 200))


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    st.integers(12, 199), st.sets(st.integers(1, 12), min_size=1, max_size=4), st.sampled_from([0.0, -5.0])
)
def test_first_action_of_a_cycle_is_capped_at_the_value_of_repeating_it(context, row, lengths, max_reward):
    rows = context.rows
    model = context.model_fit.model
    rng = np.random.default_rng(row)
    candidates = rng.permutation(context.action_count)[:3]
    original = rng.uniform(-300, 0, (3, len(candidates)))
    values = ActionValues(*original.copy())
    sorted_lengths = np.array(sorted(lengths))
    cap_cycle_values(
        model, model.create_workspace(), rows, row, sorted_lengths, max_reward, DISCOUNT, candidates, values
    )

    caps = np.full(context.action_count, np.inf)
    for length in lengths:
        cycle_rows = np.arange(row - length, row)
        actions = rows.values[cycle_rows + 1, ACTION_COLUMN].astype(int)
        _, rewards, _ = model.predict_transitions(read_states(rows, cycle_rows, model.features), actions)
        if rewards.mean() <= max_reward:
            caps[actions[0]] = min(caps[actions[0]], rewards.mean() / (1 - DISCOUNT))
    assert rows.metadata["episode"].max() == 0
    assert values.q_values == pytest.approx(np.minimum(original[0], caps[candidates]), rel=1e-5)
    assert values.optimistic_q_values == pytest.approx(np.minimum(original[1], caps[candidates]), rel=1e-5)
    assert np.array_equal(values.visit_counts, original[2])

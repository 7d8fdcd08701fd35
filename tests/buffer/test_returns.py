"""Discounted returns against reference implementations."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from predictive_agent.buffer.returns import (
    compute_lambda_returns,
    compute_monte_carlo_returns,
    compute_periodic_return,
    create_return_batch,
)
from predictive_agent.buffer.rows import ACTION_COLUMN

UNIT_INTERVAL = st.sampled_from([0.0, 0.5, 0.9, 1.0])


@pytest.mark.parametrize("discount", [0.0, 0.5, 0.99])
def test_periodic_return_is_that_of_endless_repetition(discount):
    rewards = np.array([1, 0, -2, 0.5], np.float32)
    expected = np.tile(rewards, 1_000) @ discount ** np.arange(4_000.0)
    assert compute_periodic_return(rewards, discount) == pytest.approx(expected)


def compute_n_step_return(rows, trajectory, q_values, discount):
    """Return the discounted rewards along the rows `trajectory`, bootstrapped from the last row's greedy Q."""
    rewards = rows.metadata["reward"][trajectory[1:]]
    final_value = 0 if rows.metadata["terminated"][trajectory[-1]] else q_values[trajectory[-1]].max()
    return np.append(rewards, final_value) @ discount ** np.arange(len(trajectory))


def compute_watkins_return(rows, trajectory, q_values, discount, td_lambda):
    """The forward view: a geometric mixture of n-step returns, up to the next non-greedy action."""
    horizon = 1
    while horizon + 1 < len(trajectory):
        action = int(rows.values[trajectory[horizon + 1], ACTION_COLUMN])
        if q_values[trajectory[horizon], action] < q_values[trajectory[horizon]].max():
            break
        horizon += 1
    weights = (1 - td_lambda) * td_lambda ** np.arange(horizon)
    weights[-1] = td_lambda ** (horizon - 1)
    return weights @ [
        compute_n_step_return(rows, trajectory[: n + 1], q_values, discount) for n in range(1, horizon + 1)
    ]


def get_trajectories(episodes):
    """Return, for each transition in buffer order, the rows from its start to the end of its episode."""
    trajectories = [episode[start:] for episode in episodes for start in range(len(episode) - 1)]
    return sorted(trajectories, key=lambda trajectory: trajectory[1])


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(0, 999), UNIT_INTERVAL, UNIT_INTERVAL)
def test_lambda_returns_match_the_forward_view(sample_interleaved_episodes, seed, discount, td_lambda):
    rng = np.random.default_rng(seed)
    rows, episodes = sample_interleaved_episodes(rng, 60, channel_count=1, level_count=2, action_count=2)
    q_values = rng.integers(-1, 2, (60, 2)).astype(np.float32)  # ties are frequent, and count as greedy
    batch = rows.get_batch(rows.find_transitions())
    returns = compute_lambda_returns(
        create_return_batch(batch, discount, np.float32), q_values[batch.rows.min() :], td_lambda
    )
    expected = [
        compute_watkins_return(rows, trajectory, q_values, discount, td_lambda)
        for trajectory in get_trajectories(episodes)
    ]
    assert returns == pytest.approx(expected, abs=1e-5)


@settings(derandomize=True, deadline=None, max_examples=10)
@given(st.integers(0, 999), UNIT_INTERVAL)
def test_monte_carlo_returns_sum_the_rest_of_the_episode(sample_interleaved_episodes, seed, discount):
    rng = np.random.default_rng(seed)
    rows, episodes = sample_interleaved_episodes(rng, 60, channel_count=1, level_count=2, action_count=2)
    expected = [
        compute_n_step_return(rows, trajectory, np.zeros((60, 1)), discount)
        for trajectory in get_trajectories(episodes)
    ]
    assert compute_monte_carlo_returns(rows.get_batch(rows.find_transitions()), discount) == pytest.approx(
        expected
    )

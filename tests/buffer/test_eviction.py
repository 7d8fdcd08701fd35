import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import given, settings
from hypothesis import strategies as st

from predictive_agent import PredictiveAgent


def create_agent(**options):
    return PredictiveAgent.from_spaces(spaces.Discrete(4), spaces.Discrete(3), 0, capacity=256, **options)


def get_rewards_from(agent, observation):
    """Return the rewards of the buffered transitions that start at `observation`."""
    rows = agent.learner.buffer.get_rows()
    batch = rows.get_batch(rows.find_transitions())
    return batch.rewards[rows.values[batch.rows, 0] == observation].tolist()


@pytest.fixture
def filler_episodes(create_one_step_episode):
    """Unrewarded episodes with several times as many rows as the buffer holds."""
    return [create_one_step_episode(1, action, 0) for action in range(3)] * 400


def test_buffer_stays_within_capacity_and_the_policy_survives(make_corridor, evaluate_mean_return):
    agent = PredictiveAgent(make_corridor(), seed=0, capacity=256).learn(3_000)
    assert len(agent.learner.buffer.storage.metadata) == 256
    assert evaluate_mean_return(agent, make_corridor()) == 1


@pytest.mark.parametrize(
    ("options", "reward", "is_pinned", "is_retained"),
    [
        ({}, 1, False, True),
        ({}, -1, False, False),
        ({}, -1, True, True),
        ({"frozen": 0}, 1, True, False),
        ({"frozen": 0, "twins": True}, -1, False, True),
    ],
)
def test_rewarded_pinned_and_unique_transitions_are_retained(
    options, reward, is_pinned, is_retained, create_one_step_episode, filler_episodes
):
    agent = create_agent(**options).remember([create_one_step_episode(3, 2, reward)], inborn=is_pinned)
    agent.remember(filler_episodes)
    assert get_rewards_from(agent, 3) == ([reward] if is_retained else [])


def test_contradicted_pinned_transition_is_removed(create_one_step_episode, filler_episodes):
    agent = create_agent().remember([create_one_step_episode(3, 2, 1)], inborn=True).remember(filler_episodes)
    agent.remember([create_one_step_episode(3, 2, -1)] * 30 + filler_episodes)
    assert 1 not in get_rewards_from(agent, 3)


@settings(derandomize=True, deadline=None, max_examples=8)
@given(st.sampled_from([0, 0.25, 0.5]), st.booleans(), st.sampled_from([1, 7, 32]), st.integers(0, 99))
def test_links_after_eviction_are_real_transitions(retained_fraction, evict_duplicates, env_count, seed):
    env = gym.make_vec("PredictiveAgent/Pursuit-v0", env_count, max_episode_steps=90)
    agent = PredictiveAgent(env, seed, capacity=256, frozen=retained_fraction, twins=evict_duplicates)
    rows = agent.learn(700).learner.buffer.get_rows()
    batch = rows.get_batch(rows.find_transitions())
    pursuer_positions = rows.values[:, :2] - rows.values[:, 2:4]
    displacements = np.column_stack([batch.actions % 3, batch.actions // 3]) - 1
    expected_positions = np.clip(pursuer_positions[batch.rows] + displacements, 0, 14)
    episode_steps = rows.metadata["episode_step"]
    first_rows = rows.metadata["first_row"]
    assert batch.size > 64
    assert np.array_equal(pursuer_positions[batch.next_rows], expected_positions)
    assert np.array_equal(episode_steps[batch.next_rows], episode_steps[batch.rows] + 1)
    assert (episode_steps[first_rows[first_rows >= 0]] == 0).all()

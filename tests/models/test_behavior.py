"""The default action is the behaviour policy's, whatever its value."""

import gymnasium as gym
import numpy as np
import pytest

from predictive_agent import PredictiveAgent


def record_constant_episode(env, action, seed):
    """Return an episode of up to 39 steps that repeats `action`."""
    episode = {"observations": [env.reset(seed=seed)[0]], "actions": [], "rewards": [], "terminations": []}
    for _ in range(39):
        observation, reward, terminated, truncated, _ = env.step(action)
        for values, value in zip(episode.values(), (observation, action, reward, terminated), strict=True):
            values.append(value)
        if terminated or truncated:
            break
    return episode


@pytest.mark.parametrize("env_id", ["PickAndBasket-v0", "Pursuit-v0", "TextParrot-v0", "FoveaShapes-v0"])
@pytest.mark.parametrize("action", [1, 2])
def test_default_action_clones_a_constant_policy(env_id, action):
    env = gym.make(f"PredictiveAgent/{env_id}")
    episodes = [record_constant_episode(env, action, seed) for seed in range(5)]
    agent = PredictiveAgent(env, seed=0).remember(episodes)
    agent.begin(env.reset(seed=99)[0])
    assert agent.decision.objective == action


def test_default_action_depends_on_the_state(make_corridor):
    positions = np.tile([0, 1, 2, 3], 30)
    episode = {
        "observations": [*positions, 0],
        "actions": positions % 3,
        "rewards": np.zeros(len(positions)),
        "terminations": np.zeros(len(positions), bool),
    }
    agent = PredictiveAgent(make_corridor(), seed=0).remember([episode])
    for position in range(4):
        agent.begin(position)
        assert agent.decision.objective == position % 3

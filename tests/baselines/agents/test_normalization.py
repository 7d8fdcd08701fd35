import gymnasium as gym
import numpy as np
import pytest
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

from predictive_agent.baselines.agents.normalization import RobustVecNormalize

USUAL_VALUES = np.random.default_rng(0).uniform(-1, 1, 100).tolist()


class ReplayEnv(gym.Env):
    """Each of `values` is the observation and the reward of one step."""

    observation_space = gym.spaces.Box(-np.inf, np.inf)
    action_space = gym.spaces.Discrete(1)

    def __init__(self, values):
        self.values = iter(values)

    def reset(self, *, seed=None, options=None):
        return np.zeros(1), {}

    def step(self, action):
        value = next(self.values)
        return np.array([value]), value, False, False, {}


def compute_variances(values, wrapper_class=RobustVecNormalize):
    env = wrapper_class(DummyVecEnv([lambda: ReplayEnv(values)]), gamma=0.0)
    env.reset()
    for _ in values:
        env.step([0])
    return [env.obs_rms.var.item(), env.ret_rms.var.item()]


def test_usual_values_are_normalised_as_in_stable_baselines3():
    assert compute_variances(USUAL_VALUES) == compute_variances(USUAL_VALUES, VecNormalize)


def test_outlier_does_not_change_the_scales():
    values = [*USUAL_VALUES[:5], 9_999, *USUAL_VALUES[5:]]
    assert compute_variances(values) == pytest.approx(compute_variances(USUAL_VALUES), rel=0.05)


def test_recurring_large_values_change_the_scales():
    assert min(compute_variances(USUAL_VALUES + [9_999] * 20)) > 1e6

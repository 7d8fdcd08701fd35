import gymnasium as gym
import numpy as np
from scipy import stats

from predictive_agent.envs.base import chance
from predictive_agent.envs.base.rules import state_dtype


def test_the_generator_is_splitmix64():
    state = np.zeros(1, state_dtype())[0]
    state.rng_state = 1234567
    with np.errstate(over="ignore"):
        samples = [int(chance.sample_bits(state)) for _ in range(3)]
    assert samples == [6457827717110365317, 3203168211198807973, 9817491932198370423]


def test_consecutive_seeds_give_uniform_initial_states():
    env = gym.make_vec("PredictiveAgent/Pursuit-v0", 5_000)
    env.reset(seed=0)
    cells = env.states["x"] * 15 + env.states["y"]
    for values, value_count in ((env.states["phase"], 56), (cells, 225)):
        assert stats.chisquare(np.bincount(values, minlength=value_count)).pvalue > 0.001

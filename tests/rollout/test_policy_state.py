import copy

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode

from predictive_agent import PredictiveAgent


def test_predict_keeps_a_history_for_each_batch_entry():
    agent = PredictiveAgent("TextParrot-v0", seed=0).learn(1_500)
    envs = gym.make_vec("PredictiveAgent/TextParrot-v0", 5, autoreset_mode=AutoresetMode.SAME_STEP)
    observations, _ = envs.reset(seed=0)
    state = None
    single_states = [None] * 5
    episode_starts = np.ones(5, bool)
    for _ in range(40):
        input_state = state
        input_copy = copy.deepcopy(state)
        actions, state = agent.predict(observations, input_state, episode_starts)
        assert input_state is None or np.array_equal(input_copy.windows, input_state.windows)
        for index in range(5):
            single_state = None if episode_starts[index] else single_states[index]
            action, single_states[index] = agent.predict(observations[index], single_state)
            assert action == actions[index]
        observations, _, terminated, truncated, _ = envs.step(actions)
        episode_starts = terminated | truncated
    with pytest.raises(ValueError, match="batch of 2"):
        agent.predict(observations[:2], state)

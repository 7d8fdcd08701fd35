from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import DummyVecEnv, VecMonitor

from predictive_agent.envs import ENV_IDS
from predictive_agent.envs.sb3 import NativeVecEnv

PARROT_ID = "PredictiveAgent/TextParrot-v0"


@pytest.mark.parametrize("env_id", ENV_IDS)
def test_native_vec_env_matches_dummy_vec_env(env_id):
    kwargs = {"max_episode_steps": 8, "render_mode": "rgb_array"}
    envs = NativeVecEnv(env_id, 3, **kwargs), DummyVecEnv([partial(gym.make, env_id, **kwargs)] * 3)
    for env in envs:
        env.seed(4)
    assert np.array_equal(*(env.reset() for env in envs))
    episode_count = 0
    envs[0].action_space.seed(0)
    for actions in np.array([[envs[0].action_space.sample() for _ in range(3)] for _ in range(40)]):
        actual, expected = (env.step(actions) for env in envs)
        assert data_equivalence(actual, expected, exact=True)
        assert envs[0].reset_infos == envs[1].reset_infos
        episode_count += sum("terminal_observation" in info for info in actual[3])
    assert episode_count >= 15
    assert np.array_equal(*(env.render() for env in envs))


def test_ppo_trains_and_records_whole_episodes():
    model = PPO("MlpPolicy", VecMonitor(NativeVecEnv(PARROT_ID, 4)), n_steps=16, n_epochs=1, seed=0).learn(64)
    assert [episode["l"] for episode in model.ep_info_buffer] == [8] * 8
    assert len(model.ep_success_buffer) == 8


def test_unsupported_operations_are_rejected():
    with pytest.raises(ValueError, match="not a PredictiveAgent/ environment"):
        NativeVecEnv("CartPole-v1", 2)
    with pytest.raises(ValueError, match="autoreset_mode"):
        NativeVecEnv(PARROT_ID, 2, autoreset_mode="SameStep")
    with pytest.raises(TypeError, match="Cannot set size"):
        NativeVecEnv(PARROT_ID, 2).set_attr("size", 3)
    with pytest.raises(TypeError, match="Cannot call seed"):
        NativeVecEnv(PARROT_ID, 2).env_method("seed")

import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.utils.env_checker import check_env
from stable_baselines3.common.env_checker import check_env as check_sb3_env

from predictive_agent.envs import Fovea


class SpotEnv(gym.Env):
    """A white square on black, 3 pixels wide, and `3 * action` pixels to the right of the center."""

    def __init__(self, shape=(45, 63), actions=None, dtype=np.uint8):
        self.observation_space = spaces.Box(0, 255, shape, dtype)
        self.action_space = actions or spaces.Discrete(3, start=-1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.step(0)[0], {}

    def step(self, action):
        image = np.zeros(self.observation_space.shape, np.uint8)
        column = 30 + 3 * int(np.sum(action))
        image[21:24, column : column + 3] = 255
        return image, 0.5, False, False, {"env_action": np.array(action)}


def get_active_cells(env, observation):
    return {
        name: level for name, level in zip(env.metadata["channel_names"], observation, strict=True) if level
    }


@pytest.mark.parametrize("shape", [(45, 63), (45, 63, 1), (45, 63, 3)])
def test_the_env_and_the_gaze_move_in_the_same_step(shape):
    env = Fovea(SpotEnv(shape))
    get_gaze_action = env.metadata["gaze_names"].index
    centered = [15] * 8 + [0] * 24
    assert env.action_space == spaces.MultiDiscrete([3, 11], start=[-1, 0])
    assert env.reset()[0].tolist() == centered
    observation, *rest = env.step(np.array([1, get_gaze_action("still")]))
    assert (get_active_cells(env, observation), rest) == (
        {"ring 2 right": 15},
        [0.5, False, False, {"env_action": 1}],
    )
    assert env.step((-1, get_gaze_action("left 3")))[0].tolist() == centered
    assert get_active_cells(env, env.step((-1, get_gaze_action("up 9")))[0]) == {"ring 3 down": 2}
    assert env.reset()[0].tolist() == centered


def test_the_gaze_stays_on_the_image():
    env = Fovea(SpotEnv(), levels=256)
    env.reset()
    observations = [env.step((0, env.metadata["gaze_names"].index("left 9")))[0] for _ in range(20)]
    assert get_active_cells(env, observations[-1]) == {"ring 4 right": 3}


@pytest.mark.filterwarnings("ignore:.*different from the unwrapped")
@pytest.mark.parametrize("kwargs", [{}, {"levels": 2}, {"colour": True, "zoom": True}], ids=str)
def test_the_wrapper_passes_both_checkers(kwargs):
    env = Fovea(SpotEnv(actions=spaces.Discrete(2)), **kwargs)
    check_env(env, skip_render_check=True)
    check_sb3_env(env)


def test_other_action_spaces_are_paired_in_a_tuple():
    env_actions = spaces.Box(-1, 1, (2,))
    env = Fovea(SpotEnv(actions=env_actions))
    env.reset()
    assert env.action_space == spaces.Tuple((env_actions, spaces.Discrete(11)))
    action = env.action_space.sample()
    assert np.array_equal(env.step(action)[4]["env_action"], action[0])


def test_the_wrapper_is_rebuilt_from_its_spec_and_pickled_in_mid_episode(make_env):
    env = Fovea(gym.wrappers.AddRenderObservation(make_env("Pursuit", render_mode="rgb_array")), colour=True)
    rebuilt = gym.make(env.spec)
    assert np.array_equal(rebuilt.reset(seed=0)[0], env.reset(seed=0)[0])
    env = Fovea(SpotEnv())
    env.reset()
    env.step((0, 1))
    assert np.array_equal(pickle.loads(pickle.dumps(env)).step((1, 1))[0], env.step((1, 1))[0])


@pytest.mark.parametrize(
    "image_env", [gym.make("CartPole-v1"), SpotEnv((3, 45, 63)), SpotEnv(dtype=np.float32)]
)
def test_other_observation_spaces_are_rejected(image_env):
    with pytest.raises(ValueError, match="Fovea needs uint8 images"):
        Fovea(image_env)


@pytest.mark.parametrize("action", [0, (0, 11), (0, -1), (0, 0.5), (0, 0, 0), None], ids=str)
def test_invalid_actions_are_rejected(action):
    env = Fovea(SpotEnv())
    env.reset()
    with pytest.raises(ValueError, match="outside the action space"):
        env.step(action)

import re

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

from predictive_agent.baselines.checked_env import CheckedEnv
from predictive_agent.baselines.errors import EnvOutputError

VALID_OBSERVATION = {"cell": 1, "flags": np.array([0.0, 1.0]), "speed": np.array([9.0]), "text": "go"}


class ScriptedEnv(gym.Env):
    observation_space = spaces.Dict(
        cell=spaces.Discrete(3), flags=spaces.MultiBinary(2), speed=spaces.Box(0, 1), text=spaces.Text(9)
    )
    action_space = spaces.Discrete(2)

    def __init__(self, *step_output):
        self.step_output = step_output

    def step(self, action):
        return self.step_output


@pytest.mark.parametrize(
    ("changes", "expected_message"),
    [
        ({"cell": 3}, "observation['cell'] is 3, expected an integer from 0 to 2"),
        ({"flags": [0, 0.5]}, "observation['flags'][1] is 0.5"),
        ({"speed": [np.inf]}, "observation['speed'][0] is inf"),
        ({"speed": [1, 2]}, "observation['speed'] has shape (2,), expected (1,)"),
        ({"speed": "fast"}, "observation['speed'] is 'fast', expected numbers"),
        ({"text": None}, "observation['text'] is None"),
    ],
)
def test_invalid_observation_is_named(changes, expected_message):
    with pytest.raises(EnvOutputError, match=re.escape(expected_message)):
        CheckedEnv(ScriptedEnv(VALID_OBSERVATION | changes, 0, False, False, {})).step(0)


@pytest.mark.parametrize(
    ("step_output", "expected_message"),
    [
        (({}, 0, False, False, {}), "observation['cell'] is missing"),
        ((VALID_OBSERVATION, None, False, False, {}), "reward"),
        ((VALID_OBSERVATION, np.zeros(2), False, False, {}), "reward"),
        ((VALID_OBSERVATION, 0, False, {}), "expected (observation, reward, terminated, truncated, info)"),
        ((VALID_OBSERVATION, 0, False, False, {"action_mask": [0, 0]}), "action mask"),
        ((VALID_OBSERVATION, 0, False, False, {"action_mask": [0, 2]}), "must be 0 or 1"),
        ((VALID_OBSERVATION, 0, False, False, {"action_mask": [1, 1, 1]}), "3 entries, expected 2"),
    ],
)
def test_invalid_step_output_is_named(step_output, expected_message):
    with pytest.raises(EnvOutputError, match=re.escape(expected_message)):
        CheckedEnv(ScriptedEnv(*step_output)).step(0)


def test_final_step_may_leave_the_space_and_mask_every_action():
    env = CheckedEnv(ScriptedEnv(VALID_OBSERVATION | {"cell": 3}, 2, True, False, {"action_mask": [0, 0]}))
    assert env.step(0)[1:3] == (2.0, True)

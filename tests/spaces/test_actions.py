import numpy as np
import pytest
from gymnasium import spaces

from predictive_agent import PredictiveAgent

FORWARD_ACTIONS = {
    "offset discrete": (spaces.Discrete(3, start=-1), lambda action: action == -1),
    "multi-discrete": (spaces.MultiDiscrete([2, 2], start=[3, -1]), lambda action: tuple(action) == (4, -1)),
    "multi-binary": (spaces.MultiBinary(2), lambda action: action.all()),
    "scalar box": (spaces.Box(-2, 2, (1,)), lambda action: action[0] > 0.5),
    "vector box": (spaces.Box(0, 1, (2,)), lambda action: action[0] > action[1]),
}


@pytest.mark.parametrize("name", FORWARD_ACTIONS)
def test_agent_learns_with_each_action_space(name, make_corridor, evaluate_mean_return):
    action_space, is_forward = FORWARD_ACTIONS[name]
    env = make_corridor(action_space=action_space, is_forward=is_forward)
    assert evaluate_mean_return(PredictiveAgent(env, seed=0).learn(600), env) == 1


@pytest.mark.parametrize(
    ("space", "error_type", "message"),
    [
        (spaces.Text(3), TypeError, "Text actions"),
        (spaces.Box(-np.inf, 1), ValueError, "finite bounds"),
        (spaces.MultiBinary(40), ValueError, "1,024 actions"),
    ],
)
def test_unsupported_action_space_is_rejected(space, error_type, message):
    with pytest.raises(error_type, match=message):
        PredictiveAgent.from_spaces(spaces.Discrete(2), space)

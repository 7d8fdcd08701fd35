import numpy as np
import pytest
from gymnasium import spaces

from predictive_agent import PredictiveAgent

REUSED_ARRAY = np.zeros(1, np.float32)


def encode_in_reused_array(position):
    REUSED_ARRAY[0] = position
    return REUSED_ARRAY


def encode_bits(position):
    return np.array([position >> bit & 1 for bit in range(3)], np.int8)


ENCODINGS = {
    "offset discrete": (spaces.Discrete(6, start=5), lambda position: position + 5),
    "tuple": (spaces.Tuple([spaces.Discrete(3), spaces.Discrete(2)]), lambda position: divmod(position, 2)),
    "nested dict": (
        spaces.Dict(a=spaces.Dict(b=spaces.Discrete(3)), c=spaces.Box(0, 1)),
        lambda position: {"c": np.float32([position % 2]), "a": {"b": position // 2}},
    ),
    "multi-binary": (spaces.MultiBinary(3), encode_bits),
    "matrix": (
        spaces.MultiDiscrete([[2, 2], [2, 4]]),
        lambda position: np.append(encode_bits(position), 3).reshape(2, 2),
    ),
    "unbounded box": (
        spaces.Box(-np.inf, np.inf, (2,)),
        lambda position: np.float32([position // 2 * 1e6, position % 2 * 1e-6]),
    ),
    "reused array": (spaces.Box(0, 5), encode_in_reused_array),
}


@pytest.mark.parametrize("name", ENCODINGS)
def test_agent_learns_with_each_observation_space(name, make_corridor, evaluate_mean_return):
    env = make_corridor(*ENCODINGS[name])
    assert evaluate_mean_return(PredictiveAgent(env, seed=0).learn(600), env) == 1


@pytest.mark.parametrize(
    ("space", "error_type", "message"),
    [
        (spaces.Dict(a=spaces.Sequence(spaces.Discrete(2))), TypeError, "Sequence"),
        (spaces.Box(0, 255, (210, 160, 3), np.uint8), ValueError, "Fovea"),
        (spaces.Discrete(2**30), ValueError, "limit"),
    ],
)
def test_unsupported_observation_space_is_rejected(space, error_type, message):
    with pytest.raises(error_type, match=message):
        PredictiveAgent.from_spaces(space, spaces.Discrete(2))


@pytest.mark.parametrize(
    ("observation", "reward", "message"),
    [
        ({"speed": [0, np.nan]}, 0, r"obs\['speed'\]\[1\] is nan"),
        ({"speed": [np.inf, 0]}, 0, r"obs\['speed'\]\[0\] is inf"),
        ({"speed": [0, 0, 0]}, 0, r"speed.*shape \(3,\)"),
        ({"velocity": [0, 0]}, 0, "no valid value for channel.*speed"),
        ({"speed": [0, 0]}, np.nan, "reward is nan"),
        ({"speed": [0, 0]}, -np.inf, "reward is -inf"),
    ],
)
def test_invalid_step_is_rejected_and_leaves_the_buffer_unchanged(
    observation, reward, message, buffers_equal
):
    space = spaces.Dict(speed=spaces.Box(-1, 1, (2,)))
    valid_observation = {"speed": [0.5, 0]}
    agent, control = (PredictiveAgent.from_spaces(space, spaces.Discrete(5), seed=0) for _ in range(2))
    assert agent.begin(valid_observation) == control.begin(valid_observation)
    with pytest.raises(ValueError, match=message):
        agent.step(observation, reward)
    assert agent.step(valid_observation, 1) == control.step(valid_observation, 1)
    assert buffers_equal(agent, control)

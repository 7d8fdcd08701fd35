import numpy as np
import pytest
from gymnasium import spaces

from predictive_agent.baselines.agents.action_decoders import OutputKind, create_decoder


def sample_actions(space, kind, format_version=2):
    decoder = create_decoder(space, kind, None, format_version)
    decoder.output_space.seed(0)
    return [decoder.decode_output(decoder.output_space.sample()) for _ in range(300)]


@pytest.mark.parametrize("kind", OutputKind)
def test_every_integer_can_be_chosen(kind):
    actions = sample_actions(spaces.Box(-8, 8, (1,), np.int8), kind)
    assert set(np.ravel(actions)) == set(range(-8, 9))


def test_mixed_actions_are_valid_and_cover_each_part():
    space = spaces.Dict(gear=spaces.Discrete(3, start=-1), throttle=spaces.Box(2, 4, (2,)))
    actions = sample_actions(space, OutputKind.ANY)
    assert all(action in space for action in actions)
    assert {action["gear"] for action in actions} == {-1, 0, 1}
    assert np.ptp([action["throttle"] for action in actions]) > 1.9
    assert create_decoder(space, OutputKind.ONE_CATEGORY, None, 2) is None


def test_policy_of_format_1_keeps_its_real_outputs():
    space = spaces.Box(-8, 8, (1,), np.int64)
    decoder = create_decoder(space, OutputKind.ANY, None, format_version=1)
    assert (decoder.output_space, decoder.decode_output(np.array([2.9])).tolist()) == (space, [2])

"""Declaring a network: validation of the wiring, and the signals that nodes receive."""

import re

import pytest
from gymnasium import spaces

from predictive_agent.network import Chooser, Network, Speaker


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (
            {"one": "body.cub"},
            "input of 'one': unknown source 'body.cub'; 'body' provides body, body.W, body.cue",
        ),
        ({"one": "missing.B"}, "input of 'one': unknown source 'missing.B'; it must begin with one of"),
        ({"two": "one.G"}, "input of 'two': unknown source 'one.G'"),
        ({"two": "body.x*"}, "input of 'two': unknown source 'body.x*'"),
        ({"pair": []}, "input of 'one': it needs at least one source"),
        ({"pair.wish": []}, "wish of 'one': it needs at least one source"),
        ({"one": "body.W"}, "input of 'one': body.W can only feed a wish port"),
        ({"one.wish": "two.W"}, "wish of 'one': two.W is not computed yet"),
        ({"one.echo": "body"}, "echo of 'one': unknown port"),
        ({"pair.wish": "pair.W"}, "wish of 'pair': it depends on itself"),
        ({"one.outcome": "pair.B"}, "outcome of 'one': expected 1 signals, one for each channel of B, not 2"),
        ({"body": "one.B"}, "takes 2 signals, not 1"),
        ({"body": ["one.B", "body.cue"]}, "each source must be a neuron's B, not body.cue"),
        ({"three": "body"}, "'three' is not one of body, pair, one, two"),
    ],
)
def test_wiring_error_names_node_and_port(make_independent_network, rows, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        make_independent_network(rows)


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ({"two": Chooser(5)}, "two.B outputs 0 to 4, but the action takes 0 to 3"),
        ({"two": Chooser()}, "options of 'two': a Chooser with moves=None needs options"),
        ({"a.b": Chooser(2)}, "invalid name 'a.b'"),
        ({"decoder": Speaker("one")}, "'decoder' has images='one', which is not the name of a Listener"),
        ({"two": 4}, "neuron 'two' must be a Chooser"),
    ],
)
def test_invalid_node_error_names_node(make_independent_network, nodes, message):
    with pytest.raises((ValueError, TypeError), match=re.escape(message)):
        make_independent_network(**nodes)


def test_input_from_later_node_lags_one_timestep(make_independent_network, get_buffer_rows):
    network = make_independent_network({"one": "two.B", "two": "one.B"})
    first_action = network.begin([0])
    second_action = network.step([1], 0)
    assert get_buffer_rows(network, "one").values[:, 1].tolist() == [0, first_action[1]]
    assert get_buffer_rows(network, "two").values[:, 1].tolist() == [first_action[0], second_action[0]]


def test_costs_are_summed(make_independent_network, get_buffer_rows):
    network = make_independent_network({"two.wish": ["body.W", "body.cue"]})
    network.begin([0])
    network.step([3], 5.0)
    rewards = [get_buffer_rows(network, name).metadata["reward"][1] for name in ("one", "two")]
    assert rewards == [5, 5 + 5 - 3]


def test_dict_observations_and_box_actions_are_supported(get_buffer_rows):
    observation_space = spaces.Dict(
        a=spaces.Discrete(3, start=5), b=spaces.Box(-1, 1, (2,)), c=spaces.MultiBinary(2)
    )
    action_space = spaces.Box(-2, 2, (1,))
    wiring = {"policy": "body", "policy.wish": "body.W", "body": "policy.B"}
    network = Network((observation_space, action_space), {"policy": Chooser(action_space)}, wiring)
    assert network.begin({"a": 6, "b": [0.5, -1], "c": [1, 0]}) in action_space
    assert get_buffer_rows(network, "policy").values[0, :5].tolist() == [6, 0.5, -1, 1, 0]

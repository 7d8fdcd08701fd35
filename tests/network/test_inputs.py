"""Networks take users' spaces and values as they are."""

import copy
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.vector.utils import batch_space

from predictive_agent.network import Chooser, Listener, Network, Speaker

READING_SPACE = spaces.Box(-np.inf, np.inf, (1,), np.float64)
INTEGER_BOX = spaces.Box(-8, 8, (1,), np.int64)


def run_episodes(network, observations, compute_reward):
    for observation in observations:
        network.step(observation, compute_reward(observation, network.begin(observation)), terminated=True)
    return network


@pytest.mark.parametrize(("offset", "outlier"), [(1.7e9, 1.7e9), (0, 9_999)], ids=["offset", "sentinel"])
def test_a_reading_is_resolved_after_saving_and_rebuilding(
    offset, outlier, make_single_node_network, save_and_load
):
    readings = offset + np.random.default_rng(0).uniform(-1, 1, (200, 1))
    readings[5] = outlier
    network = make_single_node_network((READING_SPACE, spaces.Discrete(2)))
    run_episodes(network, readings, lambda reading, action: action == (reading[0] > offset))
    network = save_and_load(network).wire({"policy.wish": ["body.W", "body.W"]})
    assert network.predict(offset + np.array([[-0.8], [-0.3], [0.3], [0.8]]))[0].tolist() == [0, 0, 1, 1]


def test_one_huge_reward_does_not_set_the_default_toll(make_single_node_network, get_buffer_rows):
    network = make_single_node_network((spaces.Discrete(1), spaces.Discrete(2)))
    rewards = [1e12, *[0.1, 0.3] * 10]
    network.begin(0)
    for reward in rewards:
        network.step(0, reward)
    network.insert("editor", "policy.B", "body").wire({"policy": ["body", "editor.B"]})
    assert network._spec.nodes["editor"].toll == pytest.approx(0.15)
    assert get_buffer_rows(network, "policy").metadata["reward"][1:].tolist() == rewards


@pytest.mark.parametrize(
    ("space", "best_action"),
    [
        (INTEGER_BOX, [3]),
        (spaces.Tuple([spaces.Discrete(2, start=1), spaces.Box(0, 6, (), np.int32)]), (2, np.array(5))),
        (
            spaces.Dict(on=spaces.MultiBinary(2), force=spaces.Box(-1, 1, (1,))),
            {"on": [0, 1], "force": [0.5]},
        ),
    ],
    ids=["integer Box", "Tuple", "Dict"],
)
def test_every_action_can_be_learned(space, best_action, make_single_node_network, save_and_load):
    def compute_reward(_, action):
        assert action in space
        return np.array_equal(spaces.flatten(space, action), spaces.flatten(space, best_action))

    network = run_episodes(make_single_node_network((spaces.Discrete(1), space)), [0] * 150, compute_reward)
    network = save_and_load(network).wire({"policy.wish": ["body.W", "body.W"]})
    assert compute_reward(0, network.predict(0)[0])
    assert network.predict([0, 0, 0])[0] in batch_space(space, 3)


def test_nodes_drive_the_parts_of_a_dict_action():
    space = spaces.Dict(gear=spaces.Discrete(3), throttle=INTEGER_BOX)
    nodes = {"gear": Chooser(3), "throttle": Chooser(INTEGER_BOX)}
    wiring = {"all": "body", "all.wish": "body.W", "body": "all.B"}
    assert Network((spaces.Discrete(1), space), nodes, wiring, {"all": list(nodes)}).begin(0) in space


def test_values_slightly_off_their_spec_are_learned_from(make_single_node_network, save_and_load):
    space = spaces.Tuple([spaces.Discrete(2), spaces.MultiBinary(1), spaces.Box(0, 1, (1,), np.int64)])
    rows = {"encoder": "body", "decoder": "body.obs[0]", "critic": "body", "critic.wish": "body.W"}
    nodes = {"encoder": Listener(), "decoder": Speaker("encoder"), "critic": Chooser(1)}
    network = make_single_node_network(
        (space, spaces.Discrete(2)), rows | {"policy.wish": "critic.W"}, **nodes
    )
    for _ in range(20):
        network.begin((0, np.array([1.0]), [7]))
        network.step((-1, np.array([0.0]), [7]), np.array([1.0]), terminated=True)
    network = save_and_load(network).wire({"encoder": "body.obs[0]", "policy": ["body", "encoder.G"]})
    assert network["policy"].steps == 20
    with pytest.raises(ValueError, match=r"obs\[0\] is -1"):
        network.begin((-1, [0], [0]))


def test_a_text_is_one_symbol_also_after_saving(make_single_node_network, save_and_load):
    network = make_single_node_network((spaces.Dict(mission=spaces.Text(9)), spaces.Discrete(2)))
    observations = [{"mission": "go left"}, {"mission": "go right"}] * 30
    run_episodes(
        network, observations, lambda observation, action: action == ("right" in observation["mission"])
    )
    assert save_and_load(network).predict({"mission": ["go right", "go left"]})[0].tolist() == [1, 0]


def test_threads_predict_as_in_turn(make_dialogue_network):
    network = make_dialogue_network().learn(300)

    def run_episode(seed):
        observation_space = copy.deepcopy(network.observation_space)
        observation_space.seed(seed)
        state = None
        signal_values = []
        for _ in range(60):
            _, state = network.predict(observation_space.sample() % [4, 1, 1], state)
            signal_values.append(state[0].values)
        return signal_values

    expected = list(map(run_episode, range(6)))
    switch_interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(3) as pool:
            assert list(pool.map(run_episode, range(6))) == expected
    finally:
        sys.setswitchinterval(switch_interval)


def test_predict_without_state_warns_once_if_a_node_needs_history(make_single_node_network, recwarn):
    env = (spaces.Discrete(2), spaces.Discrete(2))
    for rows, warning_count in (({}, 0), ({"policy": ["body", "policy.B"]}, 1)):
        network = make_single_node_network(env, rows)
        for _ in range(25):
            network.predict(0)
        assert sum("without state" in str(warning.message) for warning in recwarn) == warning_count

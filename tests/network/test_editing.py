"""Editing a trained network: `wire`, `add`, `remove`, `insert` and `freeze`."""

import numpy as np
import pytest

from predictive_agent.baselines.benchmark.evaluation import evaluate_policy
from predictive_agent.network import Chooser, Listener, Network, NetworkConfig


def test_inserted_node_starts_as_identity(make_independent_network, evaluate_on_duet):
    network = make_independent_network().learn(1_500).insert("new", "two.B", "body")
    assert network.wiring["body"] == ["one.B", "new.B"]
    assert network.wiring["two.outcome"] == ["new.B"]
    assert evaluate_on_duet(network) == 20
    assert evaluate_on_duet(network.learn(500)) == 20


def test_inserted_node_learns_to_override_its_source(make_wildcard_env, relevant_source):
    wiring = {"policy": "policy.B", "policy.wish": "body.W", "body": "policy.B"}
    network = Network(make_wildcard_env(), {"policy": Chooser(2)}, wiring, seed=0)
    network.freeze("policy").learn(100)
    assert evaluate_policy(network, make_wildcard_env, range(10)).mean() < 5
    network.insert("new", "policy.B", "body", inputs=relevant_source, discount=0).learn(400)
    assert evaluate_policy(network, make_wildcard_env, range(10)).mean() == 10


def test_config_sets_override_cost_of_inserted_node(make_independent_network, get_buffer_rows):
    network = make_independent_network(config=NetworkConfig(override_cost_fraction=3)).learn(100)
    network.insert("new", "two.B", "body").learn(100)
    # The environment's rewards are 0 and 1.
    assert get_buffer_rows(network, "new").metadata["reward"].min() == -3


def test_new_input_is_backfilled_from_log(make_independent_network, evaluate_on_duet, get_buffer_rows):
    network = make_independent_network().learn(1_500)
    unaffected_agent = network["one"]
    original_values = get_buffer_rows(network, "two").values.copy()
    network.add("encoder", Listener(longest=1), {"encoder": "body", "two": "encoder.G"}, before="one")
    rebuilt_values = get_buffer_rows(network, "two").values
    assert network["one"] is unaffected_agent
    assert np.array_equal(np.delete(rebuilt_values, 1, axis=1), original_values)
    cues_and_codes = rebuilt_values[100:, :2]
    assert len(np.unique(cues_and_codes, axis=0)) == len(np.unique(cues_and_codes[:, 1])) == 4
    assert evaluate_on_duet(network) == 20
    assert evaluate_on_duet(network.remove("encoder", {"two": []})) == 20


def test_failed_edit_leaves_network_unchanged(make_independent_network):
    network = make_independent_network().learn(50)
    network.begin([0])
    original_text = str(network)
    for edit_network, message in (
        (lambda: network.remove("two"), "takes 2 signals"),
        (lambda: network.add("one", Chooser(2), {}), "already a neuron 'one'"),
        (lambda: network.insert("new", "one.B", "two"), "single categorical signal in the row target='two'"),
        (lambda: network.insert("new", "one.B", "body", inputs="missing"), "input of 'new'"),
        (lambda: network.freeze("one", "three"), "no neuron 'three'"),
    ):
        with pytest.raises(ValueError, match=message):
            edit_network()
    assert str(network) == original_text
    assert network.step([1], 0) is not None
    assert network["one"].steps == 51


def test_callback_may_edit_network(make_independent_network):
    def insert_node(network, episode_return):
        if network.steps == 30:
            network.insert("new", "one.B", "body")

    network = make_independent_network().learn(90, callback=insert_node)
    assert network.steps == 90
    assert network["new"].steps == 60


@pytest.mark.parametrize(
    ("config", "min_steps", "max_steps"),
    [(None, 190, 256), (NetworkConfig(log_eviction_fraction=1), 140, 184)],
)
def test_full_log_evicts_oldest_timesteps(config, min_steps, max_steps):
    wiring = {"policy": "body", "policy.wish": "body.W", "body": "policy.B"}
    network = Network("Wildcard-v0", {"policy": Chooser(2)}, wiring, seed=0, capacity=256, config=config)
    network.learn(400).wire({"policy": "body.channel 0"})
    assert min_steps < network["policy"].steps < max_steps

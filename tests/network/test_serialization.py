"""Saving and loading networks."""

import zipfile
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

from predictive_agent import PredictiveAgent
from predictive_agent.network import Network, NetworkConfig


@pytest.mark.parametrize(
    ("factory_name", "rewired_node"),
    [
        ("make_independent_network", "two"),
        ("make_shared_network", "two"),
        ("make_dialogue_network", "policy"),
    ],
)
def test_loaded_network_continues_identically(factory_name, rewired_node, request, tmp_path, get_buffer_rows):
    original = request.getfixturevalue(factory_name)().learn(500)
    original.save(tmp_path / "network.zip")
    loaded = Network.load(tmp_path / "network.zip", gym.make(original.env.spec))
    assert str(loaded) == str(original)
    assert loaded.steps == 500
    for network in (original, loaded):
        network.learn(200).wire({rewired_node: "body"}).learn(100)
    for name in original.decision:
        assert np.array_equal(get_buffer_rows(original, name).values, get_buffer_rows(loaded, name).values)


@pytest.mark.parametrize(
    "config", [NetworkConfig(), NetworkConfig(statistics_window=50, min_input_z_score=3)]
)
def test_config_is_saved(make_independent_network, tmp_path, config):
    make_independent_network(config=config).save(tmp_path / "network.zip")
    assert Network.load(tmp_path / "network.zip").config == config


def test_load_rejects_foreign_and_corrupt_files(make_independent_network, tmp_path):
    valid_path = tmp_path / "valid.zip"
    invalid_path = tmp_path / "invalid.zip"
    PredictiveAgent("Duet-v0").save(invalid_path)
    with pytest.raises(ValueError, match="predictive network: it is a zip file of another kind"):
        Network.load(invalid_path)

    make_independent_network({"two": "one.B"}).learn(30).save(valid_path)
    with zipfile.ZipFile(valid_path) as source, zipfile.ZipFile(invalid_path, "w") as target:
        for name in source.namelist():
            target.writestr(name, source.read(name.replace("0.zip", "1.zip")))
    with pytest.raises(ValueError, match="neuron 'one' was saved with spaces .* but its wiring needs"):
        Network.load(invalid_path)

    with pytest.raises(ValueError, match="the agent observes"):
        Network.load(valid_path, "Pursuit-v0")


def test_zip_suffix_is_implied(make_independent_network, tmp_path):
    make_independent_network().learn(total_timesteps=1e1).learn(5.0).save(tmp_path / "network")
    assert (tmp_path / "network.zip").is_file()
    assert Network.load(tmp_path / "network").steps == 15


def test_format_1_is_migrated(save_and_load):
    """The released version saved 120 one-step episodes. The best integer is -4 for cue 0, and 4 for cue 1."""
    network = save_and_load(Network.load(Path(__file__).with_name("format_1.zip")))
    expected = network["policy"].learner.buffer.action_values[:240].copy()
    assert set(expected[1::2, 0]) == {-8, -4, 0, 4, 8}
    assert network["encoder"].step(([0.0, 0.1],), learn=False) == 1

    network.wire({"policy": "body.obs[0]"})  # retrains the node on the logged action indices
    assert np.array_equal(network["policy"].learner.buffer.action_values[:240], expected)

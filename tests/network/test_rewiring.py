"""The √S rule: `survey` and `rewire`."""

import pytest

from predictive_agent.network import Chooser, Listener, Load, Network, NetworkConfig


@pytest.fixture
def train_noisy_network(make_wildcard_env):
    """An encoder that reads every channel, and a policy that reads its codes."""

    def train_network(config=None):
        nodes = {"encoder": Listener(longest=1), "policy": Chooser(2)}
        wiring = {"encoder": "body", "policy": "encoder.G", "policy.wish": "body.W", "body": "policy.B"}
        return Network(make_wildcard_env(), nodes, wiring, seed=0, config=config).learn(400)

    return train_network


@pytest.fixture
def train_idle_network(make_wildcard_env, relevant_source):
    """A policy that reads only a noise channel and its own output."""

    def train_network(config=None):
        noise_source = min({f"body.channel {index}" for index in range(3)} - {relevant_source})
        wiring = {"policy": [noise_source, "policy.B"], "policy.wish": "body.W", "body": "policy.B"}
        return Network(make_wildcard_env(), {"policy": Chooser(2)}, wiring, seed=0, config=config).learn(
            1_000
        )

    return train_network


@pytest.mark.parametrize(
    ("code_count", "expected"), [(3, "idle"), (4, "sound"), (256, "sound"), (257, "noise")]
)
def test_status_thresholds(code_count, expected):
    assert Load(1_024, code_count).verdict == expected


def test_rewire_removes_noise_inputs(train_noisy_network, relevant_source):
    network = train_noisy_network()
    assert network.survey()["encoder"].verdict == "noise"
    assert [len(network.rewire()) for _ in range(3)] == [1, 1, 0]
    assert network.wiring["encoder"] == [relevant_source]


def test_rewire_adds_only_relevant_inputs(train_idle_network, relevant_source):
    network = train_idle_network()
    assert network.rewire() == [f"policy takes on {relevant_source}"]
    assert network.rewire() == []


def test_config_sets_window_and_margin(train_noisy_network):
    network = train_noisy_network(NetworkConfig(statistics_window=100, code_count_margin=20))
    assert network.survey()["encoder"].values == 100
    assert network.survey()["encoder"].verdict == "sound"
    assert network.rewire() == []


def test_config_sets_min_z_score(train_idle_network):
    assert train_idle_network(NetworkConfig(min_input_z_score=1e6)).rewire() == []

"""Factories for small networks that train in a fraction of a second."""

import io

import gymnasium as gym
import pytest

from predictive_agent.baselines.benchmark.evaluation import evaluate_policy
from predictive_agent.network import Chooser, Listener, Network, Speaker


def make_duet_env():
    return gym.make("PredictiveAgent/Duet-v0", choices=4)


@pytest.fixture
def evaluate_on_duet():
    """Return a function that gives a network's mean return on `Duet-v0`, where the maximum is 20."""
    return lambda network: evaluate_policy(network, make_duet_env, range(3)).mean()


@pytest.fixture
def get_buffer_rows():
    """Return a function that gives the rows in the replay buffer of a network's policy node."""
    return lambda network, name: network[name].learner.buffer.get_rows()


@pytest.fixture
def make_independent_network():
    """Two policy nodes with separate buffers. `rows` and `extra_nodes` replace or extend the defaults."""

    def make_network(rows=None, seed=1, config=None, **extra_nodes):
        wiring = {"pair": "body", "pair.wish": "body.W", "body": "pair.B"} | (rows or {})
        nodes = {"one": Chooser(4), "two": Chooser(4)} | extra_nodes
        return Network(make_duet_env(), nodes, wiring, {"pair": ["one", "two"]}, seed, config=config)

    return make_network


@pytest.fixture
def make_shared_network():
    """Two policy nodes that share a replay buffer."""

    def make_network():
        env = make_duet_env()
        action = ["one.B0", "two.B1"]
        wiring = {"pair": "body", "pair.wish": "body.W", "one.outcome": action, "two.outcome": action}
        nodes = dict.fromkeys(("one", "two"), Chooser(env.action_space))
        return Network(env, nodes, wiring | {"body": action}, {"pair": ["one", "two"]}, seed=0)

    return make_network


@pytest.fixture
def make_dialogue_network():
    """An encoder, a policy and a decoder in series, for a dialogue of two phrases."""

    def make_network():
        nodes = {
            "encoder": Listener(longest=4, size=6, pause=0),
            "policy": Chooser(7, discount=0, history=1),
            "decoder": Speaker("encoder"),
        }
        wiring = {
            "encoder": "body.outer",
            "encoder.echo": "body.inner",
            "policy": "encoder.G",
            "policy.clock": "encoder.G",
            "policy.wish": "body.W",
            "decoder": "policy.B",
            "body": "decoder.B",
        }
        return Network(gym.make("PredictiveAgent/TextDialogue-v0", phrases=2), nodes, wiring, seed=0)

    return make_network


@pytest.fixture
def make_wildcard_env():
    """`Wildcard-v0` with three channels, of which one determines the reward."""
    return lambda: gym.make("PredictiveAgent/Wildcard-v0", noise_channels=2, relevant_channels=1)


@pytest.fixture
def relevant_source(make_wildcard_env):
    """The source name of the channel that determines the reward."""
    (channel_index,) = make_wildcard_env().unwrapped.task.obey_values
    return f"body.channel {channel_index}"


@pytest.fixture
def make_single_node_network():
    """One myopic policy node that drives the whole action. `nodes` run before it, and `rows` extend the wiring."""

    def make_network(env, rows=None, **nodes):
        action_space = env[1] if isinstance(env, tuple) else env.action_space
        wiring = {"policy": "body", "policy.wish": "body.W", "body": "policy.B"} | (rows or {})
        return Network(env, nodes | {"policy": Chooser(action_space, discount=0, history=0)}, wiring, seed=0)

    return make_network


@pytest.fixture
def save_and_load():
    def reload(network):
        network.save(file := io.BytesIO())
        return Network.load(file)

    return reload

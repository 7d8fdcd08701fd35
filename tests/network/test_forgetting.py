"""`forget` on one node's agent erases its transitions from the whole network."""

import io
import zipfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from gymnasium import spaces

from predictive_agent.network import Chooser, Listener, Network

SECRET_READING = 4321.5
SECRET_REWARD = 0.8125
SECRET_TEXT = "password"


def read_members(content):
    """Return the bytes of all members of a zip file, and of the zip files in it."""
    if not content.startswith(b"PK"):
        return content
    archive = zipfile.ZipFile(io.BytesIO(content))
    return b"".join(read_members(archive.read(name)) for name in archive.namelist())


def find_saved_secrets(network):
    network.save(file := io.BytesIO())
    content = read_members(file.getvalue())
    numbers = (SECRET_READING, SECRET_REWARD, -SECRET_REWARD)
    patterns = [dtype(number).tobytes() for number in numbers for dtype in (np.float32, np.float64)]
    return [pattern for pattern in (*patterns, SECRET_TEXT.encode()) if pattern in content]


def create_precedents(episode, steps):
    return [SimpleNamespace(episode=episode, step=step) for step in steps]


@pytest.fixture
def network():
    """Twelve episodes of six steps. Observation 3 of episode 7 has the secrets, which `policy` does not read."""
    observation_space = spaces.Dict(
        cue=spaces.Discrete(2), note=spaces.Text(9), reading=spaces.Box(-np.inf, np.inf, ())
    )
    nodes = {"encoder": Listener(longest=1), "slow": Chooser(2), "policy": Chooser(2), "twin": Chooser(2)}
    wiring = {
        "encoder": "body.obs['reading']",
        "slow": "body",
        "slow.clock": "body.obs['cue']",
        "slow.wish": "body.W",
        "pair": "body.obs['cue']",
        "pair.wish": "body.W",
        "policy.outcome": "policy.B",
        "twin.outcome": "policy.B",
        "body": "policy.B",
    }
    network = Network((observation_space, spaces.Discrete(2)), nodes, wiring, {"pair": ["policy", "twin"]}, 0)
    for episode in range(12):
        network.begin({"cue": 0, "note": "ok", "reading": 0})
        for step in range(1, 7):
            observation = {"cue": step % 2, "note": "ok", "reading": step % 3}
            reward = 0
            if (episode, step) == (7, 3):
                observation |= {"note": SECRET_TEXT, "reading": SECRET_READING}
                reward = SECRET_REWARD
            network.step(observation, reward, terminated=step == 6)
    return network


@pytest.mark.parametrize("name", ["policy", "twin"])
@pytest.mark.parametrize("is_rebuilt", [False, True])
def test_nothing_remains_in_the_file_or_returns_in_a_rebuilt_node(
    network, name, is_rebuilt, save_and_load, get_buffer_rows
):
    if is_rebuilt:
        network = save_and_load(network).wire({"pair.wish": ["body.W", "body.W"]})
    assert find_saved_secrets(network)
    motifs = network["encoder"].dictionary.motifs.copy()
    network[name].forget(create_precedents(7, [2, 3]))
    assert find_saved_secrets(network) == []
    assert np.array_equal(network["encoder"].dictionary.motifs, motifs)
    assert len(get_buffer_rows(network, "slow").find_transitions()) == 12 * 3 - 2

    network.wire({"pair": "body"})
    assert len(get_buffer_rows(network, "policy").find_transitions()) == 12 * 6 - 2
    assert find_saved_secrets(network) == []


def test_a_motif_goes_with_its_occurrences(make_single_node_network):
    env = (spaces.Box(-np.inf, np.inf, (1,)), spaces.Discrete(2))
    network = make_single_node_network(env, {"encoder": "body"}, encoder=Listener(longest=1))
    for reading in (0, SECRET_READING):
        network.begin([reading])
        for _ in range(10):
            network.step([reading], 0)
    assert len(network["encoder"].dictionary) == 2
    agent = network["policy"]
    agent.forget(create_precedents(1, range(10)))
    assert (len(network["encoder"].dictionary), find_saved_secrets(network)) == (1, [])
    assert not network.under_way

    network.wire({"policy": "encoder.G"})
    with pytest.raises(RuntimeError, match="'policy' has been rebuilt"):
        agent.forget(create_precedents(0, [0]))


def test_a_network_from_format_1_forgets():
    """Episode 7 of the file has the secret reading."""
    network = Network.load(Path(__file__).with_name("format_1.zip"))
    assert find_saved_secrets(network)
    network["policy"].forget(create_precedents(7, [0]))
    assert find_saved_secrets(network) == []

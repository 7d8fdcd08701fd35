import copy
import io
import json
import os
import zipfile
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from predictive_agent import PredictiveAgent
from predictive_agent.serialization.agents import HEADER_NAME

ENV_IDS = [
    "PickAndBasket-v0",
    "TextParrot-v0",
    "FoveaShapes-v0",
    "CartPole-v1",
    "FrozenLake-v1",
    "Pendulum-v1",
]
FUZZ_EXAMPLE_COUNT = int(os.environ.get("FUZZ", 150))  # set it higher for a longer search
JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.integers(-2, 99) | st.floats() | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner, max_size=2),
    max_leaves=4,
)


@pytest.fixture(scope="module")
def saved_path(tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "agent.zip"
    PredictiveAgent("TextParrot-v0", seed=0).learn(60).save(path)
    return path


def write_modified_copy(path, header_fields=(), **members):
    """Return the path of a copy of the archive in which these header fields and members are replaced."""
    with zipfile.ZipFile(path) as archive:
        contents = {name: archive.read(name) for name in archive.namelist()} | members
    contents[HEADER_NAME] = json.dumps(json.loads(contents[HEADER_NAME]) | dict(header_fields))
    modified_path = path.with_name("modified.zip")
    with zipfile.ZipFile(modified_path, "w") as archive:
        for name, content in contents.items():
            archive.writestr(name, content)
    return modified_path


def assert_rejected_or_usable(file):
    try:
        agent = PredictiveAgent.load(file)
    except ValueError as error:
        assert "cannot be loaded" in str(error)
        return
    observation = agent.observation_space.sample()
    step_count = agent.steps
    if agent.under_way:
        assert np.isfinite([agent.decision.q1, agent.decision.q2]).all()
        agent.step(observation, 0, truncated=True)
        step_count += 1
    assert agent.action_space.contains(agent.begin(observation))
    assert agent.action_space.contains(agent.step(observation, 1))
    assert "Q1" in str(agent.explain())
    assert agent.steps == step_count + 1


def test_format_1_file_loads_completely(evaluate_mean_return):
    """The file holds an agent after 400 steps of `TextParrot-v0` with seed 0. It must never be regenerated."""
    env = gym.make("PredictiveAgent/TextParrot-v0")
    agent = PredictiveAgent.load(Path(__file__).with_name("format_1.zip"), env)
    values, metadata, _ = agent.learner.buffer.get_rows()
    assert (agent.steps, agent.seed, agent.settings.discount) == (400, 0, 0.99)
    assert agent.encoder.names[0] == "outer"
    assert (len(metadata), values.sum(), metadata["reward"].sum()) == pytest.approx(
        (450, 13609, 25), abs=1e-3
    )
    assert evaluate_mean_return(agent.learn(600), env, 20) > 0.9


def test_file_object_is_accepted_like_a_path(buffers_equal):
    agent = PredictiveAgent("Taxi-v4", seed=0).learn(50)
    file = io.BytesIO()
    agent.save(file)
    assert buffers_equal(agent, PredictiveAgent.load(file))
    with pytest.raises(ValueError, match="the file cannot be loaded"):
        PredictiveAgent.load(io.BytesIO(b"text"))


@pytest.mark.parametrize("env_id", ENV_IDS)
@pytest.mark.parametrize("capacity", [256, 10_000])
def test_loaded_agent_continues_like_the_original(env_id, capacity, tmp_path, buffers_equal):
    agent = PredictiveAgent(env_id, seed=4, capacity=capacity)
    agent.learn(480, callback=lambda agent, _: agent.steps != 333 or agent.save(tmp_path / "checkpoint.zip"))
    agent.save(tmp_path / "agent.zip")
    loaded = PredictiveAgent.load(tmp_path / "agent.zip", env_id)
    assert buffers_equal(agent.learn(200), loaded.learn(200))
    assert PredictiveAgent.load(tmp_path / "checkpoint.zip").steps == 333


@pytest.mark.parametrize("create_agent", [PredictiveAgent, PredictiveAgent.diary])
def test_active_episode_survives_saving_and_copying(create_agent, tmp_path):
    env = gym.make("PredictiveAgent/Pursuit-v0")
    agent = create_agent(env, seed=0).learn(300)
    action = agent.begin(env.reset(seed=0)[0])
    for _ in range(17):
        action = agent.step(*env.step(action)[:4])
    agent.save(tmp_path / "agent.zip")
    replicas = PredictiveAgent.load(tmp_path / "agent.zip"), copy.deepcopy(agent)
    for _ in range(100):
        outcome = env.step(action)[:4]
        action = agent.step(*outcome)
        for replica in replicas:
            assert replica.step(*outcome) == action
            assert replica.decision == agent.decision


@pytest.mark.parametrize(
    ("header_fields", "message"),
    [
        ({"format": 99}, "upgrade"),
        ({"row_count": 10**12}, r"header\['row_count'\] .* to 100,000,000, not 1000000000000"),
        ({"row_count": 5}, "'observations' has .* bytes, but .* were expected"),
        ({"refit_row_count": 10**6}, "at the last refit .* not 1000000"),
        ({"last_decision": {"default_action": [99]}}, "action is 99, which is not in Discrete"),
        ({"action_space": {"kind": "MultiBinary", "dtype": "int8", "n": 10**10}}, "limit of 1,024"),
        ({"observation_space": {"kind": "MultiBinary", "dtype": "int8", "n": 10**10}}, "takes 1 to 1,024"),
        ({"settings": {"lookahead": 10**15}}, "lookahead"),
    ],
)
def test_error_names_the_invalid_header_field(saved_path, header_fields, message):
    with pytest.raises(ValueError, match=message):
        PredictiveAgent.load(write_modified_copy(saved_path, header_fields))


@settings(derandomize=True, deadline=None, max_examples=FUZZ_EXAMPLE_COUNT)
@given(
    st.sampled_from(["observations", "actions", "has_action", "metadata", "episodes", "fit", "fit.json"]),
    st.integers(0, 10_000),
    st.integers(0, 255),
)
def test_corrupt_array_is_rejected_or_usable(saved_path, member, offset, byte):
    with zipfile.ZipFile(saved_path) as archive:
        content = bytearray(archive.read(member))
    content[offset % len(content)] = byte
    assert_rejected_or_usable(write_modified_copy(saved_path, **{member: bytes(content)}))


@settings(derandomize=True, deadline=None, max_examples=FUZZ_EXAMPLE_COUNT)
@given(st.data(), JSON_VALUES)
def test_corrupt_header_is_rejected_or_usable(saved_path, data, value):
    with zipfile.ZipFile(saved_path) as archive:
        header = container = json.loads(archive.read(HEADER_NAME))
    while True:
        keys = list(container) if isinstance(container, dict) else range(len(container))
        key = data.draw(st.sampled_from(keys))
        if not isinstance(container[key], dict | list) or not container[key] or data.draw(st.booleans()):
            break
        container = container[key]
    container[key] = value
    assert_rejected_or_usable(write_modified_copy(saved_path, header))


@settings(derandomize=True, deadline=None, max_examples=FUZZ_EXAMPLE_COUNT)
@given(st.lists(st.tuples(st.integers(0, 10_000), st.integers(0, 255)), min_size=1, max_size=3))
def test_corrupt_archive_is_rejected_or_usable(saved_path, changes):
    content = bytearray(saved_path.read_bytes())
    for offset, byte in changes:
        content[offset % len(content)] = byte
    assert_rejected_or_usable(io.BytesIO(content))


def test_truncated_and_foreign_files_are_rejected(saved_path, tmp_path):
    valid_content = saved_path.read_bytes()
    np.savez(tmp_path / "foreign.npz", rows=[object()])
    for content in (b"", valid_content[:100], valid_content[:-1], (tmp_path / "foreign.npz").read_bytes()):
        (tmp_path / "invalid.zip").write_bytes(content)
        with pytest.raises(ValueError, match="invalid.zip cannot be loaded"):
            PredictiveAgent.load(tmp_path / "invalid.zip")


def test_failed_save_preserves_the_existing_file(saved_path, monkeypatch):
    def raise_disk_full(_):
        raise OSError("no space left")

    original_content = saved_path.read_bytes()
    original_paths = set(saved_path.parent.iterdir())
    monkeypatch.setattr("os.fsync", raise_disk_full)
    with pytest.raises(OSError, match="no space"):
        PredictiveAgent("Pursuit-v0").save(saved_path)
    assert saved_path.read_bytes() == original_content
    assert set(saved_path.parent.iterdir()) == original_paths

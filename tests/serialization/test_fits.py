"""The fit section makes loading faster, and never changes its result."""

import copy
import io
import json
import os
import pickle
import zipfile
from collections import Counter
from functools import cache

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from predictive_agent import PredictiveAgent, algorithms
from predictive_agent._utils import jit
from predictive_agent.config import Config, ForestConfig
from predictive_agent.serialization import fits
from predictive_agent.serialization.agents import HEADER_NAME, read_agent, write_agent
from predictive_agent.values import fitted_q, table

FUZZ_EXAMPLE_COUNT = int(os.environ.get("FUZZ", 40))  # set it higher for a longer search
SCENARIOS = {
    "forest": ("PredictiveAgent/FoveaShapes-v0", {}),
    "forest_with_masks": ("Taxi-v4", {"lookahead": 0}),
    "tabular": ("PredictiveAgent/Pursuit-v0", {"lookahead": 500}),
    "tabular_with_forest": ("FrozenLake-v1", {"opponent": True}),
    "tabular_with_lags": ("PredictiveAgent/TextParrot-v0", {"lookahead": 500}),
    "kernel_with_polynomial": ("Pendulum-v1", {"lookahead": 100}),
    "after_eviction": ("CartPole-v1", {"lookahead": 100, "capacity": 256}),
}


def save_to_bytes(agent, **options):
    file = io.BytesIO()
    agent.save(file, **options)
    return file.getvalue()


def load_from_bytes(content, *arguments, **options):
    return PredictiveAgent.load(io.BytesIO(content), *arguments, **options)


def read_members(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def replace_members(content, members):
    """Return the archive with these members replaced, or removed where the value is None."""
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, member in (read_members(content) | members).items():
            if member is not None:
                archive.writestr(name, member)
    return file.getvalue()


def replace_fit_arrays(content, modify):
    """Return the archive after `modify(arrays)`, with a matching key, as a malicious writer could compute it."""
    snapshot = read_agent(io.BytesIO(content))
    arrays = {name: array.copy() for name, array in snapshot.learner.fit_arrays.items()}
    modify(arrays)
    file = io.BytesIO()
    write_agent(file, snapshot._replace(learner=snapshot.learner._replace(fit_arrays=arrays)))
    return file.getvalue()


@cache
def train_and_save(scenario):
    """Return an agent that has rows since its last refit, and its file. Only one test may use the agent."""
    env_id, options = SCENARIOS[scenario]
    agent = PredictiveAgent(env_id, seed=1, **options).learn(400)
    agent.learner.refit()
    record_decisions(agent, env_id, 10)
    return agent, save_to_bytes(agent)


def get_saved_bytes(scenario):
    return train_and_save(scenario)[1]


def record_decisions(agent, env_id, step_count):
    """Train for `step_count` steps. Return each decision, with its Qs, and the last explanation."""
    env = gym.make(env_id)
    observation, info = env.reset(seed=7)
    action = agent.begin(observation, info.get("action_mask"))
    decisions = []
    for _ in range(step_count):
        *outcome, info = env.step(action)
        action = agent.step(*outcome, info.get("action_mask"))
        if action is None:
            observation, info = env.reset()
            action = agent.begin(observation, info.get("action_mask"))
        decisions.append(agent.actor.last_decision)
    return decisions, str(agent.explain(agent.predict(observation)[1]))


def describe_arrays(value):
    """Return nested lists that are equal only for equal types, dtypes, shapes and values."""
    if isinstance(value, np.ndarray):
        return [value.dtype, value.shape, value.flags.c_contiguous, value.flags.writeable, value.tolist()]
    if isinstance(value, dict):
        return {key: describe_arrays(item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return [describe_arrays(item) for item in value]
    if hasattr(value, "__dict__"):
        attributes = {key: item for key, item in vars(value).items() if not callable(item)}
        return describe_arrays(attributes | {"_inputs": None})  # scratch space
    return [type(value), value]


@pytest.fixture
def fit_counts(monkeypatch):
    """The calls of each expensive step."""
    counts = Counter()

    def count_calls(module, name):
        function = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *arguments: counts.update([name]) or function(*arguments))

    count_calls(algorithms, "fit_dynamics_model")
    count_calls(fitted_q, "fit_q_forest")
    return counts


def assert_rebuilt(content, scenario, fit_counts):
    """Assert that loading ignores the section of `content`, and gives the scenario's agent."""
    expected_members = read_members(get_saved_bytes(scenario))
    fit_counts.clear()
    loaded = load_from_bytes(content)
    assert fit_counts["fit_dynamics_model"] == 1
    assert read_members(save_to_bytes(loaded)) == expected_members


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_loaded_agent_is_equal_with_and_without_the_section(scenario, fit_counts):
    agent, content = train_and_save(scenario)
    plain_content = save_to_bytes(agent, include_fit=False)
    assert read_members(content).keys() - read_members(plain_content).keys() == {"fit", "fit.json"}
    fit_counts.clear()
    loaded = load_from_bytes(content)
    assert not fit_counts
    assert describe_arrays(loaded.learner.model_fit) == describe_arrays(agent.learner.model_fit)
    assert read_members(save_to_bytes(loaded)) == read_members(content)
    assert str(loaded.rules()) == str(agent.rules())

    replicas = loaded, load_from_bytes(plain_content)
    env_id = SCENARIOS[scenario][0]
    expected = record_decisions(agent, env_id, 90)  # beyond the next refit
    for replica in replicas:
        assert record_decisions(replica, env_id, 90) == expected


def test_scenarios_cover_every_optional_array():
    sizes = Counter()
    for scenario in SCENARIOS:
        for name, array in read_agent(io.BytesIO(get_saved_bytes(scenario))).learner.fit_arrays.items():
            sizes[name.split(".", 1)[1]] += array.size
    assert {name for name, size in sizes.items() if not size} <= {"fault_rows"}


def test_section_keeps_sensor_faults_and_accepts_a_state_without_features(fit_counts):
    observations = np.sin(np.arange(301.0) / 9)[:, None]
    observations[150] = 9999
    for values, fault_count in ((observations, 2), (0 * observations, 0)):
        agent = PredictiveAgent.from_spaces(gym.spaces.Box(-1e4, 1e4, (1,)), gym.spaces.Discrete(1), seed=0)
        steps = {"actions": [0] * 300, "rewards": [0] * 300, "terminations": [False] * 300}
        fit = agent.remember([{"observations": values, **steps}]).learner.model_fit
        assert len(fit.valid_rows) - len(fit.fault_free_rows) == fault_count
        fit_counts.clear()
        assert describe_arrays(load_from_bytes(save_to_bytes(agent)).learner.model_fit) == describe_arrays(
            fit
        )
        assert not fit_counts


def test_agent_without_a_model_has_no_section():
    for agent in (PredictiveAgent("Pursuit-v0"), PredictiveAgent.diary("Pursuit-v0", seed=0).learn(30)):
        assert "fit" not in read_members(save_to_bytes(agent))


def test_section_keeps_a_custom_config(fit_counts):
    config = Config(forest=ForestConfig(min_leaf_size=1, parent_prior_count=2))
    agent = PredictiveAgent("FoveaShapes-v0", seed=0, config=config, trees=1).learn(100)
    fit_counts.clear()
    load_from_bytes(save_to_bytes(agent))
    assert not fit_counts


def test_pickles_and_copies_continue_like_the_original():
    agent = load_from_bytes(get_saved_bytes("forest"))
    replicas = pickle.loads(pickle.dumps(agent)), copy.deepcopy(agent)
    expected = record_decisions(agent, SCENARIOS["forest"][0], 20)
    for replica in replicas:
        assert record_decisions(replica, SCENARIOS["forest"][0], 20) == expected


@pytest.mark.parametrize("overrides", [{"hope": 0}, {"discount": 0.5}, {"history": 0}, {"trees": 4}])
def test_overridden_settings_give_the_result_of_a_refit(overrides):
    content = get_saved_bytes("forest")
    plain_content = replace_members(content, {"fit": None, "fit.json": None})
    actual, expected = (
        record_decisions(load_from_bytes(each, **overrides), SCENARIOS["forest"][0], 10)
        for each in (content, plain_content)
    )
    assert actual == expected


def test_override_with_the_saved_value_keeps_the_section(fit_counts):
    content = get_saved_bytes("forest")
    fit_counts.clear()
    load_from_bytes(content, hope=1, background_refit=True)
    assert not fit_counts


@pytest.mark.parametrize("constant", ["FIT_VERSION", "CODE_CHECKSUM"])
def test_section_of_other_code_is_rebuilt(constant, fit_counts, monkeypatch):
    agent = load_from_bytes(get_saved_bytes("forest"))
    with monkeypatch.context() as patch:
        patch.setattr(fits, constant, 2 * getattr(fits, constant))
        content = save_to_bytes(agent)
    assert_rebuilt(content, "forest", fit_counts)


@pytest.mark.parametrize(
    "module",
    [
        "config.models",
        "models.model_codec",
        "regression.splits",
        "spaces.actions",
        "values.table",
        "refitting",
    ],
)
def test_code_checksum_covers_the_fitting_code(module, monkeypatch):
    read_module = jit._read_module

    def read_edited_module(name):
        checksum, imports = read_module(name)
        return checksum + (name == f"predictive_agent.{module}"), imports

    assert jit.compute_cache_key.__wrapped__(fits.__name__) == fits.CODE_CHECKSUM
    monkeypatch.setattr(jit, "_read_module", read_edited_module)
    assert jit.compute_cache_key.__wrapped__(fits.__name__) != fits.CODE_CHECKSUM


@pytest.mark.parametrize(
    "header_fields",
    [
        {"seed": 2},
        {"settings": {"hope": 2}},
        {"config": {"forest": {"min_leaf_size": 9}}},
        {"refit_row_count": 300},
        {"warm_start_features": [[0, 3]]},
    ],
)
def test_section_of_another_header_is_ignored(header_fields):
    content = get_saved_bytes("forest")
    header = json.loads(read_members(content)[HEADER_NAME]) | header_fields
    modified = replace_members(content, {HEADER_NAME: json.dumps(header)})
    assert not read_agent(io.BytesIO(modified)).learner.fit_arrays


def test_section_of_other_rows_is_ignored():
    content = get_saved_bytes("forest")
    observations = read_members(content)["observations"]
    assert read_agent(io.BytesIO(replace_members(content, {}))).learner.fit_arrays
    modified = replace_members(content, {"observations": bytes([observations[0] == 0]) + observations[1:]})
    assert not read_agent(io.BytesIO(modified)).learner.fit_arrays


@pytest.mark.parametrize(
    "members",
    [
        {"fit": None},
        {"fit": b"short"},
        {"fit.json": None},
        {"fit.json": b"\xff"},
        {"fit.json": b"[]"},
        {"fit.json": b"[" * 100_000},
    ],
)
def test_unreadable_section_is_rebuilt(members, fit_counts):
    assert_rebuilt(replace_members(get_saved_bytes("forest"), members), "forest", fit_counts)


def test_section_with_a_wrong_crc_is_rebuilt(fit_counts):
    content = bytearray(replace_members(get_saved_bytes("forest"), {}))  # now without compression
    content[content.index(read_members(content)["fit"]) + 5] ^= 1
    assert_rebuilt(content, "forest", fit_counts)


@pytest.mark.parametrize("entry", [["a", "O", 1], ["a", "<f8", -1], ["a", "<f8", 10**12], ["a", "<f8", 1], 3])
def test_invalid_index_entry_with_a_matching_key_is_rebuilt(entry, fit_counts):
    content = get_saved_bytes("forest")
    index = json.loads(read_members(content)["fit.json"])
    index["arrays"].append(entry)
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        index["key"] = fits._compute_key(archive, read_agent(io.BytesIO(content)), index["arrays"])
    assert_rebuilt(replace_members(content, {"fit.json": json.dumps(index)}), "forest", fit_counts)


def test_oversized_fit_is_not_saved(monkeypatch):
    agent = load_from_bytes(get_saved_bytes("forest"))
    monkeypatch.setattr(fits, "MAX_FIT_BYTES", 100)
    assert "fit" not in read_members(save_to_bytes(agent))


@pytest.mark.parametrize(
    ("scenario", "suffix", "value"),
    [
        ("forest", ".columns", 10_000),
        ("forest", ".kinds", 0),
        ("forest", ".leaf_means", np.nan),
        ("forest", ".leaf_counts", -1),
        ("forest", ".candidates.channel", 10_000),
        ("forest", ".candidates.lag", 5),
        ("forest", ".candidates.unit", 0),
        ("forest", ".valid_row_deltas", 0),
        ("forest", ".training_row_deltas", -1),
        ("forest_with_masks", ".mask_trees.column", -1),
        ("forest_with_masks", ".behavior_tree.base_column", 10_000),
        ("tabular", ".trees.kind", 0),
        ("tabular", ".trees.subtracted_column", 10_000),
        ("tabular", ".trees.stop", 7),
        ("tabular", ".prediction_order", 99),
        ("kernel_with_polynomial", ".polynomial_factors", 30),
    ],
)
def test_invalid_first_value_with_a_matching_key_is_rebuilt(scenario, suffix, value, fit_counts):
    def set_first_value(arrays):
        [name] = [name for name in arrays if name.endswith(suffix)]
        arrays[name] = np.append(value, arrays[name][1:])

    assert_rebuilt(replace_fit_arrays(get_saved_bytes(scenario), set_first_value), scenario, fit_counts)


@settings(derandomize=True, deadline=None, max_examples=FUZZ_EXAMPLE_COUNT, database=None)
@given(st.sampled_from(list(SCENARIOS)), st.integers(0, 2**32))
def test_forged_section_loads_and_is_usable(scenario, seed):
    """Run it with NUMBA_BOUNDSCHECK=1, and a separate NUMBA_CACHE_DIR, after changing a decoder."""
    generator = np.random.default_rng([seed, *scenario.encode()])

    def modify_array(arrays):
        name = generator.choice(list(arrays))
        array = arrays.pop(name)
        array = array if array.dtype.kind == "f" else array.astype(np.int64)
        index = generator.integers(array.size or 1) if generator.random() < 0.7 else slice(None)
        match generator.integers(9) if array.size else 0:
            case 0:
                array = np.append(array, array.dtype.type(1))
            case 1:
                array = array[: generator.integers(array.size)]
            case 2:
                array = array.astype(np.float32)
            case 3:
                return
            case 4:
                array = generator.permutation(array)
            case 5 | 6:
                array[index] += generator.choice([-1, 1])
            case _ if array.dtype.kind == "f":
                array[index] = generator.choice([0, -1, 1e-30, 1e9, -1e19, 1e19, 1e38, np.inf, np.nan])
            case _:
                array[index] = generator.choice([0, -1, 1, 2, 3, 4, 64, 300, 2**31, -(2**62)])
        arrays[name] = array

    agent = load_from_bytes(replace_fit_arrays(get_saved_bytes(scenario), modify_array))
    decisions, explanation = record_decisions(agent, SCENARIOS[scenario][0], 3)
    assert np.isfinite(decisions).all()
    assert "Q1" in explanation


def test_forget_leaves_nothing_of_the_old_fit():
    agent = load_from_bytes(get_saved_bytes("forest"))
    precedents = agent.explain().objective.precedents
    assert precedents
    members = read_members(save_to_bytes(agent.forget(precedents)))
    assert members["fit"] != read_members(get_saved_bytes("forest"))["fit"]
    assert json.loads(members[HEADER_NAME])["warm_start_features"] == []
    rebuilt = load_from_bytes(save_to_bytes(agent, include_fit=False))
    assert read_members(save_to_bytes(rebuilt)) == members


def test_new_estimator_is_fitted_on_loading_and_gets_no_forest_of_other_features(fit_counts, monkeypatch):
    class FirstFeatureEstimator(fitted_q.FittedQEstimator):
        def fit(self, context):
            self._q_function = fitted_q.ForestQFunction(context, fitted_q.select_value_features(context)[:1])

        def observe_transition(self, rows, row):
            observed_rows.append(row)

    observed_rows = []
    content = get_saved_bytes("forest")
    spec = table.EstimatorSpec("first_feature", FirstFeatureEstimator, lambda _: True)
    monkeypatch.setattr(table, "ESTIMATORS", (spec, *table.ESTIMATORS))
    fit_counts.clear()
    agent = load_from_bytes(content)
    assert fit_counts == {"fit_q_forest": 1}
    assert observed_rows[-1] == agent.learner.buffer.row_count - 1

"""The contract of `ValueEstimator`, for every row of `ESTIMATORS` and for the diary agent's estimator.

A new row needs no edit here, provided that it applies to one of the contexts that `SCENARIO_SPECS` describe.
"""

import copy
import itertools
import re
import sys
from contextlib import contextmanager
from typing import NamedTuple

import gymnasium as gym
import numpy as np
import pytest

from predictive_agent._utils.rng import create_rng_state
from predictive_agent.buffer.replay_buffer import ReplayBuffer
from predictive_agent.buffer.rows import ACTION_COLUMN, BufferView
from predictive_agent.interfaces import ActionValues, FitContext
from predictive_agent.rollout.policy_state import NEWEST_ROW, WINDOW_METADATA, PolicyState, advance_window
from predictive_agent.spaces.observations import ObservationEncoder
from predictive_agent.values.nearest_neighbor import NearestNeighborEstimator
from predictive_agent.values.table import ESTIMATORS, EstimatorSpec

ESTIMATOR_SPECS = (*ESTIMATORS, EstimatorSpec("nearest_neighbor", NearestNeighborEstimator, lambda _: True))
FITTED_ROW_COUNT = 450
TOTAL_ROW_COUNT = 600  # the later rows span a change of the bonus schedule's phase
SCENARIO_SPECS = {
    # name: (environment id, environment options, settings)
    "deterministic": ("FrozenLake8x8-v1", {"is_slippery": False}, {}),
    "stochastic": ("FrozenLake8x8-v1", {}, {"opponent": True, "latest": True}),
    "continuous states": ("CartPole-v1", {}, {"lookahead": 300}),
    "continuous actions": ("Pendulum-v1", {"max_episode_steps": 50}, {"lookahead": 300, "periodic": True}),
    "no planning": ("CartPole-v1", {}, {"lookahead": 0}),
}


class Query(NamedTuple):
    rows: BufferView
    row: int


class Scenario(NamedTuple):
    name: str
    context: FitContext  # of the first `FITTED_ROW_COUNT` rows
    rows: BufferView  # all `TOTAL_ROW_COUNT` rows
    queries: list[Query]  # seen states in the buffer, and seen and unseen ones in the windows of `predict`


def create_window_query(observations):
    """Return the query of `predict` for an episode with these observations, in which every action was 0."""
    (window,) = PolicyState.copy_or_create(None, 1, len(observations[0])).windows
    for step, observation in enumerate(observations):
        advance_window(window, observation.astype(float), 0 if step else -1, create_rng_state(0))
    return Query(BufferView(window, WINDOW_METADATA), NEWEST_ROW)


def create_queries(env, rows):
    seen_observations = rows.values[:, :ACTION_COLUMN]
    encoder = ObservationEncoder(env.observation_space)
    env.observation_space.seed(0)
    samples = [encoder.encode(env.observation_space.sample()) for _ in range(50)]
    unseen = [sample for sample in samples if not (seen_observations == sample).all(axis=1).any()][:3]
    assert len(unseen) == 3
    first = seen_observations[0]
    histories = [[first], [first, first, first], [unseen[0]], [first, unseen[1]], unseen]
    buffer_rows = np.flatnonzero(~rows.metadata["terminated"][:FITTED_ROW_COUNT])[::90].tolist()
    return [Query(rows, row) for row in buffer_rows] + list(map(create_window_query, histories))


@pytest.fixture(scope="module")
def all_scenarios(record_random_policy, create_fit_context):
    scenarios = []
    for name, (env_id, env_options, settings) in SCENARIO_SPECS.items():
        env = gym.make(env_id, **env_options)
        rows = record_random_policy(env, TOTAL_ROW_COUNT)
        context = create_fit_context(env, rows.slice_rows(FITTED_ROW_COUNT), **settings)
        scenarios.append(Scenario(name, context, rows, create_queries(env, rows)))
    return scenarios


@pytest.fixture(params=ESTIMATOR_SPECS, ids=lambda spec: spec.name)
def spec(request):
    return request.param


@pytest.fixture
def scenarios(spec, all_scenarios):
    """Copies of the scenarios that `spec` applies to, so that a violation fails only the test that causes it."""
    applicable = [scenario for scenario in all_scenarios if spec.is_applicable(scenario.context)]
    assert applicable, f"{spec.name} applies to none of SCENARIO_SPECS: add one that it applies to"
    return copy.deepcopy(applicable)


def fit_estimator(spec, context):
    estimator = spec.create()
    estimator.fit(context)
    return estimator


def observe_later_rows(estimator, scenario):
    for row in range(FITTED_ROW_COUNT, TOTAL_ROW_COUNT):
        estimator.observe_transition(scenario.rows.slice_rows(row + 1), row)


def iterate_stages(spec, scenarios):
    """Yield each scenario with an estimator and its buffer: after the fit, and again after the later rows."""
    for scenario in scenarios:
        estimator = fit_estimator(spec, scenario.context)
        yield scenario, estimator, scenario.context.rows
        observe_later_rows(estimator, scenario)
        yield scenario, estimator, scenario.rows


def estimate_values(estimator, query, candidates, explore):
    """Return the `ActionValues`, with NaN where the estimator wrote nothing, or None if it deferred."""
    values = ActionValues(*np.full((len(ActionValues._fields), len(candidates)), np.nan))
    return values if estimator.estimate_action_values(*query, candidates, explore, values) else None


def estimate_all_values(estimator, scenario, reverse=False):
    """Return the values of all actions, as lists, by query index and `explore`. Deferred queries are left out."""
    actions = np.arange(scenario.context.action_count)
    results = {}
    for index, explore in sorted(
        itertools.product(range(len(scenario.queries)), (False, True)), reverse=reverse
    ):
        if values := estimate_values(estimator, scenario.queries[index], actions, explore):
            results[index, explore] = ActionValues(*(array.tolist() for array in values))
    return results


def iterate_evidence(estimator, scenario, buffer_rows):
    """Yield the evidence for each action of each query that the estimator answers."""
    for index in sorted({index for index, _ in estimate_all_values(estimator, scenario)}):
        for action in range(scenario.context.action_count):
            yield estimator.get_evidence(buffer_rows, *scenario.queries[index], action)


def collect_bytes(value, path="scenario"):
    """Return the bytes of each array under `value`, by path. Private attributes may be scratch space."""
    if isinstance(value, np.ndarray):
        return {path: value.tobytes()}
    if isinstance(value, tuple | list):
        children = zip(getattr(value, "_fields", range(len(value))), value, strict=True)
    elif isinstance(value, dict):
        children = value.items()
    elif hasattr(value, "__dict__"):
        children = [(name, child) for name, child in vars(value).items() if not name.startswith("_")]
    else:
        return {path: repr(value)}
    return {
        key: data for name, child in children for key, data in collect_bytes(child, f"{path}.{name}").items()
    }


@contextmanager
def record_fitting_calls():
    """Yield a list that receives the name of each Python function called in the block that fits or grows a model."""
    names = []

    def record_call(frame, event, _):
        if event == "call" and re.match(r"_?(fit|refit|grow)(_|$)", frame.f_code.co_name):
            names.append(frame.f_code.co_qualname)

    previous_profiler = sys.getprofile()
    sys.setprofile(record_call)
    try:
        yield names
    finally:
        sys.setprofile(previous_profiler)


def test_estimator_never_writes_to_the_context_or_the_rows(spec, scenarios):
    originals = {scenario.name: collect_bytes(scenario) for scenario in scenarios}
    for scenario, estimator, buffer_rows in iterate_stages(spec, scenarios):
        original = originals[scenario.name]
        assert {"scenario.context.rows.values", "scenario.context.model_fit.model.nodes"} <= original.keys()
        after_update = collect_bytes(scenario)
        list(iterate_evidence(estimator, scenario, buffer_rows))
        for current in (after_update, collect_bytes(scenario)):
            assert [path for path in original if current[path] != original[path]] == [], scenario.name


def test_equal_contexts_give_equal_values(spec, scenarios):
    stages = zip(iterate_stages(spec, scenarios), iterate_stages(spec, copy.deepcopy(scenarios)), strict=True)
    for (scenario, estimator, _), (scenario_copy, replica, _) in stages:
        assert estimate_all_values(estimator, scenario) == estimate_all_values(replica, scenario_copy), (
            scenario.name
        )


def test_queries_do_not_change_later_values(spec, scenarios):
    for scenario in scenarios:
        queried, control = (fit_estimator(spec, scenario.context) for _ in range(2))
        initial_values = estimate_all_values(queried, scenario)
        list(iterate_evidence(queried, scenario, scenario.context.rows))
        assert estimate_all_values(queried, scenario, reverse=True) == initial_values, scenario.name
        observe_later_rows(queried, scenario)
        observe_later_rows(control, scenario)
        assert estimate_all_values(queried, scenario) == estimate_all_values(control, scenario), scenario.name


def test_queries_never_refit(spec, scenarios):
    for scenario, estimator, buffer_rows in iterate_stages(spec, scenarios):
        with record_fitting_calls() as names:
            list(iterate_evidence(estimator, scenario, buffer_rows))
        assert names == [], scenario.name
    with record_fitting_calls() as names:
        estimator.fit(scenario.context)
    assert names, "record_fitting_calls must detect a fit"


def test_values_are_finite(spec, scenarios):
    answer_count = 0
    for scenario, estimator, _ in iterate_stages(spec, scenarios):
        for key, values in estimate_all_values(estimator, scenario).items():
            assert np.isfinite(values).all(), (scenario.name, key)
            assert min(values.visit_counts) >= 0, (scenario.name, key)
            answer_count += 1
    assert answer_count, f"{spec.name} deferred every query"


def test_subsets_and_permutations_of_candidates_give_the_matching_entries(spec, scenarios):
    rng = np.random.default_rng(0)
    for scenario, estimator, _ in iterate_stages(spec, scenarios):
        action_count = scenario.context.action_count
        for (index, explore), all_values in estimate_all_values(estimator, scenario).items():
            for size in range(1, action_count + 1):
                candidates = rng.permutation(action_count)[:size]
                values = estimate_values(estimator, scenario.queries[index], candidates, explore)
                assert np.array_equal(values, np.array(all_values)[:, candidates]), (
                    scenario.name,
                    candidates,
                )


def test_bonuses_are_absent_without_explore_and_never_negative(spec, scenarios):
    for scenario, estimator, _ in iterate_stages(spec, scenarios):
        for (_, explore), values in estimate_all_values(estimator, scenario).items():
            if explore:
                assert np.greater_equal(values.optimistic_q_values, values.q_values).all(), scenario.name
            else:
                assert values.optimistic_q_values == values.q_values, scenario.name


def test_observe_transition_accepts_episode_starts_and_terminations(spec, scenarios):
    """Each scenario's later rows are followed by a one-step episode that terminates, and by a new start."""
    for scenario in scenarios:
        estimator = fit_estimator(spec, scenario.context)
        buffer = ReplayBuffer(scenario.rows.channel_count, 2 * TOTAL_ROW_COUNT)
        buffer.storage = scenario.rows
        buffer.row_count = TOTAL_ROW_COUNT
        buffer.episode_count = int(scenario.rows.metadata["episode"].max()) + 1
        first, second = scenario.rows.values[:2, :ACTION_COLUMN].astype(float)
        buffer.append(second, buffer.append(first), 0, 0.0, True)
        buffer.append(first)
        actions = np.arange(scenario.context.action_count)
        for row in range(FITTED_ROW_COUNT, buffer.row_count):
            rows = buffer.storage.slice_rows(row + 1)
            estimator.observe_transition(rows, row)
            if not rows.metadata["terminated"][row]:
                values = estimate_values(estimator, Query(rows, row), actions, True)
                assert values is None or np.isfinite(values).all(), (scenario.name, row)


def test_evidence_cites_valid_transitions(spec, scenarios):
    citation_count = 0
    for scenario, estimator, buffer_rows in iterate_stages(spec, scenarios):
        valid_transitions = set(buffer_rows.find_transitions().tolist())
        for evidence in iterate_evidence(estimator, scenario, buffer_rows):
            transitions = evidence.transitions.tolist()
            assert evidence.source
            assert evidence.transitions.dtype.kind == "i"
            assert set(transitions) <= valid_transitions, scenario.name
            assert len(set(transitions)) == len(transitions), scenario.name
            for features, values in (evidence.state, evidence.next_state):
                assert len(features) == len(values), scenario.name
            assert 0 <= evidence.probability <= 1, scenario.name
            assert 0 <= evidence.termination_probability <= 1, scenario.name
            assert np.isfinite(evidence.reward), scenario.name
            assert set(evidence.plan) <= set(range(scenario.context.action_count)), scenario.name
            citation_count += len(transitions)
    assert citation_count, f"{spec.name} cited no transition"

"""Count bonuses and intrinsic values against a reference implementation on counters and dense arrays."""

from collections import Counter
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from predictive_agent import PredictiveAgent
from predictive_agent.exploration.count_bonus import (
    BONUS,
    NOVELTY_WEIGHT,
    REGRET,
    STOCHASTICITY,
    BonusState,
    BonusWeights,
    fill_exploring_values,
    solve_bonuses,
)
from predictive_agent.exploration.count_tables import (
    MAX_COUNT,
    PADDING_CODE,
    STATE_CODE,
    CountTables,
    count_transitions,
)
from predictive_agent.features.extraction import FEATURE_DTYPE
from predictive_agent.interfaces import ActionValues
from predictive_agent.planning.mdp import STATE_COUNT, MDPParameters, SparseMDP, create_mdp

NODE_COUNT = 12
ACTION_COUNT = 3
FEATURE_COUNT = 3
LEVEL_COUNTS = (2, 3, 4)
FEATURE_SUBSETS = ([0], [2], [1, 2], [0, 1, 2])
NODES = np.arange(NODE_COUNT, dtype=np.int32)


def test_reward_at_zero_offsets_is_found_early():
    for seed in range(3):
        agent = PredictiveAgent("PickAndBasket-v0", seed=seed).learn(1_200)
        assert agent.learner.buffer.get_rows().metadata["reward"].sum() > 0


class Problem(NamedTuple):
    mdp: SparseMDP
    bonus: BonusState
    probabilities: np.ndarray  # (node_count, action_count, node_count)
    visited_states: np.ndarray  # (transition_count, feature_count)
    visited_actions: np.ndarray  # (transition_count,)


def sample_mdp(rng):
    """Return an MDP with two successors for each edge and arbitrary values, and its dense transition matrix."""
    mdp = create_mdp(MDPParameters(FEATURE_COUNT, ACTION_COUNT, 0.9, 0.0, 0.0), NODE_COUNT, 2)
    mdp.edges["is_legal"] = True
    shape = mdp.edges.shape
    mdp.counts[STATE_COUNT] = NODE_COUNT
    mdp.states[:] = rng.integers(LEVEL_COUNTS, size=mdp.states.shape)
    mdp.values[:] = rng.normal(size=NODE_COUNT)
    mdp.edges["reward"] = rng.normal(size=shape)
    mdp.edges["residual_value"] = rng.normal(size=shape)
    mdp.edges["continuation_probability"] = rng.choice([0, 0.5, 1], shape)
    mdp.edges["visit_count"] = rng.choice([0, 1, 5], shape)
    mdp.edges["confidence"] = rng.random(shape)
    mdp.edges["start"] = 2 * np.arange(mdp.edges.size).reshape(shape)
    mdp.edges["stop"] = mdp.edges["start"] + 2
    mdp.successors["node"] = rng.integers(NODE_COUNT, size=len(mdp.successors))
    mdp.successors["probability"] = rng.dirichlet([1, 1], mdp.edges.size).ravel()
    successors = mdp.successors.reshape(*shape, 2)
    probabilities = (np.eye(NODE_COUNT)[successors["node"]] * successors["probability"][..., None]).sum(
        axis=2
    )
    return mdp, probabilities


def create_tables():
    """Return empty tables over `FEATURE_SUBSETS`, in which novelty is 1 / (1 + count) ** 2."""
    features = np.zeros(FEATURE_COUNT, FEATURE_DTYPE)
    features["min_level"], features["max_level"] = -128, 128
    features["channel"] = range(FEATURE_COUNT)
    features["is_discrete"] = True
    features["unit"] = 1
    keys = np.full((len(FEATURE_SUBSETS), 3), FEATURE_COUNT + PADDING_CODE, np.int32)
    for key, subset in zip(keys[:-1], FEATURE_SUBSETS[:-1], strict=True):
        key[: len(subset)] = subset
    keys[-1, 0] = FEATURE_COUNT + STATE_CODE
    return CountTables(
        features=features,
        keys=keys,
        sizes=np.zeros(len(keys)),
        counts=np.zeros((1 << 18, ACTION_COUNT + 1), np.uint8),  # enough slots that no two keys collide
        count_novelties=1 / (1 + np.arange(MAX_COUNT + 1)) ** 2,
        codes=np.zeros(FEATURE_COUNT + 3, np.int64),
        bin_width=1.0,
    )


@pytest.fixture(scope="module")
def sample_problem(sample_interleaved_episodes):
    def sample_solved_problem(seed, noise_scale=0.0, phase=0):
        rng = np.random.default_rng(seed)
        mdp, probabilities = sample_mdp(rng)
        rows, _ = sample_interleaved_episodes(
            rng, rng.integers(8, 60), FEATURE_COUNT, LEVEL_COUNTS, ACTION_COUNT
        )
        batch = rows.get_batch(rows.find_transitions())
        tables = create_tables()
        count_transitions(tables, rows, batch.next_rows, np.empty(FEATURE_COUNT, np.float32))
        weights = BonusWeights(
            phase=phase,
            scale=rng.uniform(0.5, 4),
            min_visit_bonus=rng.random(),
            min_visit_count=int(rng.integers(3)),
            unvisited_novelty=rng.random(),
            reward_range=rng.uniform(0.5, 2),
            noise_scale=noise_scale,
            intrinsic_discount=0.9,
            tolerance=0.0,
            sweep_count=200,
        )
        edge_terms = np.zeros((NODE_COUNT, ACTION_COUNT, 2), np.float32)
        stale_values = np.full(NODE_COUNT, 100.0)
        bonus = BonusState(tables, rng.random((3, ACTION_COUNT)), edge_terms, stale_values, weights)
        solve_bonuses(bonus, mdp, NODES)
        return Problem(mdp, bonus, probabilities, rows.values[batch.rows, :FEATURE_COUNT], batch.actions)

    return sample_solved_problem


def compute_novelties(problem):
    """Return each edge's largest novelty over the feature subsets, weighted by the inverse of a table's size."""
    novelties = []
    sizes = []
    for subset in FEATURE_SUBSETS:
        keys = list(map(tuple, problem.visited_states[:, subset]))
        counter = Counter(zip(keys, problem.visited_actions, strict=True))
        counts = [
            [counter[tuple(state[subset]), action] for action in range(ACTION_COUNT)]
            for state in problem.mdp.states
        ]
        sizes.append(len(set(keys)))
        novelties.append(1 / (1 + np.array(counts)) ** 2 / sizes[-1])
    return min(sizes) * np.max(novelties, axis=0)


def compute_edge_terms(problem):
    """Return the regrets, and the bonuses net of regret. Both have shape (node_count, action_count)."""
    mdp, edges, weights = problem.mdp, problem.mdp.edges, problem.bonus.weights
    next_values = mdp.discount * problem.probabilities @ mdp.values + edges["residual_value"]
    q_values = edges["reward"] + edges["continuation_probability"] * next_values
    regrets = np.minimum(q_values - mdp.values[:, None], 0)
    visit_counts = edges["visit_count"]
    stochasticities = problem.bonus.action_terms[STOCHASTICITY]
    visited_bonuses = regrets + weights.scale * stochasticities / np.sqrt(1 + visit_counts)
    unvisited_bonuses = (
        edges["confidence"] * regrets.clip(-weights.reward_range) + weights.scale * weights.unvisited_novelty
    )
    return regrets, (
        weights.scale * problem.bonus.action_terms[NOVELTY_WEIGHT] * compute_novelties(problem)
        + np.where(visit_counts > 0, visited_bonuses, unvisited_bonuses)
        + np.where(visit_counts < weights.min_visit_count, weights.min_visit_bonus, 0)
    )


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(0, 999))
def test_regrets_and_bonuses_match_the_reference(sample_problem, seed):
    problem = sample_problem(seed)
    regrets, bonuses = compute_edge_terms(problem)
    assert problem.bonus.edge_terms[..., REGRET] == pytest.approx(regrets, abs=1e-5)
    assert problem.bonus.edge_terms[..., BONUS] == pytest.approx(bonuses, abs=1e-5)


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(0, 999))
def test_intrinsic_values_solve_the_optimal_stopping_problem(sample_problem, seed):
    """At each node the agent may stop with nothing, stop with an edge's bonus, or pay a regret to continue."""
    problem = sample_problem(seed)
    mdp, bonus = problem.mdp, problem.bonus
    regrets, bonuses = compute_edge_terms(problem)
    discounts = bonus.weights.intrinsic_discount * mdp.edges["continuation_probability"]
    expected = np.zeros(NODE_COUNT)
    for _ in range(200):
        continuing_q = regrets + discounts * (problem.probabilities @ expected)
        best_q = np.maximum(continuing_q, bonuses)
        expected = best_q.max(axis=1, initial=0)
    assert bonus.intrinsic_values == pytest.approx(expected, abs=1e-4)

    values = ActionValues.allocate(ACTION_COUNT)
    for node in range(NODE_COUNT):
        fill_exploring_values(bonus, mdp, node, False, np.arange(ACTION_COUNT), values)
        assert values.q_values == pytest.approx(mdp.values[node] + continuing_q[node], abs=1e-4)
        assert values.optimistic_q_values == pytest.approx(mdp.values[node] + best_q[node], abs=1e-4)
        assert np.array_equal(values.visit_counts, mdp.edges["visit_count"][node])


@settings(derandomize=True, deadline=None, max_examples=10)
@given(st.integers(0, 999))
def test_noise_is_bounded_and_changes_with_the_phase(sample_problem, seed):
    problem = sample_problem(seed)
    visit_counts = problem.mdp.edges["visit_count"]
    noisy_terms = (
        problem.bonus.weights.scale * problem.bonus.action_terms[STOCHASTICITY] / np.sqrt(1 + visit_counts)
    )
    bounds = np.where(visit_counts > 0, 0.3 * noisy_terms, 0)
    first, second = (sample_problem(seed, 0.3, phase).bonus.edge_terms[..., BONUS] for phase in (0, 1))
    assert (np.abs(first - problem.bonus.edge_terms[..., BONUS]) <= bounds + 1e-5).all()
    assert not np.allclose(first, second)

"""Count-based exploration bonuses on an MDP, and their propagation by value iteration as an intrinsic value.

Both are measured against a state's greedy value: an action's regret is subtracted from its bonus.
"""

from typing import NamedTuple

import numpy as np

from predictive_agent._utils.arrays import FloatArray, IntArray
from predictive_agent._utils.jit import disable_unrolling, jit, jit_forceinline, release_gil
from predictive_agent._utils.rng import combine_hash
from predictive_agent.buffer.rows import BufferView
from predictive_agent.config.exploration import CountBonusConfig
from predictive_agent.exploration.count_tables import (
    CountTables,
    count_transitions,
    create_count_tables,
    fill_novelties,
)
from predictive_agent.exploration.schedule import get_exploration_scale, get_phase_scale
from predictive_agent.interfaces import ActionValues, FitContext
from predictive_agent.models.fitting import ModelFitResult
from predictive_agent.planning.mdp import SparseMDP
from predictive_agent.planning.solver import NO_NODE, compute_edge_value, compute_expected_value

REGRET, BONUS = range(2)
"""The last axis of `BonusState.edge_terms`: Q minus the state's value, and that plus the edge's own bonus."""
NOVELTY_WEIGHT, STOCHASTICITY, NOVELTY = range(3)
"""The rows of `BonusState.action_terms`. The last is scratch space."""


class BonusWeights(NamedTuple):
    phase: int
    scale: float  # the bonus of a wholly new edge, in units of reward
    min_visit_bonus: float  # in units of reward
    min_visit_count: int
    unvisited_novelty: float  # added for an edge without visits
    reward_range: float
    noise_scale: float  # this and the rest are those of `CountBonusConfig`
    intrinsic_discount: float
    tolerance: float
    sweep_count: int


class BonusState(NamedTuple):
    tables: CountTables
    action_terms: FloatArray  # (3, action_count)
    edge_terms: FloatArray  # (capacity, action_count, 2)
    intrinsic_values: FloatArray  # (capacity,): what exploring adds to each node's value
    weights: BonusWeights


class CountBonus:
    """Implements `ExplorationBonus` for `mdp`, which it only reads. Kernels take its `state`."""

    def __init__(self, context: FitContext, mdp: SparseMDP, is_model_trusted: bool) -> None:
        fit = context.model_fit
        config = context.config.count_bonus
        diagnostics = fit.diagnostics
        self._context = context
        self._mdp = mdp
        counted_rows = fit.valid_rows[fit.valid_rows >= fit.change_row][
            -context.config.planning.max_row_count :
        ]
        tables = create_count_tables(fit, len(counted_rows), config, context.seed)
        count_transitions(tables, context.rows, counted_rows, np.empty(len(tables.features), np.float32))

        action_terms = np.zeros((3, context.action_count))
        action_terms[NOVELTY_WEIGHT] = _compute_novelty_weights(context.rows, fit, config)
        action_terms[STOCHASTICITY] = np.minimum(
            diagnostics.stochasticity_by_action, diagnostics.stochasticity
        )
        weights = BonusWeights(
            phase=0,
            scale=0.0,
            min_visit_bonus=0.0,
            min_visit_count=int(
                np.sqrt(len(fit.valid_rows) / diagnostics.edge_count / config.min_visit_divisor)
            ),
            unvisited_novelty=diagnostics.stochasticity
            + (0 if is_model_trusted else config.untrusted_model_weight),
            reward_range=fit.rewards.reward_range,
            noise_scale=config.noise_scale,
            intrinsic_discount=config.intrinsic_discount,
            tolerance=config.tolerance,
            sweep_count=config.discrete_sweep_count if fit.is_discrete else config.continuous_sweep_count,
        )
        edge_terms = np.zeros((*mdp.edges.shape, 2), np.float32)
        self.state = BonusState(tables, action_terms, edge_terms, np.zeros(len(mdp.nodes)), weights)

    def set_phase(self, phase: int) -> None:
        context = self._context
        schedule = context.config.schedule
        reward_range = self.state.weights.reward_range
        peak_bonus = context.settings.hope * (reward_range * get_phase_scale(schedule.peak_scales, phase))
        weights = self.state.weights._replace(
            phase=phase,
            scale=get_exploration_scale(context)
            * reward_range
            * get_phase_scale(schedule.novelty_scales, phase),
            min_visit_bonus=peak_bonus * context.config.count_bonus.min_visit_bonus,
        )
        self.state = self.state._replace(weights=weights)
        solve_bonuses(self.state, self._mdp, np.arange(self._mdp.state_count, dtype=np.int32))


def _compute_novelty_weights(rows: BufferView, fit: ModelFitResult, config: CountBonusConfig) -> FloatArray:
    """Return a weight in (0, 1] for each action, which grows with its rate of no-ops."""
    action_count = len(fit.model.action_inputs)
    batch = rows.get_batch(fit.valid_rows[-config.no_op_row_count :])
    values, next_values = (
        rows.values[indices][:, fit.model.features["channel"]] for indices in (batch.rows, batch.next_rows)
    )
    is_no_op = (values == next_values).all(axis=1) & ~batch.terminated
    no_op_rates = (np.bincount(batch.actions, is_no_op, action_count) + 1) / (
        np.bincount(batch.actions, minlength=action_count) + 1
    )
    return (no_op_rates / no_op_rates.max() + config.base_action_weight) / (1 + config.base_action_weight)


@jit_forceinline
def compute_bonuses(bonus: BonusState, mdp: SparseMDP, node: int) -> None:
    """Set the regret and the bonus of each edge of `node`."""
    weights = bonus.weights
    action_terms = bonus.action_terms
    observation_hash = fill_novelties(bonus.tables, mdp.states[node], action_terms[NOVELTY])
    for action in range(mdp.edges.shape[1]):
        edge = mdp.edges[node, action]
        terms = bonus.edge_terms[node, action]
        q_value = compute_edge_value(edge, mdp.successors, mdp.values, mdp.discount, NO_NODE)
        terms[REGRET] = min(q_value - mdp.values[node], 0.0)
        novelty = action_terms[NOVELTY, action] * action_terms[NOVELTY_WEIGHT, action]
        if edge.visit_count:
            regret = np.float64(terms[REGRET])
            noise = (combine_hash(observation_hash + weights.phase, action) & 1023) / 512 - 1  # in [-1, 1)
            stochasticity = (1 + weights.noise_scale * noise) * action_terms[STOCHASTICITY, action]
            novelty += stochasticity / np.sqrt(1 + edge.visit_count)
        else:
            # A prediction may be wrong, so its regret deters a first visit only to a limit.
            regret = max(terms[REGRET], -weights.reward_range) * edge.confidence
            novelty += weights.unvisited_novelty
        terms[BONUS] = regret + weights.scale * novelty
        if edge.visit_count < weights.min_visit_count:
            terms[BONUS] += weights.min_visit_bonus


@jit_forceinline
def compute_intrinsic_q(bonus: BonusState, mdp: SparseMDP, node: int, action: int) -> float:
    """Return the edge's regret plus the discounted intrinsic value of its successors."""
    edge = mdp.edges[node, action]
    next_value, _ = compute_expected_value(edge, mdp.successors, bonus.intrinsic_values, NO_NODE)
    discount = bonus.weights.intrinsic_discount * edge.continuation_probability
    return bonus.edge_terms[node, action, REGRET] + discount * next_value


@jit_forceinline
def back_up_intrinsic_value(bonus: BonusState, mdp: SparseMDP, node: int) -> float:
    """Set the node's intrinsic value to the best bonus at it or beyond it. Return the change."""
    best_value = 0.0
    for action in range(mdp.edges.shape[1]):
        if mdp.edges[node, action].is_legal:
            own_bonus = bonus.edge_terms[node, action, BONUS]
            best_value = max(best_value, own_bonus, compute_intrinsic_q(bonus, mdp, node, action))
    change = best_value - bonus.intrinsic_values[node]
    bonus.intrinsic_values[node] = best_value
    return change


@jit
def solve_intrinsic_values(
    bonus: BonusState, mdp: SparseMDP, nodes: IntArray, sweep_count: int, alternates: bool
) -> None:
    """Run Gauss-Seidel value iteration from zero over `nodes`, in reverse order on odd sweeps if `alternates`."""
    for node in nodes:
        bonus.intrinsic_values[node] = 0
    for sweep in range(sweep_count):
        is_reversed = alternates and sweep % 2 == 1
        max_change = 0.0
        for index in range(nodes.size):
            node = nodes[nodes.size - 1 - index if is_reversed else index]
            max_change = max(max_change, back_up_intrinsic_value(bonus, mdp, node))
        if max_change <= bonus.weights.tolerance * bonus.weights.scale:
            return


@release_gil
@disable_unrolling
@jit
def solve_bonuses(bonus: BonusState, mdp: SparseMDP, nodes: IntArray) -> None:
    """Compute the bonuses and the intrinsic values of `nodes` from scratch."""
    for node in nodes:
        compute_bonuses(bonus, mdp, node)
    solve_intrinsic_values(bonus, mdp, nodes, bonus.weights.sweep_count, True)


@disable_unrolling
@jit
def fill_exploring_values(
    bonus: BonusState, mdp: SparseMDP, node: int, is_temporary: bool, candidates: IntArray, out: ActionValues
) -> None:
    """Fill `out` with the values of `node`, bonuses included. A temporary node has no bonuses yet."""
    if is_temporary:
        compute_bonuses(bonus, mdp, node)
    for index, action in enumerate(candidates):
        intrinsic_q = compute_intrinsic_q(bonus, mdp, node, action)
        out.q_values[index] = mdp.values[node] + intrinsic_q
        out.optimistic_q_values[index] = mdp.values[node] + max(
            intrinsic_q, bonus.edge_terms[node, action, BONUS]
        )
        out.visit_counts[index] = mdp.edges[node, action].visit_count

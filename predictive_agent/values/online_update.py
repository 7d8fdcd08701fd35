"""Updating a tabular MDP, its values and its bonuses from one new row, as in real-time dynamic programming."""

from typing import NamedTuple

import numpy as np

from predictive_agent._utils.arrays import BoolArray, IntArray
from predictive_agent._utils.jit import disable_unrolling, jit
from predictive_agent.buffer.rows import BufferView
from predictive_agent.config import Config
from predictive_agent.exploration.count_bonus import (
    BonusState,
    back_up_intrinsic_value,
    compute_bonuses,
    solve_bonuses,
    solve_intrinsic_values,
)
from predictive_agent.exploration.count_tables import update_counts
from predictive_agent.planning.mdp import STATE_COUNT, SparseMDP
from predictive_agent.planning.solver import back_up_value, run_policy_iteration
from predictive_agent.planning.tabular import (
    EdgeUpdateRule,
    Expander,
    expand_states,
    find_row_node,
    update_edge,
)


class OnlineUpdater(NamedTuple):
    rule: EdgeUpdateRule
    all_nodes: IntArray  # (capacity,): 0, 1, 2, ...
    queue: IntArray  # (neighborhood_size,): scratch space
    is_queued: BoolArray  # (capacity,): scratch space, all False between calls
    max_state_count: int  # leaves room for the temporary states of a query
    expansion_count: int  # states that one new state may bring
    iteration_count: int
    evaluation_sweep_count: int
    local_sweep_count: int
    min_remaining_bonus_fraction: float


def create_online_updater(mdp: SparseMDP, rule: EdgeUpdateRule, config: Config) -> OnlineUpdater:
    planner = config.tabular_planner
    capacity = len(mdp.nodes)
    return OnlineUpdater(
        rule=rule,
        all_nodes=np.arange(capacity, dtype=np.int32),
        queue=np.empty(planner.neighborhood_size, np.int32),
        is_queued=np.zeros(capacity, np.bool_),
        max_state_count=capacity - planner.max_local_expansion,
        expansion_count=planner.max_local_expansion // 2,
        iteration_count=planner.observed_iteration_count,
        evaluation_sweep_count=config.planning.evaluation_sweep_count,
        local_sweep_count=config.count_bonus.local_sweep_count,
        min_remaining_bonus_fraction=planner.min_remaining_bonus_fraction,
    )


@jit
def _update_node(mdp: SparseMDP, bonus: BonusState, node: int) -> float:
    """Back up the value, the bonuses and the intrinsic value of `node`. Return the fraction left of the last."""
    previous_value = bonus.intrinsic_values[node]
    back_up_value(mdp, node)
    compute_bonuses(bonus, mdp, node)
    back_up_intrinsic_value(bonus, mdp, node)
    return bonus.intrinsic_values[node] / previous_value if previous_value > 0 else 1.0


@jit
def _update_neighborhood(mdp: SparseMDP, bonus: BonusState, updater: OnlineUpdater, center: int) -> None:
    """Recompute the nodes that a breadth-first search from `center` reaches first, the farthest first."""
    queue = updater.queue[::-1]  # filled from the end, so that the used part is contiguous and in that order
    queue[0] = center
    updater.is_queued[center] = True
    count = 1
    head = 0
    while head < count < queue.size:
        for edge in mdp.edges[queue[head]]:
            for successor in mdp.successors[edge.start : edge.stop]:
                if count < queue.size and not updater.is_queued[successor.node]:
                    queue[count] = successor.node
                    updater.is_queued[successor.node] = True
                    count += 1
        head += 1
    nodes = updater.queue[queue.size - count :]
    for node in nodes:
        back_up_value(mdp, node)
        compute_bonuses(bonus, mdp, node)
        updater.is_queued[node] = False
    solve_intrinsic_values(bonus, mdp, nodes, updater.local_sweep_count, False)


@disable_unrolling
@jit
def update_online(
    mdp: SparseMDP, expander: Expander, bonus: BonusState, updater: OnlineUpdater, rows: BufferView, row: int
) -> None:
    """Add the state at `row` if it is new, and learn from the transition that arrives there, if there is one."""
    features = expander.model.features
    state = expander.workspace.state
    metadata = rows.metadata[row]
    if metadata.previous_row >= 0:
        update_counts(bonus.tables, rows, row, state)

    first_new_node = mdp.counts[STATE_COUNT]
    node = -1
    if not metadata.terminated:
        node = find_row_node(mdp, features, rows, row, state, updater.max_state_count)
    if node >= first_new_node:
        expand_states(mdp, expander, min(updater.max_state_count, first_new_node + updater.expansion_count))
        run_policy_iteration(mdp, first_new_node, updater.iteration_count, updater.evaluation_sweep_count)
        solve_bonuses(bonus, mdp, updater.all_nodes[first_new_node : mdp.counts[STATE_COUNT]])

    remaining_fraction = 0.0
    if metadata.previous_row >= 0:
        previous_node = find_row_node(mdp, features, rows, metadata.previous_row, state, 0)
        if previous_node >= 0:
            update_edge(mdp, updater.rule, rows, row, previous_node, node)
            remaining_fraction = _update_node(mdp, bonus, previous_node)
    if node >= 0:
        remaining_fraction = min(remaining_fraction, _update_node(mdp, bonus, node))
        if remaining_fraction < updater.min_remaining_bonus_fraction:
            _update_neighborhood(mdp, bonus, updater, node)

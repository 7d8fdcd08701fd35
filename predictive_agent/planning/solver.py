"""Bellman backups and modified policy iteration on a sparse MDP."""

import numpy as np

from predictive_agent._utils.arrays import FloatArray, Record, RecordArray
from predictive_agent._utils.jit import disable_unrolling, jit, jit_forceinline, release_gil
from predictive_agent.planning.mdp import STATE_COUNT, SparseMDP

NO_NODE = -1


@jit_forceinline
def compute_expected_value(
    edge: Record, successors: RecordArray, values: FloatArray, excluded_node: int
) -> tuple[float, float]:
    """Return the weighted sum of `values` over the successors but `excluded_node`, and that one's probability."""
    expected_value = 0.0
    excluded_probability = 0.0
    # Unsigned indices spare numba's check for negative ones.
    for index in range(np.uint32(edge["start"]), np.uint32(edge["stop"])):
        successor = successors[np.uint32(index)]
        if successor.node == excluded_node:
            excluded_probability += successor.probability
        else:
            expected_value += successor.probability * values[np.uint32(successor.node)]
    return expected_value, excluded_probability


@jit_forceinline
def compute_edge_value(
    edge: Record, successors: RecordArray, values: FloatArray, discount: float, loop_node: int
) -> float:
    """Return the Q of repeating the edge's action while it stays at `loop_node`, or once for `NO_NODE`."""
    next_value, loop_probability = compute_expected_value(edge, successors, values, loop_node)
    continuation = edge["continuation_probability"]
    q_value = edge["reward"] + continuation * (discount * next_value + edge["residual_value"])
    if loop_probability:
        q_value /= 1 - continuation * discount * min(loop_probability, 1.0)
    return q_value


@jit_forceinline
def compute_self_loop_q(mdp: SparseMDP, node: int, action: int) -> float:
    """Return the Q of `action` with its self-loop solved in closed form, which speeds up convergence."""
    return compute_edge_value(mdp.edges[node, action], mdp.successors, mdp.values, mdp.discount, node)


@jit_forceinline
def back_up_value(mdp: SparseMDP, node: int) -> float:
    """Set the node's greedy action and its value. Return the value's change."""
    best_value = -np.inf
    best_action = 0
    for action in range(mdp.edges.shape[1]):
        if not mdp.edges[node, action].is_legal:
            continue
        q_value = compute_self_loop_q(mdp, node, action)
        if q_value > best_value:
            best_value = q_value
            best_action = action
    change = best_value - mdp.values[node]
    mdp.values[node] = best_value
    mdp.nodes[node].greedy_action = best_action
    return change


@jit
def _sort_topologically(mdp: SparseMDP, first_node: int) -> None:
    """Set `sweep_order` to a depth-first postorder along the greedy actions, so that successors come first."""
    nodes = mdp.nodes
    end = mdp.counts[STATE_COUNT]
    for node in range(first_node, end):
        nodes[node].cursor = -1
    position = first_node
    for root in range(first_node, end):
        if nodes[root].cursor >= 0:
            continue
        nodes[root].parent = NO_NODE
        node = root
        while node != NO_NODE:
            edge = mdp.edges[node, nodes[node].greedy_action]
            nodes[node].cursor += 1
            if edge.start + nodes[node].cursor >= edge.stop:
                nodes[position].sweep_order = node
                position += 1
                node = nodes[node].parent
                continue
            successor = mdp.successors[edge.start + nodes[node].cursor].node
            if successor >= first_node and nodes[successor].cursor < 0:
                nodes[successor].parent = node
                node = successor


@release_gil
@disable_unrolling
@jit
def run_policy_iteration(
    mdp: SparseMDP, first_node: int, max_iteration_count: int, evaluation_sweep_count: int
) -> None:
    """Solve for the values of the nodes from `first_node` on, by Gauss-Seidel modified policy iteration."""
    nodes = mdp.nodes
    end = mdp.counts[STATE_COUNT]
    for position in range(first_node, end):
        nodes[position].sweep_order = first_node + end - 1 - position
    for _ in range(max_iteration_count):
        max_change = 0.0
        for position in range(first_node, end):
            max_change = max(max_change, abs(back_up_value(mdp, nodes[position].sweep_order)))
        if max_change < mdp.tolerance:
            return
        _sort_topologically(mdp, first_node)
        for _ in range(evaluation_sweep_count):
            for position in range(first_node, end):
                node = nodes[position].sweep_order
                mdp.values[node] = compute_self_loop_q(mdp, node, nodes[node].greedy_action)


def get_greedy_plan(
    mdp: SparseMDP, node: int, action: int, reward_threshold: float, max_length: int
) -> tuple[int, ...]:
    """Return the greedy actions after `action`, up to a reward above the threshold, termination or a cycle."""
    plan: list[int] = []
    visited = {node}
    while len(plan) < max_length:
        edge = mdp.edges[node, action]
        successors = mdp.successors[edge["start"] : edge["stop"]]
        if (
            float(edge["reward"]) > reward_threshold
            or edge["continuation_probability"] < 0.5
            or not len(successors)
        ):
            break
        node = int(successors["node"][successors["probability"].argmax()])
        if node in visited:
            break
        visited.add(node)
        action = int(mdp.nodes["greedy_action"][node])
        plan.append(action)
    return tuple(plan)

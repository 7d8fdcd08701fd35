"""Minimax backups: against an opponent, an edge has the value of its worst frequent outcome."""

import numpy as np

from predictive_agent._utils.arrays import IntArray
from predictive_agent.buffer.rows import TransitionBatch
from predictive_agent.config import Config
from predictive_agent.models.diagnostics import RewardStatistics
from predictive_agent.planning.mdp import SparseMDP
from predictive_agent.planning.solver import run_policy_iteration


def apply_minimax(
    mdp: SparseMDP, batch: TransitionBatch, row_nodes: IntArray, statistics: RewardStatistics, config: Config
) -> None:
    """Make each visited edge lead only to its worst outcome, alternating with solving the MDP until that is stable."""
    min_fraction, level_count, max_iteration_count = config.minimax
    nodes = row_nodes[batch.rows]
    next_nodes = np.where(batch.terminated, -1, row_nodes[batch.next_rows])
    is_mapped = (nodes >= 0) & (batch.terminated | (next_nodes >= 0))
    edge_indices = (nodes * mdp.edges.shape[1] + batch.actions)[is_mapped]
    next_nodes = next_nodes[is_mapped]
    rewards = batch.rewards[is_mapped].astype(np.float64)

    # Group the transitions into outcomes, and keep the frequent ones.
    levels = np.rint((rewards - statistics.min_reward) / statistics.reward_range * (level_count - 1)).astype(
        np.int64
    )
    keys = (edge_indices * (len(mdp.nodes) + 1) + next_nodes + 1) * level_count + levels
    _, examples, outcomes, counts = np.unique(
        keys, return_index=True, return_inverse=True, return_counts=True
    )
    max_counts = np.zeros(mdp.edges.size, np.int64)
    np.maximum.at(max_counts, edge_indices[examples], counts)
    is_frequent = counts >= min_fraction * max_counts[edge_indices[examples]]
    rewards = (np.bincount(outcomes, rewards) / counts)[is_frequent]
    edge_indices = edge_indices[examples[is_frequent]]
    next_nodes = next_nodes[examples[is_frequent]]

    edges = mdp.edges.reshape(-1)
    previous_worst = np.zeros(0, np.int64)
    for _ in range(max_iteration_count):
        run_policy_iteration(mdp, 0, max_iteration_count, config.planning.evaluation_sweep_count)
        q_values = rewards + mdp.discount * np.where(next_nodes < 0, 0, mdp.values[next_nodes])
        order = np.lexsort((q_values, edge_indices))
        worst = order[np.unique(edge_indices[order], return_index=True)[1]]
        if np.array_equal(worst, previous_worst):
            return
        previous_worst = worst
        edges["reward"][edge_indices[worst]] = rewards[worst]
        edges["continuation_probability"][edge_indices[worst]] = next_nodes[worst] >= 0
        continuing = worst[(next_nodes[worst] >= 0) & (edges["stop"] > edges["start"])[edge_indices[worst]]]
        starts = edges["start"][edge_indices[continuing]]
        mdp.successors["node"][starts] = next_nodes[continuing]
        mdp.successors["probability"][starts] = 1
        edges["stop"][edge_indices[continuing]] = starts + 1

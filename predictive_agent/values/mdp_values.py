"""What both planners do with their MDP: solve it at a refit, and read a node's action values."""

from predictive_agent._utils.arrays import IntArray
from predictive_agent._utils.jit import jit
from predictive_agent.config.planning import PlanningConfig
from predictive_agent.interfaces import ActionValues
from predictive_agent.planning.mdp import SparseMDP
from predictive_agent.planning.solver import compute_self_loop_q, run_policy_iteration


def solve_mdp(mdp: SparseMDP, config: PlanningConfig) -> None:
    iteration_count = int(config.iterations_per_horizon / (1 - mdp.discount)) + config.base_iteration_count
    run_policy_iteration(mdp, 0, iteration_count, config.evaluation_sweep_count)


@jit
def fill_greedy_values(mdp: SparseMDP, node: int, candidates: IntArray, out: ActionValues) -> None:
    """Fill `out` with the values of `node`, without bonuses."""
    for index, action in enumerate(candidates):
        out.q_values[index] = out.optimistic_q_values[index] = compute_self_loop_q(mdp, node, action)
        out.visit_counts[index] = mdp.edges[node, action].visit_count

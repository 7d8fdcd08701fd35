"""Planning over continuous states by kernel-based RL: policy iteration on support states, and a one-step backup."""

import numpy as np

from predictive_agent._utils.arrays import BoolArray, FloatArray, IntArray
from predictive_agent._utils.jit import DirectCall, disable_unrolling, jit
from predictive_agent.buffer.rows import BufferView
from predictive_agent.config.planning import KernelPlannerConfig
from predictive_agent.exploration.count_bonus import BonusState, CountBonus, fill_exploring_values
from predictive_agent.exploration.count_tables import update_counts
from predictive_agent.exploration.schedule import BonusSchedule
from predictive_agent.features.extraction import read_state, read_states
from predictive_agent.interfaces import ActionValues, DynamicsModel, Evidence, FitContext
from predictive_agent.models.dynamics import TERMINATION_TREE, ModelWorkspace, TreeDynamicsModel
from predictive_agent.models.masks import predict_masks
from predictive_agent.planning.kernel_mdp import (
    MAX_NEIGHBOR_FACTOR,
    KernelParameters,
    NeighborIndex,
    create_neighbor_index,
    expand_support_states,
)
from predictive_agent.planning.mdp import (
    STATE_COUNT,
    SUCCESSOR_COUNT,
    SparseMDP,
    add_state,
    create_mdp,
    remove_temporary_states,
)
from predictive_agent.planning.solver import back_up_value
from predictive_agent.planning.support_states import select_support_states
from predictive_agent.values.mdp_values import fill_greedy_values, solve_mdp
from predictive_agent.values.model_evidence import get_model_evidence
from predictive_agent.values.selection import get_mdp_parameters


class KernelPlanner:
    """Implements `ValueEstimator`. Between refits it updates only the visit counts."""

    def fit(self, context: FitContext) -> None:
        config = context.config.kernel_planner
        fit = context.model_fit
        edge_limit = max(config.max_edge_count // context.action_count, config.min_support_count)
        max_count = min(context.settings.lookahead + 1, config.max_support_count, edge_limit)
        rng_state = context.create_rng_state()
        observed_states = _read_observed_states(context)
        support_states = select_support_states(
            fit.model, observed_states, max_count, context.config, rng_state
        )
        # Without its termination, the reward of a goal would seem to be available again and again.
        model = (
            fit.model
            if _is_termination_rewarded(context)
            else _drop_uncertain_terminations(fit.model, config)
        )
        terminal_states = _find_unpredicted_terminal_states(
            context, model, -(-max_count // config.terminal_state_divisor)
        )
        order = np.random.default_rng(rng_state[0]).permutation(len(support_states) + len(terminal_states))
        states = np.vstack([support_states, terminal_states])[order]

        self._fit = fit._replace(model=model)
        self._workspace = model.create_workspace()
        self._index = create_neighbor_index(states, observed_states)
        self._parameters = _create_parameters(context)
        self._query_neighbor_count = config.query_neighbor_count
        self._mdp = self._build_mdp(context, states, is_terminal=order >= len(support_states))
        solve_mdp(self._mdp, context.config.planning)
        self._bonus = CountBonus(context, self._mdp, is_model_trusted=True)
        self._schedule = BonusSchedule(context, [self._bonus], len(states))
        self._update_counts = DirectCall(update_counts)
        self._back_up_query = DirectCall(_back_up_query)

    def _build_mdp(self, context: FitContext, states: FloatArray, is_terminal: BoolArray) -> SparseMDP:
        config = context.config.kernel_planner
        count = len(states)
        # The spare states give the query's temporary node room for its successors.
        mdp = create_mdp(
            get_mdp_parameters(context),
            count + config.query_neighbor_count,
            MAX_NEIGHBOR_FACTOR * config.neighbor_count,
        )
        mdp.states[:count] = states
        mdp.values[:count] = mdp.default_value
        mdp.counts[STATE_COUNT] = count
        expand_support_states(
            mdp, self._index, self._parameters, self._fit.model, self._workspace, config.neighbor_count
        )
        if not self._fit.masks.is_empty:
            mdp.edges["is_legal"][:count] = predict_masks(self._fit.masks.trees, self._fit.layout, states)
        for field in ("reward", "continuation_probability"):
            mdp.edges[field][:count][is_terminal] = 0
        return mdp

    def observe_transition(self, rows: BufferView, row: int) -> None:
        if rows.metadata["previous_row"][row] >= 0:
            self._update_counts(self._bonus.state.tables, rows, row, self._workspace.state)
        if self._schedule.is_phase_over(row):
            self._schedule.start_phase(row)

    def estimate_action_values(
        self, rows: BufferView, row: int, candidates: IntArray, explore: bool, out: ActionValues
    ) -> bool:
        planner = (
            self._mdp,
            self._index,
            self._parameters,
            self._fit.model,
            self._workspace,
            self._query_neighbor_count,
        )
        self._back_up_query(*planner, self._bonus.state, rows, row, candidates, explore, out)
        return True

    def get_evidence(self, buffer_rows: BufferView, rows: BufferView, row: int, action: int) -> Evidence:
        return get_model_evidence(self._fit, buffer_rows, rows, row, action)


def _read_observed_states(context: FitContext) -> FloatArray:
    """Return states from all the buffer, latest first, and more from its start: a good policy visits few."""
    count = context.config.kernel_planner.observed_state_count
    valid_rows = context.model_fit.fault_free_rows
    next_rows = np.union1d(valid_rows[:count], valid_rows[:: len(valid_rows) // count + 1])[::-1]
    return read_states(
        context.rows, context.rows.metadata["previous_row"][next_rows], context.model_fit.model.features
    )


def _is_termination_rewarded(context: FitContext) -> bool:
    """Return whether some terminal reward is positive, and above every non-terminal one."""
    batch = context.rows.get_batch(context.model_fit.valid_rows)
    return bool(
        batch.rewards[batch.terminated].max(initial=0) > batch.rewards[~batch.terminated].max(initial=0)
    )


def _drop_uncertain_terminations(model: TreeDynamicsModel, config: KernelPlannerConfig) -> TreeDynamicsModel:
    """Return a copy of `model` that predicts termination only in leaves with many terminations and little else."""
    nodes = model.nodes.copy()
    tree = nodes[model.roots[TERMINATION_TREE] :]
    is_sparse = tree["mean"] * (tree["stop"] - tree["start"]) < config.min_leaf_termination_count
    tree["mean"][is_sparse | (tree["mean"] < config.min_leaf_termination_probability)] = 0
    return model._replace(nodes=nodes)


def _find_unpredicted_terminal_states(
    context: FitContext, model: DynamicsModel, max_count: int
) -> FloatArray:
    """Return those of the latest `max_count` terminal states that `model` misses, to be absorbing support states."""
    rows = context.rows
    valid_rows = context.model_fit.fault_free_rows
    batch = rows.get_batch(valid_rows[rows.metadata["terminated"][valid_rows]][-max_count:])
    probabilities = model.predict_transitions(read_states(rows, batch.rows, model.features), batch.actions)[2]
    return read_states(rows, batch.next_rows[probabilities < 0.5], model.features)


def _create_parameters(context: FitContext) -> KernelParameters:
    config = context.config.kernel_planner
    rewards = context.model_fit.rewards
    distance_penalty = 0.0
    if rewards.termination_rate > 0:  # it keeps a balancing task away from its terminal states
        distance_penalty = config.distance_penalty * context.settings.doubt * max(rewards.median_reward, 0)
    return KernelParameters(
        min_reward=rewards.min_reward,
        max_reward=rewards.max_reward,
        distance_penalty=distance_penalty,
        max_squared_distance=config.max_squared_distance,
        action_repeat_distance=config.action_repeat_distance,
        max_action_repeat=config.max_action_repeat,
        bias_correction_count=config.bias_correction_count,
        bias_correction_step=config.bias_correction_step,
        min_weight_factor=config.min_weight_factor,
    )


@disable_unrolling
@jit
def _back_up_query(
    mdp: SparseMDP,
    index: NeighborIndex,
    parameters: KernelParameters,
    model: TreeDynamicsModel,
    workspace: ModelWorkspace,
    neighbor_count: int,
    bonus: BonusState,
    rows: BufferView,
    row: int,
    candidates: IntArray,
    explore: bool,
    out: ActionValues,
) -> None:
    """Fill `out` from a temporary node for the state at `row`. Leaves the MDP as it was."""
    successor_count = mdp.counts[SUCCESSOR_COUNT]
    read_state(rows, row, model.features, workspace.state)
    node = add_state(mdp, workspace.state)
    expand_support_states(mdp, index, parameters, model, workspace, neighbor_count)
    if explore:
        back_up_value(mdp, node)
        fill_exploring_values(bonus, mdp, node, True, candidates, out)
    else:
        fill_greedy_values(mdp, node, candidates, out)
    remove_temporary_states(mdp, node, successor_count)

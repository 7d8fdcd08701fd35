"""Planning over discrete states: policy iteration on an MDP of observed and predicted transitions.

If the model is not trusted, the MDP holds only observed states, and a Q forest values everything beyond them.
"""

import numpy as np

from predictive_agent._utils.arrays import IntArray
from predictive_agent._utils.jit import DirectCall, disable_unrolling, jit
from predictive_agent.buffer.rows import ACTION_COLUMN, BufferView
from predictive_agent.exploration.count_bonus import BonusState, CountBonus, fill_exploring_values
from predictive_agent.exploration.schedule import BonusSchedule
from predictive_agent.features.extraction import hash_states
from predictive_agent.interfaces import ActionValues, Evidence, ExplorationBonus, FitContext
from predictive_agent.models.faults import find_fault_free
from predictive_agent.models.q_forest import QEstimate, create_empty_q_forest
from predictive_agent.planning.imitation import detect_delayed_label, relabel_actions
from predictive_agent.planning.mdp import (
    STATE_COUNT,
    SUCCESSOR_COUNT,
    SparseMDP,
    create_mdp,
    remove_temporary_states,
)
from predictive_agent.planning.minimax import apply_minimax
from predictive_agent.planning.solver import get_greedy_plan, run_policy_iteration
from predictive_agent.planning.tabular import (
    EdgeUpdateRule,
    Expander,
    add_observed_states,
    expand_states,
    find_row_node,
    update_edges,
)
from predictive_agent.values.fitted_q import ForestQFunction
from predictive_agent.values.mdp_values import fill_greedy_values, solve_mdp
from predictive_agent.values.model_evidence import get_model_evidence
from predictive_agent.values.online_update import create_online_updater, update_online
from predictive_agent.values.selection import (
    get_mdp_parameters,
    get_train_cycle_window,
    is_aliased,
    is_model_trusted,
)

MAX_PLAN_LENGTH = 40  # actions that an explanation shows


class TabularPlanner:
    """Implements `ValueEstimator`."""

    def fit(self, context: FitContext) -> None:
        self._fit = context.model_fit
        self._features = self._fit.model.features
        self._config = context.config.tabular_planner
        self._sweep_count = context.config.planning.evaluation_sweep_count
        self._state = np.zeros(len(self._features), np.float32)
        is_trusted = is_model_trusted(context)
        self._fallback = None if is_trusted else ForestQFunction(context, self._features)
        self._expander = _create_expander(context, self._fallback)
        rule = _create_update_rule(context)
        self._mdp = _build_mdp(context, self._expander, rule)
        solve_mdp(self._mdp, context.config.planning)
        self._updater = create_online_updater(self._mdp, rule, context.config)
        self._bonus = CountBonus(context, self._mdp, is_trusted)
        bonuses: list[ExplorationBonus] = (
            [self._bonus, self._fallback.bonus] if self._fallback else [self._bonus]
        )
        self._schedule = BonusSchedule(context, bonuses, self._mdp.state_count)
        self._update_online = DirectCall(update_online)
        self._find_row_node = DirectCall(find_row_node)
        self._fill_exploring_values = DirectCall(fill_exploring_values)
        self._fill_greedy_values = DirectCall(fill_greedy_values)
        self._plan_locally = DirectCall(_plan_locally)

    def observe_transition(self, rows: BufferView, row: int) -> None:
        faulty_features = self._fit.faulty_features
        if not len(faulty_features) or find_fault_free(rows, np.array([row]), faulty_features)[0]:
            self._update_online(self._mdp, self._expander, self._bonus.state, self._updater, rows, row)
        if self._schedule.is_phase_over(row):
            run_policy_iteration(self._mdp, 0, 1, self._sweep_count)
            self._schedule.start_phase(row)

    def estimate_action_values(
        self, rows: BufferView, row: int, candidates: IntArray, explore: bool, out: ActionValues
    ) -> bool:
        mdp = self._mdp
        node = self._find_row_node(mdp, self._features, rows, row, self._state, 0)
        if node >= 0 and explore:
            self._fill_exploring_values(self._bonus.state, mdp, node, False, candidates, out)
        elif node >= 0:
            self._fill_greedy_values(mdp, node, candidates, out)
        elif self._fallback:
            self._fallback.estimate_action_values(rows, row, candidates, explore, out)
        else:
            # While exploring, the new state's successors would have no intrinsic values.
            expansion_count = 1 if explore else self._config.max_local_expansion
            limits = expansion_count, self._config.temporary_iteration_count, self._sweep_count
            self._plan_locally(
                mdp, self._expander, self._bonus.state, rows, row, limits, candidates, explore, out
            )
        return True

    def get_evidence(self, buffer_rows: BufferView, rows: BufferView, row: int, action: int) -> Evidence:
        mdp = self._mdp
        node = self._find_row_node(mdp, self._features, rows, row, self._state, 0)
        if node < 0 and self._fallback:
            return self._fallback.get_evidence(buffer_rows, rows, row, action)
        evidence = get_model_evidence(self._fit, buffer_rows, rows, row, action)
        if node < 0:
            return evidence
        reward_threshold = self._fit.rewards.median_reward + mdp.tolerance
        evidence = evidence._replace(
            plan=get_greedy_plan(mdp, node, action, reward_threshold, MAX_PLAN_LENGTH)
        )
        edge = mdp.edges[node, action]
        if not edge["visit_count"]:
            return evidence
        transitions = buffer_rows.find_transitions()
        transitions = transitions[
            (transitions >= self._fit.valid_rows[0])
            & (buffer_rows.values[transitions, ACTION_COLUMN] == action)
        ]
        hashes = hash_states(buffer_rows, buffer_rows.metadata["previous_row"][transitions], self._features)
        return evidence._replace(
            transitions=transitions[hashes == hash_states(rows, np.array([row]), self._features)][::-1],
            reward=float(edge["reward"]),
            termination_probability=float(1 - edge["continuation_probability"]),
        )


def _create_expander(context: FitContext, fallback: ForestQFunction | None) -> Expander:
    fit = context.model_fit
    rewards = fit.rewards
    config = context.config.tabular_planner
    # Until actions have been seen to matter there is nothing to lose, and under stochasticity no edge is certain.
    penalty = 0.0
    if not rewards.is_constant or rewards.termination_rate > 0:
        penalty = rewards.reward_range * context.settings.doubt * (1 - fit.diagnostics.stochasticity) ** 2
    return Expander(
        model=fit.model,
        workspace=fit.model.create_workspace(),
        mask_trees=fit.masks.trees,
        is_legal=np.ones(context.action_count, bool),
        q_forest=fallback.q_forest if fallback else create_empty_q_forest(context.action_count),
        q_estimate=QEstimate.allocate(context.action_count),
        is_model_trusted=fallback is None,
        uncertainty_penalty=penalty,
        confidence_scale=config.untrusted_confidence_scale if fallback else 1.0,
        median_reward=rewards.median_reward,
        reward_range=rewards.reward_range,
        second_mode_prior_count=context.config.aliasing.second_mode_prior_count
        if is_aliased(context)
        else 0.0,
        min_reach_probability=config.min_reach_probability,
        max_termination_probability=config.max_termination_probability,
        min_continuation_probability=config.min_continuation_probability,
        max_successor_count=config.max_successor_count,
    )


def _create_update_rule(context: FitContext) -> EdgeUpdateRule:
    config = context.config.tabular_planner
    stochasticity = context.model_fit.diagnostics.stochasticity
    return EdgeUpdateRule(
        window_size=1
        + config.linear_window_scale * stochasticity
        + config.quadratic_window_scale * stochasticity**2,
        termination_prior_count=config.termination_prior_scale * stochasticity**2,
        max_successor_count=config.max_successor_count,
    )


def _build_mdp(context: FitContext, expander: Expander, rule: EdgeUpdateRule) -> SparseMDP:
    rows, fit, settings, config = context.rows, context.model_fit, context.settings, context.config
    planner = config.tabular_planner
    features = fit.model.features
    state_budget = planner.base_state_count + planner.states_per_transition * len(fit.valid_rows)
    max_state_count = min(settings.lookahead, planner.max_edge_count // context.action_count, state_budget)
    # A quarter more is for the states that are observed before the next refit.
    capacity = max_state_count + max_state_count // 4 + planner.max_local_expansion
    mdp = create_mdp(get_mdp_parameters(context), capacity, successors_per_edge=2)
    if get_train_cycle_window(context):
        mdp = mdp._replace(aliased_state_hashes=fit.diagnostics.aliased_state_hashes)

    next_rows = fit.fault_free_rows[-config.planning.max_row_count :]
    row_nodes = np.full(len(rows.values), -1, np.int32)
    add_observed_states(mdp, features, rows, next_rows, expander.workspace.state, max_state_count, row_nodes)
    expand_states(mdp, expander, max_state_count)
    update_edges(mdp, rule, rows, next_rows, row_nodes)

    if config.imitation.is_enabled:
        label = detect_delayed_label(rows, fit.valid_rows, features, settings.history, config.imitation)
        if label:
            labelled_rows = fit.valid_rows[-config.imitation.max_row_count :]
            relabel_actions(
                mdp,
                fit.model,
                expander.workspace,
                rows,
                labelled_rows,
                row_nodes,
                label,
                rule.max_successor_count,
            )
    if settings.opponent:
        apply_minimax(mdp, rows.get_batch(next_rows), row_nodes, fit.rewards, config)
    return mdp


@disable_unrolling
@jit
def _plan_locally(
    mdp: SparseMDP,
    expander: Expander,
    bonus: BonusState,
    rows: BufferView,
    row: int,
    limits: tuple[int, int, int],
    candidates: IntArray,
    explore: bool,
    out: ActionValues,
) -> None:
    """Fill `out` for a state that the MDP lacks, from temporary states around it. Leaves the MDP as it was.

    `limits` are the numbers of temporary states, of policy iterations, and of evaluation sweeps in each.
    """
    expansion_count, iteration_count, sweep_count = limits
    state_count = mdp.counts[STATE_COUNT]
    successor_count = mdp.counts[SUCCESSOR_COUNT]
    node = find_row_node(mdp, expander.model.features, rows, row, expander.workspace.state, len(mdp.nodes))
    expand_states(mdp, expander, min(len(mdp.nodes), state_count + expansion_count))
    run_policy_iteration(mdp, state_count, iteration_count, sweep_count)
    if explore:
        fill_exploring_values(bonus, mdp, node, True, candidates, out)
    else:
        fill_greedy_values(mdp, node, candidates, out)
    remove_temporary_states(mdp, state_count, successor_count)

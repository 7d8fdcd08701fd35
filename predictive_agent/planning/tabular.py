"""Building the MDP over discrete states, as in Dyna: an edge is predicted by the model until it has been visited."""

from typing import NamedTuple

import numpy as np

from predictive_agent._utils.arrays import BoolArray, FloatArray, IntArray, Record, RecordArray
from predictive_agent._utils.jit import disable_unrolling, jit, jit_forceinline, release_gil
from predictive_agent.buffer.rows import ACTION_COLUMN, MAX_LAG, TIMESTEP_COLUMN, BufferView, get_mask_bit
from predictive_agent.features.extraction import copy_state, read_state
from predictive_agent.models.dynamics import ModelWorkspace, TreeDynamicsModel, predict_transition
from predictive_agent.models.masks import MaskTrees, fill_legal_actions
from predictive_agent.models.q_forest import QEstimate, QForest, predict_q_values
from predictive_agent.planning.mdp import (
    EXPANDED_COUNT,
    STATE_COUNT,
    SUCCESSOR_COUNT,
    SparseMDP,
    find_or_add_state,
    identify_state,
    mix_in_successor,
)
from predictive_agent.regression.model_tree import find_leaf


class Expander(NamedTuple):
    """What predicts the edges of a new state, with its scratch space."""

    model: TreeDynamicsModel
    workspace: ModelWorkspace
    mask_trees: MaskTrees
    is_legal: BoolArray  # (action_count,): scratch space
    q_forest: QForest  # values what the successors leave out; it has no trees if the model is trusted
    q_estimate: QEstimate
    is_model_trusted: bool  # whether predicted states may become nodes
    uncertainty_penalty: float  # the cost of a wrong prediction, in units of reward
    confidence_scale: float  # multiplies a prediction's probability in that penalty
    median_reward: float
    reward_range: float
    second_mode_prior_count: float  # 0 unless states are aliased
    min_reach_probability: float  # this and the rest are those of `TabularPlannerConfig`
    max_termination_probability: float
    min_continuation_probability: float
    max_successor_count: int


class EdgeUpdateRule(NamedTuple):
    window_size: float  # an edge averages over about this many of its latest visits
    termination_prior_count: float  # visits that the predicted termination probability counts for
    max_successor_count: int


@jit
def find_row_node(
    mdp: SparseMDP, features: RecordArray, rows: BufferView, row: int, state: FloatArray, max_state_count: int
) -> int:
    """Read the state at `row` into `state`, and return its node as `find_or_add_state` does."""
    context_hash = 0
    if mdp.aliased_state_hashes.size:
        earlier_row = row
        for _ in range(min(MAX_LAG, int(rows.values[row, TIMESTEP_COLUMN])) + 1):
            read_state(rows, earlier_row, features, state)
            key, is_aliased = identify_state(mdp, state)
            if not is_aliased:
                context_hash = key
                break
            earlier_row = rows.metadata[earlier_row].previous_row
            if earlier_row < 0:
                break
    read_state(rows, row, features, state)
    return find_or_add_state(mdp, state, context_hash, 1.0, max_state_count)


@jit_forceinline
def _is_extrapolation(features: RecordArray, state: FloatArray, next_state: FloatArray) -> bool:
    """Return whether `next_state` lies further outside the observed ranges than `state` does."""
    for index in range(features.size):
        if (
            not min(features[index].low, state[index])
            <= next_state[index]
            <= max(features[index].high, state[index])
        ):
            return True
    return False


@jit
def _add_second_mode_successor(
    mdp: SparseMDP, expander: Expander, node: int, edge: Record, max_state_count: int
) -> None:
    """Give a predicted self-loop its likeliest other outcome, since under aliasing repeating the action may work."""
    model = expander.model
    next_state = expander.workspace.next_state
    best_feature = 0
    best_probability = 0.0
    best_value = 0.0
    for index in range(model.features.size):
        if model.roots[index] >= 0:
            leaf = model.nodes[find_leaf(model.nodes, model.roots[index], expander.workspace.inputs)]
            if leaf.second_mode_probability > best_probability:
                best_feature = index
                best_probability = leaf.second_mode_probability
                best_value = next_state[index] + leaf.second_mode - leaf.intercept
    if best_probability <= expander.min_reach_probability:
        return
    if model.features[best_feature].low <= best_value <= model.features[best_feature].high:
        next_state[best_feature] = best_value
        successor = find_or_add_state(mdp, next_state, mdp.nodes[node].context_hash, 1.0, max_state_count)
        if successor >= 0:
            mix_in_successor(mdp, edge, successor, best_probability, expander.max_successor_count)
            edge["prior_count"] = expander.second_mode_prior_count


@release_gil
@disable_unrolling
@jit
def expand_states(mdp: SparseMDP, expander: Expander, max_state_count: int) -> None:
    """Predict the edges of each new node, breadth first, adding successors until there are `max_state_count` states."""
    model = expander.model
    workspace = expander.workspace
    has_forest = expander.q_forest.forest.roots.size > 0
    while mdp.counts[EXPANDED_COUNT] < mdp.counts[STATE_COUNT]:
        node = mdp.counts[EXPANDED_COUNT]
        mdp.counts[EXPANDED_COUNT] += 1
        copy_state(mdp.states[node], workspace.state)
        fill_legal_actions(expander.mask_trees, workspace.inputs, expander.is_legal)
        if has_forest:
            predict_q_values(expander.q_forest, model, workspace, workspace.state, expander.q_estimate)
        for action in range(mdp.edges.shape[1]):
            probability, reward, termination_probability = predict_transition(model, workspace, action)
            reach_probability = mdp.nodes[node].reach_probability * probability
            may_add = (
                expander.is_model_trusted
                and expander.is_legal[action]
                and reach_probability > expander.min_reach_probability
                and termination_probability < expander.max_termination_probability
                and not _is_extrapolation(model.features, workspace.state, workspace.next_state)
            )
            limit = max_state_count if may_add else 0
            successor = find_or_add_state(
                mdp, workspace.next_state, mdp.nodes[node].context_hash, reach_probability, limit
            )

            penalty = expander.uncertainty_penalty * (1 - expander.confidence_scale * probability)
            if not expander.is_model_trusted:
                penalty += penalty / expander.reward_range * max(reward - expander.median_reward, 0)
            edge = mdp.edges[node, action]
            edge.is_legal = expander.is_legal[action]
            edge.reward = reward
            edge.reward -= penalty
            edge.continuation_probability = 1 - termination_probability
            edge.visit_count = edge.prior_count = edge.confidence = 0
            edge.start = mdp.counts[SUCCESSOR_COUNT]

            successor_probability = 0.0
            if successor >= 0 and edge.start < mdp.successors.size:
                # Taken as certain, an untrusted prediction can close a cycle with unbounded reward.
                successor_probability = (
                    probability if has_forest and not expander.second_mode_prior_count else 1.0
                )
                mdp.successors[edge.start].node = successor
                mdp.successors[edge.start].probability = successor_probability
                mdp.counts[SUCCESSOR_COUNT] += 1
                edge.confidence = probability
            edge.stop = mdp.counts[SUCCESSOR_COUNT]
            if has_forest:
                future_value = (1 - successor_probability) * (expander.q_estimate.q_values[action] - reward)
                edge.residual_value = future_value / max(
                    edge.continuation_probability, expander.min_continuation_probability
                )
            else:
                edge.residual_value = (1 - successor_probability) * mdp.discount * mdp.default_value
            if successor == node and expander.second_mode_prior_count:
                _add_second_mode_successor(mdp, expander, node, edge, max_state_count)


@jit
def _update_legal_edges(mdp: SparseMDP, masks: IntArray, row: int, node: int) -> None:
    """Replace the predicted mask of `node` by that of `row`. After the first visit, only add legal actions."""
    has_mask = False
    is_visited = False
    for action in range(mdp.edges.shape[1]):
        has_mask |= get_mask_bit(masks, row, action)
        is_visited |= mdp.edges[node, action].visit_count > 0
    if has_mask:
        for action in range(mdp.edges.shape[1]):
            edge = mdp.edges[node, action]
            edge.is_legal = get_mask_bit(masks, row, action) or (is_visited and edge.is_legal)


@jit_forceinline
def update_edge(
    mdp: SparseMDP, rule: EdgeUpdateRule, rows: BufferView, row: int, node: int, next_node: int
) -> None:
    """Average the transition that arrives at `row` into its edge from `node`. `next_node` may be -1."""
    metadata = rows.metadata[row]
    edge = mdp.edges[node, int(rows.values[row, ACTION_COLUMN])]
    if rows.masks.shape[1]:
        _update_legal_edges(mdp, rows.masks, metadata.previous_row, node)
    edge.is_legal = True
    edge.visit_count += 1
    edge.confidence = 1
    count = min(edge.visit_count, rule.window_size)
    edge.reward += (np.float32(metadata.reward) - edge.reward) / count
    continuation = 0.0 if metadata.terminated else 1.0
    edge.continuation_probability += (continuation - edge.continuation_probability) / (
        count + rule.termination_prior_count
    )
    if next_node >= 0 and not metadata.terminated:
        step_size = 1.0 / (max(count * edge.continuation_probability, 1.0) + edge.prior_count)
        edge.residual_value *= 1 - step_size if edge.stop > edge.start else 0.0
        mix_in_successor(mdp, edge, next_node, step_size, rule.max_successor_count)


@release_gil
@disable_unrolling
@jit
def add_observed_states(
    mdp: SparseMDP,
    features: RecordArray,
    rows: BufferView,
    next_rows: IntArray,
    state: FloatArray,
    max_state_count: int,
    row_nodes: IntArray,
) -> None:
    """Add the states of the transitions `next_rows`, latest first. `row_nodes` starts as -1, and gets their nodes."""
    for row in next_rows[::-1]:
        if row_nodes[row] < 0 and not rows.metadata[row].terminated:
            row_nodes[row] = find_row_node(mdp, features, rows, row, state, max_state_count)
        previous_row = rows.metadata[row].previous_row
        row_nodes[previous_row] = find_row_node(mdp, features, rows, previous_row, state, max_state_count)


@release_gil
@jit
def update_edges(
    mdp: SparseMDP, rule: EdgeUpdateRule, rows: BufferView, next_rows: IntArray, row_nodes: IntArray
) -> None:
    for row in next_rows:
        node = row_nodes[rows.metadata[row].previous_row]
        if node >= 0:
            update_edge(mdp, rule, rows, row, node, row_nodes[row])

"""The MDP of kernel-based RL (Ormoneit and Sen, 2002), for continuous states, which never recur.

An edge repeats its action in the model for a few steps, and leads to the support states around the result.
"""

from typing import NamedTuple

import numpy as np

from predictive_agent._utils.arrays import FloatArray, RecordArray
from predictive_agent._utils.jit import disable_unrolling, jit, jit_forceinline, release_gil
from predictive_agent.features.extraction import copy_state
from predictive_agent.models.dynamics import ModelWorkspace, TreeDynamicsModel, predict_transition
from predictive_agent.planning.mdp import EXPANDED_COUNT, STATE_COUNT, SUCCESSOR_COUNT, SparseMDP
from predictive_agent.planning.support_states import compute_inverse_stds

LANE_COUNT = 128  # support state i, in random order, is in lane i % LANE_COUNT
MAX_NEIGHBOR_FACTOR = 2  # an edge has at most this many times the requested number of neighbours


class NeighborIndex(NamedTuple):
    """A brute-force index of the support states, laid out for SIMD, with the scratch space of one query."""

    inverse_stds: FloatArray  # (feature_count,), of the observed states
    mean_state: FloatArray  # (feature_count,)
    coordinates: (
        FloatArray  # (feature_count, padded_count): standardised, and padded with infinity to whole lanes
    )
    squared_distances: FloatArray  # (padded_count,)
    lane_minima: FloatArray  # (LANE_COUNT,)
    bias: FloatArray  # (feature_count,)


class KernelParameters(NamedTuple):
    min_reward: float  # predicted rewards are clipped to the observed range
    max_reward: float
    distance_penalty: float  # in units of reward
    max_squared_distance: float  # this and the rest are those of `KernelPlannerConfig`
    action_repeat_distance: float
    max_action_repeat: int
    bias_correction_count: int
    bias_correction_step: float
    min_weight_factor: float


def create_neighbor_index(support_states: FloatArray, observed_states: FloatArray) -> NeighborIndex:
    inverse_stds = compute_inverse_stds(observed_states)
    support_count, feature_count = support_states.shape
    padded_count = -(-support_count // LANE_COUNT) * LANE_COUNT
    coordinates = np.full((feature_count, padded_count), np.inf, np.float32)
    coordinates[:, :support_count] = (support_states * inverse_stds).T
    scratch = (np.empty(size, np.float32) for size in (padded_count, LANE_COUNT, feature_count))
    return NeighborIndex(inverse_stds, observed_states.mean(axis=0).astype(np.float32), coordinates, *scratch)


@jit_forceinline
def _correct_weight_bias(
    mdp: SparseMDP,
    index: NeighborIndex,
    state: FloatArray,
    successors: RecordArray,
    variance: float,
    min_factor: float,
) -> None:
    """Tilt the weights so that their centroid moves towards `state`. The planner would exploit any offset."""
    bias = index.bias
    copy_state(state, bias)
    for successor in successors:
        for feature in range(bias.size):
            bias[feature] -= successor.probability * mdp.states[successor.node, feature]
    total_weight = 0.0
    for successor in successors:
        projection = 0.0
        for feature in range(bias.size):
            centered = mdp.states[successor.node, feature] - state[feature] + bias[feature]
            projection += centered * bias[feature] * index.inverse_stds[feature] ** 2
        successor.probability *= max(1 + projection / variance, min_factor)
        total_weight += successor.probability
    for successor in successors:
        successor.probability /= total_weight


@jit
def append_kernel_successors(
    mdp: SparseMDP, index: NeighborIndex, parameters: KernelParameters, state: FloatArray, neighbor_count: int
) -> None:
    """Append about `neighbor_count` support states around `state` to `mdp.successors`, with biweight kernel weights.

    The nearest state of one of k random groups is on average the k-th nearest of all, which gives the radius
    without sorting.
    """
    distances = index.squared_distances
    lane_minima = index.lane_minima
    distances[:] = 0
    lane_minima[:] = np.inf
    for feature in range(len(index.coordinates)):
        query = state[feature] * index.inverse_stds[feature]
        coordinates = index.coordinates[feature]
        for node in range(distances.size):
            distances[node] += (coordinates[node] - query) * (coordinates[node] - query)
    for block_start in range(0, distances.size, LANE_COUNT):
        block = distances[block_start : block_start + LANE_COUNT]
        for lane in range(LANE_COUNT):
            lane_minima[lane] = block[lane] if block[lane] < lane_minima[lane] else lane_minima[lane]
    squared_radius = 1e-9
    for group in range(neighbor_count):
        group_minimum = lane_minima[group]
        for lane in range(group + neighbor_count, LANE_COUNT, neighbor_count):
            group_minimum = min(group_minimum, lane_minima[lane])
        squared_radius += 1.001 * group_minimum / neighbor_count  # the margin keeps the nearest state inside

    start = stop = mdp.counts[SUCCESSOR_COUNT]
    total_weight = 0.0
    for lane in range(LANE_COUNT):
        if not lane_minima[lane] < squared_radius:
            continue
        for node in range(lane, distances.size, LANE_COUNT):
            if distances[node] < squared_radius and stop < start + MAX_NEIGHBOR_FACTOR * neighbor_count:
                weight = (1 - distances[node] / squared_radius) ** 2
                mdp.successors[stop].node = node
                mdp.successors[stop].probability = weight
                total_weight += weight
                stop += 1
    successors = mdp.successors[start:stop]
    for successor in successors:
        successor.probability /= total_weight
    variance = squared_radius / parameters.bias_correction_step
    for _ in range(parameters.bias_correction_count):
        _correct_weight_bias(mdp, index, state, successors, variance, parameters.min_weight_factor)
    mdp.counts[SUCCESSOR_COUNT] = stop


@jit_forceinline
def _repeat_action(
    mdp: SparseMDP,
    index: NeighborIndex,
    parameters: KernelParameters,
    model: TreeDynamicsModel,
    workspace: ModelWorkspace,
    node: int,
    action: int,
    step_count: int,
) -> int:
    """Roll out `action` into `workspace.state`, and set the edge's reward and continuation. Return the steps taken.

    With `step_count=0` the rollout lasts until the state has moved by `action_repeat_distance`.
    """
    origin = mdp.states[node]
    state = workspace.state
    copy_state(origin, state)
    discounted_reward = 0.0
    discount = 1.0
    step = 0
    while step < (step_count or parameters.max_action_repeat):
        _, reward, termination_probability = predict_transition(model, workspace, action)
        copy_state(workspace.next_state, state)
        squared_displacement = 0.0
        squared_distance = 0.0
        for feature in range(state.size):
            squared_displacement += ((state[feature] - origin[feature]) * index.inverse_stds[feature]) ** 2
            squared_distance += (
                (state[feature] - index.mean_state[feature]) * index.inverse_stds[feature]
            ) ** 2 / state.size
        clipped_reward = min(max(reward, parameters.min_reward), parameters.max_reward)
        penalty = parameters.distance_penalty * min(squared_distance, parameters.max_squared_distance)
        discounted_reward += discount * (clipped_reward - penalty)
        discount = discount * (1 - termination_probability) * mdp.discount
        step += 1
        if not step_count and squared_displacement > parameters.action_repeat_distance**2:
            break
    edge = mdp.edges[node, action]
    edge.reward = discounted_reward
    edge.continuation_probability = (
        discount / mdp.discount if discount else 0.0
    )  # the solver discounts once more
    edge.residual_value = 0
    edge.visit_count = edge.confidence = 1
    edge.is_legal = True
    return step


@release_gil
@disable_unrolling
@jit
def expand_support_states(
    mdp: SparseMDP,
    index: NeighborIndex,
    parameters: KernelParameters,
    model: TreeDynamicsModel,
    workspace: ModelWorkspace,
    neighbor_count: int,
) -> None:
    """Predict the edges of each new node. Its actions are repeated equally often, so that their Qs err alike."""
    neighbor_count = min(neighbor_count, mdp.counts[STATE_COUNT] // 4 + 1)
    for node in range(mdp.counts[EXPANDED_COUNT], mdp.counts[STATE_COUNT]):
        step_count = 0
        for action in range(mdp.edges.shape[1]):
            step_count = _repeat_action(mdp, index, parameters, model, workspace, node, action, step_count)
            mdp.edges[node, action].start = mdp.counts[SUCCESSOR_COUNT]
            append_kernel_successors(mdp, index, parameters, workspace.state, neighbor_count)
            mdp.edges[node, action].stop = mdp.counts[SUCCESSOR_COUNT]
    mdp.counts[EXPANDED_COUNT] = mdp.counts[STATE_COUNT]

"""Choosing the support states of kernel-based RL: observed states and model rollouts, thinned to an even spread."""

import numpy as np

from predictive_agent._utils.arrays import FloatArray, IntArray
from predictive_agent._utils.jit import disable_unrolling, jit_allocating, release_gil
from predictive_agent._utils.rng import sample_uniform
from predictive_agent.config import Config
from predictive_agent.features.extraction import copy_state
from predictive_agent.models.dynamics import ModelWorkspace, TreeDynamicsModel, predict_transition
from predictive_agent.regression.polynomial import check_invariants

LOG2_CELL_WIDTH_BOUNDS = (-7.0, 3.0)  # in standard deviations
BISECTION_STEP_COUNT = 7


def compute_inverse_stds(states: FloatArray) -> FloatArray:
    return (1 / (states.std(axis=0) + 1e-3)).astype(np.float32)


@release_gil
@disable_unrolling
@jit_allocating
def sample_rollouts(
    model: TreeDynamicsModel,
    workspace: ModelWorkspace,
    observed_states: FloatArray,
    state_count: int,
    rollout_length: int,
    action_change_probability: float,
    rng_state: IntArray,
) -> FloatArray:
    """Return up to `state_count` states of random rollouts, which end at termination or outside the observed ranges."""
    features = model.features
    states = np.empty((state_count, features.size), np.float32)
    count = 0
    action = 0
    remaining_steps = 0
    for _ in range(2 * state_count):
        start = int(sample_uniform(rng_state) * len(observed_states))
        if remaining_steps:
            copy_state(workspace.next_state, workspace.state)
        else:
            copy_state(observed_states[start], workspace.state)
        if not remaining_steps or sample_uniform(rng_state) < action_change_probability:
            action = int(sample_uniform(rng_state) * len(model.action_inputs))
        remaining_steps = (remaining_steps or rollout_length) - 1
        is_valid = predict_transition(model, workspace, action)[2] < 0.5
        for index in range(features.size):
            is_valid &= features[index].low <= workspace.next_state[index] <= features[index].high
        if not is_valid:
            remaining_steps = 0
            continue
        copy_state(workspace.next_state, states[count])
        count += 1
        if count == state_count:
            break
    return states[:count]


def select_support_states(
    model: TreeDynamicsModel, observed_states: FloatArray, max_count: int, config: Config, rng_state: IntArray
) -> FloatArray:
    """Return at most `max_count` states, of shape (support_count, feature_count)."""
    planner = config.kernel_planner
    rollout_count = (
        int(planner.rollout_states_per_observed * min(len(observed_states), planner.max_rollout_source_count))
        + 1
    )
    rollout_states = sample_rollouts(
        model,
        model.create_workspace(),
        observed_states,
        rollout_count,
        planner.rollout_length,
        planner.rollout_action_change_probability,
        rng_state,
    )
    if planner.use_invariants:  # model errors accumulate into impossible states
        rollout_states = rollout_states[check_invariants(observed_states, rollout_states, config.polynomial)]
    return thin_states(
        np.vstack([observed_states, rollout_states]), compute_inverse_stds(observed_states), max_count
    )


def thin_states(states: FloatArray, inverse_stds: FloatArray, max_count: int) -> FloatArray:
    """Keep the first state in each cell of the finest grid with at most `max_count` occupied cells."""
    if len(states) <= max_count:
        return states
    hash_weights = np.random.default_rng(0).integers(1 << 40, size=len(inverse_stds))
    low, high = LOG2_CELL_WIDTH_BOUNDS
    kept = np.arange(max_count)
    for _ in range(BISECTION_STEP_COUNT):
        middle = (low + high) / 2
        cells = np.floor(states * (inverse_stds / 2**middle)).astype(np.int64)
        first_indices = np.unique(cells @ hash_weights, return_index=True)[1]
        if len(first_indices) > max_count:
            low = middle
        else:
            high = middle
            kept = first_indices
    return states[kept]

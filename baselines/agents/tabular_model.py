"""R-max's empirical MDP and its solver. They share no code with the learner, so that the baseline is independent."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from predictive_agent._utils.arrays import FloatArray, IntArray
from predictive_agent._utils.jit import jit_allocating

TERMINAL = -1  # the successor of a transition that terminated
NO_SAMPLE = -1  # the end of a list of incoming samples


class TabularModel(NamedTuple):
    """The first `max_visits` samples of each state-action pair. A sample's id is its flat index in `successors`.

    The samples that lead to a state form a linked list, newest first, which gives the state's predecessors.
    """

    visit_counts: NDArray[np.int32]  # shape (state_count, action_count)
    reward_sums: NDArray[np.float64]  # shape (state_count, action_count)
    successors: NDArray[np.int32]  # shape (state_count, action_count, max_visits)
    incoming_heads: NDArray[np.int64]  # shape (state_count,); the newest sample that leads to each state
    incoming_links: NDArray[np.int64]  # shape (successors.size,); the previous sample with the same successor


def create_model(state_count: int, action_count: int, max_visits: int) -> TabularModel:
    return TabularModel(
        visit_counts=np.zeros((state_count, action_count), np.int32),
        reward_sums=np.zeros((state_count, action_count)),
        successors=np.zeros((state_count, action_count, max_visits), np.int32),
        incoming_heads=np.full(state_count, NO_SAMPLE),
        incoming_links=np.zeros(state_count * action_count * max_visits, np.int64),
    )


def add_sample(model: TabularModel, state: int, action: int, reward: float, successor: int) -> None:
    """Record a transition of a state-action pair that has fewer than `max_visits` samples."""
    _, action_count, max_visits = model.successors.shape
    visit_index = int(model.visit_counts[state, action])
    model.visit_counts[state, action] += 1
    model.reward_sums[state, action] += reward
    model.successors[state, action, visit_index] = successor
    if successor != TERMINAL:
        sample = (state * action_count + action) * max_visits + visit_index
        model.incoming_links[sample] = model.incoming_heads[successor]
        model.incoming_heads[successor] = sample


@jit_allocating
def run_prioritized_sweeping(
    model: TabularModel,
    q_values: FloatArray,
    values: FloatArray,
    stale_states: IntArray,
    min_visits: int,
    gamma: float,
    tolerance: float,
) -> None:
    """Update `q_values`, of shape (state_count, action_count), and `values`, of shape (state_count,), in place.

    This is prioritised sweeping with a threshold in place of a priority queue. The first sweep backs up
    `stale_states`. Each later one backs up the predecessors of the states whose value changed by more than
    `tolerance`, in the order of their indices. A pair with fewer than `min_visits` samples keeps its Q-value.
    """
    _, action_count, max_visits = model.successors.shape
    pending_states = set(stale_states)
    while len(pending_states):
        sweep_states = sorted(pending_states)
        pending_states.clear()
        for state in sweep_states:
            for action in range(action_count):
                visit_count = model.visit_counts[state, action]
                if visit_count < min_visits:
                    continue
                next_value_sum = 0.0
                for successor in model.successors[state, action, :visit_count]:
                    if successor != TERMINAL:
                        next_value_sum += values[successor]
                return_sum = model.reward_sums[state, action] + gamma * next_value_sum
                q_values[state, action] = return_sum / visit_count
            value = q_values[state].max()
            if abs(value - values[state]) > tolerance:
                values[state] = value
                sample = model.incoming_heads[state]
                while sample != NO_SAMPLE:
                    pending_states.add(sample // (action_count * max_visits))
                    sample = model.incoming_links[sample]

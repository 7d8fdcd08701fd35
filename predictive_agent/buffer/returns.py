"""Discounted returns."""

from typing import NamedTuple

import numpy as np

from predictive_agent._utils.arrays import FloatArray, IntArray
from predictive_agent._utils.jit import jit, release_gil
from predictive_agent.buffer.rows import TransitionBatch


class ReturnBatch(NamedTuple):
    """Transitions, oldest first, with rows counted from the batch's first. Each array has shape (size,)."""

    rows: IntArray
    next_rows: IntArray
    actions: IntArray
    rewards: FloatArray
    discounts: FloatArray  # 0 at termination


def create_return_batch(batch: TransitionBatch, discount: float, dtype: type[np.floating]) -> ReturnBatch:
    first_row = batch.rows.min()
    return ReturnBatch(
        rows=(batch.rows - first_row).astype(np.int64),
        next_rows=batch.next_rows - first_row,
        actions=batch.actions,
        rewards=batch.rewards.copy(),
        discounts=np.where(batch.terminated, 0, discount).astype(dtype),
    )


@jit
def _compute_max(values: FloatArray) -> float:
    maximum = -np.inf
    for value in values:
        maximum = max(maximum, value)
    return maximum


@release_gil
@jit
def _fill_lambda_returns(
    batch: ReturnBatch, q_values: FloatArray, td_lambda: float, td_errors: FloatArray, returns: FloatArray
) -> None:
    for index in range(returns.size - 1, -1, -1):
        row = batch.rows[index]
        next_row = batch.next_rows[index]
        next_value = _compute_max(q_values[next_row]) + td_lambda * td_errors[next_row]
        returns[index] = batch.rewards[index] + batch.discounts[index] * next_value
        q_value = q_values[row, batch.actions[index]]
        is_greedy = q_value >= _compute_max(q_values[row])
        td_errors[row] = returns[index] - q_value if is_greedy else 0.0


def compute_lambda_returns(batch: ReturnBatch, q_values: FloatArray, td_lambda: float) -> FloatArray:
    """Return the targets of Watkins's Q(lambda), whose trace is cut after a non-greedy action.

    `q_values` has shape (row_count, action_count). The result has shape (size,), in float64.
    """
    returns = np.empty(len(batch.rows))
    _fill_lambda_returns(batch, q_values, td_lambda, np.zeros(len(q_values), q_values.dtype), returns)
    return returns


def compute_monte_carlo_returns(batch: TransitionBatch, discount: float) -> FloatArray:
    """Return each transition's discounted rewards up to the end of what `batch` holds of its episode.

    These are the lambda returns for lambda = 1 and Q = 0.
    """
    single_action_batch = create_return_batch(batch, discount, np.float64)._replace(
        actions=np.zeros(batch.size, np.int64)
    )
    q_values = np.zeros((single_action_batch.next_rows.max() + 1, 1))
    return compute_lambda_returns(single_action_batch, q_values, 1.0)


@jit
def compute_periodic_return(rewards: FloatArray, discount: float) -> float:
    """Return the discounted sum of `rewards` repeated for ever."""
    total = 0.0
    weight = 1.0
    for reward in rewards:
        total += weight * reward
        weight *= discount
        if weight < 1e-12:
            break
    return total / (1 - weight)

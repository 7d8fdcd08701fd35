"""The description length that a split saves, and the scratch arrays for growing one model tree."""

from typing import NamedTuple

import numpy as np

from predictive_agent._utils.arrays import FloatArray, IntArray
from predictive_agent._utils.jit import jit, jit_forceinline

CLASS_COUNT = 4  # a discrete split is scored on the three most frequent outcomes and the rest
MAX_BIN_COUNT = 1 << 14
COUNT, RESIDUAL_SUM = range(2)
"""A set of rows is summarised by CLASS_COUNT *statistics*: class counts, or for a continuous target these two."""


class SplitWorkspace(NamedTuple):
    columns: IntArray  # (column_count, row_count): the inputs, truncated to integers
    labels: IntArray  # (row_count,): the class of each row of the current node; 0 for a continuous target
    residuals: FloatArray  # (row_count,), by training row
    values: IntArray  # (row_count,)
    histogram: FloatArray  # (MAX_BIN_COUNT, CLASS_COUNT)
    node_statistics: FloatArray  # (CLASS_COUNT,)
    left_statistics: FloatArray  # (CLASS_COUNT,)
    bin_counts: FloatArray  # (MAX_BIN_COUNT,)
    xlogx: FloatArray  # (row_count + 1,): n * log(n)


def create_split_workspace(inputs: FloatArray) -> SplitWorkspace:
    """`inputs` has shape (row_count, column_count)."""
    row_count = len(inputs)
    counts = np.arange(row_count + 1.0)
    return SplitWorkspace(
        columns=np.ascontiguousarray(inputs.T, np.int32),
        labels=np.empty(row_count, np.int8),
        residuals=np.empty(row_count),
        values=np.empty(row_count, np.int64),
        histogram=np.empty((MAX_BIN_COUNT, CLASS_COUNT)),
        node_statistics=np.empty(CLASS_COUNT),
        left_statistics=np.empty(CLASS_COUNT),
        bin_counts=np.empty(MAX_BIN_COUNT),
        xlogx=counts * np.log(np.maximum(counts, 1)),
    )


@jit_forceinline
def count_rows(statistics: FloatArray, is_discrete: bool) -> float:
    if is_discrete:
        return statistics[0] + statistics[1] + statistics[2] + statistics[3]
    return statistics[COUNT]


@jit
def compute_code_length(counts: FloatArray, xlogx: FloatArray) -> float:
    """Return the nats that encode a sample with these outcome counts: its size times its entropy."""
    total = 0
    code_length = 0.0
    for count in counts:
        total += int(count)
        code_length -= xlogx[int(count)]
    return code_length + xlogx[total]


@jit_forceinline
def compute_split_gain(
    left: FloatArray, node: FloatArray, squared_error: float, min_leaf_size: int, xlogx: FloatArray
) -> float:
    """Return the nats saved by splitting rows with statistics `left` off `node`.

    `squared_error` is the node's for a continuous target, which is coded as Gaussian, and 0 for a discrete one.
    """
    if squared_error > 0:
        right_count = node[COUNT] - left[COUNT]
        if min(left[COUNT], right_count) < min_leaf_size:
            return 0.0
        right_sum = node[RESIDUAL_SUM] - left[RESIDUAL_SUM]
        explained = left[RESIDUAL_SUM] ** 2 / left[COUNT] + right_sum**2 / right_count
        explained -= node[RESIDUAL_SUM] ** 2 / node[COUNT]
        return -0.5 * node[COUNT] * np.log(max(1 - explained / squared_error, 1e-6))
    left_total = 0
    node_total = 0
    gain = 0.0
    for label in range(CLASS_COUNT):
        left_count = int(left[label])
        node_count = int(node[label])
        left_total += left_count
        node_total += node_count
        gain += xlogx[left_count] + xlogx[node_count - left_count] - xlogx[node_count]
    return gain + xlogx[node_total] - xlogx[left_total] - xlogx[node_total - left_total]

"""Finding a model tree node's best split by minimum description length. `rows` are the node's training rows."""

import numpy as np

from predictive_agent._utils.arrays import FloatArray, IntArray, Record, RecordArray
from predictive_agent._utils.jit import jit, jit_allocating
from predictive_agent.regression.model_tree import (
    EQUAL_SPLIT,
    GROUP_COLUMN,
    LEAF,
    SUBSET_SPLIT,
    THRESHOLD_SPLIT,
)
from predictive_agent.regression.split_gains import (
    CLASS_COUNT,
    MAX_BIN_COUNT,
    RESIDUAL_SUM,
    SplitWorkspace,
    compute_split_gain,
    count_rows,
)

MAX_SUBSET_BITS = 63  # a subset is a bit mask in an int64


@jit
def _fill_histogram(
    workspace: SplitWorkspace, rows: IntArray, split: Record, is_discrete: bool
) -> tuple[int, int]:
    """Sum the statistics of `rows` by the split's value. Return the lowest value, and the bin count or 0."""
    column = workspace.columns[split["column"]]
    subtracted_column = workspace.columns[split["subtracted_column"]]
    multiplier = split["multiplier"]
    low = 1 << 40
    high = -(1 << 40)
    for index in range(rows.size):
        value = multiplier * column[rows[index]] - subtracted_column[rows[index]]
        workspace.values[index] = value
        low = min(low, value)
        high = max(high, value)
    if low == high or high - low >= MAX_BIN_COUNT:
        return low, 0
    for bin_index in range(high - low + 1):
        for label in range(CLASS_COUNT):
            workspace.histogram[bin_index, label] = 0
    for index in range(rows.size):
        bin_index = workspace.values[index] - low
        workspace.histogram[bin_index, workspace.labels[index]] += 1
        if not is_discrete:
            workspace.histogram[bin_index, RESIDUAL_SUM] += workspace.residuals[rows[index]]
    return low, high - low + 1


@jit
def _find_best_subset(
    workspace: SplitWorkspace, low: int, bin_count: int, squared_error: float, min_leaf_size: int
) -> tuple[float, int]:
    """Return the gain and the mask of the best subset: the groups in which one statistic is above average."""
    is_discrete = squared_error <= 0
    node = workspace.node_statistics
    left = workspace.left_statistics
    node_size = count_rows(node, is_discrete)
    best_gain = 0.0
    best_mask = 0
    for statistic in range(CLASS_COUNT):
        if not is_discrete and statistic != RESIDUAL_SUM:
            continue
        mask = 0
        left[:] = 0
        for bin_index in range(bin_count):
            group = workspace.histogram[bin_index]
            if group[statistic] * node_size > node[statistic] * count_rows(group, is_discrete):
                mask |= 1 << (low + bin_index)
                for label in range(CLASS_COUNT):
                    left[label] += group[label]
        gain = compute_split_gain(left, node, squared_error, min_leaf_size, workspace.xlogx)
        if gain > best_gain:
            best_gain = gain
            best_mask = mask
    return best_gain, best_mask


@jit
def find_best_split(
    workspace: SplitWorkspace,
    rows: IntArray,
    splits: RecordArray,
    squared_error: float,
    min_leaf_size: int,
    subset_member_cost: float,
    node: Record,
) -> float:
    """Write the best of `splits` to `node`, if its gain exceeds its cost. Return the net gain, or 0."""
    is_discrete = squared_error <= 0
    statistics = workspace.node_statistics
    left = workspace.left_statistics
    best_net_gain = 0.0
    for split in splits:
        low, bin_count = _fill_histogram(workspace, rows, split, is_discrete)
        is_ordered = split.multiplier == 1 and split.column != GROUP_COLUMN
        value_count = 0
        for bin_index in range(bin_count):
            if count_rows(workspace.histogram[bin_index], is_discrete) > 0:
                value_count += 1
        best_gain = 0.0
        kind = LEAF
        threshold = 0
        left[:] = 0
        for bin_index in range(bin_count):
            counts = workspace.histogram[bin_index]
            if count_rows(counts, is_discrete) == 0:
                continue
            value = low + bin_index
            gain = compute_split_gain(counts, statistics, squared_error, min_leaf_size, workspace.xlogx)
            # At zero two columns agree or an offset vanishes, so this threshold is exempt from the cost below.
            if is_ordered and is_discrete and value == 0 and gain > 0:
                gain += np.log(value_count - 1)
            if gain > best_gain + 1e-6:
                best_gain, kind, threshold = gain, EQUAL_SPLIT, value
            if is_ordered:
                for label in range(CLASS_COUNT):
                    left[label] += counts[label]
                gain = compute_split_gain(left, statistics, squared_error, min_leaf_size, workspace.xlogx)
                gain -= 1e-3  # a tie goes to the equality
                if gain > best_gain:
                    best_gain, kind, threshold = gain, THRESHOLD_SPLIT, value
        best_gain -= np.log(max(value_count, 2) - 1)  # the cost of encoding the threshold
        # Up to three groups, every subset is one group or its complement.
        if split.column == GROUP_COLUMN and value_count > 3 and low + bin_count < MAX_SUBSET_BITS:
            gain, mask = _find_best_subset(workspace, low, bin_count, squared_error, min_leaf_size)
            gain -= subset_member_cost * value_count
            if gain > best_gain:
                best_gain, kind, threshold = gain, SUBSET_SPLIT, mask
        if kind != LEAF and best_gain - split.cost > best_net_gain:
            best_net_gain = best_gain - split.cost
            node["kind"] = kind
            node["threshold"] = threshold
            node["column"] = split.column
            node["multiplier"] = split.multiplier
            node["subtracted_column"] = split.subtracted_column
    return best_net_gain


@jit_allocating
def find_slope_split(
    inputs: FloatArray,
    rows: IntArray,
    linear_columns: IntArray,
    residuals: FloatArray,
    min_leaf_size: int,
    ridge: float,
) -> tuple[float, int, int]:
    """Find the linear column at whose mean the slopes differ most between the two sides.

    Returns the squared error that this explains, the column and the threshold.
    """
    centered = np.empty((linear_columns.size, rows.size))
    means = np.zeros(linear_columns.size)
    for i, column in enumerate(linear_columns):
        for row in rows:
            means[i] += inputs[row, column] / rows.size
        for index, row in enumerate(rows):
            centered[i, index] = inputs[row, column] - means[i]
    signed_residuals = np.empty(rows.size)
    best_explained, best_column, best_threshold = 0.0, 0, 0
    for i, column in enumerate(linear_columns):
        threshold = int(means[i] - 0.5)
        left_count = 0
        for index, row in enumerate(rows):
            goes_left = int(inputs[row, column]) <= threshold
            left_count += int(goes_left)
            signed_residuals[index] = residuals[row] if goes_left else -residuals[row]
        if min(left_count, rows.size - left_count) < min_leaf_size:
            continue
        explained = 0.0
        for j in range(linear_columns.size):
            covariance = 0.0
            variance = ridge
            for index in range(rows.size):
                covariance += signed_residuals[index] * centered[j, index]
                variance += centered[j, index] ** 2
            explained += covariance**2 / variance
        if explained > best_explained:
            best_explained, best_column, best_threshold = explained, column, threshold
    return best_explained, best_column, best_threshold

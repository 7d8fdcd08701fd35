"""Model trees: decision trees whose leaves predict a *base* column plus an intercept.

The base is the zero column (a value), the target's previous value (a difference) or another column (a copy). For a
continuous target a leaf adds a linear term.
"""

from typing import NamedTuple

import numpy as np

from predictive_agent._utils.arrays import FloatArray, IntArray, Record, RecordArray
from predictive_agent._utils.jit import jit_forceinline

ZERO_COLUMN, GROUP_COLUMN = 0, 1
"""The first two columns of every input: a constant 0, and a categorical index that splits may take subsets of."""

LEAF, EQUAL_SPLIT, THRESHOLD_SPLIT, SUBSET_SPLIT, TIME_SPLIT = range(5)
"""Kinds of node. A time split marks a change point: its left child has the later rows, and takes every query."""

SPLIT_CANDIDATE_DTYPE = np.dtype(
    [("column", np.int32), ("multiplier", np.int32), ("subtracted_column", np.int32), ("cost", np.float32)],
    align=True,
)
"""A split tests `multiplier * x[column] - x[subtracted_column]`, and must gain more than `cost` nats."""

NODE_DTYPE = np.dtype(
    [
        ("threshold", np.int64),  # for a subset split a bit mask, and for a time split a row
        ("kind", np.int32),
        ("column", np.int32),
        ("multiplier", np.int32),
        ("subtracted_column", np.int32),
        ("left_child", np.int32),  # for rows that pass the split; the right child follows it
        ("base_column", np.int32),
        ("intercept", np.float32),  # for a discrete target, the mode of target minus base
        ("second_mode", np.float32),
        ("second_mode_probability", np.float32),
        ("mean", np.float32),  # of the target
        ("accuracy", np.float32),  # the probability that the prediction is correct
        ("net_gain", np.float32),  # the split's gain minus its cost, in nats
        ("start", np.int32),  # the node's rows are row_order[start:stop]
        ("stop", np.int32),
    ],
    align=True,
)


class TreeTrainingSpec(NamedTuple):
    """What one tree predicts, and from what."""

    targets: FloatArray  # (row_count,)
    is_discrete: bool
    tolerance: float  # the largest error of a correct prediction
    base_columns: IntArray  # the default, the zero column and the group column come before any copies
    splits: RecordArray  # of SPLIT_CANDIDATE_DTYPE
    fallback_splits: RecordArray  # tried only where no other split gains
    linear_columns: IntArray


class ModelTree(NamedTuple):
    nodes: RecordArray  # (node_count,) of NODE_DTYPE
    slopes: FloatArray  # (node_count, linear_column_count)
    row_order: IntArray  # (row_count,): the training rows, grouped by node
    residuals: FloatArray  # (row_count,): target minus prediction


@jit_forceinline
def passes_split(node: Record, value: int, subtracted_value: int) -> bool:
    """Return whether a query with these values in the node's two columns goes to the left child."""
    difference = node["multiplier"] * value - subtracted_value
    if node["kind"] == THRESHOLD_SPLIT:
        return difference <= node["threshold"]
    if node["kind"] == SUBSET_SPLIT:
        return (node["threshold"] >> difference) & 1 == 1
    return node["kind"] == TIME_SPLIT or difference == node["threshold"]


@jit_forceinline
def find_leaf(nodes: RecordArray, index: int, inputs: FloatArray) -> int:
    """Return the leaf under node `index` for `inputs`, of shape (column_count,)."""
    while nodes[index].kind != LEAF:
        node = nodes[index]
        goes_left = passes_split(node, int(inputs[node.column]), int(inputs[node.subtracted_column]))
        index = node.left_child + (0 if goes_left else 1)
    return index


def get_decision_path(nodes: RecordArray, root: int, leaf: int) -> list[tuple[Record, bool]]:
    """Return the split nodes from `root` down to `leaf`, each with whether the path goes left."""
    path = []
    index = root
    while index != leaf:
        node = nodes[index]
        goes_left = bool(nodes[leaf]["start"] < nodes[node["left_child"]]["stop"])
        path.append((node, goes_left))
        index = node["left_child"] + (0 if goes_left else 1)
    return path

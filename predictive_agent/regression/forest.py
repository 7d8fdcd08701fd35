"""Extremely randomised trees with one output for each group, and hierarchical shrinkage of the node means.

Each training sample has a target for one group only. A group that is rare in a node inherits its offset from the
other groups from the parent.
"""

from typing import NamedTuple

import numpy as np

from predictive_agent._utils.arrays import BoolArray, FloatArray, IntArray, RecordArray
from predictive_agent._utils.jit import jit, jit_allocating, jit_forceinline, release_gil
from predictive_agent._utils.rng import sample_uniform
from predictive_agent.config.regression import ForestConfig

FOREST_NODE_DTYPE = np.dtype(
    [
        ("column", np.int32),
        ("low", np.int32),
        ("high", np.int32),
        ("left_child", np.int32),
        ("parent", np.int32),
    ],
    align=True,
)
"""Inputs with `low <= x[column] <= high` go to `left_child`, and others to the node after it. A leaf's is 0."""

UNBOUNDED = 1 << 30


class Forest(NamedTuple):
    roots: IntArray  # (tree_count,)
    nodes: RecordArray  # (node_count,) of FOREST_NODE_DTYPE
    means: FloatArray  # (node_count, group_count)
    counts: FloatArray  # (node_count, group_count)


class ForestSamples(NamedTuple):
    """Each array has shape (sample_count,)."""

    rows: IntArray  # of the inputs; several tables are by row
    groups: IntArray
    targets: FloatArray


def create_empty_forest(group_count: int) -> Forest:
    table = np.zeros((0, group_count), np.float32)
    return Forest(np.zeros(0, np.int32), np.zeros(0, FOREST_NODE_DTYPE), table, table)


def grow_forest(
    inputs: FloatArray,
    samples: ForestSamples,
    group_count: int,
    in_bag: BoolArray,
    config: ForestConfig,
    rng_state: IntArray,
) -> Forest:
    """Grow one tree for each row of `in_bag`, of shape (tree_count, row_count). `fit_node_means` fills them.

    `inputs` has shape (row_count, column_count).
    """
    columns = np.ascontiguousarray(inputs[samples.rows].T, np.int32)
    max_tree_size = 2 * len(samples.rows) // config.min_leaf_size + 2
    nodes = np.zeros(len(in_bag) * max_tree_size, FOREST_NODE_DTYPE)
    roots = []
    node_count = 0
    for is_in_bag in in_bag:
        indices = np.flatnonzero(is_in_bag[samples.rows]).astype(np.int32)
        roots.append(node_count)
        node_count = _grow_tree(columns, samples, group_count, indices, nodes, node_count, config, rng_state)
    means, counts = np.empty((2, node_count, group_count), np.float32)
    return Forest(np.array(roots, np.int32), nodes[:node_count].copy(), means, counts)


@release_gil
@jit_allocating
def _grow_tree(
    columns: IntArray,
    samples: ForestSamples,
    group_count: int,
    indices: IntArray,
    nodes: RecordArray,
    root: int,
    config: ForestConfig,
    rng_state: IntArray,
) -> int:
    """Grow a tree on `indices` of `columns`, of shape (column_count, sample_count). Return the next free node."""
    min_size = config.min_leaf_size
    ranges = np.empty((2 * indices.size // min_size + 2, 2), np.int64)  # of `indices`, by node
    residuals = np.empty(indices.size)
    groups = np.empty(indices.size, np.int32)
    right_indices = np.empty(indices.size, np.int32)
    node_totals = np.empty((group_count, 2))  # count and sum of targets
    left_totals = np.empty((group_count, 2))  # count and sum of residuals
    ranges[0, 0], ranges[0, 1] = 0, indices.size
    nodes[root].parent = -1
    node_count = root + 1
    node_index = root - 1
    while node_index + 1 < node_count:
        node_index += 1
        node = nodes[node_index]
        start, stop = ranges[node_index - root, 0], ranges[node_index - root, 1]
        members = indices[start:stop]
        if members.size < 2 * min_size or not len(columns):
            continue
        node_totals[:] = 0
        for offset, sample in enumerate(members):
            groups[offset] = samples.groups[sample]
            node_totals[groups[offset], 0] += 1
            node_totals[groups[offset], 1] += samples.targets[sample]
        squared_error = 0.0
        for offset, sample in enumerate(members):
            residuals[offset] = (
                samples.targets[sample] - node_totals[groups[offset], 1] / node_totals[groups[offset], 0]
            )
            squared_error += residuals[offset] ** 2
        if not squared_error > 1e-8 * members.size:
            continue

        best_gain = 0.0
        for _ in range(config.split_candidate_count):
            column_index = int(sample_uniform(rng_state) * len(columns))
            column = columns[column_index]
            pivot = column[members[int(sample_uniform(rng_state) * members.size)]]
            draw = sample_uniform(rng_state)
            low = pivot if draw < 1 - config.one_sided_split_probability else -UNBOUNDED
            high = pivot if draw > config.one_sided_split_probability else UNBOUNDED
            left_totals[:] = 0
            for offset, sample in enumerate(members):
                # A weight of 0 or 1 avoids a branch that the processor cannot predict.
                weight = np.float64((low <= column[sample]) & (column[sample] <= high))
                left_totals[groups[offset], 0] += weight
                left_totals[groups[offset], 1] += weight * residuals[offset]
            left_size = 0.0
            gain = 0.0
            for group in range(group_count):
                left_count = left_totals[group, 0]
                right_count = node_totals[group, 0] - left_count
                left_size += left_count
                gain += left_totals[group, 1] ** 2 * (1 / (left_count + 1) + 1 / (right_count + 1))
            if min_size <= left_size <= members.size - min_size and gain > best_gain:
                best_gain = gain
                node.column, node.low, node.high = column_index, low, high
        if best_gain == 0:
            continue

        left_end = 0
        right_end = 0
        for sample in members:
            if node.low <= columns[node.column, sample] <= node.high:
                members[left_end] = sample
                left_end += 1
            else:
                right_indices[right_end] = sample
                right_end += 1
        for offset in range(right_end):
            members[left_end + offset] = right_indices[offset]
        node.left_child = node_count
        nodes[node_count].parent = nodes[node_count + 1].parent = node_index
        ranges[node_count - root, 0], ranges[node_count - root, 1] = start, start + left_end
        ranges[node_count - root + 1, 0], ranges[node_count - root + 1, 1] = start + left_end, stop
        node_count += 2
    return node_count


@jit_forceinline
def find_forest_leaf(nodes: RecordArray, index: int, inputs: FloatArray) -> int:
    while nodes[index].left_child:
        node = nodes[index]
        index = node.left_child + (0 if node.low <= int(inputs[node.column]) <= node.high else 1)
    return index


@release_gil
@jit
def _fill_leaves(forest: Forest, inputs: FloatArray, leaves: IntArray) -> None:
    for tree, root in enumerate(forest.roots):
        for row in range(len(inputs)):
            leaves[tree, row] = find_forest_leaf(forest.nodes, root, inputs[row])


def find_leaves(forest: Forest, inputs: FloatArray) -> IntArray:
    """Return each row's leaf in each tree, of shape (tree_count, row_count)."""
    leaves = np.empty((len(forest.roots), len(inputs)), np.int32)
    _fill_leaves(forest, inputs, leaves)
    return leaves


@release_gil
@jit
def fit_node_means(
    forest: Forest, samples: ForestSamples, leaves: IntArray, in_bag: BoolArray, prior_count: float
) -> None:
    """Set each node's means from its in-bag samples, shrunk towards its parent's by `prior_count` samples."""
    means = forest.means
    counts = forest.counts
    group_count = means.shape[1]
    means[:] = 0  # sums, until the last loop
    counts[:] = 0
    for tree in range(len(leaves)):
        for index in range(samples.targets.size):
            if in_bag[tree, samples.rows[index]]:
                leaf = leaves[tree, samples.rows[index]]
                means[leaf, samples.groups[index]] += samples.targets[index]
                counts[leaf, samples.groups[index]] += 1
    for node in range(len(means) - 1, -1, -1):
        parent = forest.nodes[node].parent
        if parent >= 0:
            for group in range(group_count):
                means[parent, group] += means[node, group]
                counts[parent, group] += counts[node, group]
    for node in range(len(means)):
        parent = forest.nodes[node].parent
        total_count = 0.0
        residual_sum = 0.0
        for group in range(group_count):
            total_count += counts[node, group]
            expected_sum = counts[node, group] * means[parent, group] if parent >= 0 else 0.0
            residual_sum += means[node, group] - expected_sum
        shared_offset = residual_sum / (total_count + (prior_count if parent >= 0 else 1e-9))
        for group in range(group_count):
            prior_mean = shared_offset + (means[parent, group] if parent >= 0 else 0.0)
            means[node, group] = (means[node, group] + prior_count * prior_mean) / (
                counts[node, group] + prior_count
            )


@release_gil
@jit
def predict_out_of_bag(forest: Forest, leaves: IntArray, in_bag: BoolArray, predictions: FloatArray) -> None:
    """Fill `predictions`, of shape (row_count, group_count), from the trees that were not fitted on each row."""
    row_count, group_count = predictions.shape
    predictions[:] = 0
    for tree in range(len(leaves)):
        for row in range(row_count):
            if not in_bag[tree, row]:
                for group in range(group_count):
                    predictions[row, group] += forest.means[leaves[tree, row], group]
    for row in range(row_count):
        tree_count = 0
        for tree in range(len(leaves)):
            tree_count += int(not in_bag[tree, row])
        for group in range(group_count):
            predictions[row, group] = predictions[row, group] / tree_count

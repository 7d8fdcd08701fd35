"""Growing a model tree greedily, breadth first."""

import numpy as np

from predictive_agent._utils.arrays import FloatArray, IntArray, Record
from predictive_agent._utils.jit import disable_unrolling, jit, jit_allocating, jit_forceinline, release_gil
from predictive_agent.config.regression import TreeConfig
from predictive_agent.regression.leaves import fit_discrete_leaf, fit_linear_leaf
from predictive_agent.regression.model_tree import (
    LEAF,
    NODE_DTYPE,
    THRESHOLD_SPLIT,
    TIME_SPLIT,
    ZERO_COLUMN,
    ModelTree,
    TreeTrainingSpec,
    passes_split,
)
from predictive_agent.regression.split_gains import COUNT, SplitWorkspace, create_split_workspace
from predictive_agent.regression.splits import find_best_split, find_slope_split
from predictive_agent.regression.time_splits import find_continuous_time_split, find_discrete_time_split


class TreeGrower:
    """Grows model trees on one table of inputs, of shape (row_count, column_count), oldest row first."""

    def __init__(self, inputs: FloatArray, config: TreeConfig) -> None:
        self._inputs = inputs
        self._config = config
        self._workspace = create_split_workspace(inputs)

    def grow_tree(self, spec: TreeTrainingSpec) -> ModelTree:
        row_count = len(self._inputs)
        base_column = spec.base_columns[0]
        capacity = min(row_count + 1, self._config.max_node_count)
        tree = ModelTree(
            nodes=np.zeros(capacity, NODE_DTYPE),
            slopes=np.zeros((capacity, spec.linear_columns.size), np.float32),
            row_order=np.arange(row_count, dtype=np.int32),
            residuals=spec.targets - self._inputs[:, base_column].astype(np.float64),
        )
        tree.nodes["base_column"][0] = base_column
        tree.nodes["stop"][0] = row_count
        workspace = self._workspace._replace(residuals=tree.residuals)
        if spec.is_discrete:
            node_count = _grow_discrete_nodes(spec, self._config, workspace, tree)
        else:
            node_count = _grow_continuous_nodes(self._inputs, spec, self._config, workspace, tree)
        return tree._replace(nodes=tree.nodes[:node_count], slopes=tree.slopes[:node_count])


@jit
def _record_accuracy(spec: TreeTrainingSpec, residuals: FloatArray, rows: IntArray, node: Record) -> None:
    """Write the target's mean over `rows`, and the accuracy of the node's fit, to `node`."""
    correct_count = 0
    for row in rows:
        node["mean"] += spec.targets[row] / rows.size
        correct_count += int(abs(residuals[row]) <= spec.tolerance)
    node["accuracy"] = (correct_count + 0.5) / (rows.size + 1)  # the Krichevsky-Trofimov estimate


@jit
def _select_candidate_split(
    spec: TreeTrainingSpec,
    config: TreeConfig,
    workspace: SplitWorkspace,
    rows: IntArray,
    squared_error: float,
    min_size: int,
    node: Record,
) -> float:
    """Write the best of the spec's splits to `node`, which stays a leaf if none gains. Return the net gain."""
    member_cost = config.subset_member_cost
    net_gain = find_best_split(workspace, rows, spec.splits, squared_error, min_size, member_cost, node)
    if net_gain == 0:
        net_gain = find_best_split(
            workspace, rows, spec.fallback_splits, squared_error, min_size, member_cost, node
        )
    node["net_gain"] = net_gain
    return net_gain


@jit
def _select_discrete_split(
    spec: TreeTrainingSpec, config: TreeConfig, workspace: SplitWorkspace, rows: IntArray, node: Record
) -> None:
    """Write the best candidate split or time split to `node`."""
    net_gain = _select_candidate_split(spec, config, workspace, rows, 0.0, 1, node)
    gain, index = find_discrete_time_split(workspace, rows.size, config.min_time_split_gain_fraction)
    if gain - config.time_split_cost > net_gain:
        node["kind"] = TIME_SPLIT
        node["threshold"] = rows[index]


@jit_allocating
def _select_continuous_split(
    inputs: FloatArray,
    spec: TreeTrainingSpec,
    config: TreeConfig,
    workspace: SplitWorkspace,
    rows: IntArray,
    node: Record,
) -> None:
    """Write the best candidate split, slope split or time split to `node`, unless its error is small."""
    columns = spec.linear_columns
    min_size = 2 * columns.size + 2  # a linear leaf needs two rows for each parameter
    squared_error = 0.0
    for row in rows:
        squared_error += workspace.residuals[row] ** 2
    has_error = squared_error > rows.size * (config.min_split_error * spec.tolerance) ** 2
    if not has_error or rows.size < 2 * min_size:
        return
    workspace.labels[: rows.size] = COUNT
    workspace.node_statistics[:] = 0
    workspace.node_statistics[COUNT] = rows.size
    net_gain = _select_candidate_split(spec, config, workspace, rows, squared_error, min_size, node)

    explained, column, threshold = find_slope_split(
        inputs, rows, columns, workspace.residuals, min_size, config.ridge
    )
    residual_fraction = max(1 - explained / squared_error, config.min_slope_residual_fraction)
    gain = -0.5 * rows.size * np.log(residual_fraction) - columns.size
    if gain - config.slope_split_cost > net_gain:
        node["kind"] = THRESHOLD_SPLIT
        node["threshold"] = threshold
        node["column"] = column
        node["multiplier"] = 1
        node["subtracted_column"] = ZERO_COLUMN
    has_error = squared_error > rows.size * (config.min_time_split_error * spec.tolerance) ** 2
    if has_error and rows.size > len(inputs) * config.min_time_split_size_fraction:
        index = find_continuous_time_split(inputs, rows, columns, workspace.residuals, squared_error, config)
        if index:
            node["kind"] = TIME_SPLIT
            node["threshold"] = rows[index]


@jit_forceinline
def _partition_rows(workspace: SplitWorkspace, tree: ModelTree, index: int, left_child: int) -> None:
    """Stably partition the rows of node `index` between two new children, which start from its fit."""
    nodes = tree.nodes
    node = nodes[index]
    rows = tree.row_order[node.start : node.stop]
    left_count = 0
    right_count = 0
    for row in rows:
        if node.kind == TIME_SPLIT:
            goes_left = row >= node.threshold
        else:
            value = workspace.columns[node.column, row]
            goes_left = passes_split(node, value, workspace.columns[node.subtracted_column, row])
        if goes_left:
            rows[left_count] = row
            left_count += 1
        else:
            workspace.values[right_count] = row
            right_count += 1
    for offset in range(right_count):
        rows[left_count + offset] = workspace.values[offset]
    node.left_child = left_child
    for child in range(left_child, left_child + 2):
        nodes[child].base_column = node.base_column
        nodes[child].intercept = node.intercept
        for column in range(tree.slopes.shape[1]):
            tree.slopes[child, column] = tree.slopes[index, column]
    boundary = node.start + left_count
    nodes[left_child].start, nodes[left_child].stop = node.start, boundary
    nodes[left_child + 1].start, nodes[left_child + 1].stop = boundary, node.stop


@release_gil
@disable_unrolling
@jit
def _grow_discrete_nodes(
    spec: TreeTrainingSpec, config: TreeConfig, workspace: SplitWorkspace, tree: ModelTree
) -> int:
    """Return the number of nodes."""
    node_count = 1
    index = 0
    while index < node_count:
        node = tree.nodes[index]
        rows = tree.row_order[node.start : node.stop]
        outcomes_differ = fit_discrete_leaf(workspace, rows, spec, config, node)
        _record_accuracy(spec, tree.residuals, rows, node)
        if outcomes_differ and node_count + 2 <= tree.nodes.size:
            _select_discrete_split(spec, config, workspace, rows, node)
        if node.kind != LEAF:
            _partition_rows(workspace, tree, index, node_count)
            node_count += 2
        index += 1
    return node_count


@release_gil
@jit_allocating
def _grow_continuous_nodes(
    inputs: FloatArray, spec: TreeTrainingSpec, config: TreeConfig, workspace: SplitWorkspace, tree: ModelTree
) -> int:
    """Return the number of nodes. It is a separate kernel so that a discrete task compiles no linear leaves."""
    node_count = 1
    index = 0
    while index < node_count:
        node = tree.nodes[index]
        rows = tree.row_order[node.start : node.stop]
        node.intercept += fit_linear_leaf(
            inputs, rows, spec.linear_columns, config.ridge, tree.residuals, tree.slopes[index]
        )
        _record_accuracy(spec, tree.residuals, rows, node)
        if node_count + 2 <= tree.nodes.size:
            _select_continuous_split(inputs, spec, config, workspace, rows, node)
        if node.kind != LEAF:
            _partition_rows(workspace, tree, index, node_count)
            node_count += 2
        index += 1
    return node_count

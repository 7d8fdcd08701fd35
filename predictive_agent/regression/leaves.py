"""Fitting the prediction of a model tree node to its training rows."""

import numpy as np

from predictive_agent._utils.arrays import FloatArray, IntArray, Record
from predictive_agent._utils.jit import jit, jit_allocating
from predictive_agent.config.regression import TreeConfig
from predictive_agent.regression.model_tree import GROUP_COLUMN, ZERO_COLUMN, TreeTrainingSpec
from predictive_agent.regression.split_gains import (
    CLASS_COUNT,
    MAX_BIN_COUNT,
    SplitWorkspace,
    compute_code_length,
)

PLAIN_BASE_COUNT = 3  # the base columns that come before the copies


@jit
def _count_outcomes(
    workspace: SplitWorkspace, rows: IntArray, targets: FloatArray, base_column: int
) -> tuple[int, int]:
    """Bin target minus base into `values` and `bin_counts`. Return the lowest outcome and the bin count."""
    low = 1 << 40
    high = -(1 << 40)
    for index in range(rows.size):
        outcome = int(targets[rows[index]]) - workspace.columns[base_column, rows[index]]
        workspace.values[index] = outcome
        low = min(low, outcome)
        high = max(high, outcome)
    bin_count = min(high - low + 1, MAX_BIN_COUNT)
    workspace.bin_counts[:bin_count] = 0
    for index in range(rows.size):
        workspace.values[index] = min(workspace.values[index] - low, bin_count - 1)
        workspace.bin_counts[workspace.values[index]] += 1
    return low, bin_count


@jit
def _is_determined_by_group(workspace: SplitWorkspace, rows: IntArray, targets: FloatArray) -> bool:
    """Return whether each group has one target value, and more than two rows on average."""
    groups = workspace.columns[GROUP_COLUMN]
    group_targets = workspace.bin_counts
    for row in rows:
        group_targets[groups[row]] = np.inf
    group_count = 0
    for row in rows:
        if group_targets[groups[row]] == np.inf:
            group_targets[groups[row]] = targets[row]
            group_count += 1
        elif group_targets[groups[row]] != targets[row]:
            return False
    return group_count < rows.size / 2


@jit
def fit_discrete_leaf(
    workspace: SplitWorkspace, rows: IntArray, spec: TreeTrainingSpec, config: TreeConfig, node: Record
) -> bool:
    """Choose the base with the shortest code, and label `rows` by outcome. Return whether the outcomes differ."""
    # If the group follows some column, a copy of that column would pass for the cause of the group's effect.
    base_count = (
        PLAIN_BASE_COUNT if _is_determined_by_group(workspace, rows, spec.targets) else spec.base_columns.size
    )
    parent_base = node["base_column"]
    best_length = np.inf
    for base_column in spec.base_columns[:base_count]:
        _, bin_count = _count_outcomes(workspace, rows, spec.targets, base_column)
        code_length = compute_code_length(workspace.bin_counts[:bin_count], workspace.xlogx)
        if base_column != parent_base:
            is_default = base_column == ZERO_COLUMN or base_column == spec.base_columns[0]
            code_length += config.default_base_cost if is_default else config.copy_base_cost
        if code_length < best_length:
            best_length = code_length
            node["base_column"] = base_column

    low, bin_count = _count_outcomes(workspace, rows, spec.targets, node["base_column"])
    counts = workspace.bin_counts
    other_label = CLASS_COUNT - 1
    workspace.labels[: rows.size] = other_label
    workspace.node_statistics[other_label] = rows.size
    for label in range(other_label):
        mode = 0
        for bin_index in range(bin_count):
            if counts[bin_index] > counts[mode]:
                mode = bin_index
        workspace.node_statistics[label] = counts[mode]
        workspace.node_statistics[other_label] -= counts[mode]
        if label == 0:
            node["intercept"] = low + mode
        elif label == 1:
            node["second_mode"] = low + mode
            node["second_mode_probability"] = counts[mode] / rows.size
        if counts[mode]:
            for index in range(rows.size):
                if workspace.values[index] == mode:
                    workspace.labels[index] = label
        counts[mode] = 0
    for row in rows:
        workspace.residuals[row] = (
            spec.targets[row] - workspace.columns[node["base_column"], row] - node["intercept"]
        )
    return workspace.node_statistics[0] < rows.size


@jit_allocating
def fit_linear_leaf(
    inputs: FloatArray,
    rows: IntArray,
    linear_columns: IntArray,
    ridge: float,
    residuals: FloatArray,
    slopes: FloatArray,
) -> float:
    """Fit ridge regression to `residuals`, subtract it from them, and add it to `slopes`. Return its intercept."""
    width = linear_columns.size
    means = np.zeros(width + 1)  # this and the next two have the residual in their last column
    centered = np.zeros(width + 1)
    normal_equations = np.zeros((width, width + 1))  # upper triangle
    for row in rows:
        for i in range(width):
            means[i] += inputs[row, linear_columns[i]] / rows.size
        means[width] += residuals[row] / rows.size
    for row in rows:
        for i in range(width):
            centered[i] = inputs[row, linear_columns[i]] - means[i]
        centered[width] = residuals[row] - means[width]
        for i in range(width):
            for j in range(i, width + 1):
                normal_equations[i, j] += centered[i] * centered[j]
    # Gaussian elimination, then back substitution.
    for i in range(width):
        normal_equations[i, i] += ridge
        for j in range(i + 1, width):
            factor = normal_equations[i, j] / normal_equations[i, i]
            for k in range(j, width + 1):
                normal_equations[j, k] -= factor * normal_equations[i, k]
    coefficients = np.zeros(width)
    intercept = means[width]
    for i in range(width - 1, -1, -1):
        coefficients[i] = normal_equations[i, width]
        for j in range(i + 1, width):
            coefficients[i] -= normal_equations[i, j] * coefficients[j]
        coefficients[i] /= normal_equations[i, i]
        slopes[i] += coefficients[i]
        intercept -= coefficients[i] * means[i]
    for row in rows:
        residuals[row] -= intercept
        for i in range(width):
            residuals[row] -= coefficients[i] * inputs[row, linear_columns[i]]
    return intercept

"""Finding a change point among a model tree node's rows, which are in time order."""

from predictive_agent._utils.arrays import FloatArray, IntArray
from predictive_agent._utils.jit import jit, jit_allocating
from predictive_agent.config.regression import TreeConfig
from predictive_agent.regression.split_gains import SplitWorkspace, compute_code_length, compute_split_gain


@jit
def find_discrete_time_split(
    workspace: SplitWorkspace, row_count: int, min_gain_fraction: float
) -> tuple[float, int]:
    """Return the gain and the index at which the node's labels change permanently, or zeros."""
    earlier = workspace.left_statistics
    earlier[:] = 0
    best_gain = 0.0
    best_index = 0
    for index in range(row_count - 1):
        earlier[workspace.labels[index]] += 1
        if workspace.labels[index] != workspace.labels[index + 1]:
            gain = compute_split_gain(earlier, workspace.node_statistics, 0.0, 1, workspace.xlogx)
            if gain > best_gain:
                best_gain = gain
                best_index = index + 1
    if best_gain > min_gain_fraction * compute_code_length(workspace.node_statistics, workspace.xlogx):
        return best_gain, best_index
    return 0.0, 0


@jit_allocating
def find_continuous_time_split(
    inputs: FloatArray,
    rows: IntArray,
    linear_columns: IntArray,
    residuals: FloatArray,
    squared_error: float,
    config: TreeConfig,
) -> int:
    """Return the index in `rows` at which a slope changes, if that explains enough of `squared_error`; else 0."""
    best_explained = config.min_time_split_error_fraction * squared_error
    best_index = 0
    for column in linear_columns:
        mean = 0.0
        for row in rows:
            mean += inputs[row, column] / rows.size
        variance = 0.0
        for row in rows:
            variance += (inputs[row, column] - mean) ** 2
        earlier_covariance = 0.0
        earlier_variance = 0.0
        for index, row in enumerate(rows[: -config.min_rows_after_time_split]):
            earlier_covariance += residuals[row] * (inputs[row, column] - mean)
            earlier_variance += (inputs[row, column] - mean) ** 2
            later_variance = variance - earlier_variance
            precision = 1 / (earlier_variance + config.ridge) + 1 / (later_variance + config.ridge)
            explained = earlier_covariance**2 * precision
            if index > config.min_rows_before_time_split and explained > best_explained:
                best_explained = explained
                best_index = index + 1
    return best_index

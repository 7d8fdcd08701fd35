"""The exact comparison of neighbours, and online learning of its metric.

Each channel has three nearest-neighbour experts, and each of them has its own metric. A neighbour's weight is the
softmax of a weighted sum of similarity features, which are, in order:

- for each lag: every channel's value, the target channel's difference, and the run (the product, up to that lag,
  of the similarities of what the expert predicts);
- for each time scale: the match trace;
- recency.
"""

from typing import NamedTuple

import numpy as np

from predictive_agent._utils.arrays import FloatArray, IntArray
from predictive_agent._utils.jit import jit, jit_forceinline
from predictive_agent.buffer.rows import TIMESTEP_COLUMN
from predictive_agent.forecaster.config import ForecasterConfig
from predictive_agent.forecaster.history import MAX_TRACE, QuantizedHistory, get_channel_count

NEIGHBOR_EXPERT_COUNT = 3
VALUE_EXPERT, DIFFERENCE_EXPERT, CROSS_CHANNEL_EXPERT = range(NEIGHBOR_EXPERT_COUNT)
"""They predict a neighbour's next value, its next difference, and the next value of one on another channel."""

METRIC_ROW_COUNT = 5
WEIGHT, INITIAL_WEIGHT, LEARNING_RATE, GRADIENT_SUM, SQUARED_GRADIENT_SUM = range(METRIC_ROW_COUNT)
"""The rows of a metric, which has a column for each feature."""

EXTRA_FEATURE_COUNT = 2
DIFFERENCE_FEATURE, RUN_FEATURE = range(EXTRA_FEATURE_COUNT)
"""Among one lag's features, these follow the channels': add `channel_count` for the index."""

EPSILON = 1e-6


class Query(NamedTuple):
    """What one nearest-neighbour expert predicts: `channel` in the row after `row`."""

    row: int
    channel: int
    expert: int


class Neighbors(NamedTuple):
    """The workspace of one query."""

    rows: IntArray  # shape (max_neighbor_count,)
    channels: IntArray  # shape (max_neighbor_count,): the channel that each neighbour is read from
    features: FloatArray  # float32, shape (max_neighbor_count, feature_count)
    gradient: FloatArray  # float32, shape (feature_count,)


def create_neighbors(max_neighbor_count: int, feature_count: int) -> Neighbors:
    return Neighbors(
        rows=np.zeros(max_neighbor_count, np.int64),
        channels=np.zeros(max_neighbor_count, np.int64),
        features=np.zeros((max_neighbor_count, feature_count), np.float32),
        gradient=np.zeros(feature_count, np.float32),
    )


def create_metrics(
    channel_count: int, lag_count: int, scales: tuple[int, ...], config: ForecasterConfig
) -> FloatArray:
    """Return all metrics, of shape (channel_count, NEIGHBOR_EXPERT_COUNT, METRIC_ROW_COUNT, feature_count).

    The initial weights fall with the lag, and are highest on the target channel.
    """
    channels = np.arange(channel_count)
    lag_decay = 1 / (1 + np.arange(lag_count))
    lag_weights = np.zeros(
        (channel_count, NEIGHBOR_EXPERT_COUNT, lag_count, channel_count + EXTRA_FEATURE_COUNT)
    )
    lag_weights[:, :CROSS_CHANNEL_EXPERT, :, :channel_count] = lag_decay[:, None] / channel_count
    lag_weights[channels, VALUE_EXPERT, :, channels] = lag_decay
    lag_weights[channels, CROSS_CHANNEL_EXPERT, :, channels] = lag_decay
    lag_weights[:, DIFFERENCE_EXPERT, :, channel_count + DIFFERENCE_FEATURE] = lag_decay
    lag_weights[..., channel_count + RUN_FEATURE] = config.initial_run_weight

    first_trace_feature = lag_weights[0, 0].size
    feature_count = first_trace_feature + len(scales) + 1
    metrics = np.zeros((channel_count, NEIGHBOR_EXPERT_COUNT, METRIC_ROW_COUNT, feature_count), np.float32)
    initial_weights = metrics[:, :, INITIAL_WEIGHT]
    initial_weights[..., :first_trace_feature] = lag_weights.reshape(channel_count, NEIGHBOR_EXPERT_COUNT, -1)
    initial_weights[:, :CROSS_CHANNEL_EXPERT, first_trace_feature:-1] = 1 / max(len(scales), 1)
    metrics[:, :, WEIGHT] = initial_weights
    metrics[:, :, LEARNING_RATE] = config.metric_learning_rate
    # A long time scale's trace varies little between neighbours, so it needs a larger weight.
    metrics[:, :, LEARNING_RATE, first_trace_feature:-1] *= np.sqrt(scales)
    return metrics


@jit_forceinline
def get_lag_count(history: QuantizedHistory, weights: FloatArray) -> int:
    lag_feature_count = weights.size - history.log2_scales.size - 1
    return lag_feature_count // (get_channel_count(history) + EXTRA_FEATURE_COUNT)


@jit_forceinline
def get_predicted_feature(query: Query, channel_count: int) -> int:
    """Return the index, among one lag's features, of the one that the expert predicts."""
    return channel_count + DIFFERENCE_FEATURE if query.expert == DIFFERENCE_EXPERT else query.channel


@jit_forceinline
def _compute_similarity(value: float, other_value: float, slope: float) -> np.float32:
    """The triangular kernel."""
    return max(np.float32(1) - np.float32(abs(value - other_value)) * slope, np.float32(0))


@jit_forceinline
def _compute_dot_product(weights: FloatArray, features: FloatArray) -> float:
    """Four accumulators hide the latency of addition."""
    sum_0 = sum_1 = sum_2 = sum_3 = np.float32(0)
    for index in range(0, weights.size - 3, 4):
        sum_0 += weights[index] * features[index]
        sum_1 += weights[index + 1] * features[index + 1]
        sum_2 += weights[index + 2] * features[index + 2]
        sum_3 += weights[index + 3] * features[index + 3]
    for index in range(weights.size - weights.size % 4, weights.size):
        sum_0 += weights[index] * features[index]
    return float(sum_0 + sum_1 + sum_2 + sum_3)


@jit_forceinline
def _compute_features(
    history: QuantizedHistory,
    query: Query,
    neighbor_row: int,
    neighbor_channel: int,
    lag_count: int,
    recency_log_scale: float,
    features: FloatArray,
) -> None:
    """Write one neighbour's similarity features. Those from before the start of either episode are 0."""
    values = history.values
    slopes = history.similarity_slopes
    channel = query.channel
    channel_count = get_channel_count(history)
    features_per_lag = channel_count + EXTRA_FEATURE_COUNT
    for feature in range(features.size):
        features[feature] = 0

    min_episode_step = int(min(values[query.row, TIMESTEP_COLUMN], values[neighbor_row, TIMESTEP_COLUMN]))
    run = np.float32(1)
    for lag in range(min(lag_count, min_episode_step + 1, neighbor_row + 1)):
        query_values = values[query.row - lag]
        neighbor_values = values[neighbor_row - lag]
        lag_features = features[lag * features_per_lag :]
        if neighbor_channel == channel:
            for other in range(channel_count):
                lag_features[other] = _compute_similarity(
                    query_values[other], neighbor_values[other], slopes[other]
                )
        lag_features[channel] = _compute_similarity(
            query_values[channel], neighbor_values[neighbor_channel], slopes[channel]
        )
        lag_features[channel_count + DIFFERENCE_FEATURE] = _compute_similarity(
            query_values[channel_count + channel],
            neighbor_values[channel_count + neighbor_channel],
            slopes[channel_count + channel],
        )
        run *= lag_features[get_predicted_feature(query, channel_count)]
        lag_features[channel_count + RUN_FEATURE] = run

    age = query.row - neighbor_row
    if neighbor_channel == channel:
        for scale in range(history.log2_scales.size):
            features[lag_count * features_per_lag + scale] = (
                history.traces[scale, len(values) - age] / MAX_TRACE
            )
    features[features.size - 1] = 1 - np.log(np.float32(age)) / recency_log_scale


@jit
def compute_neighbor_weights(
    history: QuantizedHistory,
    query: Query,
    weights: FloatArray,
    neighbors: Neighbors,
    recency_log_scale: float,
    neighbor_weights: FloatArray,
) -> float:
    """Write `neighbors.features`, and the softmax `neighbor_weights`, of shape (neighbor_count,).

    Returns the best neighbour's score as a fraction of that of an exact match.
    """
    lag_count = get_lag_count(history, weights)
    best_score = 0.0
    for index in range(neighbor_weights.size):
        features = neighbors.features[index]
        _compute_features(
            history,
            query,
            neighbors.rows[index],
            neighbors.channels[index],
            lag_count,
            recency_log_scale,
            features,
        )
        neighbor_weights[index] = _compute_dot_product(weights, features)
        best_score = neighbor_weights[index] if index == 0 else max(best_score, neighbor_weights[index])
    normalizer = 0.0
    for index in range(neighbor_weights.size):
        neighbor_weights[index] = np.exp(neighbor_weights[index] - best_score)
        normalizer += neighbor_weights[index]
    for index in range(neighbor_weights.size):
        neighbor_weights[index] /= normalizer
    exact_match_score = EPSILON
    for feature in range(weights.size):
        exact_match_score += weights[feature]
    return best_score / exact_match_score


@jit
def update_metric(
    metric: FloatArray,
    neighbors: Neighbors,
    neighbor_weights: FloatArray,
    posterior_weights: FloatArray,
    responsibility: float,
    config: ForecasterConfig,
) -> None:
    """Ascend the log likelihood by AdaGrad dual averaging, with a soft threshold on the normalised gradient sum.

    As in neighbourhood components analysis, the gradient is the features' posterior mean less their prior mean.
    `responsibility` scales it.
    """
    gradient = neighbors.gradient
    for feature in range(gradient.size):
        gradient[feature] = 0
    for index in range(neighbor_weights.size):
        coefficient = np.float32(responsibility * (posterior_weights[index] - neighbor_weights[index]))
        if abs(coefficient) > EPSILON:
            features = neighbors.features[index]
            for feature in range(gradient.size):
                gradient[feature] += coefficient * features[feature]

    threshold = config.gradient_threshold
    for feature in range(gradient.size):
        initial_weight = metric[INITIAL_WEIGHT, feature]
        learning_rate = metric[LEARNING_RATE, feature]
        metric[SQUARED_GRADIENT_SUM, feature] += gradient[feature] ** 2
        deviation = np.sqrt(metric[SQUARED_GRADIENT_SUM, feature] + config.initial_squared_gradient)
        # Anti-windup: the sum stops where the weight reaches 0, so that it can recover when the feature matters.
        min_gradient_sum = -deviation * (threshold + initial_weight / (learning_rate + EPSILON))
        gradient_sum = max(metric[GRADIENT_SUM, feature] + gradient[feature], min_gradient_sum)
        metric[GRADIENT_SUM, feature] = gradient_sum
        z_score = gradient_sum / deviation
        excess = max(z_score - threshold, 0.0) + min(z_score + threshold, 0.0)
        metric[WEIGHT, feature] = max(initial_weight + learning_rate * excess, 0.0)

"""Channel importances, read from the learned metrics."""

import numpy as np

from predictive_agent._utils.arrays import FloatArray
from predictive_agent.forecaster.config import ForecasterConfig
from predictive_agent.forecaster.engine import Engine
from predictive_agent.forecaster.metric import (
    CROSS_CHANNEL_EXPERT,
    EPSILON,
    EXTRA_FEATURE_COUNT,
    INITIAL_WEIGHT,
    WEIGHT,
)


def compute_channel_gains(engine: Engine, lag_count: int, config: ForecasterConfig) -> FloatArray:
    """Return the total nats that each channel's past has saved, of shape (channel_count,).

    For each target channel, the gain of its better same-channel expert over the marginal expert is divided among
    the input channels, in proportion to the weight that their features have gained.
    """
    channel_count = len(engine.experts)
    channels = np.arange(channel_count)
    gains = engine.experts["total_gain"][:, :CROSS_CHANNEL_EXPERT]
    features_per_lag = channel_count + EXTRA_FEATURE_COUNT
    metrics = engine.metrics[channels, gains.argmax(axis=1), :, : lag_count * features_per_lag]
    weight_increases = (metrics[:, WEIGHT] - metrics[:, INITIAL_WEIGHT]).clip(0)
    scores = weight_increases + config.importance_base_fraction * metrics[:, WEIGHT]
    scores = scores.reshape(channel_count, lag_count, features_per_lag).sum(axis=1, dtype=np.float64)
    input_scores = scores[:, :channel_count]  # indexed by (target channel, input channel)
    # The difference and run features belong to the target channel.
    input_scores[channels, channels] += scores[:, channel_count:].sum(axis=1) + EPSILON
    fractions = input_scores / input_scores.sum(axis=1, keepdims=True)
    return gains.max(axis=1).clip(0) @ fractions

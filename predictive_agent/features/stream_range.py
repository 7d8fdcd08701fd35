"""The range of a stream's channel, which keeps its rare events and leaves out its sensor faults."""

import numpy as np

from predictive_agent._utils.arrays import BoolArray, FloatArray
from predictive_agent.config.features import OutlierConfig
from predictive_agent.features.outliers import find_inlier_range

MIN_EVENT_VALUE_COUNT = 3  # distinct values; fewer are a sentinel, or too few to tell


def find_stream_range(values: FloatArray, config: OutlierConfig) -> tuple[float, float]:
    """Return the range of consecutive `values`, of shape (count,), without sentinels and wild values."""
    low, high = find_inlier_range(values, config)
    return (
        _find_event_bound(values, values < low, low, high - low, config),
        _find_event_bound(values, values > high, high, high - low, config),
    )


def _find_event_bound(
    values: FloatArray, is_outlier: BoolArray, bound: float, inlier_range: float, config: OutlierConfig
) -> float:
    """Extend `bound` over the outliers beyond it if they vary like a signal: they last, or form one noisy level."""
    outliers = values[is_outlier]
    if len(np.unique(outliers)) < MIN_EVENT_VALUE_COUNT:
        return bound
    low, high = find_inlier_range(outliers, config)  # an event may have a sentinel beyond it
    event_bound = high if high > bound else low
    lasting_count = np.count_nonzero(is_outlier[:-1] & is_outlier[1:])
    is_lasting = lasting_count >= config.max_transient_persistence * len(outliers)
    is_level = high - low <= config.min_gap_ratio * inlier_range
    is_near = abs(event_bound - bound) <= config.max_spread_ratio * inlier_range
    return event_bound if is_lasting or (is_level and is_near) else bound

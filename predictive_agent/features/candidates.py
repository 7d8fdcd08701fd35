"""The candidate features. Their scales come from the buffer, so a space's bounds and units do not matter."""

import numpy as np

from predictive_agent._utils.arrays import BoolArray, FloatArray, IntArray, Record, RecordArray
from predictive_agent.buffer.rows import BufferView
from predictive_agent.config import CandidateConfig, Config
from predictive_agent.config.features import CONTINUOUS_RANGE
from predictive_agent.features.extraction import (
    FEATURE_DTYPE,
    FIRST_ROW_LAG,
    FeatureKeys,
    hash_states,
    is_observation_feature,
)
from predictive_agent.features.outliers import (
    find_distinct_values,
    find_inlier_range,
    select_recurring_values,
)

MAX_LEVEL = 2**24  # of a discrete feature without outliers


def create_candidates(
    rows: BufferView, is_categorical: BoolArray, max_lag: int, config: Config
) -> RecordArray:
    """Return a feature for each column that has varied: in the first row, the current row and earlier rows.

    `is_categorical` has one entry for each observation channel. The result is sorted by lag.
    """
    current = _create_current_features(rows, is_categorical, config)
    if not max_lag:
        return current
    channel_count = len(is_categorical)
    first = current[current["channel"] < channel_count]
    lagged = current[current["channel"] <= channel_count]
    for features in (first, lagged):
        features["low"][features["is_discrete"]] -= 1  # a level for "before the episode"
    next_rows = rows.find_transitions()
    if len(next_rows):
        previous_rows = rows.metadata["previous_row"][next_rows]
        for feature in lagged:
            if feature["channel"] < channel_count and not is_categorical[feature["channel"]]:
                column = rows.values[:, feature["channel"]]
                _use_difference_if_smooth(feature, column[previous_rows], column[next_rows])
    lag_count = min(max_lag, max(1, config.candidates.max_candidate_count // max(len(current), 1) - 2))
    groups = [first, current, *[lagged] * lag_count]
    candidates = np.concatenate(groups).astype(FEATURE_DTYPE)
    candidates["lag"] = np.repeat(np.arange(FIRST_ROW_LAG, lag_count + 1), [len(group) for group in groups])
    return candidates


def include_features(candidates: RecordArray, is_selected: BoolArray, keys: FeatureKeys) -> BoolArray:
    """Return `is_selected` with the features `keys` added, and the smaller lags that their values shift through."""
    for channel, lag in keys:
        is_within_lag = (candidates["lag"] <= lag) & (candidates["lag"] >= min(lag, 0))
        is_selected = is_selected | (is_within_lag & (candidates["channel"] == channel))
    return is_selected


def hash_observations(rows: BufferView, is_categorical: BoolArray, config: Config) -> IntArray:
    """Return a hash of each row's observation."""
    features = _create_current_features(rows, is_categorical, config)
    features = features[is_observation_feature(rows, features)]
    return hash_states(rows, np.arange(len(rows.values)), features, config.retention.bin_width)


def find_outlier_values(feature: Record, values: FloatArray) -> BoolArray:
    """Return which of a channel's `values` are outliers for its feature at lag 0."""
    levels = (values - feature["origin"]) / feature["unit"]
    if feature["is_discrete"]:
        return (levels < feature["min_level"] + 0.5) | (levels > feature["max_level"] - 0.5)
    return (levels < -1) | (levels > CONTINUOUS_RANGE + 1)


def _create_current_features(rows: BufferView, is_categorical: BoolArray, config: Config) -> RecordArray:
    minima = rows.values.min(axis=0)
    maxima = rows.values.max(axis=0)
    varied_channels = np.flatnonzero(maxima > minima)
    features = np.zeros(len(varied_channels), FEATURE_DTYPE)
    for index, channel in enumerate(varied_channels):
        low, high = minimum, maximum = minima[channel], maxima[channel]
        unit = 1.0
        if channel < len(is_categorical) and not is_categorical[channel]:
            column = np.ascontiguousarray(rows.values[:, channel])
            if not (unit := _find_grid_step(column, low, high, config.candidates)):
                low, high = find_inlier_range(column, config.outliers)
            if (low, high) != (minimum, maximum):
                inliers = select_recurring_values(column[(low <= column) & (column <= high)], config.outliers)
                unit = _find_grid_step(inliers, low, high, config.candidates)
        if not unit:
            scale = low, (high - low) / CONTINUOUS_RANGE
            features[index] = (
                channel,
                0,
                False,
                False,
                *scale,
                0,
                CONTINUOUS_RANGE,
                -CONTINUOUS_RANGE,
                2 * CONTINUOUS_RANGE,
            )
            continue
        # Integers keep their values, so that one channel can be compared with another, unless they are too large.
        origin = low - unit * round(low / unit) if abs(low / unit) < MAX_LEVEL / 2 else low
        low_level, high_level = np.rint((np.array([low, high]) - origin) / unit)
        min_level = (
            low_level - 1 if minimum < low else -MAX_LEVEL
        )  # the outliers on each side share one level
        max_level = high_level + 1 if maximum > high else MAX_LEVEL
        levels = min_level if minimum < low else low_level, max_level if maximum > high else high_level
        features[index] = channel, 0, True, False, origin, unit, *levels, min_level, max_level
    return features


def _use_difference_if_smooth(feature: Record, values: FloatArray, next_values: FloatArray) -> None:
    """Make `feature` hold its channel's difference, if that has less variance than the channel."""
    if feature["is_discrete"]:
        bounds = feature["origin"] + feature["unit"] * np.array(
            [feature["min_level"], feature["max_level"]], np.float64
        )
        values, next_values = values.clip(*bounds), next_values.clip(*bounds)
    else:
        is_inlier = ~(find_outlier_values(feature, values) | find_outlier_values(feature, next_values))
        values, next_values = values[is_inlier], next_values[is_inlier]
    differences = next_values - values
    if not len(values) or differences.var() > values.var():
        return
    feature["is_difference"] = True
    if feature["is_discrete"]:
        rounding_margin = 0.01
        feature["low"] = np.floor(differences.min() / feature["unit"] + rounding_margin) - 1
        feature["high"] = np.ceil(differences.max() / feature["unit"] - rounding_margin)
    else:
        feature["origin"] = differences.min()
        feature["unit"] = np.ptp(differences) / CONTINUOUS_RANGE or feature["unit"]


def _find_grid_step(column: FloatArray, low: float, high: float, config: CandidateConfig) -> float:
    """Return the step of a coarse grid that holds all the values of `column`, or 0 if there is none."""
    if len(find_distinct_values(column[-2 * config.max_level_count :])) > config.max_level_count + 1:
        return 0.0
    values = find_distinct_values(column)
    if len(values) == 1:  # all else is outliers
        return max(abs(low), 1.0)
    if high - low <= config.max_level_count and (values == np.rint(values)).all():
        return 1.0
    min_gap = np.diff(values).min()
    max_subdivisions = config.max_subdivision_count if len(values) <= config.max_subdivided_value_count else 1
    for subdivision_count in range(1, max_subdivisions + 1):
        step_count = round(subdivision_count * (high - low) / min_gap)
        levels = (values - low) * step_count / (high - low)
        if step_count <= config.max_level_count and np.abs(levels - np.rint(levels)).max() < 1e-3:
            return (high - low) / step_count
    # Uneven values that recur are discrete too, on a grid just fine enough to separate them.
    step = 0.99 * float(min_gap)
    is_recurring = len(values) <= min(
        config.max_uneven_value_count, len(column) / config.min_uneven_repeat_count
    )
    return step if is_recurring and high - low < config.max_uneven_level_count * step else 0.0

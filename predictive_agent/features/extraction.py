"""Reading features from buffer rows, and hashing states.

A discrete feature counts in whole steps of its channel. A continuous one runs from 0 to `CONTINUOUS_RANGE` over the
values in the buffer.
"""

import numpy as np

from predictive_agent._utils.arrays import BoolArray, FloatArray, IntArray, Record, RecordArray
from predictive_agent._utils.jit import jit, jit_forceinline, release_gil
from predictive_agent._utils.rng import combine_hash
from predictive_agent.buffer.rows import TIMESTEP_COLUMN, BufferView

FIRST_ROW_LAG = -1
"""The lag that stands for the episode's first row."""

FEATURE_DTYPE = np.dtype(
    [
        ("channel", np.int32),
        ("lag", np.int32),
        ("is_discrete", np.bool_),
        ("is_difference", np.bool_),  # it holds the following row's value minus this row's
        ("origin", np.float64),  # the channel's value is origin + unit * the feature's
        ("unit", np.float64),
        ("low", np.float32),  # for a lagged discrete feature, this stands for "before the episode"
        ("high", np.float32),
        ("min_level", np.float32),  # values are clipped to this and the next, so that outliers stay near
        ("max_level", np.float32),
    ],
    align=True,
)

type FeatureKeys = list[tuple[int, int]]
"""Channels and lags, which identify features across refits."""


def get_feature_keys(features: RecordArray) -> FeatureKeys:
    return features[["channel", "lag"]].tolist()


def is_observation_feature(rows: BufferView, features: RecordArray) -> BoolArray:
    """Return which features read the observation, and not the action or the timestep."""
    return features["channel"] < rows.channel_count


@jit_forceinline
def _clip_level(feature: Record, level: float) -> float:
    return min(max(level, np.float64(feature["min_level"])), np.float64(feature["max_level"]))


@jit_forceinline
def read_state(rows: BufferView, row: int, features: RecordArray, state: FloatArray) -> None:
    """Fill `state`, of shape (feature_count,), with the values at `row` of `features`, which are sorted by lag."""
    timestep = rows.values[row, TIMESTEP_COLUMN]
    first_row = rows.metadata[row].first_row
    following_row = row
    lag = 0
    for index in range(features.size):
        feature = features[index]
        while lag < feature.lag:
            lag += 1
            following_row = row
            row = rows.metadata[row].previous_row if row >= 0 and lag <= timestep else -1
        source_row = first_row if feature.lag == FIRST_ROW_LAG else row
        value = 0.0
        following_value = 0.0
        if source_row >= 0:
            value = np.float64(rows.values[source_row, feature.channel])
            if feature.is_difference:
                following_value = np.float64(rows.values[following_row, feature.channel])
        if not feature.is_discrete:
            scaled = (
                (following_value - value if feature.is_difference else value) - feature.origin
            ) / feature.unit
            state[index] = _clip_level(feature, scaled)
        elif source_row < 0:
            state[index] = feature.low
        else:
            level = _clip_level(feature, np.rint((value - feature.origin) / feature.unit))
            if feature.is_difference:
                level = (
                    _clip_level(feature, np.rint((following_value - feature.origin) / feature.unit)) - level
                )
            state[index] = level


@release_gil
@jit
def _fill_states(rows: BufferView, indices: IntArray, features: RecordArray, states: FloatArray) -> None:
    for index in range(indices.size):
        read_state(rows, indices[index], features, states[index])


def read_states(rows: BufferView, indices: IntArray, features: RecordArray) -> FloatArray:
    """Return the states at the rows `indices`, of shape (len(indices), feature_count)."""
    states = np.empty((len(indices), len(features)), np.float32)
    _fill_states(rows, indices.astype(np.int64), features, states)
    return states


@jit_forceinline
def copy_state(source: FloatArray, target: FloatArray) -> None:
    """A slice assignment would allocate, which these kernels cannot."""
    for index in range(target.size):
        target[index] = source[index]


@jit_forceinline
def hash_state(features: RecordArray, state: FloatArray, bin_width: float) -> int:
    """Return a hash of `state`, with continuous features rounded to multiples of `bin_width`."""
    key = 0
    for index in range(features.size):
        width = 1.0 if features[index].is_discrete else bin_width
        key = combine_hash(key, np.int64(np.rint(state[index] / width)))
    return key


@release_gil
@jit
def _fill_hashes(
    rows: BufferView,
    indices: IntArray,
    features: RecordArray,
    bin_width: float,
    state: FloatArray,
    hashes: IntArray,
) -> None:
    for index in range(indices.size):
        read_state(rows, indices[index], features, state)
        hashes[index] = hash_state(features, state, bin_width)


def hash_states(
    rows: BufferView, indices: IntArray, features: RecordArray, bin_width: float = 1.0
) -> IntArray:
    """Return the hash of the state at each of the rows `indices`."""
    hashes = np.empty(len(indices), np.int64)
    _fill_hashes(
        rows, indices.astype(np.int64), features, bin_width, np.empty(len(features), np.float32), hashes
    )
    return hashes

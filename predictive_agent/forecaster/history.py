"""The stream as the scan reads it: each channel and its first difference as bytes, and exponential match traces."""

from typing import NamedTuple

import numpy as np
from gymnasium import spaces

from predictive_agent._utils.arrays import FloatArray, IntArray, Record, RecordArray
from predictive_agent._utils.jit import jit, jit_forceinline
from predictive_agent.buffer.rows import TIMESTEP_COLUMN
from predictive_agent.features.stream_range import find_stream_range
from predictive_agent.forecaster.config import ForecasterConfig
from predictive_agent.forecaster.options import MAX_HISTORY
from predictive_agent.regression.nearest_neighbors import Probes, score_matches, update_match_trace
from predictive_agent.spaces.observations import MAX_FLOAT32, ObservationEncoder, get_category_ranges

MAX_LEVEL = 255  # of a quantised value, and of a scan's score
MAX_TRACE = 65_535

COLUMN_DTYPE = np.dtype(
    [
        ("symbol_count", np.int64),  # 0 for a continuous column
        ("group", np.int64),  # equal for channels with the same symbols or bounds
        ("low", np.float64),  # the first symbol, or the minimum without outliers
        ("value_range", np.float64),  # likewise the maximum less the minimum; 1 for a categorical column
        ("is_integer", np.bool_),
    ],
    align=True,
)


class QuantizedHistory(NamedTuple):
    """Column c is a channel, and column channel_count + c is its first difference."""

    values: FloatArray  # the buffer's, of shape (row_capacity, column_count + 2)
    columns: RecordArray  # shape (column_count,), of COLUMN_DTYPE
    similarity_slopes: FloatArray  # shape (column_count,): the loss of similarity per unit of distance
    levels: IntArray  # uint8, shape (MAX_HISTORY + column_count * row_capacity,); see `get_level_index`
    # uint16, shape (scale_count, row_capacity): a moving average of how well each past row matched the current
    # one. They are aligned at the end, so that a row's trace passes to its successor without being copied.
    traces: IntArray
    log2_scales: IntArray  # shape (scale_count,)
    probes: Probes  # workspace
    scores: IntArray  # workspace: uint8, shape (channel_count * row_capacity,)


def create_columns(encoder: ObservationEncoder) -> RecordArray:
    """Return the columns of `encoder` before any range is observed, of shape (2 * channel_count,)."""
    columns = np.zeros(encoder.channel_count, COLUMN_DTYPE)
    group_keys = np.zeros((encoder.channel_count, 3))  # lower bound, upper bound, symbol count
    for part in encoder.parts:
        part_columns = columns[part.channels]
        if isinstance(part.space, spaces.Box):
            part_columns["is_integer"] = part.space.dtype is not None and part.space.dtype.kind != "f"
            group_keys[part.channels, 0] = part.space.low.ravel()
            group_keys[part.channels, 1] = part.space.high.ravel()
        else:
            part_columns["low"], part_columns["symbol_count"] = get_category_ranges(part.space)
            part_columns["is_integer"] = True
            group_keys[part.channels, 0] = part_columns["low"]
            group_keys[part.channels, 2] = part_columns["symbol_count"]
    columns["group"] = np.unique(group_keys, axis=0, return_inverse=True)[1].ravel()
    columns["value_range"] = 1
    return np.concatenate([columns, columns], dtype=COLUMN_DTYPE)


def create_history(
    values: FloatArray,
    columns: RecordArray,
    lag_count: int,
    scales: tuple[int, ...],
    config: ForecasterConfig,
) -> QuantizedHistory:
    channel_count = len(columns) // 2
    row_capacity = len(values)
    max_probe_count = len(config.probe_radii) * (channel_count + 1) * max(lag_count, 1)
    return QuantizedHistory(
        values=values,
        columns=columns,
        similarity_slopes=np.ones(len(columns), np.float32),
        levels=np.zeros(MAX_HISTORY + len(columns) * row_capacity, np.uint8),
        traces=np.zeros((len(scales), row_capacity), np.uint16),
        log2_scales=np.log2(scales).astype(np.int64),
        probes=Probes(np.zeros(max_probe_count, np.int64), *np.zeros((3, max_probe_count), np.uint8)),
        scores=np.zeros(channel_count * row_capacity, np.uint8),
    )


def refit_ranges(history: QuantizedHistory, row_count: int, config: ForecasterConfig) -> None:
    """Set the continuous columns' ranges from the first `row_count` rows, and quantise those rows again."""
    columns = history.columns
    is_continuous = columns["symbol_count"] == 0
    channel_count = len(columns) // 2
    for channel in np.flatnonzero(is_continuous[:channel_count]):
        values = np.ascontiguousarray(history.values[:row_count, channel])
        low, high = find_stream_range(values, config.outliers)
        _set_range(columns[channel], low, high)
        is_inlier = (low <= values) & (values <= high)
        is_inlier[1:] &= is_inlier[:-1].copy()  # a difference needs both of its rows
        if is_inlier.any():
            differences = history.values[:row_count, channel_count + channel][is_inlier]
            _set_range(columns[channel_count + channel], float(differences.min()), float(differences.max()))
    history.similarity_slopes[is_continuous] = config.similarity_slope / columns["value_range"][is_continuous]
    _quantize_rows(history, 0, row_count)


def _set_range(column: Record, low: float, high: float) -> None:
    column["low"] = low
    column["value_range"] = high - low if high - low > 1e-30 else 1


@jit
def _quantize_rows(history: QuantizedHistory, start_row: int, stop_row: int) -> None:
    for column_index in range(history.columns.size):
        column = history.columns[column_index]
        for row in range(start_row, stop_row):
            level = history.values[row, column_index] - column.low
            if column.symbol_count == 0:
                level = min(max(MAX_LEVEL * level / column.value_range, 0), MAX_LEVEL)
            history.levels[get_level_index(history, column_index, row)] = int(level) & MAX_LEVEL


@jit_forceinline
def get_channel_count(history: QuantizedHistory) -> int:
    return history.columns.size // 2


@jit_forceinline
def get_level_index(history: QuantizedHistory, column_index: int, row: int) -> int:
    """`levels` is column-major, after padding that lets `row` be as low as -MAX_HISTORY."""
    return MAX_HISTORY + column_index * len(history.values) + row


@jit_forceinline
def set_probe(
    history: QuantizedHistory, probe: int, query_index: int, scan_offset: int, radius: int, weight: int
) -> None:
    """Make a probe scan `levels` from `scan_offset`, for those within `radius` of `levels[query_index]`."""
    level = np.int64(history.levels[query_index])
    probes = history.probes
    probes.offsets[probe] = scan_offset
    probes.low[probe] = max(level - radius, 0)
    probes.high[probe] = min(level + radius, MAX_LEVEL)
    probes.weights[probe] = weight


@jit_forceinline
def add_difference(column: Record, value: float, difference: float) -> float:
    """Return the sum. On a categorical column it is modular, as counters and headings are."""
    if column.symbol_count > 0:
        return column.low + int(value - column.low + difference) % column.symbol_count
    return value + difference


@jit_forceinline
def is_spike(history: QuantizedHistory, row: int, channel: int, min_spike_ratio: float) -> bool:
    """Return whether a continuous channel jumped far out of its range at `row`. A jump that lasts is a spike once."""
    column = history.columns[channel]
    difference = history.values[row, get_channel_count(history) + channel]
    if row == 0 or column.symbol_count > 0 or abs(difference) <= min_spike_ratio * column.value_range:
        return False
    offset = history.values[row, channel] - column.low
    return abs(offset) > abs(offset - difference)


@jit
def update_history(history: QuantizedHistory, row: int, match_tolerance: float) -> None:
    """Derive the differences and levels of the new `row`, and update every earlier row's traces."""
    channel_count = get_channel_count(history)
    values = history.values
    is_episode_start = values[row, TIMESTEP_COLUMN] == 0
    previous_row = row if is_episode_start else row - 1
    for channel in range(channel_count):
        column = history.columns[channel]
        # A categorical difference is stored as a symbol of its channel.
        origin = column.low if column.symbol_count > 0 else 0.0
        difference = add_difference(
            column, origin, np.float64(values[row, channel]) - values[previous_row, channel]
        )
        values[row, channel_count + channel] = min(max(difference, -MAX_FLOAT32), MAX_FLOAT32)
    _quantize_rows(history, row, row + 1)
    if history.log2_scales.size == 0:
        return

    for channel in range(channel_count):
        radius = 0 if history.columns[channel].symbol_count > 0 else int((MAX_LEVEL + 1) * match_tolerance)
        scan_offset = get_level_index(history, channel, 0)
        set_probe(history, channel, scan_offset + row, scan_offset, radius, MAX_LEVEL // channel_count)
    score_matches(history.levels, history.probes, channel_count, history.scores[:row])
    # Row 0 has no predecessor to inherit a trace from, and at the start of an episode no row inherits one.
    reset_count = row if is_episode_start else min(row, 1)
    for scale in range(history.log2_scales.size):
        trace = history.traces[scale, len(values) - row :]
        for past_row in range(reset_count):
            trace[past_row] = 0
        update_match_trace(trace, history.scores[:row], history.log2_scales[scale])

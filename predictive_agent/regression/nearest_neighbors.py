"""Exhaustive nearest-neighbour search over windows of a sequence, by weighted Hamming similarity.

The data is stored by column, so that SIMD instructions compare many positions at once.
"""

from typing import Any, NamedTuple

import numpy as np

from predictive_agent._utils.arrays import Array, FloatArray, IntArray
from predictive_agent._utils.jit import jit, jit_allocating, jit_forceinline

BLOCK_SIZE = 16_384  # positions whose scores stay in the L1 cache while every probe is added
TOP_K_BLOCK_SIZE = 128  # positions that are skipped together if none reaches the threshold


class Probes(NamedTuple):
    """The comparisons of one query. Each array has shape (probe_count,)."""

    offsets: IntArray  # in the flattened columns, of the value that is compared for position 0
    low: Array  # this and `high` have the dtype of the columns
    high: Array
    weights: Array  # has the dtype of the scores


@jit_forceinline
def _score_match(value: Any, low: Any, high: Any, weight: Any) -> Any:
    """Return `weight` if `low <= value <= high`, and else 0. It multiplies, so that the loop vectorises."""
    if isinstance(value, np.uint8):  # bytes wrap around, so one comparison is enough
        return weight * (np.uint8(value - low) <= np.uint8(high - low))
    return weight * ((low <= value) & (value <= high))


@jit
def score_matches(columns: Array, probes: Probes, probe_count: int, scores: Array) -> None:
    """Set each position's score to the summed weights of those of the first `probe_count` probes that match."""
    offsets, low, high, weights = probes
    for start in range(0, scores.size, BLOCK_SIZE):
        block = scores[start : start + BLOCK_SIZE]
        for position in range(block.size):
            block[position] = 0
        # Unrolled by four, which saves three of every four loads and stores of the scores.
        for i in range(0, probe_count - 3, 4):
            column_0, column_1 = columns[offsets[i] + start :], columns[offsets[i + 1] + start :]
            column_2, column_3 = columns[offsets[i + 2] + start :], columns[offsets[i + 3] + start :]
            low_0, low_1, low_2, low_3 = low[i], low[i + 1], low[i + 2], low[i + 3]
            high_0, high_1, high_2, high_3 = high[i], high[i + 1], high[i + 2], high[i + 3]
            weight_0, weight_1, weight_2, weight_3 = (
                weights[i],
                weights[i + 1],
                weights[i + 2],
                weights[i + 3],
            )
            for position in range(block.size):
                block[position] += (
                    _score_match(column_0[position], low_0, high_0, weight_0)
                    + _score_match(column_1[position], low_1, high_1, weight_1)
                    + _score_match(column_2[position], low_2, high_2, weight_2)
                    + _score_match(column_3[position], low_3, high_3, weight_3)
                )
        for i in range(probe_count - probe_count % 4, probe_count):
            column_0 = columns[offsets[i] + start :]
            low_0, high_0, weight_0 = low[i], high[i], weights[i]
            for position in range(block.size):
                block[position] += _score_match(column_0[position], low_0, high_0, weight_0)


@jit
def _count_at_least(scores: IntArray, threshold: int) -> int:
    total = 0
    byte_threshold = np.uint8(threshold)
    for start in range(0, scores.size, BLOCK_SIZE):
        block = scores[start : start + BLOCK_SIZE]
        count = np.uint16(0)
        for position in range(block.size):
            count = np.uint16(count + (block[position] >= byte_threshold))
        total += int(count)
    return total


@jit
def select_top_k(scores: IntArray, selected: IntArray) -> int:
    """Fill `selected` with the positions of the highest uint8 scores, ties going to the latest. Return the count."""
    # Binary search for the highest threshold that at least `selected.size` scores reach.
    threshold = 0
    above_count = 0
    bit = 128
    while bit:
        reaching_count = _count_at_least(scores, threshold + bit)
        if reaching_count >= selected.size:
            threshold += bit
        else:
            above_count = reaching_count
        bit >>= 1
    remaining_ties = selected.size - above_count
    count = 0
    for stop in range(scores.size, 0, -TOP_K_BLOCK_SIZE):
        start = max(stop - TOP_K_BLOCK_SIZE, 0)
        min_score = threshold if remaining_ties else threshold + 1
        if min_score > 255 or count == selected.size:
            break
        if not _count_at_least(scores[start:stop], min_score):
            continue
        for position in range(stop - 1, start - 1, -1):
            if scores[position] == threshold and remaining_ties:
                remaining_ties -= 1
            elif scores[position] <= threshold:
                continue
            selected[count] = position
            count += 1
    return count


@jit
def update_match_trace(trace: IntArray, matches: IntArray, rate_exponent: int) -> None:
    """Update the uint16 moving average `trace` of the uint8 `matches`, at the rate 2 ** -rate_exponent."""
    shift = np.uint16(rate_exponent & 15)
    for position in range(matches.size):
        trace[position] += np.uint16(np.uint16(matches[position] * 257) >> shift) - np.uint16(
            trace[position] >> shift
        )


@jit_allocating
def compute_window_similarities(
    columns: FloatArray,
    previous_rows: IntArray,
    window: FloatArray,
    tolerances: FloatArray,
    weights: FloatArray,
) -> FloatArray:
    """Return, for each row, the summed weights of the values up to it that match `window`.

    `columns` has shape (column_count, row_count), and `previous_rows` links each row to its predecessor or -1.
    `window` has shape (lag_count, column_count), newest first. Each lag's sums are passed on along the links.
    """
    column_count, row_count = columns.shape
    low = np.empty(column_count)
    high = np.empty(column_count)
    offsets = np.empty(column_count, np.int64)
    scores = np.empty(row_count, np.float32)
    totals = np.zeros(row_count, np.float32)
    for lag in range(len(window) - 1, -1, -1):
        for column in range(column_count):
            offsets[column] = column * row_count
            low[column] = window[lag, column] - tolerances[column]
            high[column] = window[lag, column] + tolerances[column]
        score_matches(columns.reshape(-1), Probes(offsets, low, high, weights), column_count, scores)
        for row in range(row_count):
            if previous_rows[row] >= 0:
                scores[row] += totals[previous_rows[row]]
        totals, scores = scores, totals
    return totals


def compute_weighted_mode(values: FloatArray, weights: FloatArray) -> float:
    """Return the value with the largest summed weight. Ties go to the lowest."""
    distinct_values, indices = np.unique(values, return_inverse=True)
    return float(distinct_values[np.bincount(indices, weights).argmax()])

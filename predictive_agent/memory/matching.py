"""Kernels that find a segment's earlier occurrences in an analyser's buffer.

A `segment` has shape (row_count, channel_count), and `tolerances` has shape (channel_count,).
"""

import numpy as np

from predictive_agent._utils.arrays import FloatArray, IntArray
from predictive_agent._utils.jit import jit, jit_forceinline
from predictive_agent.buffer.rows import ACTION_COLUMN, BufferView

SEGMENT_START_COLUMN = ACTION_COLUMN
"""An analyser has no actions, so the buffer's action column holds 1 in the first row of each segment."""

NO_SUCCESSOR = -1


@jit_forceinline
def _are_rows_equal(row: FloatArray, other_row: FloatArray, tolerances: FloatArray) -> bool:
    channel = 0
    while channel < tolerances.size and abs(row[channel] - other_row[channel]) <= tolerances[channel]:
        channel += 1
    return channel == tolerances.size


@jit_forceinline
def _is_occurrence(
    rows: BufferView, last_row: int, segment: FloatArray, tolerances: FloatArray, require_alignment: bool
) -> bool:
    """Return whether `segment` ends at `last_row`, which may be -1. An empty segment ends everywhere."""
    row = last_row
    for index in range(len(segment) - 1, -1, -1):
        if row < 0 or not _are_rows_equal(rows.values[row], segment[index], tolerances):
            return False
        if require_alignment and index == 0 and not rows.values[row, SEGMENT_START_COLUMN]:
            return False
        row = int(np.int64(rows.metadata[row].previous_row))
    return True


@jit_forceinline
def _compute_agreement(rows: BufferView, successors: IntArray, tolerances: FloatArray) -> float:
    """Return the fraction of pairs of `successors` that are equal rows (Simpson's index)."""
    equal_pair_count = 0
    for index in range(successors.size):
        row = successors[index]
        if row == NO_SUCCESSOR:
            continue
        for other_index in range(index):
            other_row = successors[other_index]
            if other_row != NO_SUCCESSOR and _are_rows_equal(
                rows.values[row], rows.values[other_row], tolerances
            ):
                equal_pair_count += 1
    return 2 * equal_pair_count / max(successors.size * (successors.size - 1), 1)


@jit
def find_successors(
    rows: BufferView,
    segment: FloatArray,
    tolerances: FloatArray,
    require_alignment: bool,
    is_complete: bool,
    successors: IntArray,
) -> tuple[int, float]:
    """Write the index of the row after each of the latest occurrences of `segment`, or `NO_SUCCESSOR`.

    `successors` has shape (max_match_count,). With `require_alignment`, an occurrence must have begun a segment.
    If the segment `is_complete`, successors do not matter, and the last rows of truncated episodes count too.
    Returns the number of occurrences, and their agreement on the next row.
    """
    match_count = 0
    for row in range(len(rows.metadata) - 1, -1, -1):
        previous_row = int(np.int64(rows.metadata[row].previous_row))
        if not is_complete and _is_occurrence(rows, previous_row, segment, tolerances, require_alignment):
            successors[match_count] = row
            match_count += 1
            if match_count == successors.size:
                break
        has_no_successor = is_complete or rows.metadata[row].terminated
        if has_no_successor and _is_occurrence(rows, row, segment, tolerances, require_alignment):
            successors[match_count] = NO_SUCCESSOR
            match_count += 1
            if match_count == successors.size:
                break
    return match_count, _compute_agreement(rows, successors[:match_count], tolerances)

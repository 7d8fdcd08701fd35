"""The replay buffer: every observation, action and reward, in order."""

from collections.abc import Callable

import numpy as np

from predictive_agent._utils.arrays import Array, BoolArray, FloatArray, IntArray
from predictive_agent._utils.interrupts import defer_interrupt
from predictive_agent.buffer.rows import (
    ACTION_COLUMN,
    METADATA_DTYPE,
    BufferView,
    get_mask_byte_count,
    write_row,
)

EVICTION_DIVISOR = 8  # a full buffer evicts an eighth of its rows at once, and never the newest eighth
MIN_ALLOCATION = 1_024  # rows
COPY_ROW_COUNT = 4_096  # rows are moved in chunks, so that no second copy of the buffer is needed

type EvictionPolicy = Callable[[BufferView], IntArray]
"""Returns the rows to evict from a full buffer."""


def select_oldest(rows: BufferView) -> IntArray:
    return np.arange(len(rows.metadata) // EVICTION_DIVISOR)


def get_row_bytes(channel_count: int, component_count: int, action_count: int) -> int:
    """Return the memory that one row takes, with a mask."""
    return (
        8 * (channel_count + 2 + component_count)
        + METADATA_DTYPE.itemsize
        + get_mask_byte_count(action_count)
    )


class ReplayBuffer:
    """Keeps up to `capacity` rows, contiguous and in order.

    An eviction shifts row indices. A *row id* counts all rows ever written, and stays valid in the newest eighth.
    """

    def __init__(
        self,
        channel_count: int,
        capacity: int,
        select_evictions: EvictionPolicy = select_oldest,
        component_count: int = 0,
    ) -> None:
        self.capacity = capacity
        self._select_evictions = select_evictions
        self.storage = BufferView(np.zeros((0, channel_count + 2)), np.zeros(0, METADATA_DTYPE))
        """All allocated rows, of which the first `row_count` are valid."""
        self.action_values: FloatArray = np.zeros((0, component_count))
        """By row: the flattened action that led to it, which may lie between the indexed actions."""
        self.row_count = 0
        self.evicted_row_count = 0
        self.episode_count = 0

    @property
    def total_row_count(self) -> int:
        """Rows ever written."""
        return self.evicted_row_count + self.row_count

    def get_rows(self) -> BufferView:
        """Return a view of the valid rows."""
        return self.storage.slice_rows(self.row_count)

    def append(
        self,
        observation: FloatArray,
        previous_row_id: int = -1,
        action: int = -1,
        reward: float = 0,
        terminated: bool = False,
        is_legal: BoolArray | None = None,
        action_values: FloatArray | float = 0,
    ) -> int:
        """Write the row that follows `previous_row_id`, or that begins an episode. Return its row id.

        `is_legal` is the mask of the actions that may follow the row.
        """
        if self.row_count == self.capacity:
            with defer_interrupt():
                self.remove_rows(self._select_evictions(self.get_rows()))
        if self.row_count == len(self.storage.metadata):
            self.reserve(min(self.capacity, max(MIN_ALLOCATION, 2 * self.row_count)))
        row = self.row_count
        previous_row = max(previous_row_id - self.evicted_row_count, -1)
        write_row(self.storage, row, observation, previous_row, action, float(reward), terminated)
        self.action_values[row] = action_values
        if is_legal is not None and not self.storage.has_masks:
            masks = np.zeros((len(self.storage.metadata), get_mask_byte_count(len(is_legal))), np.uint8)
            self.storage = self.storage._replace(masks=masks)
        if self.storage.has_masks:
            self.storage.masks[row] = 0 if is_legal is None else np.packbits(is_legal)
        if previous_row < 0:
            self.storage.metadata["episode"][row] = self.episode_count
            self.episode_count += 1
        self.row_count += 1
        return self.total_row_count - 1

    @defer_interrupt()
    def reserve(self, row_count: int) -> None:
        """Allocate `row_count` rows."""
        values, metadata, masks, action_values = (
            _resize(array[: self.row_count], row_count) for array in (*self.storage, self.action_values)
        )
        self.storage = BufferView(values, metadata, masks)
        self.action_values = action_values

    @defer_interrupt()
    def remove_rows(self, removed_rows: IntArray) -> IntArray:
        """Remove these distinct rows, and the links to them. Return each old row's new index, or -1."""
        kept_rows = np.delete(np.arange(self.row_count), removed_rows)
        new_indices = np.full(self.row_count + 1, -1, np.int32)  # the extra entry maps a link of -1 to -1
        new_indices[kept_rows] = np.arange(len(kept_rows))
        for array in (*self.storage, self.action_values):
            if not array.size:
                continue
            for start in range(0, len(kept_rows), COPY_ROW_COUNT):
                chunk = kept_rows[start : start + COPY_ROW_COUNT]
                array[start : start + len(chunk)] = array[chunk]
            array[len(kept_rows) : self.row_count] = 0
        self.row_count = len(kept_rows)
        self.evicted_row_count += len(removed_rows)
        metadata = self.get_rows().metadata
        for link in ("previous_row", "first_row"):
            metadata[link] = new_indices[metadata[link]]
        return new_indices[:-1]

    @defer_interrupt()
    def erase_transitions(self, next_rows: IntArray, open_row: int) -> IntArray:
        """Erase these transitions, and each of their rows that no other transition needs, as `remove_rows` does.

        Rows that earlier erasures left unused go too, but not `open_row`, from which an episode is to continue.
        """
        rows = self.get_rows()
        is_touched = np.zeros(self.row_count + 1, bool)  # the extra entry takes a link of -1
        is_touched[next_rows] = is_touched[rows.metadata["previous_row"][next_rows]] = True
        rows.metadata["previous_row"][next_rows] = -1
        is_start = rows.metadata["previous_row"] < 0
        rows.metadata["reward"][is_start] = 0
        rows.metadata["terminated"][is_start] = False
        rows.values[is_start, ACTION_COLUMN] = -1
        self.action_values[: self.row_count][is_start] = 0

        is_needed = np.zeros_like(is_touched)
        is_needed[rows.metadata["first_row"][~is_start]] = is_needed[open_row] = True
        is_needed &= ~is_touched
        is_needed[:-1] |= ~is_start
        is_needed[rows.metadata["previous_row"]] = True
        return self.remove_rows(np.flatnonzero(~is_needed[:-1]))


def _resize(array: Array, row_count: int) -> Array:
    resized = np.zeros((row_count, *array.shape[1:]), array.dtype)
    resized[: len(array)] = array
    return resized

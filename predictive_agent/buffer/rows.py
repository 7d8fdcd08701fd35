"""The layout of buffer rows. A row holds an observation, with the action and the reward that led to it.

A transition is identified by the row that it arrives at. Episodes may interleave, so each row links to its
predecessor.
"""

from typing import Any, NamedTuple

import numpy as np

from predictive_agent._utils.arrays import BoolArray, ByteArray, FloatArray, IntArray, RecordArray
from predictive_agent._utils.jit import jit, jit_forceinline

ACTION_COLUMN, TIMESTEP_COLUMN = -2, -1
"""The columns after the observation's: the index of the action that led to the row, and the episode step."""

MAX_LAG = 64  # earlier rows of its episode, besides the first, that a decision may read
MAX_TIMESTEP = 255  # the timestep column saturates here, so that states recur in an endless episode
PINNED_PRIORITY = 16  # the retention priority of a row that is never evicted
INBORN_PRIORITY = PINNED_PRIORITY + 1  # the same, for a row that the user has pinned

METADATA_DTYPE = np.dtype(
    [
        ("previous_row", np.int32),  # in the same episode, or -1
        ("first_row", np.int32),  # of the episode, or -1 once that is evicted
        ("episode", np.int64),
        ("episode_step", np.int64),
        ("reward", np.float64),  # received on arriving at this row
        ("terminated", np.bool_),  # a truncated episode just has no next row
        ("retention_priority", np.uint8),  # evictions that the row's fragment has been retained through
    ],
    align=True,
)


NO_MASKS = np.zeros((0, 0), np.uint8)


class BufferView(NamedTuple):
    """Rows as kernels read them, oldest first."""

    values: FloatArray  # (row_count, channel_count + 2), float64
    metadata: RecordArray  # (row_count,) of METADATA_DTYPE
    # (row_count, byte_count): the legal actions as packed bits, all zero if unknown. No columns before the first mask.
    masks: ByteArray = NO_MASKS

    @property
    def has_masks(self) -> bool:
        return self.masks.shape[1] > 0

    def get_legal_actions(self, indices: int | IntArray, action_count: int) -> BoolArray:
        """Return the masks of these rows, of shape (..., action_count). An unknown one is all False."""
        return np.unpackbits(self.masks[indices], axis=-1, count=action_count).view(bool)

    @property
    def channel_count(self) -> int:
        """The observation's columns, which is also the non-negative index of the action column."""
        return self.values.shape[1] + ACTION_COLUMN

    def slice_rows(self, row_count: int) -> BufferView:
        """Return a view of the first `row_count` rows."""
        return BufferView(self.values[:row_count], self.metadata[:row_count], self.masks[:row_count])

    def find_transitions(self) -> IntArray:
        """Return the rows that an action led to."""
        return np.flatnonzero(self.metadata["previous_row"] >= 0)

    def get_batch(self, next_rows: IntArray) -> TransitionBatch:
        """Return the transitions that arrive at `next_rows`."""
        metadata = self.metadata[next_rows]
        actions = self.values[next_rows, ACTION_COLUMN].astype(np.int64)
        return TransitionBatch(
            metadata["previous_row"],
            next_rows,
            actions,
            metadata["reward"].astype(np.float32),
            metadata["terminated"],
        )


class TransitionBatch(NamedTuple):
    """Transitions, oldest first. Each array has shape (size,)."""

    rows: IntArray
    next_rows: IntArray
    actions: IntArray
    rewards: FloatArray  # float32
    terminated: BoolArray

    @property
    def size(self) -> int:
        return len(self.rows)

    def select(self, indices: IntArray | slice) -> TransitionBatch:
        columns: list[Any] = [column[indices] for column in self]
        return TransitionBatch(*columns)


@jit
def write_row(
    rows: BufferView,
    row: int,
    observation: FloatArray,
    previous_row: int,
    action: int,
    reward: float,
    terminated: bool,
) -> None:
    """Fill `row`. With `previous_row=-1` it begins an episode, whose number the caller sets."""
    for channel in range(observation.size):
        rows.values[row, channel] = observation[channel]
    metadata = rows.metadata[row]
    metadata.previous_row = previous_row
    metadata.reward = reward
    metadata.terminated = terminated
    metadata.retention_priority = 0
    if previous_row >= 0:
        previous = rows.metadata[previous_row]
        metadata.first_row = previous.first_row
        metadata.episode = previous.episode
        metadata.episode_step = previous.episode_step + 1
    else:
        metadata.first_row = row
        metadata.episode_step = 0
    rows.values[row, ACTION_COLUMN] = action
    rows.values[row, TIMESTEP_COLUMN] = min(metadata.episode_step, MAX_TIMESTEP)


def get_mask_byte_count(action_count: int) -> int:
    return -(-action_count // 8)


@jit_forceinline
def get_mask_bit(masks: IntArray, row: int, action: int) -> bool:
    return (masks[row, action >> 3] >> (7 - (action & 7))) & 1 == 1


def pack_episode_step(episode: Any, step: Any) -> Any:
    """Return one integer for a step of an episode, or an array of them."""
    return (episode << 32) + step

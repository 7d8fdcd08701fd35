"""The sequence encoder: it segments a stream, and gives the code of each segment.

Segmentation is by successor variety. Each row extends the current segment, and narrows the set of its earlier
occurrences. The segment ends when too few occurrences are left, or when they disagree about the next row.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from predictive_agent._utils.arrays import Array, FloatArray, IntArray
from predictive_agent._utils.checks import check_integer
from predictive_agent._utils.config import check_config
from predictive_agent.buffer.replay_buffer import ReplayBuffer
from predictive_agent.memory.config import MemoryConfig
from predictive_agent.memory.dictionary import UNKNOWN_CODE, Dictionary
from predictive_agent.memory.matching import NO_SUCCESSOR, SEGMENT_START_COLUMN, find_successors
from predictive_agent.memory.saved_arrays import SavedArrays, check_saved_arrays


@dataclass
class Event:
    """The encoder state of one episode. Keep one for each episode that runs at the same time."""

    rows: FloatArray  # shape (longest, channel_count); the current segment is rows[:length]
    length: int = 0
    max_agreement: float = 0.0  # over the current segment's prefixes
    last_row_id: int = -1  # of the episode's newest row in the analyser's buffer
    is_ambiguous: bool = False  # whether the next row may show that the segment is already complete
    ended: bool = False  # whether the newest row ended a segment
    ended_late: bool = False  # whether it did so by beginning the next one
    code: int = UNKNOWN_CODE  # of the episode's last complete segment

    @property
    def segment(self) -> FloatArray:
        """A view of the current segment, of shape (length, channel_count)."""
        return self.rows[: self.length]

    def clear_segment(self) -> None:
        self.length = 0
        self.max_agreement = 0.0
        self.is_ambiguous = False

    def append_row(self, row: FloatArray) -> None:
        self.rows[self.length] = row
        self.length += 1
        self.is_ambiguous = False


class SegmentStatus(NamedTuple):
    is_complete: bool
    is_recurring: bool


class Analyser:
    """A sequence encoder. It takes a row each timestep, and gives a motif's code at its last row and 0 elsewhere.

    A motif that is also a prefix of another may get its code one timestep late. `cut` turns on automatic
    segmentation: without it, segments end only at `end=True` or at the dictionary's `longest`. `capacity` is the
    row count of the buffer that is searched. `config` defaults to the dictionary's.
    """

    def __init__(
        self,
        dictionary: Dictionary,
        cut: bool = True,
        capacity: int = 16_384,
        *,
        config: MemoryConfig | None = None,
    ) -> None:
        if not isinstance(dictionary, Dictionary):
            raise TypeError(f"dictionary must be a Dictionary, such as Dictionary(space), not {dictionary!r}")
        self.dictionary = dictionary
        self.cut = cut
        self.config = dictionary.config if config is None else check_config("config", config, MemoryConfig)
        self.buffer = ReplayBuffer(
            dictionary.channels.channel_count, check_integer("capacity", capacity, 256, 1_000_000)
        )
        self.state = self.begin()
        """The state that `step` uses unless it is given another."""
        self.search_count = 0

    def begin(self) -> Event:
        """Create the encoder state of a new episode."""
        return Event(np.zeros(self.dictionary.motifs.shape[1:]))

    def step(
        self,
        row: Any,
        state: Event | None = None,
        *,
        start: bool = False,
        end: bool = False,
        learn: bool = True,
    ) -> int:
        """Encode the next row. `start` begins a new episode with it, and `end` ends the segment with it.

        A row marked `end` has no successor. With `learn=False` only `state` changes.
        """
        dictionary = self.dictionary
        values = dictionary.channels.encode(row, is_training=learn)
        state = state or self.state
        if state.rows.shape != dictionary.motifs.shape[1:]:
            raise ValueError(
                f"state.rows must have shape {dictionary.motifs.shape[1:]}, not {state.rows.shape}: "
                "create the state with this analyser's begin()"
            )
        if start:
            state.last_row_id = -1
            state.code = UNKNOWN_CODE
        if start or (state.ended and not state.ended_late):
            state.clear_segment()
        if learn:
            self._update_bounds(values)

        state.ended_late = state.is_ambiguous and not end and self._is_new_segment(state.segment, values)
        if state.ended_late:
            segment = state.segment.copy()
            state.clear_segment()
            state.append_row(values)
            status = SegmentStatus(is_complete=True, is_recurring=True)
        else:
            state.append_row(values)
            segment = state.segment
            status = self._classify_segment(state, must_end=end or state.length == dictionary.longest)
        state.ended = status.is_complete

        row_id = self._store_row(values, state, end) if learn else -1
        state.last_row_id = -1 if end else row_id
        if not state.ended:
            return UNKNOWN_CODE
        state.code = dictionary.assign_code(segment, status.is_recurring, learn)
        return state.code

    def _store_row(self, values: FloatArray, state: Event, end: bool) -> int:
        # `restore` may have replaced the buffer with a shorter one since the state was last used.
        previous_row_id = min(state.last_row_id, self.buffer.total_row_count - 1)
        is_segment_start = state.length == 1
        return self.buffer.append(values, previous_row_id, int(is_segment_start), terminated=end)

    def _update_bounds(self, values: FloatArray) -> None:
        """Extend the dictionary's bounds to the new row `values`, except where it is an outlier."""
        dictionary = self.dictionary
        if dictionary.channels.is_categorical.all():
            return
        low, high = dictionary.bounds
        # An outlier among the first rows is recognised only later, so each doubling of the rows refits all channels.
        if self.buffer.total_row_count.bit_count() == 1:
            refit_channels = np.flatnonzero(~dictionary.channels.is_categorical).tolist()
        elif ((low <= values) & (values <= high) | dictionary.channels.is_categorical).all():
            return
        else:
            refit_channels = dictionary.find_distant_channels(values).tolist()
        inliers = values.copy()
        for channel in refit_channels:
            dictionary.refit_bounds(
                channel, np.append(self.buffer.get_rows().values[:, channel], values[channel])
            )
            inliers[channel] = dictionary.bounds[0, channel]
        dictionary.update_bounds(inliers[None])

    def _find_successors(
        self, segment: FloatArray, require_alignment: bool, is_complete: bool = False
    ) -> tuple[IntArray, float]:
        """Return the row after each occurrence, and their agreement."""
        successors = np.empty(self.config.max_match_count, np.int64)
        match_count, agreement = find_successors(
            self.buffer.get_rows(),
            segment,
            self.dictionary.channel_tolerances,
            require_alignment,
            is_complete,
            successors,
        )
        return successors[:match_count], agreement

    def _is_new_segment(self, segment: FloatArray, next_row: FloatArray) -> bool:
        """Return whether `next_row` shows that `segment` was complete, as "an" is unless "d" follows."""
        successors, _ = self._find_successors(segment, require_alignment=True)
        successor_rows = self.buffer.get_rows().values[
            successors[successors != NO_SUCCESSOR], : len(next_row)
        ]
        differences = np.abs(successor_rows[:, None] - [*successor_rows, next_row])
        equal_counts = (differences <= self.dictionary.channel_tolerances).all(axis=2).sum(axis=0)
        is_rare = equal_counts < self.config.rare_successor_fraction * len(successor_rows)
        # At a branch inside a motif, all but a few occurrences continue with one of the common rows.
        return bool(is_rare[-1] and is_rare[:-1].mean() > self.config.boundary_rare_fraction)

    def _classify_segment(self, state: Event, must_end: bool) -> SegmentStatus:
        """Return the status of the current segment, and update the agreement in `state`."""
        config = self.config
        segment = state.segment
        if not must_end and not self.cut:
            return SegmentStatus(is_complete=False, is_recurring=False)
        # One row is too little to tell a known motif from a new one with the same prefix.
        if not must_end and state.length > 1 and (code := self.dictionary.find_stable_code(segment)):
            state.max_agreement = 1.0
            return SegmentStatus(bool(self.dictionary.lengths[code] == state.length), is_recurring=True)

        self.search_count += 1
        successors, agreement = self._find_successors(segment, require_alignment=True, is_complete=must_end)
        # One motif's suffix often equals another's prefix, so unaligned occurrences are only a fallback.
        if len(successors) < config.min_match_count:
            successors, agreement = self._find_successors(
                segment, require_alignment=False, is_complete=must_end
            )
        is_recurring = len(successors) >= config.min_match_count
        if must_end:
            return SegmentStatus(is_complete=True, is_recurring=is_recurring)
        if not is_recurring:
            # A shared dictionary may hold a motif that is not in this analyser's buffer.
            return SegmentStatus(not self.dictionary.is_proper_prefix(segment), is_recurring=False)

        state.max_agreement = max(state.max_agreement, agreement)
        state.is_ambiguous = state.length > 1 and agreement < config.ambiguous_agreement
        if agreement >= config.boundary_agreement_ratio * state.max_agreement:
            return SegmentStatus(is_complete=False, is_recurring=True)
        # A branch inside a motif leaves more agreement than the geometric mean of 1 and the base rate.
        _, base_agreement = self._find_successors(segment[:0], require_alignment=False)
        return SegmentStatus(is_complete=agreement < base_agreement**0.5, is_recurring=True)

    def arrays(self) -> dict[str, Array]:
        """Get the learned state, the dictionary's included, as copies."""
        rows = self.buffer.get_rows()
        return self.dictionary.arrays() | {
            "values": rows.values[:, : self.dictionary.channels.channel_count].copy(),
            "began": rows.values[:, SEGMENT_START_COLUMN] > 0,
            "previous": rows.metadata["previous_row"].copy(),
            "ended": rows.metadata["terminated"].copy(),
            "forgotten": np.array(self.buffer.evicted_row_count, np.int64),
        }

    def restore(self, saved: SavedArrays) -> None:
        """Set the state to the `arrays` of an analyser with the same arguments. Invalid ones change nothing."""
        row_count = min(np.size(saved.get("previous", ())), self.buffer.capacity)
        channel_count = self.dictionary.channels.channel_count
        expected = {
            "values": np.zeros((row_count, channel_count)),
            "began": np.zeros(row_count, bool),
            "previous": np.zeros(row_count, np.int32),
            "ended": np.zeros(row_count, bool),
            "forgotten": np.zeros((), np.int64),
        }
        arrays = check_saved_arrays(saved, expected)
        previous_rows = arrays["previous"]
        is_invalid = (previous_rows < -1) | (previous_rows >= np.arange(row_count))
        if is_invalid.any():
            row = int(is_invalid.argmax())
            raise ValueError(
                f"saved['previous'][{row}] must be from -1 to {row - 1}, not {previous_rows[row]}"
            )
        evicted_row_count = check_integer("saved['forgotten']", int(arrays["forgotten"]), 0, 2**62 - 1)

        self.dictionary.restore(saved)
        self.buffer = ReplayBuffer(channel_count, self.buffer.capacity)
        for row, values in enumerate(arrays["values"]):
            self.buffer.append(
                values,
                int(previous_rows[row]),
                int(arrays["began"][row]),
                terminated=bool(arrays["ended"][row]),
            )
        self.buffer.evicted_row_count = evicted_row_count

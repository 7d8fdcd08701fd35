"""The codebook of motifs: recurring subsequences of a stream, each under a one-byte code."""

from typing import Any

import gymnasium as gym
import numpy as np

from predictive_agent._utils.arrays import Array, BoolArray, FloatArray, IntArray
from predictive_agent._utils.checks import check_integer
from predictive_agent._utils.config import check_config
from predictive_agent._utils.jit import jit
from predictive_agent.features.outliers import ROUNDING_TOLERANCE
from predictive_agent.features.stream_range import find_stream_range
from predictive_agent.memory.config import DEFAULT_CONFIG, MemoryConfig
from predictive_agent.memory.saved_arrays import (
    SavedArrays,
    check_saved_arrays,
    get_text_arrays,
    read_saved_texts,
)
from predictive_agent.spaces.observations import MAX_FLOAT32, ObservationEncoder

UNKNOWN_CODE = 0
MAX_CODE = 255
CODE_COUNT = MAX_CODE + 1


@jit
def _compute_prefix_distances(
    motifs: FloatArray,
    lengths: IntArray,
    segment: FloatArray,
    tolerances: FloatArray,
    max_value_distance: float,
    max_distances: FloatArray,
    total_distances: FloatArray,
) -> None:
    """Write the Chebyshev and the truncated L1 distance from `segment` to each motif's prefix, in tolerances.

    Both outputs have shape (code_count,). The first is infinite for a motif that is shorter than `segment`.
    """
    for code in range(len(motifs)):
        max_distances[code] = 0 if lengths[code] >= len(segment) else np.inf
        total_distances[code] = 0
        for row in range(min(lengths[code], len(segment))):
            for channel in range(tolerances.size):
                distance = abs(motifs[code, row, channel] - segment[row, channel]) / tolerances[channel]
                max_distances[code] = max(max_distances[code], distance)
                total_distances[code] += min(distance, max_value_distance)


class Dictionary:
    """A codebook of up to `size` motifs ("images") of up to `longest` rows, learned by leader clustering.

    Continuous values are equal within `tolerance`, a fraction of their channel's observed range. Analysers that
    are given the same dictionary share its codes. A `segment` below has shape (row_count, channel_count).
    """

    def __init__(
        self,
        space: gym.Space[Any],
        longest: int = 16,
        size: int = MAX_CODE,
        tolerance: float = 1 / 16,
        *,
        config: MemoryConfig = DEFAULT_CONFIG,
    ) -> None:
        self.channels = ObservationEncoder(space)
        self.longest = check_integer("longest", longest, 1, 256)
        self.size = check_integer("size", size, 1, MAX_CODE)
        if not isinstance(tolerance, float | np.floating) or not 0 < tolerance < 1:
            raise ValueError(f"tolerance must be a number between 0 and 1, not {tolerance!r}")
        self.tolerance = tolerance
        self.config = check_config("config", config, MemoryConfig)
        self.motifs = np.zeros((self.size + 1, self.longest, self.channels.channel_count))
        """Shape (size + 1, longest, channel_count), indexed by code."""
        self.lengths = np.zeros(self.size + 1, np.int64)
        """Shape (size + 1,): each motif's row count, or 0 for an unused code."""
        self.counts = np.zeros(self.size + 1, np.int64)
        """Shape (size + 1,): each motif's occurrences, less those of the new motifs that were given its code."""
        self.bounds = np.repeat([[MAX_FLOAT32], [-MAX_FLOAT32]], self.channels.channel_count, axis=1)
        """Shape (2, channel_count): the observed minimum and maximum, without outliers."""
        self.channel_tolerances = self._compute_tolerances()
        """Shape (channel_count,): the largest difference between values that count as equal."""

    def __len__(self) -> int:
        return int(np.count_nonzero(self.lengths))

    def __getitem__(self, code: int) -> FloatArray:
        """Return a motif, of shape (row_count, channel_count). An unused code has no rows."""
        code = check_integer("code", code, 0, MAX_CODE)
        if code > self.size:
            code = UNKNOWN_CODE
        return self.motifs[code, : self.lengths[code]].copy()

    def update_bounds(self, rows: FloatArray) -> None:
        """Extend the observed ranges, and so the tolerances, to `rows` of shape (row_count, channel_count)."""
        if self.channels.is_categorical.all():
            return
        np.minimum(self.bounds[0], rows.min(axis=0), out=self.bounds[0])
        np.maximum(self.bounds[1], rows.max(axis=0), out=self.bounds[1])
        self.channel_tolerances = self._compute_tolerances()

    def find_distant_channels(self, row: FloatArray) -> IntArray:
        """Return the continuous channels in which `row` is so far outside the bounds that it may be an outlier."""
        low, high = self.bounds
        distances = np.maximum(low - row, row - high)
        is_distant = distances > self.config.outliers.min_gap_ratio * (high - low)
        return np.flatnonzero(is_distant & ~self.channels.is_categorical)

    def refit_bounds(self, channel: int, values: FloatArray) -> None:
        """Fit a channel's bounds to its consecutive `values`. A bound contracts only to exclude outliers."""
        low, high = find_stream_range(values, self.config.outliers)
        old_low, old_high = self.bounds[:, channel]
        self.bounds[0, channel] = low if low > values.min() else min(low, old_low)
        self.bounds[1, channel] = high if high < values.max() else max(high, old_high)
        self.channel_tolerances = self._compute_tolerances()

    def erase_rows(self, erased_rows: FloatArray, remaining_rows: FloatArray) -> None:
        """Estimate the bounds, and each motif that resembles an erased row, from the consecutive `remaining_rows`.

        Both have shape (row_count, channel_count). A motif that no longer occurs is removed.
        """
        for code in np.flatnonzero(self.lengths).tolist():
            motif = self[code]
            if not any(self._match_rows(erased_rows, row).any() for row in motif):
                continue
            starts = np.arange(len(remaining_rows) - len(motif) + 1)
            for offset, row in enumerate(motif):
                starts = starts[self._match_rows(remaining_rows[starts + offset], row)]
            self.motifs[code] = 0
            self.lengths[code] = len(motif) if len(starts) else 0
            self.counts[code] = min(self.counts[code], len(starts))
            if len(starts):
                occurrences = remaining_rows[starts[:, None] + np.arange(len(motif))]
                self.motifs[code, : len(motif)] = occurrences[0] + (occurrences - occurrences[0]).mean(axis=0)
        self.bounds[:] = [[MAX_FLOAT32], [-MAX_FLOAT32]]
        if len(remaining_rows):
            for channel in np.flatnonzero(~self.channels.is_categorical).tolist():
                self.refit_bounds(channel, remaining_rows[:, channel])

    def _match_rows(self, rows: FloatArray, row: FloatArray) -> BoolArray:
        return (np.abs(rows - row) <= self.channel_tolerances).all(axis=1)

    def _compute_tolerances(self) -> FloatArray:
        low, high = self.bounds
        rounding_errors = ROUNDING_TOLERANCE * np.abs(low) + 1e-30
        continuous_tolerances = np.maximum(self.tolerance * (high - low), rounding_errors)
        return np.where(self.channels.is_categorical, 0.5, continuous_tolerances)

    def _match_prefix(self, segment: FloatArray) -> tuple[BoolArray, FloatArray]:
        """Return whether each motif begins with `segment`, and its distance. Both have shape (size + 1,)."""
        max_distances, total_distances = np.empty((2, self.size + 1))
        _compute_prefix_distances(
            self.motifs,
            self.lengths,
            segment,
            self.channel_tolerances,
            self.config.max_value_distance,
            max_distances,
            total_distances,
        )
        return max_distances <= 1, total_distances

    def find_stable_code(self, segment: FloatArray) -> int:
        """Return the code of the only motif that begins with `segment`, or 0.

        The motif must be stable, and not due for a recheck.
        """
        is_match, _ = self._match_prefix(segment)
        (codes,) = is_match.nonzero()
        if len(codes) != 1:
            return UNKNOWN_CODE
        count = self.counts[codes[0]]
        if count < self.config.min_stable_count or count % self.config.recheck_interval == 0:
            return UNKNOWN_CODE
        return int(codes[0])

    def is_proper_prefix(self, segment: FloatArray) -> bool:
        """Return whether stable motifs begin with `segment`, and all of them are longer than it."""
        is_match, _ = self._match_prefix(segment)
        lengths = self.lengths[is_match & (self.counts >= self.config.min_stable_count)]
        return bool(len(lengths) > 0 and lengths.min() > len(segment))

    def assign_code(self, segment: FloatArray, is_recurring: bool, learn: bool, count: int = 1) -> int:
        """Return the code of a complete segment that occurred `count` times, or 0.

        A new segment that is recurring gets an unused code or, in a full dictionary, the nearest motif's.
        """
        is_match, distances = self._match_prefix(segment)
        is_match &= self.lengths == len(segment)
        if is_match.any():
            code = int(np.where(is_match, distances, np.inf).argmin())
            if learn:
                self._update_mean(code, segment, count)
            return code
        if not is_recurring:
            return UNKNOWN_CODE
        if len(self) == self.size:
            missing_row_distance = self.config.max_value_distance * self.channels.channel_count
            distances += missing_row_distance * np.abs(self.lengths - len(segment))
            code = 1 + int(distances[1:].argmin())
        elif learn:
            code = 1 + int(self.lengths[1:].argmin())
        else:
            return UNKNOWN_CODE
        if learn:
            self._update_majority(code, segment, count)
        return code

    def _update_mean(self, code: int, segment: FloatArray, count: int) -> None:
        self.counts[code] += count
        motif = self.motifs[code, : len(segment)]
        motif += (segment - motif) * (count / self.counts[code])

    def _update_majority(self, code: int, segment: FloatArray, count: int) -> None:
        """Boyer-Moore majority vote: `segment` replaces the motif once it has used up the motif's count."""
        self.counts[code] -= count
        if self.counts[code] <= 0:
            self.motifs[code] = 0
            self.motifs[code, : len(segment)] = segment
            self.lengths[code] = len(segment)
            self.counts[code] = count

    def adopt(self, other: Dictionary, least: int = 8) -> IntArray:
        """Merge in the motifs of `other` whose count is at least `least` (the minimum support).

        Returns a table of shape (256,) from the codes of `other` to these, with 0 for the motifs left out.
        """
        if other is self:
            raise ValueError("other must be another dictionary, not this one")
        if not self.channels.accepts_space(other.channels.space):
            raise ValueError(
                f"other must have the channels of {self.channels.space}, not {other.channels.space}"
            )
        if other.longest > self.longest:
            raise ValueError(f"other.longest={other.longest} exceeds longest={self.longest}")
        min_count = check_integer("least", least, 1, 2**62)
        if len(other) > 0:
            self.update_bounds(other.bounds)
        codes_by_count = np.argsort(-other.counts, kind="stable")
        code_table = np.zeros(CODE_COUNT, np.uint8)
        for code in codes_by_count[: np.count_nonzero(other.counts >= min_count)]:
            code_table[code] = self.assign_code(
                self._translate_texts(other[code], other.channels),
                is_recurring=True,
                learn=True,
                count=other.counts[code],
            )
        return code_table

    def _translate_texts(self, motif: FloatArray, source: ObservationEncoder) -> FloatArray:
        """Replace the text categories of `source` in `motif` with those of this dictionary, and return it."""
        vocabularies = self.channels.get_vocabularies()
        for channel, source_vocabulary in source.get_vocabularies().items():
            for row in motif:
                text = source_vocabulary.texts[int(row[channel]) - 1]
                row[channel] = vocabularies[channel].get_category(text or "", add=True)
        return motif

    def arrays(self) -> dict[str, Array]:
        """Get the learned state, as copies."""
        return self._get_number_arrays() | get_text_arrays(self.channels)

    def _get_number_arrays(self) -> dict[str, Array]:
        return {
            "frames": self.motifs.copy(),
            "lengths": self.lengths.copy(),
            "counts": self.counts.copy(),
            "bounds": self.bounds.copy(),
        }

    def restore(self, saved: SavedArrays) -> None:
        """Set the state to the `arrays` of a dictionary with the same arguments. Invalid ones change nothing."""
        arrays = check_saved_arrays(saved, self._get_number_arrays())
        texts = read_saved_texts(saved, self.channels)
        lengths = arrays["lengths"]
        counts = arrays["counts"]
        is_invalid = (lengths > self.longest) | (np.sign(lengths) != (counts > 0))
        is_invalid[UNKNOWN_CODE] |= lengths[UNKNOWN_CODE] != 0
        if is_invalid.any():
            code = is_invalid.argmax()
            raise ValueError(
                f"saved['lengths'][{code}]={lengths[code]} is not valid for that code, "
                f"saved['counts'][{code}]={counts[code]} and longest={self.longest}"
            )
        self.motifs = arrays["frames"]
        self.lengths = lengths
        self.counts = counts.clip(0)
        self.bounds = arrays["bounds"]
        if np.asarray(saved["frames"]).dtype == np.float32:
            self._widen_bounds_to_float32_resolution()
        self.channels.restore_texts(texts)
        self.channel_tolerances = self._compute_tolerances()

    def _widen_bounds_to_float32_resolution(self) -> None:
        """Make a value equal to its saved single-precision form, even on a channel that has been constant."""
        low, high = self.bounds
        min_ranges = np.finfo(np.float32).eps * np.abs(low) / self.tolerance
        self.bounds[1] = np.where(low <= high, np.maximum(high, low + min_ranges), high)

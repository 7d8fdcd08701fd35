"""Composite encoders, which find motifs of codes: across channels, and across time scales."""

from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from predictive_agent._utils.arrays import Array, FloatArray, IntArray
from predictive_agent._utils.checks import check_integer
from predictive_agent.memory.analyser import Analyser, Event
from predictive_agent.memory.config import DEFAULT_CONFIG, MemoryConfig
from predictive_agent.memory.dictionary import CODE_COUNT, UNKNOWN_CODE, Dictionary
from predictive_agent.memory.saved_arrays import SavedArrays, get_text_arrays, read_saved_texts
from predictive_agent.spaces.observations import ObservationEncoder, get_category_ranges


class CompositeEncoder:
    """Several analysers that step together. `step` takes an `Analyser`'s arguments, and gives a code for each."""

    def __init__(self, analysers: Sequence[Analyser]) -> None:
        self.analysers = list(analysers)
        self.state = self.begin()

    def begin(self) -> list[Event]:
        """Create the encoder states of a new episode."""
        return [analyser.begin() for analyser in self.analysers]

    def arrays(self) -> dict[str, Array]:
        """Get the learned state, as copies."""
        return {
            f"{index}.{name}": array
            for index, analyser in enumerate(self.analysers)
            for name, array in analyser.arrays().items()
        }

    def restore(self, saved: SavedArrays) -> None:
        """Set the state to the `arrays` of an encoder with the same arguments. Invalid ones change nothing."""
        backup = self.arrays()
        try:
            self._restore_analysers(saved)
        except ValueError:
            self._restore_analysers(backup)
            raise

    def _restore_analysers(self, saved: SavedArrays) -> None:
        for index, analyser in enumerate(self.analysers):
            prefix = f"{index}."
            names = [name for name in saved if name.startswith(prefix)]
            analyser.restore({name.removeprefix(prefix): saved[name] for name in names})


def _split_space(encoder: ObservationEncoder) -> list[gym.Space[Any]]:
    """Return a scalar space for each channel."""
    channel_spaces: list[gym.Space[Any]] = []
    for part in encoder.parts:
        if isinstance(part.space, spaces.Box):
            channel_spaces += [spaces.Box(-np.inf, np.inf, ())] * (part.channels.stop - part.channels.start)
        else:
            for first_symbol, symbol_count in zip(*get_category_ranges(part.space), strict=True):
                channel_spaces.append(spaces.Discrete(symbol_count, start=first_symbol))
    return channel_spaces


class ByChannel(CompositeEncoder):
    """A product encoder: an analyser for each channel, and a last one for the tuple of their latest codes.

    `options` are those of `Dictionary`, for the channels.
    """

    def __init__(
        self,
        space: gym.Space[Any],
        cut: bool = True,
        *,
        config: MemoryConfig = DEFAULT_CONFIG,
        **options: Any,
    ) -> None:
        self.channels = ObservationEncoder(space)
        channel_analysers = [
            Analyser(Dictionary(channel_space, config=config, **options), cut)
            for channel_space in _split_space(self.channels)
        ]
        tuple_space = spaces.MultiDiscrete([CODE_COUNT] * self.channels.channel_count)
        tuple_analyser = Analyser(Dictionary(tuple_space, longest=1, config=config))
        super().__init__([*channel_analysers, tuple_analyser])

    def arrays(self) -> dict[str, Array]:
        return super().arrays() | get_text_arrays(self.channels)

    def restore(self, saved: SavedArrays) -> None:
        texts = read_saved_texts(saved, self.channels)
        super().restore(saved)
        self.channels.restore_texts(texts)

    def step(
        self,
        row: Any,
        state: list[Event] | None = None,
        *,
        start: bool = False,
        end: bool = False,
        learn: bool = True,
    ) -> IntArray:
        """Return each channel's code and then the tuple's, which is encoded whenever a channel gives a code."""
        values = self.channels.encode(row, is_training=learn)
        state = state or self.state
        if start:
            state[:] = self.begin()
        codes = np.zeros(len(self.analysers), np.uint8)
        for channel, value in enumerate(values):
            codes[channel] = self.analysers[channel].step(value, state[channel], end=end, learn=learn)
        latest_codes = [channel_state.code for channel_state in state[:-1]]
        if codes.any() and UNKNOWN_CODE not in latest_codes:
            codes[-1] = self.analysers[-1].step(latest_codes, state[-1], end=True, learn=learn)
        return codes


class ByScale(CompositeEncoder):
    """A hierarchical encoder, in which each level encodes the codes of the one below: letters, words, phrases.

    `options` are those of `Dictionary`, for every level.
    """

    def __init__(
        self, space: gym.Space[Any], levels: int = 2, *, config: MemoryConfig = DEFAULT_CONFIG, **options: Any
    ) -> None:
        level_count = check_integer("levels", levels, 1, 8)
        level_spaces = [space, *[spaces.Discrete(CODE_COUNT)] * (level_count - 1)]
        super().__init__(
            [Analyser(Dictionary(level_space, config=config, **options)) for level_space in level_spaces]
        )

    def step(
        self,
        row: Any,
        state: list[Event] | None = None,
        *,
        start: bool = False,
        end: bool = False,
        learn: bool = True,
    ) -> IntArray:
        """Return each level's code, lowest first. A level steps when the one below has ended a segment."""
        state = state or self.state
        codes = np.zeros(len(self.analysers), np.uint8)
        codes[0] = self.analysers[0].step(row, state[0], start=start, end=end, learn=learn)
        if start:
            state[1:] = self.begin()[1:]
        for level in range(1, len(codes)):
            if not state[level - 1].ended:
                break
            # A segment without a code can be no part of a motif, so it resets the levels above.
            if codes[level - 1] == UNKNOWN_CODE:
                state[level:] = self.begin()[level:]
                break
            codes[level] = self.analysers[level].step(codes[level - 1], state[level], end=end, learn=learn)
        return codes

    def image(self, code: int, level: int = -1) -> FloatArray:
        """Decode a code of `level`, by default the highest, to rows of shape (row_count, channel_count)."""
        rows = self.analysers[level].dictionary[code]
        for analyser in reversed(self.analysers[:level]):
            # The empty motif of UNKNOWN_CODE gives the result its shape when there are no codes.
            lower_codes = (UNKNOWN_CODE, *rows[:, 0])
            rows = np.concatenate([analyser.dictionary[int(lower_code)] for lower_code in lower_codes])
        return rows

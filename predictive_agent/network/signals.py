"""Signals: the named scalar channels that connect a network's nodes."""

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from predictive_agent._utils.arrays import FloatArray
from predictive_agent.spaces.observations import ObservationEncoder, get_category_ranges

ENV_NAME = "body"
"""The environment's name in the wiring table."""

type SignalValues = dict[str, float]
"""Each signal's value at one timestep, by name."""


class Signal(NamedTuple):
    name: str
    """`<producer>.<output>`, such as `body.cue` or `first.B`."""
    start: int = 0
    """The lowest category. It is also the default value, which the signal has while its producer is inactive."""
    category_count: int = 0
    """0 for a continuous signal."""

    @property
    def producer(self) -> str:
        return get_node_name(self.name)

    @property
    def is_categorical(self) -> bool:
        return self.category_count > 0

    @property
    def stop(self) -> int:
        """The exclusive upper bound of the categories."""
        return self.start + self.category_count

    def is_subset_of(self, other: Signal) -> bool:
        """Return whether every value of this signal is a valid value of `other`."""
        return not other.is_categorical or other.start <= self.start < self.stop <= other.stop

    def contains(self, value: float) -> bool:
        """False for a category outside the range, which an episode's final observation may have."""
        return not self.is_categorical or self.start <= value < self.stop

    def format_range(self) -> str:
        return f"{self.start} to {self.stop - 1}" if self.is_categorical else "continuous values"


def get_node_name(qualified_name: str) -> str:
    """Return the part of a signal name or a wiring key before its first dot."""
    return qualified_name.partition(".")[0]


def get_cost_name(node_name: str) -> str:
    """Return the name of a node's cost output. The environment's is the negated reward."""
    return f"{node_name}.W"


ENV_COST = Signal(get_cost_name(ENV_NAME))


def create_action_signal(node_name: str) -> Signal:
    """Return the signal that logs a policy node's action indices, or -1. It cannot be wired."""
    return Signal(f"{node_name}.move", start=-1)


def create_signals(space: spaces.Space[Any], names: Sequence[str]) -> list[Signal]:
    """Return one signal for each channel of `space`."""
    ranges: list[tuple[int, int]] = []
    for part in ObservationEncoder(space).parts:
        if isinstance(part.space, spaces.Box):
            ranges += [(0, 0)] * part.space.low.size
        else:
            starts, category_counts = get_category_ranges(part.space)
            ranges += zip(starts.tolist(), category_counts.tolist(), strict=True)
    return [Signal(name, start, count) for name, (start, count) in zip(names, ranges, strict=True)]


def create_indexed_names(prefix: str, count: int) -> list[str]:
    """Return `count` names: `prefix` followed by an index, which a single name omits."""
    return [prefix] if count == 1 else [f"{prefix}{index}" for index in range(count)]


def get_values(signals: Sequence[Signal], values: SignalValues) -> list[float]:
    return [values[signal.name] for signal in signals]


def is_any_active(signals: Sequence[Signal], values: SignalValues) -> bool:
    """Return whether any of `signals` differs from its default value."""
    return any(values[signal.name] != signal.start for signal in signals)


class InputLayout:
    """A node's input signals as an observation space: a tuple of categorical and continuous runs."""

    def __init__(self, signals: Sequence[Signal]) -> None:
        self.names = [signal.name for signal in signals]
        self._slices: list[slice] = []
        subspaces: list[spaces.Space[Any]] = []
        offset = 0
        for is_categorical, group in itertools.groupby(signals, lambda signal: signal.is_categorical):
            run = list(group)
            if is_categorical:
                category_counts = [signal.category_count for signal in run]
                starts = [signal.start for signal in run]
                subspaces.append(spaces.MultiDiscrete(category_counts, start=starts))
            else:
                subspaces.append(spaces.Box(-np.inf, np.inf, (len(run),)))
            self._slices.append(slice(offset, offset + len(run)))
            offset += len(run)
        self.space = spaces.Tuple(subspaces)

    def get_row(self, values: SignalValues) -> FloatArray:
        """Return the inputs' values, of shape (input_count,)."""
        return np.array([values[name] for name in self.names])

    def to_observation(self, rows: FloatArray) -> tuple[FloatArray, ...]:
        """Convert `rows`, of shape (..., input_count), to an element of `space` or a batch of them."""
        return tuple(rows[..., columns] for columns in self._slices)

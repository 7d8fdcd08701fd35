"""The history of every signal, stored once however many nodes read it. Rebuilt nodes are trained on it."""

import itertools
import math
from array import array
from collections.abc import Collection, Iterable, Sequence

import numpy as np

from predictive_agent._utils.arrays import Array, BoolArray, FloatArray, IntArray
from predictive_agent._utils.checks import check_integer
from predictive_agent.config.features import OutlierConfig
from predictive_agent.features.outliers import find_inlier_reward_range
from predictive_agent.network.config import MAX_LOG_CAPACITY, MIN_LOG_CAPACITY
from predictive_agent.network.signals import Signal, SignalValues, get_node_name

# These column names are stored in saved files. Every signal name has a dot, so none can collide with them.
EPISODE_START_COLUMN = "began"
TERMINATED_COLUMN = "ended"
FLAG_COLUMNS = (EPISODE_START_COLUMN, TERMINATED_COLUMN)
MASK_COLUMN_PREFIX = (
    "mask"  # then an index; each column has the legality of 32 actions as the bits of an integer
)
MASK_WORD_DTYPE = np.dtype("<u4")


class SignalLog:
    """A FIFO table of at most `capacity` timesteps, with a float64 column for each signal.

    A column holds NaN for the timesteps at which its signal did not exist.
    """

    def __init__(self, capacity: int, eviction_fraction: float) -> None:
        self.capacity = check_integer("capacity", capacity, MIN_LOG_CAPACITY, MAX_LOG_CAPACITY)
        self._eviction_fraction = eviction_fraction
        self.columns = {name: array("d") for name in FLAG_COLUMNS}

    def __len__(self) -> int:
        return len(self.columns[EPISODE_START_COLUMN])

    def shallow_copy(self) -> SignalLog:
        """Return a log whose columns can be set or removed without affecting this one. Append to only one."""
        log = SignalLog(self.capacity, self._eviction_fraction)
        log.columns = dict(self.columns)
        return log

    def append(
        self,
        values: SignalValues,
        is_episode_start: bool,
        terminated: bool,
        is_legal: BoolArray | None = None,
    ) -> None:
        """`is_legal` is the environment's action mask, of shape (action_count,)."""
        values = values | {EPISODE_START_COLUMN: is_episode_start, TERMINATED_COLUMN: terminated}
        if is_legal is not None:
            mask_bytes = np.packbits(is_legal).tobytes()
            names = _get_mask_names(len(is_legal))
            words = np.frombuffer(
                mask_bytes.ljust(len(names) * MASK_WORD_DTYPE.itemsize, b"\0"), MASK_WORD_DTYPE
            )
            values.update(zip(names, words.tolist(), strict=True))
        for name in values.keys() - self.columns.keys():
            self.set_column(name, np.full(len(self), np.nan))
        if len(self) >= self.capacity:
            eviction_count = int(self.capacity * self._eviction_fraction)
            for column in self.columns.values():
                del column[:eviction_count]
        for name, column in self.columns.items():
            column.append(values.get(name, math.nan))

    def set_column(self, name: str, values: Array) -> None:
        """Add or replace a column. `values` has shape (timestep_count,)."""
        self.columns[name] = array("d", values.astype(np.float64).tobytes())

    def remove_column(self, name: str) -> None:
        self.columns.pop(name, None)

    def clear_values(self, names: Iterable[str], timesteps: Array) -> None:
        """Set the columns `names` to NaN at `timesteps`, which are indices or a boolean mask."""
        for name in self.columns.keys() & set(names):
            column = np.array(self.columns[name])
            column[timesteps] = np.nan
            self.set_column(name, column)

    def remove_timesteps(self, is_removed: BoolArray) -> None:
        for name, column in self.columns.items():
            self.set_column(name, np.array(column)[~is_removed])

    def erase_steps(
        self, is_erased: BoolArray, cost_names: Iterable[str], action_names: Iterable[str]
    ) -> None:
        """Erase the steps that arrive at these timesteps, and each timestep that no other step needs.

        What follows an erased step becomes an episode of its own.
        """
        is_left = np.roll(is_erased, -1)  # whether an erased step starts at the timestep
        mask_names = [
            name for name in self.columns if name.startswith(MASK_COLUMN_PREFIX) and "." not in name
        ]
        self.clear_values(cost_names, is_erased)
        self.clear_values([*action_names, *mask_names], is_left)
        is_start = self.read_episode_starts() | is_erased
        self.set_column(EPISODE_START_COLUMN, is_start)
        is_last = np.append(is_start[1:], True)
        is_unreached = is_start | (np.arange(len(self)) == 0)
        self.remove_timesteps(is_unreached & is_last)

    def retain_producers(self, producers: Collection[str]) -> None:
        """Remove the columns of all signals that none of `producers` produces."""
        self.columns = {
            name: column
            for name, column in self.columns.items()
            if "." not in name or get_node_name(name) in producers
        }

    def read_rows(self, signals: Sequence[Signal], delayed_producers: Collection[str] = ()) -> FloatArray:
        """Return `signals` with shape (timestep_count, signal_count). Missing values take the signal's default.

        Signals from `delayed_producers` are shifted one timestep later within each episode.
        """
        rows = np.full((len(self), len(signals)), np.nan)
        for column, signal in zip(rows.T, signals, strict=True):
            column[:] = self.columns.get(signal.name, np.nan)
            if signal.producer in delayed_producers:
                column[:] = np.where(self.read_episode_starts(), np.nan, np.roll(column, 1))
            column[np.isnan(column)] = signal.start
        return rows

    def read_column(self, signal: Signal) -> FloatArray:
        """Return one signal, of shape (timestep_count,)."""
        return self.read_rows([signal])[:, 0]

    def read_sum(self, signals: Sequence[Signal]) -> FloatArray:
        """Return the sum of `signals`, of shape (timestep_count,)."""
        return self.read_rows(signals).sum(axis=1)

    def read_packed_masks(self, action_count: int) -> IntArray:
        """Return the action masks for `unpack_mask`, of shape (timestep_count, word_count). A missing one is 0."""
        return self.read_rows([Signal(name) for name in _get_mask_names(action_count)]).astype(
            MASK_WORD_DTYPE
        )

    def read_episode_starts(self) -> BoolArray:
        """Return whether each timestep is the first of an episode, of shape (timestep_count,)."""
        return np.array(self.columns[EPISODE_START_COLUMN]) != 0

    def read_terminations(self) -> BoolArray:
        """Return whether an episode terminated at each timestep, of shape (timestep_count,)."""
        return np.array(self.columns[TERMINATED_COLUMN]) > 0

    def find_episodes(self) -> list[range]:
        """Return the timesteps of each episode whose start has not been evicted."""
        starts = np.flatnonzero(self.read_episode_starts()).tolist()
        return [range(start, stop) for start, stop in itertools.pairwise([*starts, len(self)])]


def _get_mask_names(action_count: int) -> list[str]:
    word_count = math.ceil(action_count / (8 * MASK_WORD_DTYPE.itemsize))
    return [f"{MASK_COLUMN_PREFIX}{index}" for index in range(word_count)]


def unpack_mask(words: IntArray, action_count: int) -> BoolArray:
    """Return the mask, of shape (action_count,), in one row of `SignalLog.read_packed_masks`."""
    return np.unpackbits(words.view(np.uint8), count=action_count).view(bool)


def clip_outlier_costs(costs: FloatArray) -> FloatArray:
    """Clip an isolated extreme among `costs`, of shape (timestep_count,), to the range of the others."""
    if len(costs) == 0:
        return costs
    return costs.clip(*find_inlier_reward_range(costs, OutlierConfig()))


def count_unique_rows(rows: Array) -> int:
    """Return the number of distinct rows in an array of shape (row_count, column_count)."""
    return len(np.unique(rows, axis=0))

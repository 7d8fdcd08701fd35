"""The forecaster's public interface."""

from collections.abc import Sequence
from contextlib import nullcontext
from threading import RLock
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from predictive_agent._utils.arrays import FloatArray, RecordArray
from predictive_agent._utils.checks import check_integer
from predictive_agent._utils.config import check_config
from predictive_agent._utils.interrupts import defer_interrupt
from predictive_agent.buffer.replay_buffer import ReplayBuffer
from predictive_agent.buffer.rows import write_row
from predictive_agent.forecaster.config import DEFAULT_CONFIG, ForecasterConfig
from predictive_agent.forecaster.engine import (
    OUTPUT_COUNT,
    PREDICTION,
    PROBABILITY,
    create_engine,
    forecast_rows,
)
from predictive_agent.forecaster.history import create_columns, refit_ranges, update_history
from predictive_agent.forecaster.importance import compute_channel_gains
from predictive_agent.forecaster.laws import Law, find_laws
from predictive_agent.forecaster.metric import EXTRA_FEATURE_COUNT
from predictive_agent.forecaster.mixture import MIN_LIKELIHOOD
from predictive_agent.forecaster.options import Options
from predictive_agent.forecaster.trees import TreeExpert
from predictive_agent.spaces.observations import ObservationEncoder

MAX_CHANNELS = 128  # every channel is forecast from every other, so the cost is quadratic
MAX_SYMBOLS = 1 << 22
MAX_STEPS = 10_000
MAX_ARRAY_ELEMENTS = 1 << 28  # in the buffer, and in the similarity features of an exhaustive search


class Prediction(NamedTuple):
    """Both arrays have shape (steps, channel_count)."""

    values: FloatArray
    probabilities: FloatArray
    """That each value is correct, given that the earlier steps are; if continuous, within `match_tolerance`."""


class OneStepPredictions(NamedTuple):
    """Each row's forecast from just before it was observed. All arrays have shape (row_count, channel_count)."""

    values: FloatArray
    probabilities: FloatArray
    bits: FloatArray
    """The log loss: minus the binary logarithm of the probability of the observed value."""


def _check_limits(columns: RecordArray, options: Options) -> None:
    channel_count = len(columns) // 2
    if channel_count > MAX_CHANNELS:
        raise ValueError(f"space has {channel_count:,} channels; the forecaster's limit is {MAX_CHANNELS:,}")
    symbol_count = columns["symbol_count"][:channel_count].sum()
    if symbol_count > MAX_SYMBOLS:
        raise ValueError(
            f"space has {symbol_count:,} symbols in all; the forecaster's limit is {MAX_SYMBOLS:,}"
        )
    elements_per_row = len(columns)
    if options.short_cut == "none":
        elements_per_row = max(elements_per_row, int(options.history) * (channel_count + EXTRA_FEATURE_COUNT))
    if int(options.capacity) * elements_per_row > MAX_ARRAY_ELEMENTS:
        raise ValueError(
            f"capacity={options.capacity:,} is too large for rows of {elements_per_row:,} array elements; "
            f"the forecaster's limit is {MAX_ARRAY_ELEMENTS:,} elements"
        )


class Forecaster:
    """Forecasts a stream online, with a gated mixture of nearest-neighbour, model-tree and marginal experts.

    `space` describes a row, and `names` names its channels. `options` are the fields of `Options`, and `config`
    holds the tuning constants.
    """

    def __init__(
        self,
        space: gym.Space[Any],
        names: Sequence[str] | None = None,
        *,
        config: ForecasterConfig = DEFAULT_CONFIG,
        **options: Any,
    ) -> None:
        self.channels = ObservationEncoder(space, names)
        self.options = Options(**options)
        self.config = check_config("config", config, ForecasterConfig)
        channel_count = self.channels.channel_count
        if names is not None and (len(names) != channel_count or len(set(names)) != channel_count):
            raise ValueError(
                f"names must give {channel_count} different names, one for each channel, not {names!r}"
            )
        columns = create_columns(self.channels)
        _check_limits(columns, self.options)

        # Pages are committed only as rows are written. The rows beyond the capacity are for multi-step forecasts.
        self.buffer = ReplayBuffer(len(columns), int(self.options.capacity))
        self.buffer.reserve(self.buffer.capacity + MAX_STEPS)
        self._engine = create_engine(self.buffer.storage.values, columns, self.options, self.config)
        self._tree_expert = TreeExpert(self.channels.is_categorical, int(self.options.history), self.config)
        self._next_refit_row_count = 2
        # Plain tuples, for `forecast_rows`.
        self._config_values = tuple(
            tuple(value) if isinstance(value, tuple) else value for value in self.config
        )
        self._lock = RLock()  # a forecast uses the engine's workspace, and the rows after the buffer's

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_lock"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=RLock())

    @property
    def compared(self) -> int:
        """The comparison count: how many neighbours have been compared exactly."""
        return int(self._engine.comparison_count[0])

    def observe(self, row: Any, start: bool = False) -> None:
        """Learn from the next row. With `start` it begins a new episode, and has no predecessor."""
        self._learn_rows(self.channels.encode(row, is_training=True)[None], start)

    def observe_many(self, rows: Any, start: bool = False) -> OneStepPredictions:
        """Observe rows in order, batched as a vector environment's are. If any is invalid, none is learned from."""
        batch_shape = self.channels.get_batch_shape(rows)
        if not batch_shape:
            raise ValueError(
                "rows must be a batch, with the rows along its first axis; for one row, use observe"
            )
        is_empty = batch_shape[0] == 0
        encoded_rows = (
            np.zeros((0, self.channels.channel_count))
            if is_empty
            else self.channels.encode(rows, batch_shape, is_training=True)
        )
        values, probabilities, actual_probabilities = self._learn_rows(encoded_rows, start)
        bits = -np.log2(np.maximum(actual_probabilities, MIN_LIKELIHOOD))
        return OneStepPredictions(values, probabilities, bits)

    def _learn_rows(self, rows: FloatArray, start: bool) -> FloatArray:
        """Learn in chunks that end at refits and evictions. Returns the outputs of `forecast_rows`."""
        buffer = self.buffer
        outputs = np.empty((OUTPUT_COUNT, *rows.shape))
        offset = 0
        while offset < len(rows):
            free_row_count = buffer.capacity - buffer.row_count
            rows_until_refit = self._next_refit_row_count - buffer.total_row_count
            chunk_size = min(len(rows) - offset, rows_until_refit, max(free_row_count, 1))
            chunk = slice(offset, offset + chunk_size)
            # Deferring Ctrl-C costs half as much as a row, and a single partly learned row does no harm.
            with self._lock, defer_interrupt() if chunk_size > 1 or free_row_count == 0 else nullcontext():
                outputs[:, chunk] = self._learn_chunk(rows[chunk], start and offset == 0)
            offset += chunk_size
        return outputs

    def _learn_chunk(self, rows: FloatArray, start: bool) -> FloatArray:
        buffer = self.buffer
        was_full = buffer.row_count == buffer.capacity
        for index, row in enumerate(rows):
            previous_row_id = -1 if start and index == 0 else buffer.total_row_count - 1
            buffer.append(row, previous_row_id, action=0)
        if was_full:  # the oldest rows were evicted, so the indices of the rest have changed
            self._engine.search.cached_counts[:] = 0
            refit_ranges(self._engine.history, buffer.row_count - 1, self.config)
        outputs = self._forecast_rows(buffer.row_count - len(rows), len(rows), is_observed=True)
        if buffer.total_row_count == self._next_refit_row_count:
            self._refit_models()
        return outputs

    def _forecast_rows(self, first_row: int, row_count: int, is_observed: bool) -> FloatArray:
        tree_predictions = self._tree_expert.predict_rows(
            self.buffer.storage, first_row, first_row + row_count
        )
        outputs = np.empty((OUTPUT_COUNT, *tree_predictions.shape))
        forecast_rows(self._engine, self._config_values, first_row, tree_predictions, is_observed, outputs)
        return outputs

    def _refit_models(self) -> None:
        buffer = self.buffer
        self._next_refit_row_count += max(1, int(self.config.refit_growth_ratio * buffer.row_count))
        refit_ranges(self._engine.history, buffer.row_count, self.config)
        if self.options.templates:
            self._tree_expert.fit_model(buffer.get_rows(), buffer.get_rows().find_transitions())

    def forecast(self, steps: int = 1) -> Prediction:
        """Forecast the next rows autoregressively, each from the forecasts before it. This learns nothing."""
        steps = check_integer("steps", steps, 1, MAX_STEPS)
        with self._lock:
            return self._forecast_steps(steps)

    def _forecast_steps(self, steps: int) -> Prediction:
        outputs = np.empty((OUTPUT_COUNT, steps, self.channels.channel_count))
        history = self._engine.history
        first_row = self.buffer.row_count
        traces = history.traces[:, -(first_row + steps) :]
        saved_traces = traces.copy() if steps > 1 else None
        try:
            for step in range(steps):
                row = first_row + step
                outputs[:, step] = self._forecast_rows(row, 1, is_observed=False)[:, 0]
                if step + 1 < steps:
                    write_row(self.buffer.storage, row, outputs[PREDICTION, step], row - 1, 0, 0.0, False)
                    update_history(history, row, self.config.match_tolerance)
        finally:
            if saved_traces is not None:
                traces[:] = saved_traces
        return Prediction(outputs[PREDICTION], outputs[PROBABILITY])

    def significance(self) -> dict[str, float]:
        """Get the channel importances: the bits per row that each one's past saves in forecasting all channels."""
        options = self.options
        if not options.scan or options.history == 0:
            raise RuntimeError(
                f"significance needs scan=True and history > 0, not scan={options.scan} and history={options.history}"
            )
        gains = compute_channel_gains(self._engine, int(options.history), self.config)
        bits_per_row = gains / np.log(2) / max(self.buffer.total_row_count, 1)
        return dict(zip(self.channels.names, bits_per_row.tolist(), strict=True))

    def laws(self) -> list[Law]:
        """Find invariants: products and ratios of continuous channels that have stayed constant, best first."""
        rows = self.buffer.get_rows().values[:, : self.channels.channel_count]
        return find_laws(rows, ~self.channels.is_categorical, self.channels.names, self.config)

"""One fit of all components to the buffer, computed in the caller's thread or in the background."""

import math
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from predictive_agent._utils.array_reader import NamedArrays
from predictive_agent._utils.fit_cache import FitCache
from predictive_agent.algorithms import Algorithm
from predictive_agent.buffer.refit_schedule import RefitSchedule
from predictive_agent.buffer.replay_buffer import ReplayBuffer
from predictive_agent.buffer.rows import BufferView
from predictive_agent.features.extraction import FeatureKeys
from predictive_agent.features.outliers import clip_outlier_rewards, get_reward_scale
from predictive_agent.interfaces import BufferContext


class Fit:
    """The components that `algorithm` fits to `context`, kept up to date with the rows that follow.

    `stored_arrays` are from the `cache` of an equal fit, and replace its expensive steps.
    """

    def __init__(
        self,
        algorithm: Algorithm,
        context: BufferContext,
        warm_start_features: FeatureKeys,
        stored_arrays: NamedArrays | None = None,
    ) -> None:
        config = context.config
        rows = context.rows
        self.warm_start_features = warm_start_features
        self.evicted_row_count = context.evicted_row_count
        self.total_row_count = context.evicted_row_count + len(rows.values)
        """Rows ever written, at the time of the fit."""

        next_rows = rows.find_transitions()
        rewards = clip_outlier_rewards(rows.metadata[next_rows], context.settings.discount, config.outliers)
        if (rewards != rows.metadata["reward"][next_rows]).any():
            metadata = rows.metadata.copy()
            metadata["reward"][next_rows] = rewards
            rows = rows._replace(metadata=metadata)
        self.cache = FitCache(stored_arrays)
        context = replace(context, rows=rows, cache=self.cache)
        self.components = algorithm.fit_components(context, warm_start_features)
        self.cache.release_stored_arrays()

        model_fit = self.components.model_fit
        first_valid_row = max(model_fit.change_row, int(model_fit.valid_rows[0])) if model_fit else 0
        outlier_margin = (
            config.outliers.min_reward_gap_ratio
            * get_reward_scale(float(rewards.min()), float(rewards.max()))
            or math.inf
        )
        self.schedule = RefitSchedule(
            rows, first_valid_row, context.settings.review, outlier_margin, config.refit
        )

    def update_estimators(self, rows: BufferView, row: int) -> None:
        for estimator in self.components.estimators:
            estimator.observe_transition(rows, row)

    def get_next_warm_start(self) -> FeatureKeys:
        model_fit = self.components.model_fit
        return model_fit.warm_start_features if model_fit else []


class BackgroundFit:
    """Computes a `Fit` in another thread. Rows may be appended to `buffer` meanwhile, but none may be removed."""

    def __init__(
        self,
        algorithm: Algorithm,
        context: BufferContext,
        warm_start_features: FeatureKeys,
        buffer: ReplayBuffer,
    ) -> None:
        self._buffer = buffer
        self._next_row = len(context.rows.values)
        self._process_id = os.getpid()
        executor = ThreadPoolExecutor(1, "predictive-agent-refit")
        self._future = executor.submit(
            lambda: self._observe_new_rows(Fit(algorithm, context, warm_start_features))
        )
        executor.shutdown(wait=False)

    def _observe_new_rows(self, fit: Fit) -> Fit:
        while self._next_row < self._buffer.row_count:
            fit.schedule.observe_row(self._buffer.storage, self._next_row)
            fit.update_estimators(self._buffer.storage, self._next_row)
            self._next_row += 1
        return fit

    def is_done(self) -> bool:
        return self._future.done() or os.getpid() != self._process_id

    def wait_for_fit(self) -> Fit | None:
        """Return the fit, up to date with the buffer; or None in a forked process, to which the thread is lost."""
        if not self._future.done() and os.getpid() != self._process_id:
            return None
        return self._observe_new_rows(self._future.result())

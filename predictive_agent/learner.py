"""The learner: it owns the replay buffer, schedules the refits, and asks the estimators."""

import time
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from threading import RLock
from typing import NamedTuple

import numpy as np

from predictive_agent._utils.array_reader import NamedArrays
from predictive_agent._utils.arrays import BoolArray, FloatArray, IntArray
from predictive_agent._utils.interrupts import defer_interrupt
from predictive_agent.algorithms import Algorithm
from predictive_agent.buffer.episodes import Episode
from predictive_agent.buffer.eviction import select_evictions
from predictive_agent.buffer.replay_buffer import ReplayBuffer, get_row_bytes
from predictive_agent.buffer.rows import INBORN_PRIORITY, BufferView, pack_episode_step
from predictive_agent.config import Config, Settings
from predictive_agent.features.candidates import hash_observations
from predictive_agent.features.extraction import FeatureKeys
from predictive_agent.interfaces import ActionValues, BufferContext, ValueEstimator
from predictive_agent.models.fitting import ModelFitResult
from predictive_agent.refitting import BackgroundFit, Fit
from predictive_agent.spaces.actions import ActionDiscretizer


class LearnerState(NamedTuple):
    """What `Learner.restore` needs."""

    rows: BufferView
    action_values: FloatArray  # (row_count, component_count)
    capacity: int
    evicted_row_count: int
    episode_count: int
    step_count: int
    refit_row_count: int  # rows ever written at the latest refit, or 0
    warm_start_features: FeatureKeys  # that the latest refit started from
    fit_arrays: NamedArrays  # the results of that refit's expensive steps, not validated; or empty


class StateEvaluation(NamedTuple):
    """The legal actions in one state, and their values."""

    candidates: IntArray  # (candidate_count,)
    values: ActionValues
    default_index: int  # the behaviour policy's action is candidates[default_index]
    estimator: ValueEstimator | None  # that gave the values; without one they are zero


class Learner:
    """Learns from encoded observations and action indices. Everything that it knows is derived from its buffer.

    `is_categorical` has shape (channel_count,). Estimators keep scratch space, so a caller in another thread holds
    `lock`.
    """

    def __init__(
        self,
        is_categorical: BoolArray,
        discretizer: ActionDiscretizer,
        algorithm: Algorithm,
        settings: Settings,
        config: Config,
        seed: int,
        background_refit: bool = False,
    ) -> None:
        self.algorithm = algorithm
        self.settings = settings
        self.config = config
        self.background_refit = background_refit
        self.lock = RLock()
        self.action_count = discretizer.action_count
        self.step_count = 0
        """Transitions ever added."""
        self.removal_count = 0
        """Calls of `remove_transitions`, each of which changes the row ids."""
        self._action_values = discretizer.values
        component_count = discretizer.values.shape[1]
        capacity = settings.capacity
        if capacity == Settings.capacity:
            row_bytes = get_row_bytes(len(is_categorical), component_count, self.action_count)
            capacity = min(capacity, config.retention.max_default_bytes // row_bytes)
        hash_rows = partial(hash_observations, is_categorical=is_categorical, config=config)
        evict = partial(select_evictions, hash_rows=hash_rows, settings=settings, config=config.retention)
        self.buffer = ReplayBuffer(len(is_categorical), capacity, evict, component_count)
        self._create_context = partial(
            BufferContext,
            is_categorical=is_categorical,
            action_components=discretizer.components,
            settings=settings,
            config=config,
            seed=seed,
        )
        self._first_transition_count = config.refit.first_transition_count if algorithm.has_model else 1
        self._all_actions = np.arange(self.action_count)
        self._fit: Fit | None = None
        self._background_fit: BackgroundFit | None = None
        self._warm_start_features: FeatureKeys = []  # for a refit that has no earlier fit to take them from
        self._is_refitting = False

    # Updates

    def add_row(
        self,
        observation: FloatArray,
        previous_row_id: int = -1,
        action: int = -1,
        reward: float = 0,
        terminated: bool = False,
        is_legal: BoolArray | None = None,
    ) -> int:
        """Append a row as `ReplayBuffer.append` does, and learn from it. Return its row id."""
        buffer = self.buffer
        with self.lock:
            if self._background_fit and (
                self._background_fit.is_done() or buffer.row_count == buffer.capacity
            ):
                self._adopt_background_fit()
            action_values = self._action_values[action] if action >= 0 else 0
            row_id = buffer.append(
                observation, previous_row_id, action, reward, terminated, is_legal, action_values
            )
            if previous_row_id >= 0:
                self.step_count += 1
            self._observe_newest_row(self.background_refit)
        if self._background_fit:
            time.sleep(0)  # releases the GIL; a caller that never waits would otherwise starve the refit
        return row_id

    def _observe_newest_row(self, in_background: bool) -> None:
        buffer, fit = self.buffer, self._fit
        row = buffer.row_count - 1
        if fit:
            fit.schedule.observe_row(buffer.storage, row)
            is_due = fit.schedule.is_due() or self._is_invalidated()
        else:
            is_due = (
                self._is_refitting
                or buffer.total_row_count - buffer.episode_count >= self._first_transition_count
            )
        if is_due and not in_background:
            self.refit()
            return
        if is_due and not self._background_fit and (context := self._get_context()):
            warm_start_features = fit.get_next_warm_start() if fit else self._warm_start_features
            self._background_fit = BackgroundFit(self.algorithm, context, warm_start_features, buffer)
        if fit:
            fit.update_estimators(buffer.storage, row)

    @defer_interrupt()
    def add_episodes(self, episodes: Iterable[Episode], pinned: bool) -> None:
        """Append whole episodes, and refit. `pinned` ones are exempt from eviction."""
        buffer = self.buffer
        with self.lock:
            self._adopt_background_fit()
            for observations, masks, actions, action_values, rewards, is_terminated in episodes:
                row_id = buffer.append(observations[0], is_legal=masks[0])
                for step, action in enumerate(actions.tolist()):
                    terminated = is_terminated and step == len(actions) - 1
                    row_id = buffer.append(
                        observations[step + 1],
                        row_id,
                        action,
                        rewards[step],
                        terminated,
                        masks[step + 1],
                        action_values[step],
                    )
                    if pinned:
                        buffer.storage.metadata["retention_priority"][buffer.row_count - 1] = INBORN_PRIORITY
                self.step_count += len(actions)
            self.refit()

    def remove_transitions(self, episode_steps: Iterable[tuple[int, int]], open_row_id: int = -1) -> int:
        """Erase the transitions that start at these episodes and steps, and discard the fit. Call `refit` next.

        Returns the new id of the row `open_row_id`, or -1 if that has been erased.
        """
        buffer = self.buffer
        with self.lock, defer_interrupt():
            self._adopt_background_fit()
            metadata = buffer.get_rows().metadata
            keys = [pack_episode_step(episode, step + 1) for episode, step in episode_steps]
            next_rows = np.flatnonzero(
                np.isin(pack_episode_step(metadata["episode"], metadata["episode_step"]), keys)
            )
            open_row = max(open_row_id - buffer.evicted_row_count, -1)
            new_indices = buffer.erase_transitions(next_rows, open_row)
            self.removal_count += 1
            self._fit = None
            self._warm_start_features = []
            self._is_refitting = True
        if open_row < 0 or new_indices[open_row] < 0:
            return -1
        return buffer.evicted_row_count + int(new_indices[open_row])

    def refit(self) -> None:
        """Fit all components to the buffer. If Ctrl-C stops this, `finish_interrupted_refit` repeats it."""
        with self.lock:
            self._adopt_background_fit()
            self._is_refitting = True
            if self._fit:
                self._warm_start_features = self._fit.get_next_warm_start()
            self._fit = None  # frees the old MDP before the new one is built
            if context := self._get_context():
                self._fit, self._is_refitting = Fit(self.algorithm, context, self._warm_start_features), False
            self._is_refitting = False

    def refit_if_stale(self) -> None:
        """Refit unless very few rows have been added since the last fit."""
        with self.lock:
            self._adopt_background_fit()
            self.finish_interrupted_refit()
            if self._fit is None or self._fit.schedule.is_stale():
                self.refit()

    def finish_interrupted_refit(self, needs_rows: bool = True) -> None:
        """Make up a refit that Ctrl-C stopped, or kept from following an eviction. Call it before any query.

        A query that does not need the fit's row indices need not wait for a background refit.
        """
        if (self._is_refitting or self._is_invalidated()) and (needs_rows or not self._background_fit):
            with self.lock:
                self._adopt_background_fit()
                if self._is_refitting or self._is_invalidated():
                    self.refit()

    def _adopt_background_fit(self) -> None:
        """Wait for the background refit, if there is one, and use its result."""
        if background_fit := self._background_fit:
            with defer_interrupt():
                self._background_fit = None
                if fit := background_fit.wait_for_fit():
                    self._fit = fit
                    self._is_refitting = False

    def _is_invalidated(self) -> bool:
        """Return whether an eviction has shifted the row indices that the fit holds."""
        return self._fit is not None and self.buffer.evicted_row_count > self._fit.evicted_row_count

    def _get_context(self) -> BufferContext | None:
        rows = self.buffer.get_rows()
        return (
            self._create_context(rows, self.buffer.evicted_row_count)
            if len(rows.find_transitions())
            else None
        )

    def restore(self, state: LearnerState) -> None:
        """Reproduce the fit of a saved learner: repeat its last refit, and observe each row since."""
        buffer = self.buffer
        row_count = len(state.rows.values)
        buffer.storage = state.rows
        buffer.action_values = state.action_values
        buffer.capacity = state.capacity
        buffer.evicted_row_count = state.evicted_row_count
        buffer.episode_count = state.episode_count
        self.step_count = state.step_count
        self._warm_start_features = state.warm_start_features
        # Without a model, a fit depends on the rows alone.
        refit_row_count = (
            state.refit_row_count if self.algorithm.has_model else state.evicted_row_count + row_count
        )
        if refit_row_count:
            buffer.row_count = refit_row_count - state.evicted_row_count
            self._restore_fit(state.fit_arrays)
            while buffer.row_count < row_count:
                buffer.row_count += 1
                self._observe_newest_row(in_background=False)
        buffer.row_count = row_count

    def _restore_fit(self, fit_arrays: NamedArrays) -> None:
        """Repeat the refit with the results in `fit_arrays`, or from the buffer alone if any of them is invalid."""
        if fit_arrays and (context := self._get_context()):
            with suppress(ValueError, LookupError, ArithmeticError, MemoryError):
                self._fit = Fit(self.algorithm, context, self._warm_start_features, fit_arrays)
                return
        self.refit()

    # Queries

    @property
    def model_fit(self) -> ModelFitResult | None:
        return self._fit.components.model_fit if self._fit else None

    @property
    def uses_history(self) -> bool:
        """Whether the values depend on earlier rows of the episode."""
        return self._fit is not None and self._fit.components.uses_history

    def get_state(self, include_fit: bool = False) -> LearnerState:
        buffer = self.buffer
        return LearnerState(
            rows=buffer.get_rows(),
            action_values=buffer.action_values[: buffer.row_count],
            capacity=buffer.capacity,
            evicted_row_count=buffer.evicted_row_count,
            episode_count=buffer.episode_count,
            step_count=self.step_count,
            refit_row_count=self._fit.total_row_count if self._fit else 0,
            warm_start_features=self._fit.warm_start_features if self._fit else self._warm_start_features,
            fit_arrays=self._fit.cache.encode_results() if self._fit and include_fit else {},
        )

    def predict_legal_actions(self, rows: BufferView, row: int) -> BoolArray | None:
        """Return the actions that were legal in matching states, or None if no action has been masked."""
        return self._fit.components.behavior_model.predict_legal_actions(rows, row) if self._fit else None

    def evaluate_state(
        self, rows: BufferView, row: int, explore: bool, is_legal: BoolArray | None, out: ActionValues
    ) -> StateEvaluation:
        """Estimate the values of the legal actions at `row`. `out`, with room for all actions, is the scratch space."""
        candidates = self._all_actions
        if is_legal is not None:
            candidates = candidates[is_legal]
            out = ActionValues(*(array[: len(candidates)] for array in out))
        if self._fit:
            components = self._fit.components
            for estimator in components.estimators:
                if not estimator.estimate_action_values(rows, row, candidates, explore, out):
                    continue
                if components.cycle_penalty:
                    components.cycle_penalty.apply(rows, row, candidates, explore, out)
                default_index = components.behavior_model.predict_action(rows, row)
                if is_legal is not None:
                    # In place of an illegal default action, the most frequent legal one is the best imitation.
                    is_default_legal = is_legal[default_index]
                    default_index = int(
                        candidates.searchsorted(default_index)
                        if is_default_legal
                        else out.visit_counts.argmax()
                    )
                return StateEvaluation(candidates, out, default_index, estimator)
        for array in out:
            array[:] = 0
        return StateEvaluation(candidates, out, 0, None)

"""The diary agent's estimator: episodic control, by an exhaustive scan of the buffer and without a model.

The rows after the most similar histories vote on the next row. An action's Q is the mean Monte Carlo return of its
transitions that best match the history extended by that row.
"""

from typing import NamedTuple

import numpy as np

from predictive_agent._utils.arrays import BoolArray, FloatArray, IntArray
from predictive_agent._utils.jit import jit_allocating
from predictive_agent.buffer.returns import compute_monte_carlo_returns, compute_periodic_return
from predictive_agent.buffer.rows import ACTION_COLUMN, TIMESTEP_COLUMN, BufferView
from predictive_agent.features.extraction import FEATURE_DTYPE
from predictive_agent.features.outliers import clip_outlier_rewards, find_inlier_range
from predictive_agent.interfaces import ActionValues, BufferContext, Evidence, FeatureValues
from predictive_agent.regression.nearest_neighbors import compute_weighted_mode, compute_window_similarities


class Matches(NamedTuple):
    next_observation: FloatArray  # (channel_count,): the prediction
    indices: IntArray  # of the transitions that match best among those with their action
    is_best_overall: BoolArray  # (action_count,): whether no other action has a better match


class NearestNeighborEstimator:
    """Implements `ValueEstimator` and `BehaviorModel`."""

    def fit(self, context: BufferContext) -> None:
        self._settings = context.settings
        self._config = context.config.nearest_neighbor
        self._outlier_config = context.config.outliers
        self._action_count = context.action_count
        self._relative_tolerances = np.where(
            np.append(context.is_categorical, True), 0, self._config.match_tolerance
        )
        self._column_weights = np.append(
            np.ones(len(context.is_categorical)), context.settings.own_weight
        ).astype(np.float32)
        # The ranges without outliers are found once for each fit, and the others at each row.
        columns = context.rows.values[:, :TIMESTEP_COLUMN].T
        self._inlier_widths = np.full(len(columns), np.inf)
        for index in np.flatnonzero(self._relative_tolerances):
            low, high = find_inlier_range(columns[index], self._outlier_config)
            if high - low < np.ptp(columns[index]):
                self._inlier_widths[index] = high - low
        self._index_rows(context.rows)

    def observe_transition(self, rows: BufferView, row: int) -> None:
        self._index_rows(rows.slice_rows(row + 1))

    def _index_rows(self, rows: BufferView) -> None:
        columns = np.ascontiguousarray(rows.values[:, :TIMESTEP_COLUMN].T)
        tolerances = self._relative_tolerances * np.minimum(np.ptp(columns, axis=1), self._inlier_widths)
        previous_rows = rows.metadata["previous_row"].copy()
        batch = rows.get_batch(np.flatnonzero(previous_rows >= 0))
        rewards = clip_outlier_rewards(
            rows.metadata[batch.next_rows], self._settings.discount, self._outlier_config
        )
        batch = batch._replace(rewards=rewards.astype(np.float32))
        # One assignment, so that Ctrl-C cannot leave arrays of different sizes.
        self._rows, self._columns, self._tolerances, self._previous_rows, self._batch = (
            rows,
            columns,
            tolerances,
            previous_rows,
            batch,
        )

    def predict_legal_actions(self, rows: BufferView, row: int) -> BoolArray | None:
        """Return the latest mask among the rows that match the current observation best."""
        if not self._rows.has_masks or not len(masked_rows := np.flatnonzero(self._rows.masks.any(axis=1))):
            return None
        window = _read_window(rows, row, 1)
        window[0, -1] = np.nan  # the previous action is ignored
        best_row = masked_rows[self._find_latest_best(self._compute_similarities(window)[masked_rows])]
        return self._rows.get_legal_actions(best_row, self._action_count)

    def predict_action(self, rows: BufferView, row: int) -> int:
        similarities = self._compute_similarities(self._read_window(rows, row))[self._batch.rows]
        if self._settings.latest:
            return int(self._batch.actions[self._find_latest_best(similarities)])
        votes = np.bincount(self._batch.actions, similarities)
        return int(votes.argmax() if votes.any() else self._batch.actions.min())

    def estimate_action_values(
        self, rows: BufferView, row: int, candidates: IntArray, explore: bool, out: ActionValues
    ) -> bool:
        batch = self._batch
        discount = self._settings.discount
        matches = self._find_matches(rows, row)
        actions = batch.actions[matches.indices]
        counts = np.bincount(actions, minlength=self._action_count)
        is_tried = counts > 0
        if self._settings.periodic:
            latest_indices = np.zeros(self._action_count, np.int64)
            np.maximum.at(latest_indices, actions, matches.indices)
            returns = np.array(
                [
                    compute_periodic_return(batch.rewards[start:], discount)
                    for start in latest_indices[is_tried]
                ]
            )
        else:
            sums = np.bincount(
                actions, compute_monte_carlo_returns(batch, discount)[matches.indices], self._action_count
            )
            returns = sums[is_tried] / counts[is_tried]
        q_values = np.full(self._action_count, returns.min())
        optimistic = np.full(self._action_count, returns.max() if explore else returns.min())
        q_values[is_tried] = optimistic[is_tried] = returns
        if self._settings.latest and explore:
            # One transition from a dissimilar state must not rule an action out.
            mean_value = batch.rewards.mean() / (1 - discount)
            optimistic = np.where(matches.is_best_overall, optimistic, np.maximum(optimistic, mean_value))
        out.q_values[:] = q_values[candidates]
        out.optimistic_q_values[:] = optimistic[candidates]
        out.visit_counts[:] = 0  # the trial action is uniform
        return True

    def get_evidence(self, buffer_rows: BufferView, rows: BufferView, row: int, action: int) -> Evidence:
        matches = self._find_matches(rows, row)
        batch = self._batch.select(matches.indices[self._batch.actions[matches.indices] == action][::-1])
        count = max(batch.size, 1)
        is_as_predicted = (
            buffer_rows.values[batch.next_rows, :ACTION_COLUMN] == matches.next_observation
        ).all(axis=1)
        channels = np.zeros(rows.channel_count, FEATURE_DTYPE)
        channels["channel"] = np.arange(rows.channel_count)
        channels["unit"] = 1
        channels["min_level"], channels["max_level"] = -np.inf, np.inf
        return Evidence(
            source="a scan of the protocol",
            transitions=batch.next_rows,
            state=FeatureValues(channels, rows.values[row, :ACTION_COLUMN]),
            next_state=FeatureValues(channels, matches.next_observation),
            probability=float(is_as_predicted.sum() / count),
            reward=float(batch.rewards.sum() / count),
            termination_probability=float(batch.terminated.sum() / count),
        )

    def _find_matches(self, rows: BufferView, row: int) -> Matches:
        batch = self._batch
        window = self._read_window(rows, row)
        similarities = self._compute_similarities(window)[batch.rows]
        observations = self._columns[:-1]
        if self._settings.latest:
            next_observation = observations[:, batch.next_rows[self._find_latest_best(similarities)]]
        else:
            modes = [compute_weighted_mode(column[batch.next_rows], similarities) for column in observations]
            next_observation = np.array(modes)

        # Transitions are ranked within their action, so the new row's action is NaN, which matches nothing.
        next_window = np.vstack([np.append(next_observation, np.nan), window[: self._settings.history]])
        similarities = self._compute_similarities(next_window)[batch.next_rows]
        best_similarities = np.zeros(self._action_count, np.float32)
        np.maximum.at(best_similarities, batch.actions, similarities)
        tolerance = self._config.tie_tolerance
        indices = np.flatnonzero(similarities >= best_similarities[batch.actions] - tolerance)
        return Matches(next_observation, indices, best_similarities >= best_similarities.max() - tolerance)

    def _read_window(self, rows: BufferView, row: int) -> FloatArray:
        return _read_window(rows, row, self._settings.history + 1)

    def _compute_similarities(self, window: FloatArray) -> FloatArray:
        return compute_window_similarities(
            self._columns, self._previous_rows, window, self._tolerances, self._column_weights
        )

    def _find_latest_best(self, similarities: FloatArray) -> int:
        return int(np.flatnonzero(similarities >= similarities.max() - self._config.tie_tolerance)[-1])


@jit_allocating
def _read_window(rows: BufferView, row: int, max_length: int) -> FloatArray:
    """Return up to `max_length` rows of one episode, from `row` backwards, without the timestep column."""
    length = min(max_length, int(rows.values[row, TIMESTEP_COLUMN]) + 1)
    window = np.empty((length, rows.values.shape[1] - 1))
    for lag in range(length):
        if row < 0:
            return window[:lag]
        for column in range(window.shape[1]):
            window[lag, column] = rows.values[row, column]
        row = rows.metadata[row].previous_row
    return window

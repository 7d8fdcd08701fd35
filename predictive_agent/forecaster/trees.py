"""The model-tree expert: the agent's transition model, on a stream without actions or rewards."""

from typing import NamedTuple

import numpy as np
from gymnasium import spaces

from predictive_agent._utils.arrays import BoolArray, FloatArray, IntArray
from predictive_agent.buffer.rows import ACTION_COLUMN, TIMESTEP_COLUMN, BufferView
from predictive_agent.config import Config
from predictive_agent.features.candidates import create_candidates
from predictive_agent.features.extraction import is_observation_feature, read_states
from predictive_agent.forecaster.config import ForecasterConfig
from predictive_agent.interfaces import DynamicsModel
from predictive_agent.models.fitting import fit_dynamics_model
from predictive_agent.spaces.actions import ActionDiscretizer


class FittedTrees(NamedTuple):
    """A model, and how to decode its features at lag 0. The arrays have shape (predicted_channel_count,)."""

    model: DynamicsModel
    feature_indices: IntArray
    channels: IntArray
    origins: FloatArray
    units: FloatArray

    @classmethod
    def from_model(cls, model: DynamicsModel) -> FittedTrees:
        feature_indices = np.flatnonzero(model.features["lag"] == 0)
        features = model.features[feature_indices]
        channels = features["channel"].astype(np.intp)
        return cls(model, feature_indices, channels, features["origin"], features["unit"])


class TreeExpert:
    """Predicts a buffer's first columns, which `is_categorical`, of shape (channel_count,), describes."""

    def __init__(self, is_categorical: BoolArray, lag_count: int, config: ForecasterConfig) -> None:
        self._is_categorical = is_categorical
        self._max_lag = max(lag_count - 1, 0)
        self._config = config
        self._trees: FittedTrees | None = None

    def fit_model(self, rows: BufferView, next_rows: IntArray) -> None:
        """Fit the trees from scratch to the transitions that end at the indices `next_rows`."""
        if not self._is_categorical.all():
            # An episode's first row has no difference, and the zero in its place would bias a linear fit.
            next_rows = next_rows[rows.metadata["episode_step"][next_rows] > 1]
        if len(next_rows) < self._config.min_tree_transitions:
            return
        next_rows = next_rows[-self._config.max_tree_transitions :]
        channel_count = len(self._is_categorical)
        channel_values = np.ascontiguousarray(
            rows.values[:, [*range(channel_count), ACTION_COLUMN, TIMESTEP_COLUMN]]
        )
        channel_rows = BufferView(channel_values, rows.metadata)
        model_config = Config(outliers=self._config.outliers)
        candidates = create_candidates(channel_rows, self._is_categorical, self._max_lag, model_config)
        candidates = candidates[is_observation_feature(channel_rows, candidates)]
        if len(candidates) > 0:
            action_components = ActionDiscretizer(spaces.Discrete(1)).components
            result = fit_dynamics_model(
                channel_rows, next_rows, candidates, action_components, self._max_lag, [], model_config
            )
            self._trees = FittedTrees.from_model(result.model)

    def predict_rows(self, rows: BufferView, start_row: int, stop_row: int) -> FloatArray:
        """Predict each row from those before it: shape (row_count, channel_count), NaN where there is no tree."""
        predictions = np.full((stop_row - start_row, len(self._is_categorical)), np.nan)
        trees = self._trees
        if trees is None:
            return predictions
        states = read_states(rows, np.arange(start_row - 1, stop_row - 1), trees.model.features)
        next_states, _, _ = trees.model.predict_transitions(states, np.zeros(len(states), np.int64))
        current_features = next_states.take(trees.feature_indices, axis=1)
        predictions[:, trees.channels] = trees.origins + current_features * trees.units
        return predictions

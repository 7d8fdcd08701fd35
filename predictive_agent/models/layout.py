"""The input columns of the model's trees for one selection of features, and the splits on them."""

import itertools
from typing import NamedTuple

import numpy as np

from predictive_agent._utils.arrays import FloatArray, IntArray, RecordArray
from predictive_agent.config.models import ModelConfig
from predictive_agent.regression.model_tree import GROUP_COLUMN, SPLIT_CANDIDATE_DTYPE, ZERO_COLUMN

ACTION_INDEX_COLUMN = GROUP_COLUMN


class SplitCandidates(NamedTuple):
    splits: RecordArray
    fallback_splits: RecordArray


class InputLayout:
    """An input is: zero, the action's index, its components, its linear terms, the state, the predicted next state.

    `action_components` has shape (action_count, component_count).
    """

    def __init__(self, features: RecordArray, action_components: FloatArray, config: ModelConfig) -> None:
        self.features = features
        self._config = config
        self.action_inputs = _create_action_inputs(action_components, config)
        """The columns before the state, of shape (action_count, state_start)."""
        self.is_low_dimensional = len(features) <= config.max_low_dimensional_count
        self.state_start = self.action_inputs.shape[1]
        self.next_state_start = self.state_start + len(features)
        self.column_count = self.next_state_start + len(features)
        self.current_features = np.flatnonzero(features["lag"] == 0)
        """The indices of the features that need a tree. The others are shifted from smaller lags."""
        linear_start = ACTION_INDEX_COLUMN + 1 + action_components.shape[1]
        self.action_columns = list(range(ACTION_INDEX_COLUMN + 1, linear_start))
        self.state_columns = list(range(self.state_start, self.next_state_start))
        self.discrete_columns: list[int] = (
            self.state_start + np.flatnonzero(features["is_discrete"])
        ).tolist()
        continuous_columns = self.state_start + np.flatnonzero(~features["is_discrete"])
        self.linear_columns: IntArray = np.zeros(0, np.int32)
        if 0 < len(continuous_columns) <= config.max_low_dimensional_count:
            self.linear_columns = np.array(
                [*range(linear_start, self.state_start), *continuous_columns], np.int32
            )

    def create_inputs(self, states: FloatArray, actions: IntArray, next_states: FloatArray) -> FloatArray:
        """Return an array of shape (len(states), column_count)."""
        return np.hstack([self.action_inputs[actions], states, next_states])

    def create_state_inputs(self, states: FloatArray) -> FloatArray:
        """Like `create_inputs`, with zeros for the action, for a tree that reads only the state."""
        return np.hstack([np.zeros((len(states), self.state_start), np.float32), states, states])

    def get_feature_index(self, column: int) -> int | None:
        """Return the feature that a state or next-state column holds, or None for another column."""
        return (column - self.state_start) % len(self.features) if column >= self.state_start else None

    def create_splits(
        self, columns: list[int], action_dependent_columns: list[int], always_compare: bool = False
    ) -> SplitCandidates:
        """Return the splits on `columns` and, unless `action_dependent_columns` is empty, on the action.

        Those columns are compared with each discrete feature if there are few, or if `always_compare` is set.
        """
        config = self._config
        action_count = len(self.action_inputs)
        has_distinct_components = len(self.action_columns) > 1 or action_count > 2
        component_columns = self.action_columns if has_distinct_components else []
        if action_dependent_columns:
            columns = [ACTION_INDEX_COLUMN, *component_columns, *columns]
        cost = np.log(len(columns) + 1) + config.base_split_cost
        splits = [
            (
                column,
                1,
                ZERO_COLUMN,
                cost + config.action_component_split_cost if column in component_columns else cost,
            )
            for column in columns
        ]
        few_discrete = (
            self.discrete_columns if len(self.discrete_columns) <= config.max_low_dimensional_count else []
        )
        if config.use_difference_splits:
            compared_columns = self.discrete_columns if always_compare else few_discrete
            pairs = [
                *itertools.combinations(few_discrete, 2),
                *itertools.product(action_dependent_columns, compared_columns),
            ]
            splits += [(first, 1, second, cost + config.difference_split_cost) for first, second in pairs]
        # action_count * feature - action identifies the pair of a feature's value and an action.
        joint_splits = [(column, action_count, ACTION_INDEX_COLUMN, cost) for column in few_discrete]
        fallback_splits = joint_splits if action_dependent_columns else []
        return SplitCandidates(
            np.array(splits, SPLIT_CANDIDATE_DTYPE), np.array(fallback_splits, SPLIT_CANDIDATE_DTYPE)
        )


def _create_action_inputs(components: FloatArray, config: ModelConfig) -> FloatArray:
    action_count = len(components)
    linear_terms = (
        np.eye(action_count)[:, 1:] if action_count <= config.max_one_hot_action_count else components
    )
    columns: list[np.ndarray] = [
        np.zeros(action_count),
        np.arange(action_count),
        components,
        linear_terms * config.action_input_scale,
    ]
    return np.column_stack(columns).astype(np.float32)

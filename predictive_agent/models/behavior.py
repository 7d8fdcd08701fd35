"""The behaviour policy: behaviour cloning of the agent's own recent actions with one model tree."""

import numpy as np

from predictive_agent._utils.arrays import BoolArray, FloatArray, RecordArray
from predictive_agent._utils.jit import DirectCall, jit
from predictive_agent.buffer.rows import BufferView, TransitionBatch
from predictive_agent.config.regression import TreeConfig
from predictive_agent.features.extraction import read_state, read_states
from predictive_agent.models.layout import InputLayout
from predictive_agent.models.masks import MaskModel, fill_row_mask
from predictive_agent.models.tree_sets import create_tree_spec
from predictive_agent.regression.model_tree import ZERO_COLUMN, find_leaf
from predictive_agent.regression.tree_grower import TreeGrower


def fit_behavior_tree(
    layout: InputLayout, rows: BufferView, batch: TransitionBatch, config: TreeConfig
) -> RecordArray:
    """Return the nodes of a tree that predicts the actions of `batch` from the states."""
    inputs = layout.create_state_inputs(read_states(rows, batch.rows, layout.features))
    base_columns = [ZERO_COLUMN, *(layout.discrete_columns if layout.is_low_dimensional else [])]
    splits = layout.create_splits(layout.state_columns, [])
    return (
        TreeGrower(inputs, config)
        .grow_tree(create_tree_spec(layout, batch.actions, base_columns, splits))
        .nodes
    )


class BehaviorPolicyModel:
    """Implements `BehaviorModel`."""

    def __init__(self, layout: InputLayout, nodes: RecordArray, masks: MaskModel) -> None:
        self.nodes = nodes
        self._layout = layout
        self._masks = masks
        self._evaluate_tree = DirectCall(_evaluate_tree)
        self._fill_row_mask = DirectCall(fill_row_mask)
        self._inputs = np.zeros(layout.next_state_start, np.float32)

    def predict_legal_actions(self, rows: BufferView, row: int) -> BoolArray | None:
        if self._masks.is_empty:
            return None
        is_legal = np.empty(len(self._layout.action_inputs), bool)
        self._fill_row_mask(self._masks, self._layout.features, rows, row, self._inputs, is_legal)
        return is_legal

    def predict_action(self, rows: BufferView, row: int) -> int:
        action = self._evaluate_tree(self.nodes, self._layout.features, rows, row, self._inputs)
        return min(max(action, 0), len(self._layout.action_inputs) - 1)


@jit
def _evaluate_tree(
    nodes: RecordArray, features: RecordArray, rows: BufferView, row: int, inputs: FloatArray
) -> int:
    """`inputs` is scratch space that ends with the state."""
    read_state(rows, row, features, inputs[inputs.size - features.size :])
    leaf = nodes[find_leaf(nodes, 0, inputs)]
    return int(np.float64(inputs[leaf.base_column]) + leaf.intercept)

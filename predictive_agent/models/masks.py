"""A model of the action masks, for states whose mask is not given: planned ones, and `predict` calls without one."""

from typing import NamedTuple

import numpy as np

from predictive_agent._utils.arrays import BoolArray, ByteArray, FloatArray, IntArray, RecordArray
from predictive_agent._utils.jit import jit
from predictive_agent._utils.repeats import find_sorted_key
from predictive_agent.buffer.rows import BufferView, get_mask_bit
from predictive_agent.config import Config
from predictive_agent.features.extraction import hash_state, hash_states, read_state, read_states
from predictive_agent.models.layout import InputLayout
from predictive_agent.models.tree_sets import create_tree_spec
from predictive_agent.regression.model_tree import NODE_DTYPE, ZERO_COLUMN, find_leaf
from predictive_agent.regression.tree_grower import TreeGrower


class MaskTrees(NamedTuple):
    """For each action that has been masked, a tree on the model's inputs that predicts whether it is."""

    roots: IntArray  # (action_count,), or -1
    nodes: RecordArray


class MaskModel(NamedTuple):
    trees: MaskTrees
    state_hashes: IntArray  # (state_count,), sorted: the states that were observed with a mask
    masks: ByteArray  # (state_count, byte_count): the actions that were always legal there, as packed bits

    @property
    def is_empty(self) -> bool:
        """Whether no action has ever been masked."""
        return not len(self.state_hashes)

    def predict_legal_actions(self, layout: InputLayout, rows: BufferView, indices: IntArray) -> BoolArray:
        """Return an array of shape (len(indices), action_count), in which each row has a legal action."""
        is_legal = np.empty((len(indices), len(self.trees.roots)), bool)
        inputs = np.zeros(layout.next_state_start, np.float32)
        _fill_row_masks(self, layout.features, rows, indices, inputs, is_legal)
        return is_legal


def fit_mask_model(layout: InputLayout, rows: BufferView, indices: IntArray, config: Config) -> MaskModel:
    """Fit the masks of the rows `indices`."""
    action_count = len(layout.action_inputs)
    roots = np.full(action_count, -1, np.int32)
    empty = MaskModel(
        MaskTrees(roots, np.zeros(0, NODE_DTYPE)), np.zeros(0, np.int64), np.zeros((0, 0), np.uint8)
    )
    if not rows.has_masks or not len(indices := indices[rows.masks[indices].any(axis=1)]):
        return empty
    is_always_legal = np.unpackbits(np.bitwise_and.reduce(rows.masks[indices]), count=action_count).view(bool)
    if is_always_legal.all():
        return empty

    hashes = hash_states(rows, indices, layout.features)
    order = np.argsort(hashes, kind="stable")
    state_hashes, starts = np.unique(hashes[order], return_index=True)
    masks = np.bitwise_and.reduceat(rows.masks[indices[order]], starts)

    masked_actions = np.flatnonzero(~is_always_legal)
    budget = config.model.mask_fit_budget / (max(len(layout.features), 1) * len(masked_actions))
    row_count = int(np.clip(budget, config.model.min_mask_row_count, config.model.max_row_count))
    sampled_rows = indices[:: len(indices) // row_count + 1]
    is_masked = ~rows.get_legal_actions(sampled_rows, action_count)
    grower = TreeGrower(
        layout.create_state_inputs(read_states(rows, sampled_rows, layout.features)), config.tree
    )
    splits = layout.create_splits(layout.state_columns, [])
    trees = []
    node_count = 0
    for action in masked_actions:
        nodes = grower.grow_tree(
            create_tree_spec(layout, is_masked[:, action], [ZERO_COLUMN], splits)
        ).nodes.copy()
        nodes["left_child"] += node_count
        roots[action] = node_count
        node_count += len(nodes)
        trees.append(nodes)
    return MaskModel(MaskTrees(roots, np.concatenate(trees, dtype=NODE_DTYPE)), state_hashes, masks)


@jit
def fill_legal_actions(trees: MaskTrees, inputs: FloatArray, is_legal: BoolArray) -> None:
    """Predict `is_legal`, of shape (action_count,), from one input of the model. If none would be, all are."""
    has_legal_action = False
    for action in range(is_legal.size):
        root = trees.roots[action]
        is_legal[action] = root < 0 or trees.nodes[find_leaf(trees.nodes, root, inputs)].mean <= 0.5
        has_legal_action |= is_legal[action]
    if not has_legal_action:
        for action in range(is_legal.size):
            is_legal[action] = True


@jit
def fill_row_mask(
    model: MaskModel,
    features: RecordArray,
    rows: BufferView,
    row: int,
    inputs: FloatArray,
    is_legal: BoolArray,
) -> None:
    """Fill `is_legal` from the observed state at `row`, or else from the trees. `inputs` is scratch space."""
    state = inputs[inputs.size - features.size :]
    read_state(rows, row, features, state)
    index = find_sorted_key(model.state_hashes, hash_state(features, state, 1.0))
    has_legal_action = False
    if index >= 0:
        for action in range(is_legal.size):
            is_legal[action] = get_mask_bit(model.masks, index, action)
            has_legal_action |= is_legal[action]
    if not has_legal_action:
        fill_legal_actions(model.trees, inputs, is_legal)


@jit
def _fill_row_masks(
    model: MaskModel,
    features: RecordArray,
    rows: BufferView,
    indices: IntArray,
    inputs: FloatArray,
    is_legal: BoolArray,
) -> None:
    for index in range(indices.size):
        fill_row_mask(model, features, rows, indices[index], inputs, is_legal[index])


@jit
def _fill_masks(trees: MaskTrees, inputs: FloatArray, is_legal: BoolArray) -> None:
    for index in range(len(inputs)):
        fill_legal_actions(trees, inputs[index], is_legal[index])


def predict_masks(trees: MaskTrees, layout: InputLayout, states: FloatArray) -> BoolArray:
    """Return the trees' legal actions, of shape (len(states), action_count)."""
    is_legal = np.empty((len(states), len(trees.roots)), bool)
    _fill_masks(trees, layout.create_state_inputs(states), is_legal)
    return is_legal

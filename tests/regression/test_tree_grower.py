import inspect

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from predictive_agent.config import TreeConfig
from predictive_agent.regression import tree_grower
from predictive_agent.regression.model_tree import (
    LEAF,
    SPLIT_CANDIDATE_DTYPE,
    ZERO_COLUMN,
    TreeTrainingSpec,
    find_leaf,
)
from predictive_agent.regression.tree_grower import TreeGrower


def grow_tree(inputs, targets, is_discrete, linear_columns=()):
    single_splits = [(column, 1, ZERO_COLUMN, 2.0) for column in range(2, inputs.shape[1])]
    splits = np.array([*single_splits, (2, 1, 3, 4.0)], SPLIT_CANDIDATE_DTYPE)
    spec = TreeTrainingSpec(
        targets=targets.astype(np.float32),
        is_discrete=is_discrete,
        tolerance=0.0 if is_discrete else 1.0,
        base_columns=np.array([ZERO_COLUMN, 2, 3], np.int32),
        splits=splits,
        fallback_splits=splits[:0],
        linear_columns=np.array(linear_columns, np.int32),
    )
    return TreeGrower(inputs, TreeConfig()).grow_tree(spec)


def sample_inputs(seed, row_count, level_count):
    """Return rows of five columns. The zero column and the group column are 0."""
    inputs = np.random.default_rng(seed).integers(level_count, size=(row_count, 5)).astype(np.float32)
    inputs[:, :2] = 0
    return inputs


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(0, 1_000))
def test_copies_and_differences_generalize_to_unseen_values(seed):
    def compute_targets(inputs):
        return np.where(inputs[:, 4] <= 3, inputs[:, 2] + 1, inputs[:, 3])

    inputs = sample_inputs(seed, 300, 10)
    unseen_inputs = sample_inputs(seed + 1, 50, 10)
    unseen_inputs[:, 2:4] += 100
    tree = grow_tree(inputs, compute_targets(inputs), is_discrete=True)
    leaves = tree.nodes[[find_leaf(tree.nodes, 0, row) for row in unseen_inputs]]
    predictions = unseen_inputs[np.arange(50), leaves["base_column"]] + leaves["intercept"]
    assert np.array_equal(predictions, compute_targets(unseen_inputs))
    row_leaves = np.array([find_leaf(tree.nodes, 0, row) for row in inputs])
    for leaf in np.flatnonzero(tree.nodes["kind"] == LEAF):
        rows = tree.row_order[tree.nodes[leaf]["start"] : tree.nodes[leaf]["stop"]]
        assert np.array_equal(rows, np.flatnonzero(row_leaves == leaf))


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(0, 1_000))
def test_root_of_a_continuous_tree_is_ridge_regression(seed):
    inputs = sample_inputs(seed, 100, 64)
    targets = np.random.default_rng(seed).normal(size=100).astype(np.float32)
    centered = inputs[:, 2:] - inputs[:, 2:].mean(axis=0)
    gram = centered.T @ centered + TreeConfig().ridge * np.eye(3)
    expected_slopes = np.linalg.solve(gram, centered.T @ (targets - targets.mean()))
    tree = grow_tree(inputs, targets, is_discrete=False, linear_columns=[2, 3, 4])
    assert tree.slopes[0] == pytest.approx(expected_slopes, abs=1e-5)


def test_discrete_trees_compile_no_continuous_kernel():
    def find_callee_names(kernel):
        function = inspect.unwrap(kernel)
        callees = [function.__globals__.get(name) for name in function.__code__.co_names]
        kernels = [callee for callee in callees if hasattr(callee, "dispatcher")]
        return {function.__name__}.union(*map(find_callee_names, kernels))

    continuous_names = {"fit_linear_leaf", "find_slope_split", "find_continuous_time_split"}
    assert continuous_names <= find_callee_names(tree_grower._grow_continuous_nodes)
    assert continuous_names.isdisjoint(find_callee_names(tree_grower._grow_discrete_nodes))

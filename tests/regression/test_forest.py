"""The forest's node means and out-of-bag predictions against a recursive reference implementation."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from predictive_agent._utils.rng import create_rng_state
from predictive_agent.config import ForestConfig
from predictive_agent.regression.forest import (
    ForestSamples,
    find_leaves,
    fit_node_means,
    grow_forest,
    predict_out_of_bag,
)

ROW_COUNT = 80
GROUP_COUNT = 3
TREE_COUNT = 3


def iterate_node_statistics(nodes, index, inputs, samples, is_in_node, prior_count, parent_means=None):
    """Yield the index, the means and the counts of each node under `index`.

    A group's prior is its parent's mean plus the node's shrunk mean residual. The root's is the overall mean.
    """
    groups = samples.groups[is_in_node[samples.rows]]
    targets = samples.targets[is_in_node[samples.rows]]
    if parent_means is None:
        priors = np.full(GROUP_COUNT, targets.mean())
    else:
        priors = parent_means + (targets - parent_means[groups]).sum() / (len(targets) + prior_count)
    counts = np.bincount(groups, minlength=GROUP_COUNT)
    means = (np.bincount(groups, targets, GROUP_COUNT) + prior_count * priors) / (counts + prior_count)
    yield index, means, counts
    node = nodes[index]
    if node["left_child"]:
        column = inputs[:, node["column"]]
        goes_left = (node["low"] <= column) & (column <= node["high"])
        for child, is_on_side in enumerate((goes_left, ~goes_left), node["left_child"]):
            yield from iterate_node_statistics(
                nodes, child, inputs, samples, is_in_node & is_on_side, prior_count, means
            )


@settings(derandomize=True, deadline=None, max_examples=20)
@given(st.integers(0, 999), st.sampled_from([0.1, 1.5, 20.0]))
def test_node_means_are_hierarchically_shrunk(seed, prior_count):
    rng = np.random.default_rng(seed)
    inputs = rng.integers(6, size=(ROW_COUNT, 3)).astype(np.float32)
    rows = np.flatnonzero(rng.random(ROW_COUNT) < 0.9)
    groups = rng.choice(GROUP_COUNT, len(rows), p=[0.6, 0.35, 0.05])
    targets = inputs[rows, 0] * (groups - 1) + rng.normal(size=len(rows))
    samples = ForestSamples(rows, groups, targets.astype(np.float32))
    excluded_trees = rng.integers(TREE_COUNT, size=ROW_COUNT)
    in_bag = np.arange(TREE_COUNT)[:, None] != excluded_trees
    in_bag[0, ::2] = False  # some rows are out of two bags
    forest = grow_forest(inputs, samples, GROUP_COUNT, in_bag, ForestConfig(), create_rng_state(seed))
    leaves = find_leaves(forest, inputs)
    fit_node_means(forest, samples, leaves, in_bag, prior_count)

    expected_means, expected_counts = np.full((2, *forest.means.shape), np.nan)
    for root, is_in_bag in zip(forest.roots, in_bag, strict=True):
        for index, means, counts in iterate_node_statistics(
            forest.nodes, root, inputs, samples, is_in_bag, prior_count
        ):
            expected_means[index] = means
            expected_counts[index] = counts
    assert len(forest.nodes) > 5 * TREE_COUNT
    assert np.array_equal(forest.counts, expected_counts)
    assert forest.means == pytest.approx(expected_means, abs=1e-4)

    predictions = np.empty((ROW_COUNT, GROUP_COUNT), np.float32)
    predict_out_of_bag(forest, leaves, in_bag, predictions)
    assert predictions == pytest.approx(
        expected_means[leaves].mean(axis=0, where=~in_bag[..., None]), abs=1e-4
    )

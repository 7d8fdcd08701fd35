"""The result of `fit_q_forest` as named arrays: the splits, and the leaves' values, which are all that queries read."""

import numpy as np

from predictive_agent._utils.array_reader import ArrayReader, NamedArrays
from predictive_agent.models.q_forest import FOLD_COUNT, QForest
from predictive_agent.regression.forest import FOREST_NODE_DTYPE, UNBOUNDED, Forest
from predictive_agent.regression.tree_links import compute_tree_links

LEAF, EQUAL_SPLIT, AT_MOST_SPLIT, AT_LEAST_SPLIT = range(4)
"""The stored kinds of node. A split compares one column with a pivot."""


def encode_q_forest(result: tuple[QForest, float]) -> NamedArrays:
    (forest, adds_predicted_reward), mean_td_error = result
    nodes = forest.nodes
    is_leaf = nodes["left_child"] == 0
    has_no_low = nodes["low"] == -UNBOUNDED
    conditions = [is_leaf, has_no_low, nodes["high"] == UNBOUNDED]
    return {
        "tree_count": np.array(len(forest.roots)),
        "kinds": np.select(conditions, [LEAF, AT_MOST_SPLIT, AT_LEAST_SPLIT], EQUAL_SPLIT),
        "columns": nodes["column"][~is_leaf],
        "pivots": np.where(has_no_low, nodes["high"], nodes["low"])[~is_leaf],
        "leaf_means": forest.means[is_leaf],
        "leaf_counts": forest.counts[is_leaf].astype(np.int32),
        "adds_predicted_reward": np.array(adds_predicted_reward),
        "mean_td_error": np.array(mean_td_error),
    }


def decode_q_forest(
    reader: ArrayReader, feature_count: int, action_count: int, sample_count: int, max_tree_count: int
) -> tuple[QForest, float]:
    """The means and counts of the split nodes are 0."""
    tree_count = reader.read_integer("tree_count", 1, max(max_tree_count, FOLD_COUNT))
    node_count = reader.get_size("kinds", tree_count * 2 * sample_count)
    kinds = reader.read_integers("kinds", (node_count,), np.uint8, LEAF, AT_LEAST_SPLIT)
    roots, left_children = compute_tree_links(kinds != LEAF, tree_count)
    splits, leaves = np.flatnonzero(kinds != LEAF), np.flatnonzero(kinds == LEAF)

    nodes = np.zeros(node_count, FOREST_NODE_DTYPE)
    nodes["column"][splits] = reader.read_integers("columns", splits.shape, np.int32, 0, feature_count - 1)
    pivots = reader.read_integers("pivots", splits.shape, np.int32, -UNBOUNDED, UNBOUNDED)
    nodes["low"][splits] = np.where(kinds[splits] == AT_MOST_SPLIT, -UNBOUNDED, pivots)
    nodes["high"][splits] = np.where(kinds[splits] == AT_LEAST_SPLIT, UNBOUNDED, pivots)
    nodes["left_child"][splits] = left_children
    nodes["parent"][roots] = -1
    nodes["parent"][left_children] = nodes["parent"][left_children + 1] = splits

    leaf_shape = len(leaves), action_count
    leaf_means = reader.read_floats("leaf_means", leaf_shape, np.float32)
    leaf_counts = reader.read_integers("leaf_counts", leaf_shape, np.int32, 0, sample_count)
    means, counts = np.zeros((2, node_count, action_count), np.float32)
    means[leaves] = leaf_means
    counts[leaves] = leaf_counts
    q_forest = QForest(Forest(roots, nodes, means, counts), reader.read_flag("adds_predicted_reward"))
    return q_forest, reader.read_float("mean_td_error", low=0)

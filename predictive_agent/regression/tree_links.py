"""The child links of binary trees in breadth-first order, which follow from which nodes are splits."""

import numpy as np

from predictive_agent._utils.arrays import BoolArray, IntArray


def compute_tree_links(is_split: BoolArray, tree_count: int) -> tuple[IntArray, IntArray]:
    """Return the roots of `tree_count` concatenated trees, and the left child of each split.

    Each child comes after its parent and inside its tree, so no input gives a cycle or an index out of bounds.
    Raises a ValueError unless `is_split`, of shape (node_count,), describes exactly that many complete trees.
    """
    # A tree is complete when it has one leaf more than it has splits.
    leaf_surplus = np.cumsum(1 - 2 * is_split.astype(np.int8), dtype=np.int32)
    stops = 1 + np.maximum.accumulate(leaf_surplus).searchsorted(np.arange(1, tree_count + 1, dtype=np.int32))
    bounds = np.append(0, stops)
    if bounds[-1] != len(is_split):
        raise ValueError(f"the {len(is_split)} nodes are not tree_count={tree_count} complete trees")
    tree_indices = np.repeat(np.arange(tree_count), np.diff(bounds) // 2)
    left_children = 2 * np.arange(len(tree_indices)) + tree_indices + 1
    return bounds[:-1].astype(np.int32), left_children.astype(np.int32)

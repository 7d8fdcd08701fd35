import itertools

import numpy as np
import pytest

from predictive_agent.regression.tree_links import compute_tree_links


def link_sequentially(is_split):
    """Return the roots and the left children as a grower assigns them, or None if a tree is incomplete."""
    roots, left_children = [], []
    node_count = 0
    for index, has_children in enumerate(is_split):
        if index == node_count:
            roots.append(index)
            node_count += 1
        if has_children:
            left_children.append(node_count)
            node_count += 2
    return (roots, left_children) if node_count == len(is_split) else None


@pytest.mark.parametrize("tree_count", range(4))
def test_every_short_sequence_is_linked_like_the_reference_or_rejected(tree_count):
    for node_count in range(9):
        for is_split in itertools.product([False, True], repeat=node_count):
            expected = link_sequentially(is_split)
            if expected and len(expected[0]) == tree_count:
                links = compute_tree_links(np.array(is_split, bool), tree_count)
                assert tuple(array.tolist() for array in links) == expected
            else:
                with pytest.raises(ValueError, match="complete trees"):
                    compute_tree_links(np.array(is_split, bool), tree_count)

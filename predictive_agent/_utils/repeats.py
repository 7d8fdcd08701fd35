"""Finding keys, and repeated keys, in a sequence."""

import numpy as np

from predictive_agent._utils.arrays import BoolArray, IntArray
from predictive_agent._utils.jit import jit_forceinline


def find_previous_occurrences(keys: IntArray) -> IntArray:
    """Return for each key the latest earlier index with the same key, or -1."""
    order = np.argsort(keys, kind="stable")
    previous_indices = np.full(len(keys), -1, np.int32)
    is_repeat = keys[order[1:]] == keys[order[:-1]]
    previous_indices[order[1:][is_repeat]] = order[:-1][is_repeat]
    return previous_indices


def find_conflicts(keys: IntArray, outcomes: IntArray) -> tuple[IntArray, BoolArray]:
    """Return each key's previous occurrence, and whether that had another outcome."""
    previous_indices = find_previous_occurrences(keys)
    return previous_indices, (previous_indices >= 0) & (outcomes != outcomes[previous_indices])


def index_unique(keys: IntArray) -> IntArray:
    """Return each key's index among the sorted distinct keys."""
    return np.unique(keys, return_inverse=True)[1]


@jit_forceinline
def find_sorted_key(keys: IntArray, key: int) -> int:
    """Return the index of `key` in the sorted `keys` by binary search, or -1."""
    low = 0
    high = keys.size
    while low < high:
        middle = (low + high) // 2
        if keys[middle] < key:
            low = middle + 1
        else:
            high = middle
    return low if low < keys.size and keys[low] == key else -1

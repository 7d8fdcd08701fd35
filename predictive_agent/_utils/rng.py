"""Hashing, and a counter-based random number generator whose state is an array that kernels advance."""

from typing import Any

import numpy as np

from predictive_agent._utils.arrays import IntArray
from predictive_agent._utils.jit import jit

KEY, DRAW_COUNT = range(2)
"""The entries of an `rng_state`."""


@jit
def combine_hash(key: int, value: int | np.integer[Any]) -> int:
    """Fold `value` into the non-negative hash `key`."""
    bits = (np.uint64(key) + np.uint64(np.int64(value)) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93)
    return int(np.int64((bits ^ (bits >> np.uint64(29))) >> np.uint64(1)))


@jit
def sample_uniform(rng_state: IntArray) -> float:
    """Draw from [0, 1), and advance `rng_state`."""
    rng_state[DRAW_COUNT] += 1
    bits = combine_hash(combine_hash(rng_state[KEY], rng_state[DRAW_COUNT]), rng_state[KEY])
    return (bits >> 10) / 2.0**53


def create_rng_state(*seeds: int) -> IntArray:
    """Return the state for `sample_uniform` that `seeds` determine, of shape (2,)."""
    key = np.random.SeedSequence(seeds).generate_state(1, np.uint64)[0] >> np.uint64(1)
    return np.array([key, 0], np.int64)

"""Nested values of `Dict` and `Tuple` spaces, and batches of them in Gymnasium's vector layout."""

from collections.abc import Iterator, Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

type SpacePath = tuple[Any, ...]
"""The keys and indices that lead to a leaf: a subspace that is neither a `Dict` nor a `Tuple`."""

ARRAY_SPACES = (spaces.Box, spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary)


def iterate_leaves(space: gym.Space, path: SpacePath = ()) -> Iterator[tuple[SpacePath, Any]]:
    """Yield the path and the space of each leaf."""
    if isinstance(space, spaces.Dict | spaces.Tuple):
        items = space.items() if isinstance(space, spaces.Dict) else enumerate(space)
        for key, subspace in items:
            yield from iterate_leaves(subspace, (*path, key))
    else:
        yield path, space


def get_leaf_value(value: Any, path: SpacePath) -> Any:
    for key in path:
        value = value[key]
    return value


def nest_leaf_values(space: gym.Space, leaf_values: Iterator[Any]) -> Any:
    """Return the value of `space` that has these leaves, in the order of `iterate_leaves`."""
    if isinstance(space, spaces.Dict):
        return {key: nest_leaf_values(subspace, leaf_values) for key, subspace in space.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(nest_leaf_values(subspace, leaf_values) for subspace in space)
    return next(leaf_values)


def stack_values(space: gym.Space, values: Sequence[Any]) -> Any:
    """Return a new batch, in which each array has the shape (len(values), ...), and each other leaf is a tuple.

    An array has the dtype of its space unless that would change a value, as when an integer `Box` is overstepped.
    """
    columns = (
        _stack_leaf_values(leaf, [get_leaf_value(value, path) for value in values])
        for path, leaf in iterate_leaves(space)
    )
    return nest_leaf_values(space, columns)


def _stack_leaf_values(space: gym.Space, values: list[Any]) -> Any:
    if not isinstance(space, ARRAY_SPACES):
        return tuple(values)
    batch = np.array(values)
    if batch.dtype == space.dtype:
        return batch
    converted = batch.astype(space.dtype)
    return converted if np.array_equal(converted, batch) else batch


def unstack_batch(space: gym.Space, batch: Any) -> list[Any]:
    """Return the values in a batch of any size."""
    columns = [get_leaf_value(batch, path) for path, _ in iterate_leaves(space)]
    return [nest_leaf_values(space, iter(leaf_values)) for leaf_values in zip(*columns, strict=True)]

"""A discrete action space as a vector of categorical components, and the action masks over it."""

import math
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from predictive_agent._utils.arrays import Array, BoolArray, IntArray
from predictive_agent.baselines.batches import get_leaf_value, iterate_leaves, nest_leaf_values


def is_discrete_space(space: gym.Space) -> bool:
    """Return whether every leaf is categorical or a bounded integer `Box`."""
    return all(
        isinstance(leaf, spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary)
        or (isinstance(leaf, spaces.Box) and leaf.low.dtype.kind != "f" and leaf.is_bounded())
        for _, leaf in iterate_leaves(space)
    )


def get_value_ranges(leaf: Any) -> tuple[IntArray, IntArray]:
    """Return the minimum and the number of values of each component of a discrete leaf."""
    if isinstance(leaf, spaces.Discrete):
        minima, counts = np.array(leaf.start), np.array(leaf.n)
    elif isinstance(leaf, spaces.MultiDiscrete):
        minima, counts = leaf.start, leaf.nvec
    elif isinstance(leaf, spaces.MultiBinary):
        minima, counts = np.zeros(leaf.shape), np.full(leaf.shape, 2)
    else:
        minima, counts = leaf.low, leaf.high.astype(np.int64) - leaf.low.astype(np.int64) + 1
    return minima.ravel().astype(np.int64), counts.ravel().astype(np.int64)


def create_leaf_action(leaf: Any, values: Array) -> Any:
    """Return the action of an array-valued `leaf` that has these components."""
    if isinstance(leaf, spaces.Discrete):
        return int(values[0])
    return np.asarray(values, leaf.dtype).reshape(leaf.shape)


class ActionComponents:
    """Converts between the actions of a discrete space and their zero-based indices, one for each component.

    A mask is joint, with an entry for each combination of indices in C order, or else factored as in sb3-contrib,
    with the entries of each component in turn.
    """

    def __init__(self, space: gym.Space) -> None:
        self._space = space
        self._leaves = list(iterate_leaves(space))
        minima, counts = zip(*(get_value_ranges(leaf) for _, leaf in self._leaves), strict=True)
        self._minima = np.concatenate(minima)
        self._leaf_stops = np.cumsum([len(leaf_counts) for leaf_counts in counts]).tolist()
        self.counts: list[int] = np.concatenate(counts).tolist()
        self.action_count = math.prod(self.counts)

    def get_action(self, indices: Any) -> Any:
        values = self._minima + np.asarray(indices, np.int64)
        slices = map(slice, [0, *self._leaf_stops], self._leaf_stops, strict=False)
        leaf_actions = (
            create_leaf_action(leaf, values[part])
            for (_, leaf), part in zip(self._leaves, slices, strict=True)
        )
        return nest_leaf_values(self._space, leaf_actions)

    def is_joint_mask(self, mask: BoolArray) -> bool:
        return mask.size != sum(self.counts)

    def check_mask(self, mask: BoolArray) -> None:
        """Raise `ValueError` unless `mask` has one of the two sizes and allows an action."""
        sizes = sorted({self.action_count, sum(self.counts)})
        if mask.size not in sizes:
            expected = " or ".join(map(str, sizes))
            raise ValueError(f"it has {mask.size} entries, expected {expected} for {self._space}")
        if not all(part.any() for part in self._split_mask(mask)):
            raise ValueError("it allows no action")

    def is_allowed(self, action: Any, mask: BoolArray) -> bool:
        values = np.concatenate([np.ravel(get_leaf_value(action, path)) for path, _ in self._leaves])
        indices = values.astype(np.int64) - self._minima
        if ((indices < 0) | (indices >= self.counts)).any():
            return False
        if self.is_joint_mask(mask):
            return bool(mask.reshape(self.counts)[tuple(indices)])
        return all(part[index] for part, index in zip(self._split_mask(mask), indices, strict=True))

    def sample_action(self, mask: BoolArray, rng: np.random.Generator) -> Any:
        """Return a uniformly random one of the actions that `mask` allows."""
        choices = [rng.choice(np.flatnonzero(part)) for part in self._split_mask(mask)]
        if self.is_joint_mask(mask):
            return self.get_action(np.unravel_index(choices[0], self.counts))
        return self.get_action(choices)

    def get_joint_mask(self, mask: BoolArray) -> BoolArray:
        """Return `mask` with the shape (action_count,)."""
        joint_mask, *other_parts = self._split_mask(mask)
        for part in other_parts:
            joint_mask = np.outer(joint_mask, part).ravel()
        return joint_mask

    def _split_mask(self, mask: BoolArray) -> list[BoolArray]:
        if self.is_joint_mask(mask) or len(self.counts) == 1:
            return [mask]
        return np.split(mask, np.cumsum(self.counts)[:-1])

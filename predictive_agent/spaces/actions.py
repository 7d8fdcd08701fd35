"""An action space as an indexed list of actions."""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from predictive_agent._utils.arrays import Array, BoolArray, FloatArray, IntArray
from predictive_agent.spaces.observations import (
    ObservationEncoder,
    SpacePart,
    get_category_ranges,
    iterate_leaf_spaces,
)
from predictive_agent.spaces.text import is_text_space

MAX_ACTION_COUNT = 1_024
IGNORE_MASKS_HINT = "learn(use_masking=False) ignores an environment's masks."
BOX_LEVEL_COUNTS = (5, 3, 2)
"""Levels of a continuous component: if it is the only one, and otherwise the larger of the others that fits."""


class ActionDiscretizer:
    """Enumerates every combination of the action components' values.

    An integer `Box` has all its values if they fit the limit. Otherwise a `Box` component gets a few even levels.
    """

    def __init__(self, space: spaces.Space[Any], names: Sequence[str] | None = None) -> None:
        _check_action_space(space)
        self.space = space
        self.encoder = ObservationEncoder(space, subject="action")
        self._levels = _get_levels(space, self.encoder.parts)
        self._level_counts = [len(levels) for levels in self._levels]
        self.action_count = math.prod(self._level_counts)
        self.values: FloatArray = np.array(list(itertools.product(*self._levels)), np.float64)
        """Each action, flattened, of shape (action_count, component_count)."""
        self._ranks = np.array(list(np.ndindex(*self._level_counts)))
        self.components = np.where(self.encoder.is_categorical, self.values, self._ranks).astype(np.float32)
        """The same, with the rank of its level in place of each `Box` value."""
        self._tables = {
            part.path: self.values[:, part.channels].astype(part.space.dtype).reshape(-1, *part.shape)
            for part in self.encoder.parts
        }
        if not names or len(names) != self.action_count:
            names = [_format_action(self.get_action(index)) for index in range(self.action_count)]
        self.names = list(names)

    def get_action(self, index: int | IntArray) -> Any:
        """Return the action at `index`, or a batch of actions for an array of indices."""
        return self._build_action(self.space, (), index)

    def _build_action(self, space: Any, path: tuple[Any, ...], index: int | IntArray) -> Any:
        if (table := self._tables.get(path)) is not None:
            return table.take(index, axis=0)
        if isinstance(space, spaces.Dict):
            return {key: self._build_action(subspace, (*path, key), index) for key, subspace in space.items()}
        return tuple(self._build_action(subspace, (*path, key), index) for key, subspace in enumerate(space))

    def find_indices(self, values: FloatArray) -> IntArray:
        """Return the nearest action to each row of `values`, of shape (count, component_count)."""
        ranks = [
            np.searchsorted((levels[:-1] + levels[1:]) / 2, column)
            for levels, column in zip(self._levels, values.T, strict=True)
        ]
        return np.ravel_multi_index(ranks, self._level_counts)

    def get_index(self, values: Sequence[float] | FloatArray) -> int:
        """Return the index of one flattened action, after checking that it is in the space."""
        row = np.asarray(values, np.float64).reshape(1, self.encoder.channel_count)
        self.check_values(row)
        return int(self.find_indices(row)[0])

    def check_values(self, values: FloatArray) -> None:
        """Raise a ValueError unless each row of `values` is a flattened action of the space."""
        lows = np.array([levels[0] for levels in self._levels])
        highs = np.array([levels[-1] for levels in self._levels])
        is_integer = np.concatenate(
            [np.full(math.prod(part.shape), _is_integer(part)) for part in self.encoder.parts]
        )
        margins = np.where(is_integer, 0, 1e-6 * (highs - lows))  # for float32 bounds
        is_valid = (
            (lows - margins <= values)
            & (values <= highs + margins)
            & (~is_integer | (values == np.rint(values)))
        )
        if not is_valid.all():
            row, component = np.argwhere(~is_valid)[0]
            raise ValueError(
                f"{self.encoder.names[component]} is {values[row, component]:g}, which is not in {self.space}"
            )

    def decode_mask(self, mask: Any) -> BoolArray:
        """Return whether each action is legal, of shape (action_count,).

        `mask` has an entry for each value of each component in turn, as in sb3-contrib; or an array for each
        component, as in Gymnasium; or an entry for each combination.
        """
        try:
            flags = _flatten_mask(mask, self.space)
            is_legal = flags.astype(bool)
            if flags.dtype != bool and (flags != is_legal).any():
                raise ValueError("its entries must be 0 or 1")
        except (KeyError, TypeError, ValueError) as error:
            raise ValueError(f"the action mask {mask!r} is invalid: {error}. {IGNORE_MASKS_HINT}") from error
        level_count = sum(self._level_counts)
        if len(self._levels) > 1 and is_legal.size == level_count:
            offsets = np.cumsum([0, *self._level_counts[:-1]])
            is_legal = is_legal[self._ranks + offsets].all(axis=1)
        elif is_legal.size != self.action_count:
            raise ValueError(
                f"the action mask has {is_legal.size} entries, but {self.space} needs {level_count}. "
                + IGNORE_MASKS_HINT
            )
        if not is_legal.any():
            raise ValueError(
                "the action mask allows no action; an episode with no legal action must terminate"
            )
        return is_legal

    def decode_masks(self, masks: Any, batch_size: int) -> BoolArray:
        """Return an array of shape (batch_size, action_count), from one mask for each entry of a batch."""
        if batch_size == 1 and (isinstance(masks, Mapping) or len(masks) != 1):
            masks = [masks]
        if len(masks) != batch_size:
            raise ValueError(f"there are {len(masks)} action masks for a batch of {batch_size}")
        return np.array([self.decode_mask(mask) for mask in masks])


def _flatten_mask(mask: Any, space: Any) -> Array:
    """Concatenate the masks of the components. `space` gives the order of a dictionary's."""
    if isinstance(mask, Mapping) and isinstance(space, spaces.Dict):
        return np.concatenate([_flatten_mask(mask[key], subspace) for key, subspace in space.items()])
    if isinstance(mask, tuple | list) and len(mask) and not np.isscalar(mask[0]):
        subspaces = (
            space if isinstance(space, spaces.Tuple) and len(space) == len(mask) else [None] * len(mask)
        )
        return np.concatenate([_flatten_mask(*pair) for pair in zip(mask, subspaces, strict=True)])
    return np.asarray(mask).ravel()


def _format_action(action: Any) -> str:
    if isinstance(action, dict):
        return "{" + ", ".join(f"{key}: {_format_action(value)}" for key, value in action.items()) + "}"
    return f"({', '.join(map(_format_action, action))})" if isinstance(action, tuple) else str(action)


def _is_integer(part: SpacePart) -> bool:
    return np.dtype(part.space.dtype).kind in "iub"


def _check_action_space(space: spaces.Space[Any]) -> None:
    for _, subspace in iterate_leaf_spaces(space):
        if is_text_space(subspace):
            raise TypeError(
                f"{type(subspace).__name__} actions are not supported: use Discrete, MultiDiscrete, MultiBinary or Box"
            )
        if isinstance(subspace, spaces.Box) and not subspace.is_bounded():
            raise ValueError(f"Box actions need finite bounds, and {subspace} has none")
        if math.prod(subspace.shape) > MAX_ACTION_COUNT:  # before anything is allocated for each component
            raise ValueError(f"{space} has more than the limit of {MAX_ACTION_COUNT:,} actions")


def _get_levels(space: spaces.Space[Any], parts: list[SpacePart]) -> list[Array]:
    """Return the sorted values of each action component, in float64."""
    components: list[tuple[SpacePart, Any, Any]] = []  # with their bounds
    for part in parts:
        if isinstance(part.space, spaces.Box):
            lows, highs = part.space.low.ravel(), part.space.high.ravel()
        else:
            lows, counts = get_category_ranges(part.space)
            highs = lows + counts - 1
        components += [(part, low, high) for low, high in zip(lows.tolist(), highs.tolist(), strict=True)]

    for enumerates_boxes in (True, False):
        is_enumerated = [
            _is_integer(part) and (enumerates_boxes or not isinstance(part.space, spaces.Box))
            for part, _, _ in components
        ]
        enumerated_count = math.prod(
            high - low + 1 for _, low, high in itertools.compress(components, is_enumerated)
        )
        sampled_count = is_enumerated.count(False)
        for level_count in BOX_LEVEL_COUNTS[0 if sampled_count == 1 else 1 :]:
            if enumerated_count * level_count**sampled_count <= MAX_ACTION_COUNT:
                return [
                    np.arange(low, high + 1.0)
                    if flag
                    else sample_levels(low, high, level_count, part.space.dtype)
                    for (part, low, high), flag in zip(components, is_enumerated, strict=True)
                ]
    raise ValueError(f"{space} has more than the limit of {MAX_ACTION_COUNT:,} actions")


def sample_levels(low: float, high: float, level_count: int, dtype: Any) -> FloatArray:
    """Return up to `level_count` evenly spaced values of `dtype`, in float64."""
    return np.unique(np.linspace(low, high, level_count).astype(dtype)).astype(np.float64)

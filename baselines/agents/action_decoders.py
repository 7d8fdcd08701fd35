"""Decoding the outputs of a neural policy as the actions of any Gymnasium space."""

from abc import ABC, abstractmethod
from enum import Enum, auto
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from predictive_agent._utils.arrays import Array, BoolArray
from predictive_agent.baselines.action_components import (
    ActionComponents,
    create_leaf_action,
    get_value_ranges,
    is_discrete_space,
)
from predictive_agent.baselines.batches import ARRAY_SPACES, iterate_leaves, nest_leaf_values

MAX_CATEGORY_COUNT = 4_096  # of a policy with one categorical output for all combinations of the components
MAX_ORDINAL_CATEGORY_COUNT = (
    64  # an integer Box with more values is treated as real, which exploits their order
)


class OutputKind(Enum):
    """The action spaces that an algorithm supports natively."""

    ONE_CATEGORY = auto()  # Discrete
    CATEGORICAL = auto()  # Discrete, MultiDiscrete and MultiBinary
    CONTINUOUS = auto()  # Box
    ANY = auto()


class ActionDecoder(ABC):
    output_space: gym.Space
    is_identity = False
    """Whether the environment can take the outputs as they are."""

    @abstractmethod
    def decode_output(self, output: Any) -> Any:
        """Return the environment's action for one output of the network."""

    def get_output_mask(self, mask: BoolArray | None) -> BoolArray:
        """Return the environment's mask in the layout that `MaskablePPO` needs. None allows every action."""
        raise TypeError(f"the outputs {self.output_space} cannot be masked")


class JointDecoder(ActionDecoder):
    """One category for each combination of the components."""

    def __init__(self, space: gym.Space) -> None:
        self._components = ActionComponents(space)
        self.output_space = spaces.Discrete(self._components.action_count)
        self.is_identity = self.output_space == space

    def decode_output(self, output: Any) -> Any:
        if self.is_identity:
            return int(output)
        return self._components.get_action(np.unravel_index(int(output), self._components.counts))

    def get_output_mask(self, mask: BoolArray | None) -> BoolArray:
        if mask is None:
            return np.ones(self._components.action_count, bool)
        return self._components.get_joint_mask(mask)


class FactoredDecoder(ActionDecoder):
    """An independent categorical output for each component."""

    def __init__(self, space: gym.Space) -> None:
        self._components = ActionComponents(space)
        counts = self._components.counts
        is_binary = isinstance(space, spaces.MultiBinary)
        self.output_space = spaces.MultiBinary(len(counts)) if is_binary else spaces.MultiDiscrete(counts)
        self.is_identity = self.output_space == space

    def decode_output(self, output: Any) -> Any:
        return self._components.get_action(output)

    def get_output_mask(self, mask: BoolArray | None) -> BoolArray:
        return np.ones(sum(self._components.counts), bool) if mask is None else mask


class BoxDecoder(ActionDecoder):
    """The outputs are the values of a `Box`."""

    is_identity = True

    def __init__(self, space: spaces.Box) -> None:
        self.output_space = space

    def decode_output(self, output: Any) -> Any:
        return create_leaf_action(self.output_space, output)


class ContinuousDecoder(ActionDecoder):
    """Outputs in [-1, 1]: one for each component of a `Box`, and a score for each category of the others."""

    def __init__(self, space: gym.Space) -> None:
        self._space = space
        self._leaves = [leaf for _, leaf in iterate_leaves(space)]
        widths = [
            leaf.low.size if isinstance(leaf, spaces.Box) else int(get_value_ranges(leaf)[1].sum())
            for leaf in self._leaves
        ]
        self._leaf_starts = np.cumsum(widths)[:-1]
        self.output_space = spaces.Box(-1, 1, (sum(widths),))

    def decode_output(self, output: Any) -> Any:
        leaf_outputs = np.split(np.asarray(output, np.float64), self._leaf_starts)
        return nest_leaf_values(self._space, map(_decode_leaf, self._leaves, leaf_outputs, strict=True))


def _decode_leaf(leaf: Any, outputs: Array) -> Any:
    if not isinstance(leaf, spaces.Box):
        minima, counts = get_value_ranges(leaf)
        indices = [scores.argmax() for scores in np.split(outputs, np.cumsum(counts)[:-1])]
        return create_leaf_action(leaf, minima + indices)
    low = leaf.low.ravel().astype(np.float64)
    high = leaf.high.ravel().astype(np.float64)
    fractions = (outputs + 1) / 2
    if leaf.low.dtype.kind == "f":
        values = low + fractions * (high - low)
    else:
        values = np.floor(low + fractions * (high - low + 1))  # intervals of equal width for all integers
    return create_leaf_action(leaf, np.clip(values, low, high))


def create_decoder(
    space: gym.Space, kind: OutputKind, sample_mask: BoolArray | None, format_version: int
) -> ActionDecoder | None:
    """Return the decoder for an algorithm with outputs of this `kind`, or None if it cannot act in `space`."""
    leaves = [leaf for _, leaf in iterate_leaves(space)]
    if not all(isinstance(leaf, ARRAY_SPACES) for leaf in leaves):
        return None
    boxes = [leaf for leaf in leaves if isinstance(leaf, spaces.Box)]
    if kind in (OutputKind.ONE_CATEGORY, OutputKind.CATEGORICAL):
        return _create_categorical_decoder(space, kind, sample_mask) if is_discrete_space(space) else None
    if isinstance(space, spaces.Box) and (space.low.dtype.kind == "f" or format_version == 1):
        return BoxDecoder(space)
    if not all(box.is_bounded() for box in boxes):
        return None
    if kind is OutputKind.ANY and is_discrete_space(space) and all(map(_has_few_values, boxes)):
        return _create_categorical_decoder(space, kind, None)
    return ContinuousDecoder(space) if boxes else None


def _has_few_values(box: spaces.Box) -> bool:
    return bool((box.high.astype(np.float64) - box.low < MAX_ORDINAL_CATEGORY_COUNT).all())


def _create_categorical_decoder(
    space: gym.Space, kind: OutputKind, sample_mask: BoolArray | None
) -> ActionDecoder | None:
    if isinstance(space, spaces.Discrete):
        return JointDecoder(space)
    components = ActionComponents(space)
    if sample_mask is not None and components.is_joint_mask(sample_mask):
        return JointDecoder(space)
    if kind is OutputKind.ONE_CATEGORY:
        return JointDecoder(space) if components.action_count <= MAX_CATEGORY_COUNT else None
    return FactoredDecoder(space)

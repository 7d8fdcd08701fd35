"""Inhibition of return: inputs that were just selected are suppressed, with exponential decay."""

import numpy as np
from numpy.typing import ArrayLike

from predictive_agent._utils.arrays import Array, FloatArray
from predictive_agent._utils.checks import check_number


class Feedback:
    """Inhibition of return on inputs of the given `shape`. The inhibition halves every `half_life` steps."""

    def __init__(self, shape: int | tuple[int, ...], half_life: float) -> None:
        self._decay = 0.5 ** (1 / check_number("half_life", half_life, 0.01, 1e9))
        self.inhibition = np.zeros(shape)
        """The fraction of each input that is suppressed."""

    def reset(self) -> None:
        self.inhibition[...] = 0

    def hold(self, index_or_mask: int | Array) -> None:
        """Inhibit these inputs fully."""
        self.inhibition[index_or_mask] = 1

    def step(self, inputs: ArrayLike) -> FloatArray:
        """Decay the inhibition by one step, and return the inhibited `inputs`."""
        if np.shape(inputs) != self.inhibition.shape:
            raise ValueError(f"inputs must have shape {self.inhibition.shape}, not {np.shape(inputs)}")
        self.inhibition *= self._decay
        return np.asarray(inputs) * (1 - self.inhibition)

"""The sequence decoder: it replays a motif from its code."""

import numpy as np

from predictive_agent._utils.arrays import FloatArray, IntArray
from predictive_agent._utils.checks import check_integer
from predictive_agent.memory.dictionary import MAX_CODE, UNKNOWN_CODE, Dictionary

CODE, NEXT_ROW = range(2)
"""The entries of a decoder state: the code being decoded, and the index of its next row."""


class Synthesiser:
    """A sequence decoder. It takes a code each timestep and gives a row. It has no learned state to save."""

    def __init__(self, dictionary: Dictionary) -> None:
        self.dictionary = dictionary
        self.state = self.begin()
        """The state that `step` uses unless it is given another."""

    def begin(self) -> IntArray:
        """Create the decoder state of a new episode, of shape (2,)."""
        return np.zeros(2, np.int64)

    def step(
        self, code: int = UNKNOWN_CODE, state: IntArray | None = None, *, start: bool = False
    ) -> FloatArray | None:
        """Return the next row, or None after the motif's last. A code restarts decoding, and 0 continues it."""
        state = self.state if state is None else state
        if check_integer("code", code, 0, MAX_CODE) != UNKNOWN_CODE or start:
            state[CODE] = code
            state[NEXT_ROW] = 0
        motif = self.dictionary[state[CODE]]
        if state[NEXT_ROW] >= len(motif):
            return None
        row = motif[state[NEXT_ROW]]
        state[NEXT_ROW] += 1
        return row

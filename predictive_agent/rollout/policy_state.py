"""The recurrent state of `predict`: a window of each episode's first row and its latest rows."""

from typing import NamedTuple, Self

import numpy as np

from predictive_agent._utils.arrays import BoolArray, FloatArray, IntArray
from predictive_agent._utils.jit import jit
from predictive_agent._utils.rng import DRAW_COUNT, combine_hash
from predictive_agent.buffer.rows import (
    ACTION_COLUMN,
    MAX_LAG,
    MAX_TIMESTEP,
    METADATA_DTYPE,
    TIMESTEP_COLUMN,
    BufferView,
)
from predictive_agent.policy import IndexedDecision

WINDOW_LENGTH = MAX_LAG + 2
NEWEST_ROW = WINDOW_LENGTH - 1

WINDOW_METADATA = np.zeros(WINDOW_LENGTH, METADATA_DTYPE)
"""Links each row of a window to the one before, so that it reads like a buffer."""
WINDOW_METADATA["previous_row"] = np.arange(WINDOW_LENGTH) - 1


class DecisionPoint(NamedTuple):
    """A decision, and the row after which it was made."""

    rows: BufferView
    row: int
    decision: IndexedDecision
    is_legal: BoolArray | None  # the mask that applied


class PolicyState(NamedTuple):
    windows: FloatArray  # (batch_size, WINDOW_LENGTH, channel_count + 2)
    decisions: FloatArray  # (batch_size, 6): the latest `IndexedDecision`s; an action of -1 starts an episode
    masks: tuple[BoolArray | None, ...] = ()  # that applied to them

    @classmethod
    def copy_or_create(cls, state: PolicyState | None, batch_size: int, channel_count: int) -> Self:
        shape = (batch_size, WINDOW_LENGTH, channel_count + 2)
        if state is None:
            return cls(np.zeros(shape), np.full((batch_size, len(IndexedDecision._fields)), -1.0))
        windows, decisions = state[:2]
        if windows.shape != shape:
            raise ValueError(
                f"state is not from this agent and a batch of {batch_size}; pass None to start again"
            )
        return cls(np.array(windows, np.float64, order="C"), decisions.copy())

    def get_decision(self, index: int = 0) -> IndexedDecision:
        default_action, default_q, candidate, is_greedy, candidate_q, action = self.decisions[index].tolist()
        return IndexedDecision(
            int(default_action), default_q, int(candidate), bool(is_greedy), candidate_q, int(action)
        )

    def get_decision_point(self, index: int, channel_count: int) -> DecisionPoint:
        window = np.ascontiguousarray(self.windows[index], np.float64)
        if window.shape != (WINDOW_LENGTH, channel_count + 2):
            raise ValueError("state is not from this agent's predict")
        return DecisionPoint(
            BufferView(window, WINDOW_METADATA),
            NEWEST_ROW,
            self.get_decision(index),
            self.masks[index] if self.masks else None,
        )

    def replace_action(self, action: int, index: int = 0) -> Self:
        """Return a state in which `action` was executed in place of the chosen one. -1 starts a new episode."""
        decisions = self.decisions.copy()
        decisions[index, -1] = action
        return self._replace(decisions=decisions)


@jit
def advance_window(window: FloatArray, observation: FloatArray, action: int, rng_state: IntArray) -> None:
    """Append a row, or start an episode if `action` is -1.

    `rng_state` is seeded from the row, so that a deterministic prediction is a function of its arguments.
    """
    timestep = min(window[NEWEST_ROW, TIMESTEP_COLUMN] + 1, MAX_TIMESTEP) if action >= 0 else 0
    for row in range(1, NEWEST_ROW):
        for column in range(window.shape[1]):
            window[row, column] = window[row + 1, column]
    rng_state[DRAW_COUNT] = int(timestep)
    for channel in range(observation.size):
        window[NEWEST_ROW, channel] = observation[channel]
        rng_state[DRAW_COUNT] = (
            combine_hash(rng_state[DRAW_COUNT], int(observation[channel] % 1e6 * 1e3)) >> 1
        )
    window[NEWEST_ROW, ACTION_COLUMN] = action
    window[NEWEST_ROW, TIMESTEP_COLUMN] = timestep
    if action < 0:
        for column in range(window.shape[1]):
            window[0, column] = window[NEWEST_ROW, column]

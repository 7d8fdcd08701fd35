"""When to refit. Refits are spaced geometrically, so their amortised cost for each step is constant."""

import numpy as np

from predictive_agent._utils.arrays import FloatArray
from predictive_agent._utils.jit import jit
from predictive_agent.buffer.rows import ACTION_COLUMN, BufferView
from predictive_agent.config.buffer import RefitConfig

ORDINARY_ROW, NOVEL_ROW, OUTLIER_ROW = range(3)


@jit
def classify_row(
    rows: BufferView, row: int, reward_limits: tuple[float, float, float], constant_values: FloatArray
) -> int:
    """A row is novel if it has a record reward, or changes a channel whose `constant_values` entry is not NaN.

    `reward_limits` are the record, and the bounds beyond which a reward is an outlier.
    """
    record_reward, low, high = reward_limits
    metadata = rows.metadata[row]
    if metadata.previous_row >= 0:
        if not low <= metadata.reward <= high:
            return OUTLIER_ROW
        if metadata.reward > record_reward:
            return NOVEL_ROW
    for channel in range(constant_values.size):
        if not np.isnan(constant_values[channel]) and rows.values[row, channel] != constant_values[channel]:
            return NOVEL_ROW
    return ORDINARY_ROW


class RefitSchedule:
    """The schedule that follows one refit on `rows`, of which those from `first_valid_row` on were used.

    A reward more than `outlier_margin` outside their range makes a refit due at once, since only a refit clips it.
    """

    def __init__(
        self,
        rows: BufferView,
        first_valid_row: int,
        growth_ratio: float,
        outlier_margin: float,
        config: RefitConfig,
    ) -> None:
        self._config = config
        row_count = len(rows.values)
        size = max(row_count - first_valid_row, int(row_count * config.min_size_fraction))
        self._interval = growth_ratio * (size + config.base_row_count)
        self._new_row_count = 0
        self._urgency = ORDINARY_ROW

        rewards = rows.metadata["reward"][rows.find_transitions()]
        low, high = float(rewards.min()), float(rewards.max())
        self._reward_limits = (
            high + config.record_reward_margin * (high - low),
            low - outlier_margin,
            high + outlier_margin,
        )
        observations = rows.values[:, :ACTION_COLUMN]
        is_constant = observations.min(axis=0) == observations.max(axis=0)
        self._constant_values = np.where(is_constant, observations[0], np.nan)

    def observe_row(self, rows: BufferView, row: int) -> None:
        self._new_row_count += 1
        self._urgency = max(
            self._urgency, classify_row(rows, row, self._reward_limits, self._constant_values)
        )

    def is_due(self) -> bool:
        factor = self._config.novel_event_factor if self._urgency == NOVEL_ROW else 1
        return self._urgency == OUTLIER_ROW or self._new_row_count * factor >= self._interval

    def is_stale(self) -> bool:
        """Return whether there are enough new rows to justify an early refit at the end of training."""
        return (
            self._urgency == OUTLIER_ROW or self._new_row_count * self._config.stale_factor >= self._interval
        )

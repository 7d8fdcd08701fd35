"""The cyclic schedule of bonus scales."""

from collections.abc import Sequence

from predictive_agent.interfaces import ExplorationBonus, FitContext


class BonusSchedule:
    """Tells `bonuses` the phase, which is a function of the number of rows ever written."""

    def __init__(
        self, context: FitContext, bonuses: Sequence[ExplorationBonus], planner_state_count: int = 0
    ) -> None:
        config = context.config.schedule
        self._bonuses = bonuses
        self._phase_length = max(config.min_phase_length, planner_state_count // config.states_per_phase_row)
        self._evicted_row_count = context.evicted_row_count
        self.start_phase(len(context.rows.values) - 1)

    def is_phase_over(self, newest_row: int) -> bool:
        return self._get_phase(newest_row) != self._phase

    def start_phase(self, newest_row: int) -> None:
        self._phase = self._get_phase(newest_row)
        for bonus in self._bonuses:
            bonus.set_phase(self._phase)

    def _get_phase(self, newest_row: int) -> int:
        return (self._evicted_row_count + newest_row + 1) // self._phase_length


def get_phase_scale(scales: tuple[float, ...], phase: int) -> float:
    return scales[phase % len(scales)]


def get_exploration_scale(context: FitContext) -> float:
    """Return `Settings.hope`, raised while rewards are sparse."""
    if context.model_fit.rewards.is_sparse:
        return context.settings.hope * context.config.schedule.sparse_reward_multiplier
    return context.settings.hope

"""The bonus of a fitted Q: an upper confidence bound from visit counts and from the trees' disagreement."""

from typing import NamedTuple

import numpy as np

from predictive_agent._utils.arrays import BoolArray
from predictive_agent._utils.jit import jit_forceinline
from predictive_agent.buffer.rows import TransitionBatch
from predictive_agent.config import RiskProfile
from predictive_agent.exploration.schedule import get_exploration_scale, get_phase_scale
from predictive_agent.interfaces import FitContext
from predictive_agent.models.q_forest import QEstimate


class EnsembleBonusWeights(NamedTuple):
    count_bonus: float  # of an unvisited action
    std_scale: float
    undersampled_bonus: float
    is_undersampled: BoolArray  # (action_count,): terminal actions that were dismissed after a few visits


def find_terminal_actions(batch: TransitionBatch, action_count: int) -> BoolArray:
    """Return which actions terminate the episode more often than not."""
    visit_counts = np.bincount(batch.actions, minlength=action_count)
    return 2 * np.bincount(batch.actions, batch.terminated, action_count) > visit_counts


class EnsembleBonus:
    """Implements `ExplorationBonus`. Kernels take its `weights`."""

    def __init__(
        self, context: FitContext, batch: TransitionBatch, profile: RiskProfile, mean_td_error: float
    ) -> None:
        self._context = context
        self._profile = profile
        self._mean_td_error = mean_td_error
        config = context.config.ensemble_bonus
        visit_counts = np.bincount(batch.actions, minlength=context.action_count)
        min_count = min(config.max_undersampled_count, visit_counts.mean() * config.max_undersampled_fraction)
        is_undersampled = find_terminal_actions(batch, context.action_count) & (visit_counts < min_count)
        self.weights = EnsembleBonusWeights(0.0, 0.0, 0.0, is_undersampled)

    def set_phase(self, phase: int) -> None:
        context = self._context
        schedule = context.config.schedule
        peak_range = context.model_fit.rewards.reward_range * get_phase_scale(schedule.peak_scales, phase)
        error_bonus = (
            self._profile.count_bonus_scale
            * self._mean_td_error
            * get_phase_scale(schedule.visit_count_scales, phase)
        )
        self.weights = self.weights._replace(
            count_bonus=get_exploration_scale(context)
            * (error_bonus + self._profile.reward_range_bonus * peak_range),
            std_scale=context.settings.hope * get_phase_scale(schedule.ensemble_std_scales, phase),
            undersampled_bonus=context.settings.hope * peak_range,
        )


@jit_forceinline
def compute_count_uncertainty(estimate: QEstimate, action: int) -> float:
    return 1 / np.sqrt(1 + estimate.visit_counts[action])


@jit_forceinline
def compute_ensemble_bonus(weights: EnsembleBonusWeights, estimate: QEstimate, action: int) -> float:
    bonus = (
        weights.count_bonus * compute_count_uncertainty(estimate, action)
        + weights.std_scale * estimate.stds[action]
    )
    if weights.is_undersampled[action]:
        bonus += weights.undersampled_bonus
    return bonus

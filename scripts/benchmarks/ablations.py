"""The targets with one part of the agent removed at a time."""

from statistics import fmean
from typing import Any

import tyro
from runs import Table, measure_final_return

from predictive_agent.baselines.tasks import BenchmarkSpec
from predictive_agent.config import (
    AliasingConfig,
    Config,
    CountBonusConfig,
    FittedQConfig,
    ImitationConfig,
    KernelPlannerConfig,
    ModelConfig,
    PlanningConfig,
    PolynomialConfig,
    ScheduleConfig,
    ScreeningConfig,
    SelectionConfig,
    TabularPlannerConfig,
)


def create_constant_schedule() -> ScheduleConfig:
    """Return a schedule with one phase, in which each scale is the mean of its default phases."""
    default = ScheduleConfig()
    return ScheduleConfig(
        novelty_scales=(fmean(default.novelty_scales),),
        visit_count_scales=(fmean(default.visit_count_scales),),
        ensemble_std_scales=(fmean(default.ensemble_std_scales),),
        peak_scales=(fmean(default.peak_scales),),
    )


# The keys are the names that --columns takes.
SETTINGS: dict[str, dict[str, Any]] = {
    "whole": {},
    "look-ahead": {"lookahead": 0},
    "hope": {"hope": 0},
    "doubt": {"doubt": 0},
    "history": {"history": 0},
}
CONFIGS = {
    "remembered-q": Config(
        planning=PlanningConfig(always_plan=True),
        tabular_planner=TabularPlannerConfig(min_trusted_accuracy=0),
    ),
    "relations": Config(model=ModelConfig(use_difference_splits=False)),
    "curves": Config(polynomial=PolynomialConfig(max_term_count=0)),
    "laws": Config(kernel_planner=KernelPlannerConfig(use_invariants=False)),
    "moods": Config(schedule=create_constant_schedule()),
    "boredom": Config(count_bonus=CountBonusConfig(min_visit_bonus=0)),
    "look-alikes": Config(aliasing=AliasingConfig(min_aliasing_score=1, max_recurring_feature_count=10**9)),
    "perseverance": Config(aliasing=AliasingConfig(second_mode_prior_count=0)),
    "price": Config(
        selection=SelectionConfig(states_per_nat=1e30, min_reward_leaf_fraction=0, revert_if_stochastic=False)
    ),
    "haste": Config(fitted_q=FittedQConfig(max_terminal_action_count=0)),
    "pace": Config(screening=ScreeningConfig(min_velocity_fraction=1)),
    "imitation": Config(imitation=ImitationConfig(is_enabled=False)),
    "inheritance": Config(selection=SelectionConfig(use_warm_start=False)),
}


def run_ablation(column: str, task: BenchmarkSpec, seed: int) -> float:
    keywords = {"config": CONFIGS[column]} if column in CONFIGS else SETTINGS[column]
    return measure_final_return(task, seed, **keywords)


if __name__ == "__main__":
    tyro.cli(Table, description=__doc__).print_results(run_ablation, [*SETTINGS, *CONFIGS])

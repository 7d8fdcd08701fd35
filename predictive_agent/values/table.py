"""The table of value estimators.

A refit fits every row that applies. A query goes to the first of them that has an estimate.
"""

from collections.abc import Callable
from typing import NamedTuple

from predictive_agent.interfaces import FitContext, ValueEstimator
from predictive_agent.values.fitted_q import FittedQEstimator
from predictive_agent.values.kernel_planner import KernelPlanner
from predictive_agent.values.selection import should_plan
from predictive_agent.values.tabular_planner import TabularPlanner


class EstimatorSpec(NamedTuple):
    name: str
    create: Callable[[], ValueEstimator]
    is_applicable: Callable[[FitContext], bool]


ESTIMATORS = (
    EstimatorSpec(
        "tabular_planner",
        TabularPlanner,
        lambda context: should_plan(context) and context.model_fit.is_discrete,
    ),
    EstimatorSpec(
        "kernel_planner",
        KernelPlanner,
        lambda context: should_plan(context) and not context.model_fit.is_discrete,
    ),
    EstimatorSpec("fitted_q", FittedQEstimator, lambda context: not should_plan(context)),
)


def fit_estimators(context: FitContext) -> list[ValueEstimator]:
    estimators = [spec.create() for spec in ESTIMATORS if spec.is_applicable(context)]
    for estimator in estimators:
        estimator.fit(context)
    return estimators

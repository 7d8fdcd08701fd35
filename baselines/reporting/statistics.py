"""Aggregation over seeds: the interquartile mean (IQM), its bootstrap interval, and the cost to threshold."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from predictive_agent.baselines.agents.registry import FIXED_AGENTS
from predictive_agent.baselines.benchmark.results import Result, find_threshold_checkpoint

type CostUnit = Literal["steps", "seconds"]  # fields of `Checkpoint`
type ResultsByAgent = dict[str, list[Result]]

COST_UNITS: tuple[CostUnit, ...] = ("steps", "seconds")


class Cost(NamedTuple):
    """Steps or seconds to threshold."""

    value: float
    is_lower_bound: bool  # `value` depends on a censored run: one that did not reach the threshold


def compute_iqm(values: ArrayLike, axis: int = 0) -> Any:
    """Return the mean without the lowest and the highest quarter. For fewer than four values that is the mean."""
    return stats.trim_mean(values, 0.25, axis=axis)


def compute_confidence_interval(values: Sequence[float]) -> tuple[float, float]:
    """Return the 95% percentile bootstrap interval of the IQM of two or more values."""
    low, high = stats.bootstrap((values,), compute_iqm, method="percentile", rng=0).confidence_interval
    return float(low), float(high)


def get_final_returns(results: Sequence[Result]) -> list[float]:
    return [result.final_return for result in results]


def aggregate_return(results: Sequence[Result]) -> float:
    """Return the IQM of the final returns."""
    return compute_iqm(get_final_returns(results))


def get_costs(results: Sequence[Result], unit: CostUnit) -> list[float]:
    """Return each run's cost to threshold. For a censored run that is the cost of all its training."""
    return [getattr(find_threshold_checkpoint(result) or result.curve[-1], unit) for result in results]


def aggregate_cost(results: Sequence[Result], unit: CostUnit) -> Cost:
    """Return the IQM of the costs to threshold. It is a lower bound unless all censored runs are trimmed."""
    value = float(compute_iqm(get_costs(results, unit)))
    checkpoints = map(find_threshold_checkpoint, results)
    upper_bounds = [getattr(checkpoint, unit) if checkpoint else np.inf for checkpoint in checkpoints]
    return Cost(value, is_lower_bound=bool(compute_iqm(upper_bounds) > value))


def count_successes(results: Sequence[Result]) -> int:
    """Return the number of runs that reached the threshold."""
    return sum(find_threshold_checkpoint(result) is not None for result in results)


def has_threshold_cost(results: Sequence[Result]) -> bool:
    """Return whether a cost to threshold is defined for these runs of one agent on one task."""
    run = results[0].run
    return run.agent not in FIXED_AGENTS and run.task.threshold is not None


def group_results(results: Iterable[Result]) -> dict[str, ResultsByAgent]:
    """Return the results by task name and then by agent name, each in the order of first appearance."""
    groups: dict[str, ResultsByAgent] = defaultdict(lambda: defaultdict(list))
    for result in results:
        groups[result.run.task.name][result.run.agent].append(result)
    return groups

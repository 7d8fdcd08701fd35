"""The tables of a report, as rows of formatted text."""

from collections.abc import Sequence
from typing import NamedTuple

from scipy.stats import gmean

from predictive_agent.baselines.agents.registry import NEURAL_AGENTS
from predictive_agent.baselines.benchmark.results import Result
from predictive_agent.baselines.reporting.statistics import (
    COST_UNITS,
    Cost,
    CostUnit,
    ResultsByAgent,
    aggregate_cost,
    aggregate_return,
    compute_confidence_interval,
    compute_iqm,
    count_successes,
    get_costs,
    get_final_returns,
    group_results,
    has_threshold_cost,
)

TABLE_NOTES = (
    "Figures are interquartile means over seeds, with 95% bootstrap intervals. Compile time is a sum.",
    '">" and "<" mark bounds: a run that fell short of the threshold counts with all that it spent.',
    "A ratio is an agent's cost over that of the task's first agent, and \"?\" if both are bounds.",
)
COST_FORMATS: dict[CostUnit, str] = {"steps": ",.0f", "seconds": ",.2f"}
LABEL_COLUMN_COUNT = 2

type CostByUnit = dict[CostUnit, Cost]


class Table(NamedTuple):
    """The first `LABEL_COLUMN_COUNT` columns hold names, and the others values."""

    title: str
    columns: Sequence[str]
    rows: list[list[str]]


def build_tables(results: Sequence[Result]) -> list[Table]:
    """Return the tables of the report, without those that are empty."""
    groups = group_results(results)
    tables = (
        _build_best_baseline_table(groups, results[0].run.agent),
        _build_threshold_table(groups),
        _build_return_table(groups),
        _build_settings_table(groups),
    )
    return [table for table in tables if table.rows]


def format_ratio(numerator: Cost, denominator: Cost) -> str:
    """Return the quotient, marked ">" if it is a lower bound and "<" if an upper bound, or "?" if undetermined."""
    if numerator.is_lower_bound and denominator.is_lower_bound:
        return "?"
    quotient = f"{numerator.value / denominator.value:,.2f}"
    if numerator.is_lower_bound:
        return f"> {quotient}"
    if denominator.is_lower_bound:
        return f"< {quotient}"
    return quotient


def _build_best_baseline_table(groups: dict[str, ResultsByAgent], first_agent: str) -> Table:
    """Compare `first_agent` with each task's best Stable-Baselines3 agent."""
    columns = ["task", "baseline"]
    for unit in COST_UNITS:
        columns += [f"its {unit}", f"{unit} of {first_agent}", "ratio"]
    columns += ["its return", f"return of {first_agent}"]
    rows = []
    baseline_costs = []
    first_agent_costs = []
    for task_name, results_by_agent in groups.items():
        comparable = _select_with_threshold_cost(results_by_agent)
        first_results = comparable.pop(first_agent, None)
        candidates = [results for agent_name, results in comparable.items() if agent_name in NEURAL_AGENTS]
        if not first_results or not candidates:
            continue
        best_results = _select_best_baseline(candidates)
        baseline_costs.append(_aggregate_costs(best_results))
        first_agent_costs.append(_aggregate_costs(first_results))
        cost_cells = _format_cost_comparison(baseline_costs[-1], first_agent_costs[-1])
        return_cells = [f"{aggregate_return(results):.2f}" for results in (best_results, first_results)]
        rows.append([task_name, best_results[0].run.agent, *cost_cells, *return_cells])
    if len(rows) > 1:
        cost_cells = _format_cost_comparison(
            _compute_geometric_means(baseline_costs), _compute_geometric_means(first_agent_costs)
        )
        rows.append(["geometric mean", "", *cost_cells, "", ""])
    return Table(f"{first_agent} against the best Stable-Baselines3 agent", columns, rows)


def _build_threshold_table(groups: dict[str, ResultsByAgent]) -> Table:
    columns = ["task", "agent", "threshold", "reached"]
    columns += ["steps to it", "interval", "ratio", "seconds to it", "ratio"]
    rows = []
    for task_name, results_by_agent in groups.items():
        first_costs = None
        for agent_name, results in _select_with_threshold_cost(results_by_agent).items():
            costs = _aggregate_costs(results)
            success_count = count_successes(results)
            steps_interval = _format_interval(get_costs(results, "steps"), COST_FORMATS["steps"])
            rows.append(
                [
                    task_name,
                    agent_name,
                    f"{results[0].run.task.threshold:g}",
                    f"{success_count}/{len(results)}",
                    _format_cost(costs, "steps"),
                    steps_interval if success_count else "",
                    format_ratio(costs["steps"], first_costs["steps"]) if first_costs else "",
                    _format_cost(costs, "seconds"),
                    format_ratio(costs["seconds"], first_costs["seconds"]) if first_costs else "",
                ]
            )
            first_costs = first_costs or costs
    return Table("Steps and seconds to threshold", columns, rows)


def _build_return_table(groups: dict[str, ResultsByAgent]) -> Table:
    columns = ["task", "agent", "return", "interval", "steps", "training s", "evaluation s", "compile s"]
    rows = [
        [
            task_name,
            agent_name,
            f"{aggregate_return(results):.2f}",
            _format_interval(get_final_returns(results), ".2f"),
            f"{compute_iqm([result.curve[-1].steps for result in results]):,.0f}",
            f"{compute_iqm([result.curve[-1].seconds for result in results]):,.1f}",
            f"{compute_iqm([result.evaluation_seconds for result in results]):,.1f}",
            f"{sum(result.compile_seconds for result in results):,.1f}",
        ]
        for task_name, results_by_agent in groups.items()
        for agent_name, results in results_by_agent.items()
    ]
    return Table("Final returns", columns, rows)


def _build_settings_table(groups: dict[str, ResultsByAgent]) -> Table:
    rows = [
        [task_name, agent_name, str(len(results)), results[0].run.origin]
        for task_name, results_by_agent in groups.items()
        for agent_name, results in results_by_agent.items()
    ]
    return Table("Settings", ["task", "agent", "seeds", "settings from"], rows)


def _select_with_threshold_cost(results_by_agent: ResultsByAgent) -> ResultsByAgent:
    return {name: results for name, results in results_by_agent.items() if has_threshold_cost(results)}


def _select_best_baseline(candidates: Sequence[list[Result]]) -> list[Result]:
    """Return the results with the fewest steps to threshold or, if no run reached it, the highest return."""
    if successful := [results for results in candidates if count_successes(results)]:
        return min(successful, key=lambda results: aggregate_cost(results, "steps"))
    return max(candidates, key=aggregate_return)


def _aggregate_costs(results: Sequence[Result]) -> CostByUnit:
    return {unit: aggregate_cost(results, unit) for unit in COST_UNITS}


def _compute_geometric_means(task_costs: Sequence[CostByUnit]) -> CostByUnit:
    return {
        unit: Cost(
            gmean([costs[unit].value for costs in task_costs]),
            is_lower_bound=any(costs[unit].is_lower_bound for costs in task_costs),
        )
        for unit in COST_UNITS
    }


def _format_cost_comparison(numerators: CostByUnit, denominators: CostByUnit) -> list[str]:
    """Return, for each unit, both costs and their ratio."""
    cells = []
    for unit in COST_UNITS:
        ratio = format_ratio(numerators[unit], denominators[unit])
        cells += [_format_cost(numerators, unit), _format_cost(denominators, unit), ratio]
    return cells


def _format_cost(costs: CostByUnit, unit: CostUnit) -> str:
    text = format(costs[unit].value, COST_FORMATS[unit])
    return f"> {text}" if costs[unit].is_lower_bound else text


def _format_interval(values: Sequence[float], format_spec: str) -> str:
    if len(values) == 1:
        return "one seed"
    low, high = compute_confidence_interval(values)
    return f"{low:{format_spec}} to {high:{format_spec}}"

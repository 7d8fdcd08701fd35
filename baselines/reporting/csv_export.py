"""The numbers of a report, as CSV."""

import csv
import io
from collections.abc import Sequence
from typing import Any

from predictive_agent.baselines.benchmark.results import Result
from predictive_agent.baselines.reporting.statistics import (
    COST_UNITS,
    aggregate_cost,
    compute_confidence_interval,
    compute_iqm,
    count_successes,
    get_costs,
    get_final_returns,
    group_results,
    has_threshold_cost,
)

FORMULA_PREFIXES = ("=", "+", "-", "@")


def format_summary_csv(results: Sequence[Result]) -> str:
    """Return a row for each task and agent."""
    rows = [
        _summarize_results(agent_results)
        for results_by_agent in group_results(results).values()
        for agent_results in results_by_agent.values()
    ]
    return _format_rows(rows)


def format_curves_csv(results: Sequence[Result]) -> str:
    """Return a row for each checkpoint of each run."""
    rows = [
        {"task": result.run.task.name, "agent": result.run.agent, "seed": result.run.seed}
        | checkpoint._asdict()
        for result in results
        for checkpoint in result.curve
    ]
    return _format_rows(rows)


def _summarize_results(results: Sequence[Result]) -> dict[str, Any]:
    run = results[0].run
    row = {"task": run.task.name, "agent": run.agent, "seeds": len(results), "settings_from": run.origin}
    row |= _summarize_values("return", get_final_returns(results))
    if has_threshold_cost(results):
        row |= {"threshold": run.task.threshold, "reached": count_successes(results)}
        for unit in COST_UNITS:
            row |= _summarize_values(f"{unit}_to_threshold", get_costs(results, unit))
            row[f"{unit}_is_bound"] = aggregate_cost(results, unit).is_lower_bound
    return row


def _summarize_values(column: str, values: Sequence[float]) -> dict[str, Any]:
    """Return the IQM as `column`, and its confidence interval, which is empty for one value."""
    low, high = compute_confidence_interval(values) if len(values) > 1 else (None, None)
    return {column: float(compute_iqm(values)), f"{column}_low": low, f"{column}_high": high}


def _format_rows(rows: Sequence[dict[str, Any]]) -> str:
    columns = list(dict.fromkeys(column for row in rows for column in row))
    buffer = io.StringIO()
    writer = csv.DictWriter(buffer, columns)
    writer.writeheader()
    writer.writerows({column: _escape_formula(value) for column, value in row.items()} for row in rows)
    return buffer.getvalue()


def _escape_formula(value: Any) -> Any:
    """Names come from users, and a spreadsheet must not evaluate them."""
    if isinstance(value, str) and value.lstrip().startswith(FORMULA_PREFIXES):
        return f"'{value}"
    return value

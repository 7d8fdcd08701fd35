"""Plots of learning curves."""

import math
from collections.abc import Sequence

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from predictive_agent.baselines.agents.registry import FIXED_AGENTS
from predictive_agent.baselines.benchmark.results import Result
from predictive_agent.baselines.reporting.axes import plot_threshold, style_axes
from predictive_agent.baselines.reporting.statistics import (
    CostUnit,
    ResultsByAgent,
    aggregate_return,
    compute_confidence_interval,
    compute_iqm,
    group_results,
)

MAX_PANEL_COLUMNS = 3
MAX_LEGEND_COLUMNS = 5


@matplotlib.rc_context({"text.parse_math": False})
def plot_learning_curves(results: Sequence[Result], unit: CostUnit = "steps") -> Figure:
    """Return a figure with a panel for each task: evaluation return against training steps or seconds."""
    groups = group_results(results)
    agent_names = dict.fromkeys(result.run.agent for result in results)
    colors = {agent_name: f"C{index}" for index, agent_name in enumerate(agent_names)}
    column_count = min(MAX_PANEL_COLUMNS, math.ceil(math.sqrt(len(groups))))
    row_count = math.ceil(len(groups) / column_count)
    figure = Figure(
        figsize=(max(7, 5.2 * column_count), 3.4 * row_count + 0.6), dpi=130, layout="constrained"
    )
    for index, (task_name, results_by_agent) in enumerate(groups.items(), start=1):
        axes = figure.add_subplot(row_count, column_count, index)
        _plot_task(axes, results_by_agent, unit, colors)
        style_axes(axes, task_name, unit)
    _add_legend(figure)
    return figure


def _plot_task(axes: Axes, results_by_agent: ResultsByAgent, unit: CostUnit, colors: dict[str, str]) -> None:
    for agent_name, results in results_by_agent.items():
        if agent_name in FIXED_AGENTS:
            axes.axhline(aggregate_return(results), color=colors[agent_name], linestyle=":", label=agent_name)
        else:
            _plot_curve(axes, results, unit, colors[agent_name])
    plot_threshold(axes, next(iter(results_by_agent.values()))[0].run.task.threshold)


def _plot_curve(axes: Axes, results: Sequence[Result], unit: CostUnit, color: str) -> None:
    """Plot the IQM over seeds, with its confidence band."""
    # Checkpoints differ between seeds, so each curve is interpolated at those of the run of median length.
    run_costs = [[getattr(checkpoint, unit) for checkpoint in result.curve] for result in results]
    grid = sorted(run_costs, key=max)[len(results) // 2]
    run_returns = [
        np.interp(grid, costs, [checkpoint.mean_return for checkpoint in result.curve])
        for costs, result in zip(run_costs, results, strict=True)
    ]
    returns = np.transpose(run_returns)  # shape (len(grid), len(results))
    label = results[0].run.agent
    axes.plot(grid, compute_iqm(returns, axis=1), color=color, marker="o", markersize=3, label=label)
    if len(results) > 1:
        low, high = zip(*map(compute_confidence_interval, returns), strict=True)
        axes.fill_between(grid, low, high, color=color, alpha=0.2, linewidth=0)


def _add_legend(figure: Figure) -> None:
    """Add one entry for each label in any panel, with the threshold last."""
    lines = {str(line.get_label()): line for axes in figure.axes for line in axes.lines}
    labels = sorted(lines, key=lambda label: label == "threshold")
    handles = [lines[label] for label in labels]
    column_count = min(len(labels), MAX_LEGEND_COLUMNS)
    figure.legend(handles, labels, loc="outside upper center", ncols=column_count, frameon=False)

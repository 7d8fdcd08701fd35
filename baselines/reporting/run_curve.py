"""The learning curve of one run. It needs only the plot extra."""

from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from predictive_agent._utils.files import replace_atomically
from predictive_agent.baselines.benchmark.results import Result
from predictive_agent.baselines.reporting.axes import plot_threshold, style_axes


@matplotlib.rc_context({"text.parse_math": False})
def write_run_curve(result: Result, path: Path) -> None:
    """Write a PNG of the evaluation return at each checkpoint, with the best checkpoint marked."""
    figure = Figure(figsize=(7, 4), dpi=130, layout="constrained")
    axes = figure.add_subplot()
    steps, _, mean_returns = zip(*result.curve, strict=True)
    label = f"mean of {result.run.task.checkpoint_episodes} episodes"
    axes.plot(steps, mean_returns, marker="o", markersize=3, label=label)
    if best := result.best_checkpoint:
        axes.plot(best.steps, best.mean_return, "*", markersize=12, label="best checkpoint")
    plot_threshold(axes, result.run.task.threshold)
    style_axes(axes, str(result.run), "steps")
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    with replace_atomically(path) as temporary_path:
        figure.savefig(temporary_path, format="png")

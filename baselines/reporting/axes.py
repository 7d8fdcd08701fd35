"""The style that all learning curves share."""

from matplotlib.axes import Axes
from matplotlib.ticker import LogFormatter


def style_axes(axes: Axes, title: str, unit: str) -> None:
    """Label the axes of evaluation return against `unit`, which is "steps" or "seconds"."""
    axes.set_xscale("log")
    axes.xaxis.set_major_formatter("{x:,.10g}")
    axes.xaxis.set_minor_formatter(LogFormatter(minor_thresholds=(1, 0.4) if unit == "steps" else (0, 0)))
    axes.set(title=title, xlabel=f"training {unit}", ylabel="evaluation return")
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)


def plot_threshold(axes: Axes, threshold: float | None) -> None:
    if threshold is not None:
        axes.axhline(threshold, color="0.4", linestyle="--", linewidth=1, label="threshold")

"""Plane geometry on arrays of points. Throughout the package, x points right and y points down."""

from collections.abc import Iterable

import numpy as np

from predictive_agent._utils.arrays import Array, FloatArray

DIRECTIONS = {"left": (-1, 0), "right": (1, 0), "up": (0, -1), "down": (0, 1)}
"""The unit steps on a grid. Opposite directions are adjacent, so `index ^ 1` reverses one."""


def rotate_points(points: Array, x_axis: Iterable[float]) -> FloatArray:
    """Rotate and scale `points`, of shape (..., 2), so that (1, 0) maps to `x_axis`."""
    cos, sin = x_axis
    return points @ np.array([(cos, sin), (-sin, cos)])


def create_regular_polygon(vertex_count: int, first_angle: float = 0) -> FloatArray:
    """Return evenly spaced points on the unit circle, of shape (vertex_count, 2)."""
    angles = first_angle + 2 * np.pi * np.arange(vertex_count) / vertex_count
    return np.column_stack([np.cos(angles), np.sin(angles)])

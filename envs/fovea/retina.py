"""The foveated retina: four nested 3x3 grids, 3, 9, 27 and 81 pixels wide, each without its center.

Coordinates are in the eye's frame, in its pixels, unless a docstring says otherwise.
"""

import math

import numpy as np

from predictive_agent._utils.arrays import Array, FloatArray, IntArray
from predictive_agent.envs.base.geometry import rotate_points
from predictive_agent.envs.base.rules import rule
from predictive_agent.envs.rendering import canvas

type Vector = tuple[float, float]

WIDTH = 81
ACTIVATION_THRESHOLD = 0.3  # with two levels, a cell reports 1 above this intensity
CIRCLE_VERTEX_COUNT = 32  # such a polygon deviates from a circle by under 0.5% of the radius
_RING_OFFSETS = {
    "up-left": (-1, -1),
    "up": (0, -1),
    "up-right": (1, -1),
    "left": (-1, 0),
    "right": (1, 0),
    "down-left": (-1, 1),
    "down": (0, 1),
    "down-right": (1, 1),
}
_CELL_SIDES = (1, 3, 9, 27)
CELLS_PER_RING = len(_RING_OFFSETS)

CELLS = np.array(
    [(x * side, y * side, side) for side in _CELL_SIDES for x, y in _RING_OFFSETS.values()], np.float64
)
"""The center (x, y) and the side of each cell, of shape (32, 3), from the innermost ring outwards."""

CELL_NAMES = tuple(f"ring {ring + 1} {name}" for ring in range(len(_CELL_SIDES)) for name in _RING_OFFSETS)


@rule
def rotate_vector(x: float, y: float, cos: float, sin: float) -> Vector:
    """Rotate (x, y), and scale it by the length of (cos, sin)."""
    return x * cos - y * sin, x * sin + y * cos


@rule
def quantize_intensity(intensity: float, level_count: int) -> int:
    """Return the level that a cell reports for an intensity in [0, 1]."""
    if level_count == 2:
        return int(intensity > ACTIVATION_THRESHOLD)
    return int(intensity * (level_count - 1) + 0.5)


@rule
def _integrate_ramp(y: float, side: float) -> float:
    """Return the integral of clip(u, 0, side) over u from 0 to y."""
    clipped_y = min(max(y, 0.0), side)
    return clipped_y * (y - clipped_y / 2)


@rule
def _compute_area_under_edge(x0: float, y0: float, x1: float, y1: float, side: float) -> float:
    """Return the signed area of the square [0, side]^2 on the low-y side of an edge.

    By the trapezoid formula, the sum over a polygon's edges is plus or minus its intersection with the square.
    """
    start_x = min(max(x0, 0.0), side)
    end_x = min(max(x1, 0.0), side)
    if start_x == end_x:
        return 0.0
    slope = (y1 - y0) / (x1 - x0)
    start_y = y0 + slope * (start_x - x0)
    end_y = y0 + slope * (end_x - x0)
    if abs(end_y - start_y) < 1e-6:  # nearly horizontal, where the quotient below would lose its precision
        return (end_x - start_x) * min(max(start_y, 0.0), side)
    integral = _integrate_ramp(end_y, side) - _integrate_ramp(start_y, side)
    return (end_x - start_x) * integral / (end_y - start_y)


@rule
def compute_regular_polygon_coverage(
    cell: int, center: Vector, first_vertex: Vector, vertex_count: int, vertex_rotation: Vector
) -> float:
    """Return the exact fraction of a cell that a regular polygon covers.

    `first_vertex` is relative to `center`. `vertex_rotation` is (cos, sin) of the angle between vertices.
    """
    side = CELLS[cell, 2]
    x, y = center[0] - CELLS[cell, 0], center[1] - CELLS[cell, 1]
    dx, dy = first_vertex
    radius = math.sqrt(dx * dx + dy * dy)
    distance = math.sqrt(x * x + y * y)
    if distance > radius + 0.71 * side:  # 0.71 sides is just over half the cell's diagonal
        return 0.0
    x, y = x + side / 2, y + side / 2  # now relative to the cell's top left corner
    area = 0.0
    for _ in range(vertex_count):
        next_dx, next_dy = rotate_vector(dx, dy, vertex_rotation[0], vertex_rotation[1])
        area += _compute_area_under_edge(x + dx, y + dy, x + next_dx, y + next_dy, side)
        dx, dy = next_dx, next_dy
    return min(abs(area) / (side * side), 1.0)


@rule
def compute_outline_coverage(cell: int, center: Vector, x_axis: Vector, edges: FloatArray) -> float:
    """Return the exact fraction of a cell that the polygon with these `edges` covers.

    `edges` has shape (edge_count, 4), with rows of (x0, y0, x1, y1) in the polygon's own frame. That frame has
    its origin at `center`, and its (1, 0) is `x_axis`.
    """
    side = CELLS[cell, 2]
    x = center[0] - CELLS[cell, 0] + side / 2
    y = center[1] - CELLS[cell, 1] + side / 2
    area = 0.0
    for edge in range(len(edges)):
        x0, y0 = rotate_vector(edges[edge, 0], edges[edge, 1], x_axis[0], x_axis[1])
        x1, y1 = rotate_vector(edges[edge, 2], edges[edge, 3], x_axis[0], x_axis[1])
        area += _compute_area_under_edge(x + x0, y + y0, x + x1, y + y1, side)
    return min(abs(area) / (side * side), 1.0)


@rule
def compute_mean_color(
    cell: int, gaze: Vector, eye_axis: Vector, image: IntArray, image_shape: tuple[int, int, int]
) -> tuple[float, float, float]:
    """Return a cell's mean red, green and blue in [0, 1], with one nearest-neighbour sample per retinal pixel.

    `image` is the flattened bytes of `image_shape`, (height, width, 1 or 3), and is padded with black. `gaze`
    and `eye_axis`, which is one pixel along the eye's x axis, are in the image's coordinates.
    """
    height, width, depth = image_shape
    channel_stride = depth // 3  # 0 for grayscale, where the three channels read the same byte
    side = int(CELLS[cell, 2])
    left = CELLS[cell, 0] - (side - 1) / 2
    top = CELLS[cell, 1] - (side - 1) / 2
    red = green = blue = 0
    for row in range(side):
        for column in range(side):
            dx, dy = rotate_vector(left + column, top + row, eye_axis[0], eye_axis[1])
            x, y = gaze[0] + dx, gaze[1] + dy
            if 0 <= x < width and 0 <= y < height:
                index = (int(y) * width + int(x)) * depth
                red += int(image[index])
                green += int(image[index + channel_stride])
                blue += int(image[index + 2 * channel_stride])
    max_sum = 255 * side * side
    return red / max_sum, green / max_sum, blue / max_sum


def _compute_cell_vertices() -> FloatArray:
    """Return the corners of each cell, clockwise from the top left, of shape (32, 4, 2)."""
    unit_square = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) / 2
    return CELLS[:, None, :2] + CELLS[:, None, 2:] * unit_square


def draw_cell_outlines(panel: canvas.Panel, gaze: Array, eye_axis: Vector) -> None:
    """Draw the cells over the scene. `gaze` and `eye_axis` are in the panel's coordinates."""
    cell_vertices = rotate_points(_compute_cell_vertices(), eye_axis) + gaze
    for vertices in cell_vertices:
        panel.draw_polygon(vertices, None, canvas.BLUE)
    top_edge = cell_vertices[CELL_NAMES.index("ring 4 up"), :2]  # it shows the eye's rotation
    panel.draw_line(top_edge, canvas.BLUE, 3)


def draw_activations(activations: Array, level_count: int) -> canvas.Panel:
    """Draw what the cells report: a level for each, of shape (32,), or RGB bytes, of shape (96,)."""
    colors = activations.reshape(len(CELLS), -1)
    if len(activations) == len(CELLS):
        intensities = colors / (level_count - 1)
        colors = intensities * canvas.AMBER + (1 - intensities) * canvas.PANEL_BACKGROUND
    panel = canvas.Panel(WIDTH + 4)
    cell_vertices = _compute_cell_vertices() + WIDTH / 2 + 2
    for vertices, color in zip(cell_vertices, colors.astype(int).tolist(), strict=True):
        panel.draw_polygon(vertices, tuple(color), canvas.GRAY)
    return panel

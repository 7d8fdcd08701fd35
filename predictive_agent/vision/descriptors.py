"""Two binary shape descriptors: an occupancy grid, and a set of strokes and loops.

A figure is a grayscale image of shape (height, width), cropped to its foreground.
"""

import math
from functools import lru_cache
from itertools import combinations

import numpy as np

from predictive_agent._utils.arrays import Array, BoolArray, FloatArray, IntArray
from predictive_agent._utils.config import check_config
from predictive_agent.vision.config import DEFAULT_CONFIG, VisionConfig
from predictive_agent.vision.images import check_image

GRID_SIZE = 7

_ANCHOR_POINTS = {
    f"{row_name} {column_name}".replace("middle centre", "centre"): (x, y)
    for y, row_name in enumerate(("top", "middle", "bottom"))
    for x, column_name in enumerate(("left", "centre", "right"))
}
# Every line segment between two of the nine anchor points that passes through no third.
_STROKES = {
    f"{start_name} to {end_name}": (start, end)
    for (start_name, start), (end_name, end) in combinations(_ANCHOR_POINTS.items(), 2)
    if math.gcd(start[0] - end[0], start[1] - end[1]) == 1
}
_LOOP_NAMES = ("upper loop", "middle loop", "lower loop")

CELL_NAMES = tuple(
    f"row {row + 1} column {column + 1}" for row in range(GRID_SIZE) for column in range(GRID_SIZE)
)
FEATURE_NAMES = (*_STROKES, *_LOOP_NAMES)


def cells(figure: Array, *, config: VisionConfig = DEFAULT_CONFIG) -> IntArray:
    """Compute the occupancy grid: which cells of a 7x7 grid are foreground, in the order of `CELL_NAMES`."""
    figure = check_image("figure", figure)
    config = _check_custom_config(config)
    height, width = figure.shape
    upsampled = figure.repeat(GRID_SIZE, axis=0).repeat(GRID_SIZE, axis=1)
    cell_means = upsampled.reshape(GRID_SIZE, height, GRID_SIZE, width).mean(axis=(1, 3))
    return (cell_means > config.foreground_threshold).ravel().astype(np.int8)


def features(figure: Array, *, config: VisionConfig = DEFAULT_CONFIG) -> IntArray:
    """Detect which strokes and loops the figure has, in the order of `FEATURE_NAMES`."""
    figure = check_image("figure", figure)
    config = _check_custom_config(config)
    height, width = figure.shape
    points = _compute_stroke_points(config.stroke_inset, config.stroke_sample_count)
    samples = figure[(points[..., 1] * height).astype(int), (points[..., 0] * width).astype(int)]
    darkest_samples = np.sort(samples)[:, : config.darkest_sample_count]
    has_stroke = darkest_samples.mean(axis=1) > config.min_stroke_intensity
    has_loop = np.zeros(len(_LOOP_NAMES), bool)
    for hole in loops(figure, config=config):
        center_y = np.nonzero(hole)[0].mean() + 0.5
        has_loop[int(len(_LOOP_NAMES) * center_y / height)] = True
    return np.concatenate([has_stroke, has_loop]).astype(np.int8)


def loops(figure: Array, *, config: VisionConfig = DEFAULT_CONFIG) -> list[BoolArray]:
    """Find the holes by flood fill: a mask of each 4-connected background region that foreground encloses."""
    figure = check_image("figure", figure)
    config = _check_custom_config(config)
    background = np.pad(figure <= config.foreground_threshold, 1, constant_values=True)
    regions = []
    while background.any():
        region = np.zeros_like(background)
        region.flat[background.argmax()] = True
        while ((dilated := _dilate_mask(region) & background) != region).any():
            region = dilated
        regions.append(region[1:-1, 1:-1])
        background &= ~region
    return regions[1:]  # the first was seeded in the padding, so it is the exterior


def _check_custom_config(config: VisionConfig) -> VisionConfig:
    """Validate `config`, unless it is the default, which is known to be valid."""
    return config if config is DEFAULT_CONFIG else check_config("config", config, VisionConfig)


@lru_cache(maxsize=8)
def _compute_stroke_points(inset: float, sample_count: int) -> FloatArray:
    """Return (x, y) as fractions of the figure's size, of shape (stroke_count, sample_count, 2)."""
    points = np.array([np.linspace(start, end, sample_count) for start, end in _STROKES.values()])
    return inset + (0.5 - inset) * points


def _dilate_mask(mask: BoolArray) -> BoolArray:
    """Return `mask` and its 4-neighbours, so that background does not leak between diagonal foreground pixels."""
    dilated = mask.copy()
    dilated[1:] |= mask[:-1]
    dilated[:-1] |= mask[1:]
    dilated[:, 1:] |= mask[:, :-1]
    dilated[:, :-1] |= mask[:, 1:]
    return dilated

"""`FoveaShapes`: classify a regular polygon through the eye."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from predictive_agent._utils import checks
from predictive_agent._utils.arrays import FloatArray, IntArray, Record
from predictive_agent.envs.base import chance
from predictive_agent.envs.base.geometry import create_regular_polygon
from predictive_agent.envs.base.kernel import build_kernel
from predictive_agent.envs.base.rules import rule
from predictive_agent.envs.fovea import eye, retina
from predictive_agent.envs.fovea.dataset import load_dataset
from predictive_agent.envs.fovea.pictures import FoveaPictures
from predictive_agent.envs.rendering import canvas

VERTEX_COUNTS = {"triangle": 3, "square": 4, "circle": retina.CIRCLE_VERTEX_COUNT}

# The table, `vertex_counts`, has shape (3,) and is indexed by label.


@rule
def _sample_noise(state: Record, options: Record) -> None:
    """Sample each cell's mean of independent pixel noise, whose standard deviation is 1/side of a pixel's."""
    if options.noise_std > 0:
        for cell in range(len(retina.CELLS)):
            state.cell_noise[cell] = options.noise_std * chance.sample_normal(state) / retina.CELLS[cell, 2]


@rule
def _start(state: Record, options: Record, vertex_counts: IntArray) -> None:
    state.label = chance.below(state, options.label_count)
    area = chance.uniform(state, options.min_area, options.max_area)
    eye.reset_poses(state, options)
    vertex_count = vertex_counts[state.label]
    state.vertex_count = vertex_count
    state.radius = math.sqrt(2 * area / (vertex_count * math.sin(2 * math.pi / vertex_count)))
    upright_angle = math.pi / 2 + math.pi / vertex_count  # at which the polygon rests on a side
    state.first_vertex_angle = upright_angle + state.tilt
    if options.use_color:
        for channel in range(3):
            state.background_color[channel] = chance.below(state, 96)
            state.foreground_color[channel] = 128 + chance.below(state, 128)
    _sample_noise(state, options)


@rule
def _advance(state: Record, options: Record, vertex_counts: IntArray, action: int) -> tuple[float, bool]:
    _sample_noise(state, options)
    return eye.advance(state, options, vertex_counts, action)


@rule
def _observe(state: Record, options: Record, vertex_counts: IntArray, out: IntArray) -> None:
    eye_axis = eye.compute_eye_axis(state)
    center = eye.locate_figure(state, eye_axis)
    vertex_x = state.radius * math.cos(state.first_vertex_angle)
    vertex_y = state.radius * math.sin(state.first_vertex_angle)
    first_vertex = eye.transform_to_eye_frame(vertex_x, vertex_y, eye_axis)
    central_angle = 2 * math.pi / state.vertex_count
    vertex_rotation = math.cos(central_angle), math.sin(central_angle)
    for cell in range(len(retina.CELLS)):
        coverage = retina.compute_regular_polygon_coverage(
            cell, center, first_vertex, state.vertex_count, vertex_rotation
        )
        coverage = min(max(coverage + state.cell_noise[cell], 0.0), 1.0)
        if options.use_color:
            for channel in range(3):
                foreground = coverage * state.foreground_color[channel]
                background = (1 - coverage) * state.background_color[channel]
                intensity = (foreground + background) / 255
                out[3 * cell + channel] = retina.quantize_intensity(intensity, options.level_count)
        else:
            out[cell] = retina.quantize_intensity(coverage, options.level_count)


class FoveaShapes(eye.EyeTask):
    """An eye that is sharp only at its centre scans one filled figure, and the agent classifies it.

    The figure is an equilateral triangle or a square. Both sample their area from the same range, so total
    brightness is uninformative.

    ## Actions
    `Discrete(12)`: move the gaze left, right, up or down by 3 pixels; the same by 9; turn the eye 15 degrees
    left or right; answer "triangle"; answer "square". Moves follow the eye's own axes.

    ## Observation
    `MultiBinary(32)`: four nested 3x3 grids, 3, 9, 27 and 81 pixels wide, each without its centre, from the
    innermost outwards and in row-major order. A cell is 1 when the figure covers over 30% of it.

    ## Reward
    +1 for the correct answer, which sets `info["is_success"]`, and -1 for the wrong one. Every other step
    costs 0.01.

    ## Start
    The figure is at any rotation, with its centre up to 15 pixels from the gaze on each axis.

    ## End
    Terminated by an answer, or truncated at 30 steps.

    ## Arguments
    - `offset=15`: the maximum initial offset of the centre from the gaze, up to 100 pixels.
    - `tilt=180`: the maximum rotation of the figure from upright, in degrees.
    - `widths=(14, 32)`: areas are uniform between those of squares this wide, from 1 to 100 pixels.
    - `circles=False`: a third class of figure with the same areas, and a third answer. It has 32 sides.
    - `noise=0`: the standard deviation, up to 1, of the noise that each observation adds to each pixel.
    - `levels=2`: with 3 to 256 levels, each cell reports its coverage as an integer in a `Box`.
    - `colour=False`: a random light figure on a random dark background, as 96 bytes: RGB for each cell.
    - `zoom=False`: two more actions, zoom in and zoom out. Three steps double or halve the magnification,
      which is the limit.
    - `dataset=None`: the path of an `.npz` file of your own `images` and `labels`, which replace the shapes.
      See `FoveaPictures`.
    """

    kernel = build_kernel(_start, _advance, _observe)
    state = eye.create_state_dtype(
        radius=np.float64,
        first_vertex_angle=np.float64,
        vertex_count=np.int8,
        background_color=(np.uint8, 3),
        foreground_color=(np.uint8, 3),
        cell_noise=(np.float32, len(retina.CELLS)),
    )
    table = np.array(list(VERTEX_COUNTS.values()))

    def __init__(
        self,
        widths: Sequence[float] = (14, 32),
        tilt: float = 180,
        circles: bool = False,
        noise: float = 0,
        **kwargs: Any,
    ) -> None:
        min_width, max_width = checks.check_interval("widths", widths, 1, 100)
        figure_options = {
            "min_area": min_width**2,
            "max_area": max_width**2,
            "noise_std": checks.check_number("noise", noise, 0, 1),
        }
        label_count = 3 if checks.check_bool("circles", circles) else 2
        answer_names = list(VERTEX_COUNTS)[:label_count]
        super().__init__(answer_names, 2 * max_width, figure_options, tilt=tilt, **kwargs)

    def draw_figure(self, panel: canvas.Panel, state: Record, center: FloatArray) -> None:
        color: canvas.Color = canvas.AMBER
        if self.use_color:
            panel.fill(tuple(state.background_color.tolist()))
            color = tuple(state.foreground_color.tolist())
        vertices = state.radius * create_regular_polygon(state.vertex_count, state.first_vertex_angle)
        panel.draw_polygon(center + vertices, color)


def create_shapes_task(dataset: str | None = None, **kwargs: Any) -> eye.EyeTask:
    """The entry point of the `FoveaShapes` ids, where `dataset` selects `FoveaPictures` instead."""
    if dataset is None:
        return FoveaShapes(**kwargs)
    return FoveaPictures(load_dataset(dataset), **kwargs)

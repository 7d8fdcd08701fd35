"""`FoveaLetters`: classify a capital letter through the eye."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from predictive_agent._utils import checks
from predictive_agent._utils.arrays import FloatArray, IntArray, Record
from predictive_agent.envs.base import chance
from predictive_agent.envs.base.geometry import rotate_points
from predictive_agent.envs.base.kernel import build_kernel
from predictive_agent.envs.base.rules import rule
from predictive_agent.envs.fovea import eye, retina
from predictive_agent.envs.rendering import canvas

GLYPH_WIDTH = 8
GLYPH_HEIGHT = 10

# Each letter's vertices as "x,y" in the glyph box. A second contour is a hole, with the opposite winding.
OUTLINES = {
    "A": ("0,10 3,0 5,0 8,10 6,10 5.4,8 2.6,8 2,10", "4,3.3 3.15,6.2 4.85,6.2"),
    "E": ("0,0 8,0 8,2 2,2 2,4 7,4 7,6 2,6 2,8 8,8 8,10 0,10",),
    "F": ("0,0 8,0 8,2 2,2 2,4 7,4 7,6 2,6 2,10 0,10",),
    "H": ("0,0 2,0 2,4 6,4 6,0 8,0 8,10 6,10 6,6 2,6 2,10 0,10",),
    "K": ("0,0 2,0 2,4 5.4,0 8,0 3.8,5 8,10 5.4,10 2,6 2,10 0,10",),
    "L": ("0,0 2,0 2,8 8,8 8,10 0,10",),
    "N": ("0,0 2,0 6,6.4 6,0 8,0 8,10 6,10 2,3.6 2,10 0,10",),
    "O": ("2,0 6,0 8,2 8,8 6,10 2,10 0,8 0,2", "2.8,2 2,2.8 2,7.2 2.8,8 5.2,8 6,7.2 6,2.8 5.2,2"),
    "T": ("0,0 8,0 8,2 5,2 5,10 3,10 3,2 0,2",),
    "Z": ("0,0 8,0 8,2 2.8,8 8,8 8,10 0,10 0,8 5.2,2 0,2",),
}
MAX_EDGES = 16

# The table, `glyph_edges`, has shape (letter_count, MAX_EDGES, 4).


def parse_contours(letter: str) -> list[FloatArray]:
    """Return the letter's contours, each of shape (vertex_count, 2), centred on (0, 0) and one unit high."""
    contours = []
    for text in OUTLINES[letter]:
        vertices = np.array([vertex.split(",") for vertex in text.split()], float)
        contours.append((vertices - (GLYPH_WIDTH / 2, GLYPH_HEIGHT / 2)) / GLYPH_HEIGHT)
    return contours


def _build_edges(letter: str) -> FloatArray:
    """Return rows of (x0, y0, x1, y1), of shape (MAX_EDGES, 4). Padding edges have no length, so add no area."""
    edges = np.vstack(
        [np.hstack([contour, np.roll(contour, -1, axis=0)]) for contour in parse_contours(letter)]
    )
    return np.pad(edges, ((0, MAX_EDGES - len(edges)), (0, 0)))


@rule
def _compute_glyph_axis(state: Record) -> retina.Vector:
    """Return the glyph's (1, 0) in the scene's coordinates."""
    return state.height * math.cos(state.tilt), state.height * math.sin(state.tilt)


@rule
def _start(state: Record, options: Record, glyph_edges: FloatArray) -> None:
    state.label = chance.below(state, options.label_count)
    state.height = chance.uniform(state, options.min_height, options.max_height)
    eye.reset_poses(state, options)


@rule
def _observe(state: Record, options: Record, glyph_edges: FloatArray, out: IntArray) -> None:
    eye_axis = eye.compute_eye_axis(state)
    center = eye.locate_figure(state, eye_axis)
    axis_x, axis_y = _compute_glyph_axis(state)
    glyph_axis = eye.transform_to_eye_frame(axis_x, axis_y, eye_axis)
    for cell in range(len(retina.CELLS)):
        coverage = retina.compute_outline_coverage(cell, center, glyph_axis, glyph_edges[state.label])
        out[cell] = retina.quantize_intensity(coverage, options.level_count)


class FoveaLetters(eye.EyeTask):
    """The eye scans one of ten capital letters, shifted, scaled and tilted, and the agent classifies it.

    The letters are A, E, F, H, K, L, N, O, T and Z. All fill the same box, and several differ by one stroke.

    ## Actions
    `Discrete(20)`: the ten gaze actions of `FoveaShapes`, then an answer for each letter.

    ## Observation
    `MultiBinary(32)`: the retina of `FoveaShapes`.

    ## Reward
    +1 for the correct answer, which sets `info["is_success"]`, and -1 for a wrong one. Every other step costs
    0.01.

    ## Start
    A random letter, tilted by up to 20 degrees, with its centre up to 15 pixels from the gaze on each axis.

    ## End
    Terminated by an answer, or truncated at 30 steps.

    ## Arguments
    - `heights=(24, 40)`: the minimum and the maximum height, from 5 to 100 pixels.
    - `tilt=20`, `offset=15`, `levels=2`, `zoom=False`: as in `FoveaShapes`.
    """

    kernel = build_kernel(_start, eye.advance, _observe)
    state = eye.create_state_dtype(height=np.float64)
    table = np.array([_build_edges(letter) for letter in OUTLINES])

    def __init__(self, heights: Sequence[float] = (24, 40), tilt: float = 20, **kwargs: Any) -> None:
        min_height, max_height = checks.check_interval("heights", heights, 5, 100)
        figure_options = {"min_height": min_height, "max_height": max_height}
        super().__init__(list(OUTLINES), 1.3 * max_height, figure_options, tilt=tilt, **kwargs)
        if self.use_color:
            raise ValueError("Letters have no colour: omit colour=True")

    def draw_figure(self, panel: canvas.Panel, state: Record, center: FloatArray) -> None:
        glyph_axis = _compute_glyph_axis(state)
        outline, *holes = parse_contours(list(OUTLINES)[state.label])
        panel.draw_polygon(center + rotate_points(outline, glyph_axis), canvas.AMBER)
        for hole in holes:
            panel.draw_polygon(center + rotate_points(hole, glyph_axis), canvas.PANEL_BACKGROUND)

"""The observation of `BugWorld` with `vision="fovea"`: the objects as polygons on a retina centred on the bug."""

import numpy as np

from predictive_agent._utils.arrays import IntArray, Record
from predictive_agent.envs.base.rules import rule
from predictive_agent.envs.fovea import retina
from predictive_agent.envs.manipulation import bug_rules
from predictive_agent.envs.manipulation.bug_rules import ROW_STRIDE

PIXELS_PER_CELL = 9
LEVEL_COUNT = 16

# Each has shape (4,), and is indexed by EMPTY, FOOD, SQUARE or TABLE. Every polygon rests on a side.
VERTEX_COUNTS = np.array([1, 3, 4, retina.CIRCLE_VERTEX_COUNT])
RADII = np.array([0, 4.5, 5.6, 4.2])
FIRST_VERTEX_ANGLES = np.pi * (0.5 + 1 / VERTEX_COUNTS)
_FIRST_VERTICES = RADII * np.exp(1j * FIRST_VERTEX_ANGLES)
_VERTEX_ROTATIONS = np.exp(2j * np.pi / VERTEX_COUNTS)


@rule
def observe_retina(state: Record, options: Record, empty_grid: IntArray, out: IntArray) -> None:
    """Write the level of each retinal cell, the held type and the reserve."""
    y, x = divmod(float(state.cell), ROW_STRIDE)
    for retinal_cell in range(len(retina.CELLS)):
        coverage = 0.0
        for object_index in range(bug_rules.FIRST_SQUARE_INDEX + options.square_count):
            cell = int(state.object_cells[object_index])
            if cell == bug_rules.CARRIED_CELL:
                continue
            object_type = bug_rules.get_object_type(object_index)
            center = PIXELS_PER_CELL * (cell % ROW_STRIDE - x), PIXELS_PER_CELL * (cell // ROW_STRIDE - y)
            first_vertex = _FIRST_VERTICES[object_type].real, _FIRST_VERTICES[object_type].imag
            vertex_rotation = _VERTEX_ROTATIONS[object_type].real, _VERTEX_ROTATIONS[object_type].imag
            coverage += retina.compute_regular_polygon_coverage(
                retinal_cell, center, first_vertex, VERTEX_COUNTS[object_type], vertex_rotation
            )
        out[retinal_cell] = retina.quantize_intensity(coverage, LEVEL_COUNT)
    out[-2] = state.held_type
    out[-1] = state.reserve_level

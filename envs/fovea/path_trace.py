"""`PathTrace`: follow a self-avoiding path with the eye."""

import numpy as np
from gymnasium import spaces

from predictive_agent._utils import checks
from predictive_agent._utils.arrays import Array, IntArray, Record
from predictive_agent.envs.base import chance
from predictive_agent.envs.base.geometry import DIRECTIONS
from predictive_agent.envs.base.kernel import build_kernel
from predictive_agent.envs.base.rules import constants, rule, state_dtype
from predictive_agent.envs.base.task import Policy, Task, bind_keys
from predictive_agent.envs.fovea import eye, retina
from predictive_agent.envs.rendering import canvas

DIRECTION_OFFSETS = np.array(list(DIRECTIONS.values()))  # shape (4, 2)
ALL_DIRECTIONS_MASK = 2 ** len(DIRECTIONS) - 1
TILE_SIZE = eye.STRIDES[0]  # in pixels; the path is made of square tiles, and positions are in tiles
MIN_LENGTH = 4
MAX_LENGTH = 48

# The retina's cells are aligned with the tiles, so each direction leads to a cell of the second ring.
NEIGHBOR_CELLS = [retina.CELL_NAMES.index(f"ring 2 {name}") for name in DIRECTIONS]


def _map_tiles_to_cells() -> IntArray:
    """Return the retinal cell that contains each visible tile, of shape (27, 27), indexed by x and y.

    The central tile, which covers the whole first ring, has -1.
    """
    radius = retina.WIDTH // TILE_SIZE // 2
    tile_centers = TILE_SIZE * (np.indices((2 * radius + 1,) * 2).transpose(1, 2, 0) - radius)
    distances = np.abs(tile_centers[:, :, None] - retina.CELLS[:, :2]).max(axis=-1)
    is_inside = distances < retina.CELLS[:, 2] / 2
    return np.where(is_inside.any(axis=-1), is_inside.argmax(axis=-1), -1)


@rule
def _touches_path(state: Record, x: int, y: int, tile_count: int) -> bool:
    """Return whether a next tile at (x, y) would reverse the path, or touch an earlier tile, even diagonally."""
    is_touching = tile_count > 1 and x == state.path_x[tile_count - 2] and y == state.path_y[tile_count - 2]
    for tile in range(tile_count - 2):
        is_touching |= (abs(x - state.path_x[tile]) <= 1) & (abs(y - state.path_y[tile]) <= 1)
    return is_touching


@rule
def _sample_path(state: Record, length: int) -> None:
    """Grow a self-avoiding walk of `length` steps from (0, 0), and restart it whenever it is trapped."""
    tile_count = 1
    blocked_mask = 0  # one bit for each direction that was rejected from the last tile
    while tile_count <= length:
        direction = chance.below(state, len(DIRECTION_OFFSETS))
        x = state.path_x[tile_count - 1] + DIRECTION_OFFSETS[direction, 0]
        y = state.path_y[tile_count - 1] + DIRECTION_OFFSETS[direction, 1]
        if _touches_path(state, x, y, tile_count):
            blocked_mask |= 1 << direction
            if blocked_mask == ALL_DIRECTIONS_MASK:
                tile_count = 1
                blocked_mask = 0
        else:
            state.path_x[tile_count], state.path_y[tile_count] = x, y
            tile_count += 1
            blocked_mask = 0


@rule
def _start(state: Record, options: Record, tile_to_cell: IntArray) -> None:
    state.gaze_x, state.gaze_y = 0, 0
    state.progress = 0
    state.is_success = False
    _sample_path(state, options.length)


@rule
def _advance(state: Record, options: Record, tile_to_cell: IntArray, action: int) -> tuple[float, bool]:
    state.gaze_x += DIRECTION_OFFSETS[action, 0]
    state.gaze_y += DIRECTION_OFFSETS[action, 1]
    next_tile = state.progress + 1
    if state.gaze_x != state.path_x[next_tile] or state.gaze_y != state.path_y[next_tile]:
        return -eye.STEP_COST, False
    state.progress = next_tile
    state.is_success = next_tile == options.length
    return 1 / options.length, state.is_success


@rule
def _observe(state: Record, options: Record, tile_to_cell: IntArray, out: IntArray) -> None:
    radius = len(tile_to_cell) // 2
    out[:] = 0
    for tile in range(options.length + 1):  # first count the tiles in each cell
        dx, dy = state.path_x[tile] - state.gaze_x, state.path_y[tile] - state.gaze_y
        if dx == 0 and dy == 0:
            out[: retina.CELLS_PER_RING] = 1
        elif max(abs(dx), abs(dy)) <= radius:
            out[tile_to_cell[dx + radius, dy + radius]] += 1
    for cell in range(len(retina.CELLS)):
        coverage = out[cell] * (TILE_SIZE / retina.CELLS[cell, 2]) ** 2
        out[cell] = retina.quantize_intensity(coverage, 2)


class PathTrace(Task):
    """The eye starts at one end of a new random path, and follows it to the other.

    The path is 3 pixels wide and never touches itself. It may turn in any direction, so one observation does
    not distinguish forwards from backwards.

    ## Actions
    `Discrete(4)`: move the gaze left, right, up or down by 3 pixels.

    ## Observation
    `MultiBinary(32)`: the retina of `FoveaShapes`.

    ## Reward
    1 divided by the path's length for reaching its next point. Every other step costs 0.01, and points cannot
    be skipped. `info["is_success"]` marks the end of the path.

    ## Start
    On the first point of a random path.

    ## End
    Terminated at the path's last point, or truncated at 60 steps.

    ## Arguments
    - `length=24`: the number of gaze steps from end to end, from 4 to 48.
    """

    kernel = build_kernel(_start, _advance, _observe)
    state = state_dtype(
        is_success=np.bool_,
        progress=np.int8,  # the index of the last tile that was reached in order
        gaze_x=np.int32,
        gaze_y=np.int32,
        path_x=(np.int8, MAX_LENGTH + 1),
        path_y=(np.int8, MAX_LENGTH + 1),
    )
    table = _map_tiles_to_cells()
    info_fields = ("is_success",)
    render_fps = 4
    channel_names = retina.CELL_NAMES
    action_names = eye.GAZE_ACTION_NAMES[: len(DIRECTIONS)]

    def __init__(self, length: int = 24) -> None:
        self.length = checks.check_integer("length", length, MIN_LENGTH, MAX_LENGTH)
        self.options = constants(length=self.length)
        self.observation_space = spaces.MultiBinary(len(retina.CELLS))
        self.action_space = spaces.Discrete(len(DIRECTIONS))
        self.keys = bind_keys("adws")

    def reference(self, state: Record) -> Policy:
        backward_direction = None

        def select_action(observation: Array) -> int:
            nonlocal backward_direction
            direction = next(
                direction
                for direction, cell in enumerate(NEIGHBOR_CELLS)
                if observation[cell] and direction != backward_direction
            )
            backward_direction = direction ^ 1  # opposite directions are listed in pairs
            return direction

        return select_action

    def draw(self, state: Record, observation: Array) -> canvas.Canvas:
        centers = TILE_SIZE * np.column_stack([state.path_x, state.path_y])[: self.length + 1].astype(float)
        extent = max(retina.WIDTH, np.ptp(centers, axis=0).max() + 4 * TILE_SIZE)
        origin = (extent - centers.max(axis=0) - centers.min(axis=0)) / 2
        panel = canvas.Panel(extent)
        for tile, (x, y) in enumerate(centers + origin):
            panel.draw_square(x, y, TILE_SIZE, canvas.GREEN if tile <= state.progress else canvas.AMBER)
        retina.draw_cell_outlines(panel, origin + TILE_SIZE * np.array([state.gaze_x, state.gaze_y]), (1, 0))
        caption = f"followed: {state.progress} of {self.length}"
        return canvas.Canvas(caption, panel, retina.draw_activations(observation, level_count=2))

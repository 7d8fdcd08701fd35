"""`Pursuit`: track a target that moves along a closed curve."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from gymnasium import spaces

from predictive_agent._utils import checks
from predictive_agent._utils.arrays import Array, FloatArray, IntArray, Record
from predictive_agent.envs.base import chance
from predictive_agent.envs.base.kernel import build_kernel
from predictive_agent.envs.base.rules import constants, rule, state_dtype
from predictive_agent.envs.base.task import Policy, Task
from predictive_agent.envs.pursuit import grid
from predictive_agent.envs.pursuit.grid import ACTION_OFFSETS, GRID_SIZE
from predictive_agent.envs.pursuit.planner import QMDPPlanner
from predictive_agent.envs.rendering import canvas

# The offsets (x, y) from the grid's center, for t in [0, 2 pi).
CURVES: dict[str, Callable[[FloatArray], tuple[FloatArray, FloatArray]]] = {
    "eight": lambda t: (6 * np.sin(t), 4 * np.sin(2 * t)),
    "circle": lambda t: (6 * np.sin(t), -6 * np.cos(t)),
    "line": lambda t: (6 * np.sin(t), np.zeros_like(t)),
    "knot": lambda t: (6 * np.sin(2 * t), 6 * np.sin(3 * t)),
}
UNLIMITED_SIGHT = 0


def rasterize_curve(curve: str) -> IntArray:
    """Return the cells along a curve, of shape (path_length, 2). Consecutive cells are 8-connected."""
    t = np.linspace(0, 2 * np.pi, 20_000, endpoint=False)
    cells = np.rint(np.stack(CURVES[curve](t), axis=1)).astype(np.int64) + GRID_SIZE // 2
    differs_from_next = (cells != np.roll(cells, -1, axis=0)).any(axis=1)
    return cells[differs_from_next]


@rule
def _start(state: Record, options: Record, path: IntArray) -> None:
    state.phase = chance.below(state, len(path))
    state.x = chance.below(state, GRID_SIZE)
    state.y = chance.below(state, GRID_SIZE)
    state.on_target_count = 0


@rule
def _advance(state: Record, options: Record, path: IntArray, action: int) -> tuple[float, bool]:
    phase = state.phase + 1 if state.phase + 1 < len(path) else 0
    x = min(max(state.x + ACTION_OFFSETS[action, 0], 0), GRID_SIZE - 1)
    y = min(max(state.y + ACTION_OFFSETS[action, 1], 0), GRID_SIZE - 1)
    is_on_target = (x == path[phase, 0]) & (y == path[phase, 1])
    state.phase = phase
    state.x, state.y = x, y
    state.on_target_count += int(is_on_target)
    reward = 1.0 if is_on_target else 0.0
    return reward, False


@rule
def _observe(state: Record, options: Record, path: IntArray, out: IntArray) -> None:
    target_x, target_y = path[state.phase, 0], path[state.phase, 1]
    dx, dy = target_x - state.x, target_y - state.y
    sight = options.sight
    if sight == UNLIMITED_SIGHT:
        out[0], out[1] = target_x, target_y
        out[2], out[3] = dx, dy
    else:
        out[0] = min(max(dx, -sight), sight)
        out[1] = min(max(dy, -sight), sight)


class Pursuit(Task):
    """On a 15x15 grid a target moves along a figure of eight, one cell per step. The pursuer tracks it.

    The curve crosses itself, so the optimal policy must remember where the target came from.

    ## Actions
    `Discrete(9)`: a move to one of the eight neighbouring cells, or stay, in row-major order from up-left to
    down-right.

    ## Observation
    An integer `Box`: the target's position (2), target minus pursuer (2).

    ## Reward
    +1 for each step that ends on the target's cell.

    ## Start
    The target is at a random phase, and the pursuer on a random cell.

    ## End
    Truncated at 200 steps.

    ## Arguments
    - `curve="eight"`: or `"circle"`, `"line"` (back and forth) or `"knot"` (a 2:3 Lissajous figure).
    - `sight=None`: an integer from 1 to 14 leaves only target minus pursuer, clipped to that distance.
    """

    kernel = build_kernel(_start, _advance, _observe)
    state = state_dtype(
        phase=np.int16,  # the target's index in the path
        x=np.int16,  # of the pursuer
        y=np.int16,
        on_target_count=np.int32,
    )
    action_names = grid.ACTION_NAMES
    keys = grid.KEYS

    def __init__(self, curve: str = "eight", sight: int | None = None) -> None:
        self.table = rasterize_curve(checks.check_choice("curve", curve, CURVES))
        if sight is None:
            self.sight = UNLIMITED_SIGHT
            self.channel_names = grid.CHANNEL_NAMES
            low = np.array([0, 0, 1 - GRID_SIZE, 1 - GRID_SIZE])
            self.observation_space = spaces.Box(low, GRID_SIZE - 1, (4,), np.int64)
        else:
            self.sight = checks.check_integer("sight", sight, 1, GRID_SIZE - 1)
            self.channel_names = grid.CHANNEL_NAMES[2:]
            self.observation_space = spaces.Box(-self.sight, self.sight, (2,), np.int64)
        self.options = constants(sight=self.sight)
        self.action_space = spaces.Discrete(len(ACTION_OFFSETS))

    @cached_property
    def _planner(self) -> QMDPPlanner:
        horizon = 2 * GRID_SIZE  # long enough to reach the target from any cell
        return QMDPPlanner(self, {"phase": len(self.table), "x": GRID_SIZE, "y": GRID_SIZE}, horizon)

    def reference(self, state: Record) -> Policy:
        return self._planner.create_policy()

    def draw(self, state: Record, observation: Array) -> canvas.Canvas:
        panel = canvas.create_grid_panel(GRID_SIZE)
        path_centers = self.table + 0.5
        for x, y in path_centers:
            panel.draw_square(x, y, 0.8, canvas.DARK_GRAY)
        for age in range(1, 5):
            x, y = path_centers[state.phase - age]
            panel.draw_circle(x, y, 0.22 - 0.035 * age, canvas.AMBER)
        if self.sight != UNLIMITED_SIGHT:
            panel.draw_square(state.x + 0.5, state.y + 0.5, 2 * self.sight + 1, canvas.GRAY, hollow=True)
        grid.draw_target_and_pursuer(panel, self.table[state.phase], np.array([state.x, state.y]))
        caption = f"ticks on target: {state.on_target_count}"
        return canvas.Canvas(caption, panel, self.draw_observation(observation))

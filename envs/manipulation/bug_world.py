"""`BugWorld`: deliver food around obstacles before the energy reserve is empty."""

import numpy as np
from gymnasium import spaces

from predictive_agent._utils import checks
from predictive_agent._utils.arrays import Array, FloatArray, Record
from predictive_agent.envs.base.geometry import DIRECTIONS, create_regular_polygon
from predictive_agent.envs.base.kernel import Kernel, build_kernel
from predictive_agent.envs.base.rules import constants
from predictive_agent.envs.base.task import Policy, Task, bind_keys
from predictive_agent.envs.fovea import retina
from predictive_agent.envs.manipulation import bug_retina, bug_rules
from predictive_agent.envs.manipulation.bug_rules import (
    DOWN,
    EMPTY,
    FOOD,
    GRID_SIZE,
    GRIP,
    LEFT,
    MAX_RESERVE_LEVEL,
    MAX_SQUARES,
    RELEASE,
    RIGHT,
    ROW_STRIDE,
    SQUARE,
    TABLE,
    UP,
    WALL,
)
from predictive_agent.envs.rendering import canvas

MAX_RESERVE = 10_000
CELL_TYPE_NAMES = ("nothing", "food", "square", "table", "wall")
OBJECT_COLORS = {FOOD: canvas.AMBER, SQUARE: canvas.GRAY, TABLE: canvas.GREEN}
NEIGHBOR_CHANNEL_NAMES = ("bearing", "here", *DIRECTIONS)
BODY_CHANNEL_NAMES = ("holding", "reserve")
KERNELS = {
    "bearing": build_kernel(bug_rules.start, bug_rules.advance, bug_rules.observe_neighbors),
    "fovea": build_kernel(bug_rules.start, bug_rules.advance, bug_retina.observe_retina),
}


class BugWorld(Task):
    """On a 12x12 grid a bug finds food (triangles) and carries it to the table (a circle).

    Eight squares block the bug while it carries food. The bug can carry them too, and three of them drift.
    Its energy reserve falls by one per step, and each delivery refills it. The bug is drawn as glasses while it
    searches, and as a hand while it carries.

    ## Actions
    `Discrete(6)`: left, right, up, down, grip, release. An object can be released only on an empty cell, or
    food on the table.

    ## Observation
    `MultiDiscrete([4, 5, 5, 5, 5, 5, 3, 9])`: the bearing (left, right, up or down) of the nearest food, or
    of the table while food is held; what is on the bug's cell and on its four neighbours (nothing, food,
    square, table or wall); what is held; and the reserve, in eighths.

    ## Reward
    +1 for a delivery, after which new food appears, and -1 for starving. `info` gives three costs from 0
    to 1, one Wish for each organ of a network: `wish_stomach` is the spent fraction of the reserve, `wish_eye`
    the distance to the goal of the bearing, and `wish_hand` marks an action that failed.

    ## Start
    The bug, the table, three pieces of food and the squares are on random cells. The reserve is full.

    ## End
    Terminated when the reserve is empty, or truncated at 200 steps.

    ## Arguments
    - `squares=8`: from 0 to 40.
    - `drifting=3`: the maximum number of squares that drift.
    - `reserve=60`: the number of steps that a full reserve lasts, up to 10,000.
    - `vision="bearing"`: with `"fovea"`, the retina of `FoveaShapes` replaces the bearing and the
      neighbours, in an integer `Box`. It has 16 levels, and a cell of the grid is 9 pixels wide.
    """

    state = bug_rules.STATE_DTYPE
    table = bug_rules.EMPTY_GRID
    info_fields = ("wish_stomach", "wish_eye", "wish_hand")
    action_names = (*DIRECTIONS, "grip", "release")

    def __init__(
        self, squares: int = 8, drifting: int = 3, reserve: int = 60, vision: str = "bearing"
    ) -> None:
        self.vision = checks.check_choice("vision", vision, KERNELS)
        square_count = checks.check_integer("squares", squares, 0, MAX_SQUARES)
        self.options = constants(
            square_count=square_count,
            drifting_count=min(checks.check_integer("drifting", drifting, 0, MAX_SQUARES), square_count),
            max_reserve=checks.check_integer("reserve", reserve, 1, MAX_RESERVE),
        )
        if self.vision == "fovea":
            self.channel_names = (*retina.CELL_NAMES, *BODY_CHANNEL_NAMES)
            high = [bug_retina.LEVEL_COUNT - 1] * len(retina.CELLS) + [SQUARE, MAX_RESERVE_LEVEL]
            self.observation_space = spaces.Box(0, np.array(high), dtype=np.int64)
        else:
            self.channel_names = (*NEIGHBOR_CHANNEL_NAMES, *BODY_CHANNEL_NAMES)
            nvec = [len(DIRECTIONS), *[len(CELL_TYPE_NAMES)] * 5, SQUARE + 1, MAX_RESERVE_LEVEL + 1]
            self.observation_space = spaces.MultiDiscrete(nvec)
        self.action_space = spaces.Discrete(len(self.action_names))
        self.keys = bind_keys("adwsgr")

    @property
    def kernel(self) -> Kernel:  # type: ignore[override]
        return KERNELS[self.vision]

    def reference(self, state: Record) -> Policy:
        """Follow the bearing, and detour around squares. With the fovea, both are read from the state."""
        policy = _DetourPolicy()
        if self.vision != "fovea":
            return policy.select_action

        def select_action(observation: Array) -> int:
            neighbor_observation = np.empty(len(NEIGHBOR_CHANNEL_NAMES) + len(BODY_CHANNEL_NAMES), np.int64)
            bug_rules.observe_neighbors(state, self.options[0], self.table, neighbor_observation)
            return policy.select_action(neighbor_observation)

        return select_action

    def draw_observation(self, observation: Array) -> canvas.Panel:
        if self.vision == "fovea":
            return retina.draw_activations(observation[:-2], bug_retina.LEVEL_COUNT)
        type_names = [CELL_TYPE_NAMES[cell_type] for cell_type in observation[1:-1]]
        values = [self.action_names[observation[0]], *type_names, observation[-1]]
        return canvas.create_table_panel(self.channel_names, values)

    def draw(self, state: Record, observation: Array) -> canvas.Canvas:
        panel = canvas.create_grid_panel(GRID_SIZE)
        for cell, cell_type in enumerate(state.grid):
            if cell_type in OBJECT_COLORS:
                _draw_object(panel, cell, cell_type, scale=1)
        x, y = _get_cell_center(state.cell)
        if state.held_type == EMPTY:
            for lens_offset in (-0.27, 0.27):
                panel.draw_circle(x + lens_offset, y, 0.29, canvas.BLUE, hollow=True)
        else:
            _draw_object(panel, state.cell, state.held_type, scale=0.7)
            panel.draw_gripper(x, y, closed=True)
        reserve_fraction = 1 - state.wish_stomach
        reserve_bar = [(0, GRID_SIZE), (GRID_SIZE * reserve_fraction, GRID_SIZE)]
        panel.draw_line(reserve_bar, canvas.get_status_color(reserve_fraction > 0.25), 10)
        caption = f"delivered: {state.delivery_count}, reserve: {state.reserve}"
        return canvas.Canvas(caption, panel, self.draw_observation(observation))


class _DetourPolicy:
    """Follows the bearing. When a square blocks the way, it takes a random sidestep and then continues."""

    def __init__(self) -> None:
        self._rng = np.random.default_rng(0)
        self._pending_direction: int | None = None  # overrides the bearing on the step after a detour

    def select_action(self, observation: Array) -> int:
        """`observation` is as `observe_neighbors` writes it."""
        direction = int(observation[0]) if self._pending_direction is None else self._pending_direction
        self._pending_direction = None
        is_carrying_food = observation[-2] == FOOD
        if observation[1] == (TABLE if is_carrying_food else FOOD):
            return RELEASE if is_carrying_food else GRIP

        open_directions = [
            neighbor for neighbor, cell_type in enumerate(observation[2:6]) if cell_type not in (SQUARE, WALL)
        ]
        if direction in open_directions or not is_carrying_food or not open_directions:
            return direction
        perpendiculars = [UP, DOWN] if direction in (LEFT, RIGHT) else [LEFT, RIGHT]
        if sidesteps := [sidestep for sidestep in perpendiculars if sidestep in open_directions]:
            self._pending_direction = direction
            return int(self._rng.choice(sidesteps))
        # A dead end: back out, and sidestep on the next step.
        self._pending_direction = int(self._rng.choice(perpendiculars))
        return int(self._rng.choice(open_directions))


def _get_cell_center(cell: int) -> FloatArray:
    return np.array([cell % ROW_STRIDE, cell // ROW_STRIDE]) - 0.5


def _draw_object(panel: canvas.Panel, cell: int, object_type: int, scale: float) -> None:
    unit_polygon = create_regular_polygon(
        bug_retina.VERTEX_COUNTS[object_type], bug_retina.FIRST_VERTEX_ANGLES[object_type]
    )
    vertices = unit_polygon * scale * bug_retina.RADII[object_type] / bug_retina.PIXELS_PER_CELL
    panel.draw_polygon(_get_cell_center(cell) + vertices, OBJECT_COLORS[object_type])

"""`PickAndBasket`: carry objects to a basket."""

from collections.abc import Sequence

import numpy as np
from gymnasium import spaces

from predictive_agent._utils import checks
from predictive_agent._utils.arrays import Array, IntArray, Record
from predictive_agent.envs.base import chance
from predictive_agent.envs.base.kernel import build_kernel
from predictive_agent.envs.base.rules import constants, rule, state_dtype
from predictive_agent.envs.base.task import Policy, Task, bind_keys
from predictive_agent.envs.rendering import canvas

MAX_SIZE = 64
BASKET = (0, 0)

# An action is a movement and a grasp. Without `split_actions`, exactly one of them is other than STAY or WAIT.
STAY, LEFT, RIGHT, UP, DOWN = range(5)
WAIT, GRIP, RELEASE = range(3)
MOVEMENT_NAMES = ("stay", "left", "right", "up", "down")
GRASP_NAMES = ("wait", "grip", "release")
GRASP_COUNT = len(GRASP_NAMES)
FIRST_GRASP_ACTION = 4  # without `split_actions`, the four moves come first

# For each view, the names of the channels before `holding`, and their lower and upper bound.
_OFFSET_NAMES = ("object dx", "object dy", "basket dx", "basket dy")
VIEWS = {
    "relative": (_OFFSET_NAMES, 1 - MAX_SIZE, MAX_SIZE - 1),
    "absolute": (("hand x", "hand y", "object x", "object y"), 0, MAX_SIZE - 1),
    "bearing": (tuple(f"sign of {name}" for name in _OFFSET_NAMES), -1, 1),
}


def _find_spawn_cells(size: int, held_out: Sequence[Sequence[int]]) -> IntArray:
    """Return the cells on which the object may appear, of shape (cell_count, 2)."""
    is_allowed = np.ones((size, size), np.bool_)
    is_allowed[BASKET] = False
    for cell in checks.check_items("held_out", held_out):
        pair = checks.check_items("each cell of held_out", cell, 2)
        x, y = (checks.check_integer("each coordinate in held_out", value, 0, size - 1) for value in pair)
        is_allowed[x, y] = False
    if not is_allowed.any():
        raise ValueError(f"With size={size}, held_out leaves no cell for the object to appear on")
    return np.ascontiguousarray(np.argwhere(is_allowed))


@rule
def _spawn_object(state: Record, spawn_cells: IntArray) -> None:
    index = chance.below(state, len(spawn_cells))
    state.object_x, state.object_y = spawn_cells[index, 0], spawn_cells[index, 1]
    state.is_holding = False


@rule
def _start(state: Record, options: Record, spawn_cells: IntArray) -> None:
    state.hand_x = chance.below(state, options.grid_size)
    state.hand_y = chance.below(state, options.grid_size)
    state.delivery_count = 0
    _spawn_object(state, spawn_cells)


@rule
def _advance(state: Record, options: Record, spawn_cells: IntArray, action: int) -> tuple[float, bool]:
    if options.split_actions:
        movement = action // GRASP_COUNT
        grasp = action % GRASP_COUNT
    else:  # whichever of the two is out of range has no effect
        movement = LEFT + action
        grasp = GRIP + action - FIRST_GRASP_ACTION
    dx = int(movement == RIGHT) - int(movement == LEFT)
    dy = int(movement == DOWN) - int(movement == UP)
    x = min(max(state.hand_x + dx, 0), options.grid_size - 1)
    y = min(max(state.hand_y + dy, 0), options.grid_size - 1)
    state.hand_x, state.hand_y = x, y
    if not state.is_holding:
        state.is_holding = (grasp == GRIP) & (x == state.object_x) & (y == state.object_y)
        return 0.0, False
    state.object_x, state.object_y = x, y
    state.is_holding = grasp != RELEASE
    if state.is_holding or x != BASKET[0] or y != BASKET[1]:
        return 0.0, False
    state.delivery_count += 1
    _spawn_object(state, spawn_cells)
    return 1.0, False


@rule
def _observe(state: Record, options: Record, spawn_cells: IntArray, out: IntArray) -> None:
    x, y = state.hand_x, state.hand_y
    if options.is_absolute_view:
        out[0], out[1] = x, y
        out[2], out[3] = state.object_x, state.object_y
    else:
        out[0], out[1] = state.object_x - x, state.object_y - y
        out[2], out[3] = BASKET[0] - x, BASKET[1] - y
    if options.is_bearing_view:
        for channel in range(4):
            out[channel] = min(max(out[channel], -1), 1)
    out[4] = state.is_holding


def _select_movement(dx: int, dy: int) -> int:
    """Return the movement that reduces the offset to the goal, horizontally first."""
    if dx != 0:
        return LEFT if dx < 0 else RIGHT
    if dy != 0:
        return UP if dy < 0 else DOWN
    return STAY


class PickAndBasket(Task):
    """A hand on a square grid picks up an object and carries it to the basket in the top left corner.

    ## Actions
    `Discrete(6)`: left, right, up, down, grip, release. Grip works only on the object's cell. An object
    released anywhere but over the basket stays there.

    ## Observation
    An integer `Box`: object minus hand (2), basket minus hand (2), holding. The bounds are the same for
    every `size`, so a trained model runs on any.

    ## Reward
    +1 for a release over the basket. The object then reappears on a uniformly random other cell.

    ## Start
    The hand is on a random cell, and the object on a random cell other than the basket's.

    ## End
    Truncated at 200 steps.

    ## Arguments
    - `size=10`: the side of the grid, from 2 to 64.
    - `held_out=()`: `(x, y)` cells where the object never appears.
    - `split_actions=False`: act by `MultiDiscrete([5, 3])`: first stay, left, right, up or down, and then
      wait, grip or release.
    - `view="relative"`: `"absolute"` shows the hand's and the object's coordinates instead of the offsets,
      and `"bearing"` only the signs of the offsets.
    """

    kernel = build_kernel(_start, _advance, _observe)
    state = state_dtype(
        is_holding=np.bool_,
        hand_x=np.int16,
        hand_y=np.int16,
        object_x=np.int16,
        object_y=np.int16,
        delivery_count=np.int32,
    )

    def __init__(
        self,
        size: int = 10,
        held_out: Sequence[Sequence[int]] = (),
        split_actions: bool = False,
        view: str = "relative",
    ) -> None:
        self.size = checks.check_integer("size", size, 2, MAX_SIZE)
        self.split_actions = checks.check_bool("split_actions", split_actions)
        self.view = checks.check_choice("view", view, VIEWS)
        self.table = _find_spawn_cells(self.size, held_out)
        self.options = constants(
            grid_size=self.size,
            split_actions=self.split_actions,
            is_absolute_view=view == "absolute",
            is_bearing_view=view == "bearing",
        )
        names, low, high = VIEWS[view]
        self.channel_names = (*names, "holding")
        self.observation_space = spaces.Box(
            np.array([low] * 4 + [0]), np.array([high] * 4 + [1]), dtype=np.int64
        )
        if split_actions:
            self.action_space = spaces.MultiDiscrete([len(MOVEMENT_NAMES), GRASP_COUNT])
            self.action_names = [
                f"{movement}, {grasp}" for movement in MOVEMENT_NAMES for grasp in GRASP_NAMES
            ]
            movement_keys = {key: movement * GRASP_COUNT for movement, key in enumerate("adws", LEFT)}
            self.keys = movement_keys | {"g": GRIP, "r": RELEASE}
        else:
            self.action_names = MOVEMENT_NAMES[LEFT:] + GRASP_NAMES[GRIP:]
            self.action_space = spaces.Discrete(len(self.action_names))
            self.keys = bind_keys("adwsgr")

    def reference(self, state: Record) -> Policy:
        return self._select_reference_action

    def _select_reference_action(self, observation: Array) -> int | IntArray:
        if self.view == "absolute":
            hand = observation[:2]
            object_offset = observation[2:4] - hand
            basket_offset = np.array(BASKET) - hand
        else:
            object_offset = observation[:2]
            basket_offset = observation[2:4]
        is_holding = observation[4]
        dx, dy = basket_offset if is_holding else object_offset
        movement = _select_movement(dx, dy)
        grasp = RELEASE if is_holding else GRIP
        if not self.split_actions:
            return FIRST_GRASP_ACTION + grasp - GRIP if movement == STAY else movement - LEFT
        # A grip that misses has no effect, but a release must wait until this movement is certain to arrive.
        max_release_distance = 0 if self.view == "bearing" else 1
        if is_holding and abs(dx) + abs(dy) > max_release_distance:
            grasp = WAIT
        return np.array([movement, grasp])

    def draw(self, state: Record, observation: Array) -> canvas.Canvas:
        panel = canvas.create_grid_panel(self.size)
        basket_outline = np.array([(0.08, 0.3), (0.92, 0.3), (0.76, 0.9), (0.24, 0.9)]) + BASKET
        panel.draw_polygon(basket_outline, canvas.GREEN)
        panel.draw_circle(state.object_x + 0.5, state.object_y + 0.5, 0.26, canvas.AMBER)
        panel.draw_gripper(state.hand_x + 0.5, state.hand_y + 0.5, closed=state.is_holding)
        return canvas.Canvas(f"delivered: {state.delivery_count}", panel, self.draw_observation(observation))

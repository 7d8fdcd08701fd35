"""The dynamics of `BugWorld`, and its default observation.

A step uses lookup tables where it can, since branches are unpredictable across a batch. Cell indices are
unsigned, which spares numba's check for a negative index.
"""

import math

import numpy as np

from predictive_agent._utils.arrays import IntArray, Record
from predictive_agent.envs.base import chance
from predictive_agent.envs.base.geometry import DIRECTIONS
from predictive_agent.envs.base.rules import rule, select_integer, state_dtype

# The grid is flat: cell (x, y), counted from (1, 1), has the index y * ROW_STRIDE + x. Walls fill the first and
# the last row, and column 0, which also follows the last column of the previous row.
GRID_SIZE = 12
ROW_STRIDE = GRID_SIZE + 1

LEFT, RIGHT, UP, DOWN, GRIP, RELEASE = range(6)
DIRECTION_OFFSETS = np.array([x + ROW_STRIDE * y for x, y in DIRECTIONS.values()])  # shape (4,)
ACTION_OFFSETS = np.append(DIRECTION_OFFSETS, [0, 0])  # shape (6,); to the cell that an action applies to

EMPTY, FOOD, SQUARE, TABLE, WALL = range(5)  # cell types
FAILURE, MOVEMENT, PICKUP, DROP, DELIVERY = range(5)  # outcomes of an action

# Objects are indexed in the order: the table, the food, the squares.
FOOD_COUNT = 3
MAX_SQUARES = 40
TABLE_INDEX = 0
FIRST_FOOD_INDEX = 1
FIRST_SQUARE_INDEX = FIRST_FOOD_INDEX + FOOD_COUNT
CARRIED_CELL = 0  # the value in `object_cells` of the object that the bug holds

DRIFT_INTERVAL = 10  # the mean steps between one square's attempts to drift, if at most this many drift
MAX_RESERVE_LEVEL = 8
MAX_DISTANCE = 2 * GRID_SIZE - 2

EMPTY_GRID = np.pad(
    np.full((GRID_SIZE, GRID_SIZE), EMPTY, np.uint8), ((1, 1), (1, 0)), constant_values=WALL
).ravel()
STATE_DTYPE = state_dtype(
    cell=np.uint8,  # of the bug
    held_type=np.uint8,  # EMPTY, FOOD or SQUARE
    held_index=np.uint8,
    bearing=np.uint8,  # LEFT, RIGHT, UP or DOWN
    reserve_level=np.uint8,  # the reserve as observed, from 0 to MAX_RESERVE_LEVEL
    reserve=np.int16,  # the steps until starvation
    delivery_count=np.int32,
    wish_stomach=np.float64,  # this and the next two are the costs in `info`
    wish_eye=np.float64,
    wish_hand=np.float64,
    object_cells=(np.uint8, FIRST_SQUARE_INDEX + MAX_SQUARES),
    grid=(np.uint8, len(EMPTY_GRID)),  # the type of each cell
)


def _build_route_table() -> IntArray:
    """Return `distance << 2 | bearing` from each cell to each other, of shape (cell_count, cell_count).

    The minimum over several goals therefore holds the Manhattan distance and the bearing of the nearest.
    """
    y, x = np.divmod(np.arange(len(EMPTY_GRID)), ROW_STRIDE)
    dx, dy = x - x[:, None], y - y[:, None]
    bearings = np.where(abs(dx) < abs(dy), np.where(dy > 0, DOWN, UP), np.where(dx > 0, RIGHT, LEFT))
    distances = abs(dx) + abs(dy)
    return (distances << 2 | bearings).astype(np.uint8)


def _build_outcome_table() -> IntArray:
    """Return the outcome by action, by held type and by type of the target cell, of shape (6, 3, 5)."""
    outcomes = np.full((RELEASE + 1, SQUARE + 1, WALL + 1), FAILURE, np.uint8)
    outcomes[:GRIP, :, :WALL] = MOVEMENT
    outcomes[:GRIP, FOOD, SQUARE] = FAILURE
    outcomes[GRIP, EMPTY, [FOOD, SQUARE]] = PICKUP
    outcomes[RELEASE, [FOOD, SQUARE], EMPTY] = DROP
    outcomes[RELEASE, FOOD, TABLE] = DELIVERY
    return outcomes


ROUTES = _build_route_table()
OUTCOMES = _build_outcome_table()


@rule
def get_object_type(object_index: int) -> int:
    if object_index == TABLE_INDEX:
        return TABLE
    return FOOD if object_index < FIRST_SQUARE_INDEX else SQUARE


@rule
def _sample_cell(state: Record) -> int:
    y = 1 + chance.below(state, GRID_SIZE)
    x = 1 + chance.below(state, GRID_SIZE)
    return y * ROW_STRIDE + x


@rule
def _place_object(state: Record, object_index: int, cell: int) -> None:
    state.object_cells[object_index] = cell
    state.grid[cell] = get_object_type(object_index)


@rule
def _spawn_object(state: Record, object_index: int) -> None:
    cell = _sample_cell(state)
    while state.grid[cell] != EMPTY:
        cell = _sample_cell(state)
    _place_object(state, object_index, cell)


@rule
def _pick_up_object(state: Record) -> None:
    object_index = 0
    while state.object_cells[object_index] != state.cell:
        object_index += 1
    state.held_type = state.grid[state.cell]
    state.held_index = object_index
    state.object_cells[object_index] = CARRIED_CELL
    state.grid[state.cell] = EMPTY


@rule
def _drift_square(state: Record, options: Record) -> None:
    """Move at most one of the drifting squares to an empty neighbouring cell, other than the bug's."""
    sample = chance.below(state, len(DIRECTION_OFFSETS) * max(DRIFT_INTERVAL, options.drifting_count))
    square, direction = sample >> 2, sample & 3
    object_index = np.uint8(FIRST_SQUARE_INDEX + square)
    cell = state.object_cells[object_index]
    target_cell = np.uint8(max(cell + DIRECTION_OFFSETS[direction], 0))
    is_selected = (square < options.drifting_count) & (cell != CARRIED_CELL)
    is_target_free = (state.grid[target_cell] == EMPTY) & (target_cell != state.cell)

    # A square that stays is moved onto its own cell, which is faster than a branch.
    next_cell = np.uint8(select_integer(is_selected & is_target_free, target_cell, cell))
    cell_type = state.grid[cell]
    state.grid[cell] = EMPTY
    state.grid[next_cell] = cell_type
    state.object_cells[object_index] = next_cell


@rule
def _update_signals(state: Record, options: Record, has_action_failed: bool) -> None:
    """Compute the bearing of the goal, the reserve level and the three costs."""
    routes = ROUTES[state.cell]
    food_route = routes[state.object_cells[FIRST_FOOD_INDEX]]
    for object_index in range(FIRST_FOOD_INDEX + 1, FIRST_SQUARE_INDEX):
        food_route = min(food_route, routes[state.object_cells[object_index]])
    table_route = routes[state.object_cells[TABLE_INDEX]]
    route = select_integer(state.held_type == FOOD, table_route, food_route)
    state.bearing = route & 3
    distance = route >> 2

    reserve_fraction = state.reserve / options.max_reserve
    state.reserve_level = math.ceil(MAX_RESERVE_LEVEL * reserve_fraction)
    state.wish_stomach = 1 - reserve_fraction
    state.wish_eye = distance * (1 / MAX_DISTANCE)
    state.wish_hand = int(has_action_failed)


@rule
def start(state: Record, options: Record, empty_grid: IntArray) -> None:
    for cell in range(len(empty_grid)):
        state.grid[cell] = empty_grid[cell]
    for object_index in range(FIRST_SQUARE_INDEX + options.square_count):
        _spawn_object(state, object_index)
    state.cell = _sample_cell(state)
    state.held_type = EMPTY
    state.reserve = options.max_reserve
    state.delivery_count = 0
    _update_signals(state, options, False)


@rule
def _apply_grasp(state: Record, options: Record, outcome: int) -> None:
    if outcome == PICKUP:
        _pick_up_object(state)
        return
    state.held_type = EMPTY
    if outcome == DROP:
        _place_object(state, state.held_index, state.cell)
    else:
        state.delivery_count += 1
        state.reserve = options.max_reserve
        _spawn_object(state, state.held_index)


@rule
def advance(state: Record, options: Record, empty_grid: IntArray, action: int) -> tuple[float, bool]:
    cell = state.cell
    target_cell = np.uint8(cell + ACTION_OFFSETS[action])
    outcome = OUTCOMES[np.uint8(action), state.held_type, state.grid[target_cell]]
    state.cell = select_integer(outcome == MOVEMENT, target_cell, cell)
    state.reserve -= 1
    if outcome >= PICKUP:
        _apply_grasp(state, options, outcome)
    _drift_square(state, options)
    _update_signals(state, options, outcome == FAILURE)
    if state.reserve == 0:
        return -1.0, True
    reward = 1.0 if outcome == DELIVERY else 0.0
    return reward, False


@rule
def observe_neighbors(state: Record, options: Record, empty_grid: IntArray, out: IntArray) -> None:
    """Write the bearing, the types of the bug's cell and its four neighbours, the held type and the reserve."""
    cell = state.cell
    out[0] = state.bearing
    out[1] = state.grid[cell]
    for direction in range(4):
        out[2 + direction] = state.grid[np.uint8(cell + DIRECTION_OFFSETS[direction])]
    out[6] = state.held_type
    out[7] = state.reserve_level

"""`PursuitEvasive`: track a target that turns when it is chased."""

from functools import cached_property

import numpy as np
from gymnasium import spaces

from predictive_agent._utils import checks
from predictive_agent._utils.arrays import Array, IntArray, Record
from predictive_agent.envs.base import chance
from predictive_agent.envs.base.kernel import build_kernel
from predictive_agent.envs.base.rules import constants, rule, state_dtype
from predictive_agent.envs.base.task import Policy, Task
from predictive_agent.envs.pursuit import grid
from predictive_agent.envs.pursuit.grid import ACTION_OFFSETS, GRID_SIZE
from predictive_agent.envs.pursuit.planner import QMDPPlanner
from predictive_agent.envs.rendering import canvas

HEADINGS = np.array([(1, 0), (0, -1), (-1, 0), (0, 1)])  # shape (4, 2); each is a left turn from the previous
MAX_OFFSET = GRID_SIZE // 2  # on either axis, as the edges wrap
MAX_CHASE_TIMEOUT = 32


@rule
def _wrap_coordinate(value: int) -> int:
    """Return `value % GRID_SIZE` without a division, for a value less than one period out of range."""
    value = value + GRID_SIZE if value < 0 else value
    return value - GRID_SIZE if value >= GRID_SIZE else value


@rule
def _start(state: Record, options: Record, table: Array) -> None:
    state.target_x = chance.below(state, GRID_SIZE)
    state.target_y = chance.below(state, GRID_SIZE)
    state.offset_x = chance.below(state, GRID_SIZE)
    state.offset_y = chance.below(state, GRID_SIZE)
    state.heading = chance.below(state, len(HEADINGS))
    state.chase_steps = 0
    state.on_target_count = 0


@rule
def _advance(state: Record, options: Record, table: Array, action: int) -> tuple[float, bool]:
    dx, dy = HEADINGS[state.heading, 0], HEADINGS[state.heading, 1]
    state.target_x = _wrap_coordinate(state.target_x + dx)
    state.target_y = _wrap_coordinate(state.target_y + dy)
    offset_x = _wrap_coordinate(state.offset_x + dx - ACTION_OFFSETS[action, 0])
    offset_y = _wrap_coordinate(state.offset_y + dy - ACTION_OFFSETS[action, 1])
    state.offset_x, state.offset_y = offset_x, offset_y

    distance = max(abs(offset_x - MAX_OFFSET), abs(offset_y - MAX_OFFSET))
    chase_steps = state.chase_steps + 1 if distance <= 1 else 0
    if chase_steps == options.chase_timeout:
        state.heading = (state.heading + 1) % len(HEADINGS)
        chase_steps = 0
    state.chase_steps = chase_steps

    is_on_target = distance == 0
    state.on_target_count += int(is_on_target)
    reward = 1.0 if is_on_target else 0.0
    return reward, False


@rule
def _observe(state: Record, options: Record, table: Array, out: IntArray) -> None:
    out[0], out[1] = state.target_x, state.target_y
    out[2], out[3] = state.offset_x - MAX_OFFSET, state.offset_y - MAX_OFFSET


class PursuitEvasive(Task):
    """The target moves straight across a 15x15 grid whose edges wrap. When chased closely, it turns left.

    It turns after five consecutive steps with the pursuer on or next to its cell. The two are equally fast, so
    a pursuer that does not predict the turn falls behind.

    ## Actions
    `Discrete(9)`: a move to one of the eight neighbouring cells, or stay, in row-major order from up-left to
    down-right.

    ## Observation
    An integer `Box`: the target's position (2), target minus pursuer along the shortest path (2).

    ## Reward
    +1 for each step that ends on the target's cell.

    ## Start
    Both are on random cells, and the target heads left, right, up or down.

    ## End
    Truncated at 200 steps.

    ## Arguments
    - `patience=5`: the chase timeout, which is the number of steps of close pursuit before a turn, from 1
      to 32.
    """

    kernel = build_kernel(_start, _advance, _observe)
    state = state_dtype(
        target_x=np.int8,
        target_y=np.int8,
        offset_x=np.int8,  # target minus pursuer, plus MAX_OFFSET, so in [0, GRID_SIZE)
        offset_y=np.int8,
        heading=np.int8,  # an index into HEADINGS
        chase_steps=np.int8,  # consecutive steps with the pursuer within one cell
        on_target_count=np.int32,
    )
    channel_names = grid.CHANNEL_NAMES
    action_names = grid.ACTION_NAMES
    keys = grid.KEYS

    def __init__(self, patience: int = 5) -> None:
        self.chase_timeout = checks.check_integer("patience", patience, 1, MAX_CHASE_TIMEOUT)
        self.options = constants(chase_timeout=self.chase_timeout)
        low = np.array([0, 0, -MAX_OFFSET, -MAX_OFFSET])
        high = np.array([GRID_SIZE - 1, GRID_SIZE - 1, MAX_OFFSET, MAX_OFFSET])
        self.observation_space = spaces.Box(low, high, dtype=np.int64)
        self.action_space = spaces.Discrete(len(ACTION_OFFSETS))

    @cached_property
    def _planner(self) -> QMDPPlanner:
        field_sizes = {
            "heading": len(HEADINGS),
            "chase_steps": self.chase_timeout,
            "offset_x": GRID_SIZE,
            "offset_y": GRID_SIZE,
        }
        horizon = 2 * GRID_SIZE + self.chase_timeout
        return QMDPPlanner(self, field_sizes, horizon, channels=slice(2, None))

    def reference(self, state: Record) -> Policy:
        return self._planner.create_policy()

    def draw(self, state: Record, observation: Array) -> canvas.Canvas:
        panel = canvas.create_grid_panel(GRID_SIZE)
        target, offset = observation[:2], observation[2:]
        heading_segment = target + 0.5 + np.outer((0, 1.2), HEADINGS[state.heading])
        panel.draw_line(heading_segment, canvas.AMBER, 2)
        grid.draw_target_and_pursuer(panel, target, (target - offset) % GRID_SIZE)
        caption = f"ticks on target: {state.on_target_count}, chased: {state.chase_steps}"
        return canvas.Canvas(caption, panel, self.draw_observation(observation))

"""`PursuitBearing`: steer to a target from one bit of its bearing."""

import numpy as np
from gymnasium import spaces

from predictive_agent._utils import checks
from predictive_agent._utils.arrays import Array, FloatArray, IntArray, Record
from predictive_agent.envs.base import chance
from predictive_agent.envs.base.geometry import create_regular_polygon, rotate_points
from predictive_agent.envs.base.kernel import build_kernel
from predictive_agent.envs.base.rules import constants, rule, state_dtype
from predictive_agent.envs.base.task import Policy, Task
from predictive_agent.envs.rendering import canvas

TURN_LEFT, TURN_RIGHT = range(2)
HEADING_COUNT = 16
MIN_SPAWN_DISTANCE = 8
MAX_SPAWN_DISTANCE = 16
MAX_HISTORY_LENGTH = 24  # the actions that are kept for drawing the trajectory

# The table, `heading_vectors`, has shape (HEADING_COUNT, 2).


@rule
def _turn_heading(heading: int, action: int) -> int:
    turn = 1 if action == TURN_RIGHT else -1
    return (heading + turn) & (HEADING_COUNT - 1)  # modulo a power of two


@rule
def _spawn_target(state: Record) -> None:
    """Place the target uniformly in an annulus around the pursuer, by rejection sampling."""
    while True:
        state.dx = chance.uniform(state, -MAX_SPAWN_DISTANCE, MAX_SPAWN_DISTANCE)
        state.dy = chance.uniform(state, -MAX_SPAWN_DISTANCE, MAX_SPAWN_DISTANCE)
        if MIN_SPAWN_DISTANCE**2 <= state.dx**2 + state.dy**2 <= MAX_SPAWN_DISTANCE**2:
            return


@rule
def _start(state: Record, options: Record, heading_vectors: FloatArray) -> None:
    state.heading = chance.below(state, HEADING_COUNT)
    state.capture_count = 0
    state.action_history = 0
    state.history_length = 0
    _spawn_target(state)


@rule
def _advance(state: Record, options: Record, heading_vectors: FloatArray, action: int) -> tuple[float, bool]:
    heading = _turn_heading(state.heading, action)
    dx = state.dx - heading_vectors[heading, 0]
    dy = state.dy - heading_vectors[heading, 1]
    state.heading = heading
    state.dx, state.dy = dx, dy
    state.action_history = (state.action_history << 1 | action) & (2**MAX_HISTORY_LENGTH - 1)
    state.history_length = min(state.history_length + 1, MAX_HISTORY_LENGTH)
    if dx * dx + dy * dy > options.capture_radius * options.capture_radius:
        return 0.0, False
    state.capture_count += 1
    _spawn_target(state)
    return 1.0, False


@rule
def _observe(state: Record, options: Record, heading_vectors: FloatArray, out: IntArray) -> None:
    # The sign of the cross product of the heading and the offset to the target.
    out[0] = heading_vectors[state.heading, 0] * state.dy > heading_vectors[state.heading, 1] * state.dx


class PursuitBearing(Task):
    """On an unbounded plane the pursuer flies forward, and observes only which side the target is on.

    ## Actions
    `Discrete(2)`: turn left or right by pi/8. The pursuer then moves one unit.

    ## Observation
    `MultiBinary(1)`: 1 when the target is to the right.

    ## Reward
    +1 for reaching the target, which then respawns.

    ## Start
    The pursuer has a random heading. Each target appears 8 to 16 units away, in any direction.

    ## End
    Truncated at 200 steps.

    ## Arguments
    - `reach=1.0`: the capture radius, within which the target counts as reached, from 0.5 to 4 units.
    """

    kernel = build_kernel(_start, _advance, _observe)
    state = state_dtype(
        heading=np.int8,
        history_length=np.int8,
        action_history=np.int32,  # one bit for each action, with the latest in bit 0
        capture_count=np.int32,
        dx=np.float64,  # target minus pursuer
        dy=np.float64,
    )
    channel_names = ("target on the right",)
    action_names = ("turn left", "turn right")

    def __init__(self, reach: float = 1.0) -> None:
        self.capture_radius = checks.check_number("reach", reach, 0.5, 4)
        self.options = constants(capture_radius=self.capture_radius)
        self.table = create_regular_polygon(HEADING_COUNT)
        self.observation_space = spaces.MultiBinary(1)
        self.action_space = spaces.Discrete(2)
        self.keys = {"a": TURN_LEFT, "d": TURN_RIGHT}

    def reference(self, state: Record) -> Policy:
        return lambda observation: TURN_RIGHT if observation[0] else TURN_LEFT

    def _reconstruct_trajectory(self, state: Record, position: Array) -> FloatArray:
        """Return the recent positions, backwards from `position`, of shape (history_length + 1, 2)."""
        positions = [position]
        heading = int(state.heading)
        for age in range(state.history_length):
            positions.append(positions[-1] - self.table[heading])
            action = int(state.action_history) >> age & 1
            heading = _turn_heading(heading, TURN_LEFT if action == TURN_RIGHT else TURN_RIGHT)
        return np.array(positions)

    def draw(self, state: Record, observation: Array) -> canvas.Canvas:
        center = MAX_SPAWN_DISTANCE + 5
        panel = canvas.Panel(2 * center)
        if state.history_length > 0:
            panel.draw_line(self._reconstruct_trajectory(state, np.full(2, center)), canvas.GRAY)
        panel.draw_circle(center + state.dx, center + state.dy, self.capture_radius, canvas.AMBER)
        arrowhead = np.array([(1.6, 0), (-1, 1), (-0.4, 0), (-1, -1)])
        panel.draw_polygon(rotate_points(arrowhead, self.table[state.heading]) + center, canvas.BLUE)
        caption = f"targets touched: {state.capture_count}"
        return canvas.Canvas(caption, panel, self.draw_observation(observation))

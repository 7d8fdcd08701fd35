"""`Looming`: retreat just before a collision. It probes estimating time to contact from a rate of growth."""

from collections.abc import Sequence

import numpy as np
from gymnasium import spaces

from predictive_agent._utils import checks
from predictive_agent._utils.arrays import Array, FloatArray, Record
from predictive_agent.envs.base import chance
from predictive_agent.envs.base.kernel import build_kernel
from predictive_agent.envs.base.rules import constants, rule, state_dtype
from predictive_agent.envs.base.task import Policy, Task
from predictive_agent.envs.rendering import canvas

STAY, ADVANCE, RETREAT = range(3)
MIN_SPAWN_DISTANCE = 10
MAX_DISTANCE = 20
MAX_SPEED = MIN_SPAWN_DISTANCE - 1  # so that every obstacle is observed to grow before a collision
PROGRESS_REWARD = 0.1


@rule
def _spawn_obstacle(state: Record, options: Record) -> None:
    state.distance = MIN_SPAWN_DISTANCE + chance.below(state, MAX_DISTANCE - MIN_SPAWN_DISTANCE + 1)
    state.speed = options.min_speed + chance.below(state, options.max_speed - options.min_speed + 1)


@rule
def _start(state: Record, options: Record, table: Array) -> None:
    state.has_collided = False
    state.collision_count = 0
    _spawn_obstacle(state, options)


@rule
def _advance(state: Record, options: Record, table: Array, action: int) -> tuple[float, bool]:
    progress = int(action == ADVANCE) - int(action == RETREAT)
    has_dodged = (action == RETREAT) & (state.distance <= state.speed)
    approach = state.speed if options.is_oncoming else state.speed * progress
    distance = state.distance - approach
    has_collided = (distance <= 0) & (not has_dodged)
    state.distance = min(distance, MAX_DISTANCE)
    state.has_collided = has_collided
    state.collision_count += int(has_collided)
    if has_dodged | has_collided:
        _spawn_obstacle(state, options)
    reward = -1.0 if has_collided else PROGRESS_REWARD * progress
    return reward, False


@rule
def _observe(state: Record, options: Record, table: Array, out: FloatArray) -> None:
    out[0] = 1 / state.distance
    out[1] = state.has_collided


class Looming(Task):
    """Obstacles grow as you approach, and collisions are penalised. A retreat on the last step avoids one.

    Each obstacle has its own hidden speed of approach, so its growth gives the time to contact and its size
    does not. An earlier retreat only loses progress.

    ## Actions
    `Discrete(3)`: stay, advance, retreat.

    ## Observation
    A `Box` of two floats: the obstacle's apparent size, which is 1 divided by its distance, and `pain`, which
    is 1 after a collision.

    ## Reward
    +0.1 for an advance and -0.1 for a retreat. A collision gives -1 instead.

    ## Start
    An obstacle is 10 to 20 cells away. Another follows each collision and each well-timed retreat.

    ## End
    Truncated at 200 steps.

    ## Arguments
    - `speeds=(1, 3)`: the minimum and the maximum number of cells per step, up to 9.
    - `oncoming=False`: obstacles approach on every step, whatever the action.
    """

    kernel = build_kernel(_start, _advance, _observe)
    state = state_dtype(distance=np.int8, speed=np.int8, has_collided=np.bool_, collision_count=np.int32)
    render_fps = 4
    channel_names = ("size", "pain")
    action_names = ("stay", "advance", "retreat")

    def __init__(self, speeds: Sequence[int] = (1, 3), oncoming: bool = False) -> None:
        min_speed, max_speed = checks.check_interval("speeds", speeds, 1, MAX_SPEED, checks.check_integer)
        self.options = constants(
            min_speed=min_speed, max_speed=max_speed, is_oncoming=checks.check_bool("oncoming", oncoming)
        )
        self.observation_space = spaces.Box(0, 1, (2,), np.float32)
        self.action_space = spaces.Discrete(3)
        self.keys = {" ": STAY, "w": ADVANCE, "s": RETREAT}

    def reference(self, state: Record) -> Policy:
        """Retreat when the size has doubled in one step, since the next step would collide."""
        previous_size = 1.0

        def select_action(observation: Array) -> int:
            nonlocal previous_size
            has_doubled = observation[0] >= 2 * previous_size
            previous_size = observation[0]
            return RETREAT if has_doubled else ADVANCE

        return select_action

    def draw(self, state: Record, observation: Array) -> canvas.Canvas:
        extent = MAX_DISTANCE + 5
        panel = canvas.Panel(extent)
        x, y = extent / 2, MAX_DISTANCE + 2.5  # of the agent
        for distance in range(MAX_DISTANCE + 1):
            panel.draw_line([(x - 4, y - distance), (x + 4, y - distance)], canvas.DARK_GRAY)
        panel.draw_circle(x, y - state.distance - 0.6, 1.1, canvas.AMBER)
        agent_outline = np.array([(0, -0.5), (1.2, 1.7), (-1.2, 1.7)]) + (x, y)
        panel.draw_polygon(agent_outline, canvas.RED if state.has_collided else canvas.BLUE)
        panel.draw_text(x + 5, y, f"speed {state.speed}", 1.2, canvas.GRAY, "lm")
        return canvas.Canvas(
            f"collisions: {state.collision_count}", panel, self.draw_observation(observation)
        )

    def draw_observation(self, observation: Array) -> canvas.Panel:
        apparent_size, has_collided = observation
        panel = canvas.Panel(1)
        if has_collided:
            panel.draw_square(0.5, 0.5, 0.96, canvas.RED, hollow=True)
        panel.draw_circle(0.5, 0.5, 0.46 * apparent_size, canvas.AMBER)
        return panel

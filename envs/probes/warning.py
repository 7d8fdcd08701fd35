"""`Warning`: guard at a fixed delay after a cue. It probes interval timing."""

import numpy as np
from gymnasium import spaces

from predictive_agent._utils import checks
from predictive_agent._utils.arrays import Array, IntArray, Record
from predictive_agent.envs.base import chance
from predictive_agent.envs.base.kernel import build_kernel
from predictive_agent.envs.base.rules import constants, rule, select_integer, state_dtype
from predictive_agent.envs.base.task import Policy, Task
from predictive_agent.envs.rendering import canvas

REST, GUARD = range(2)
ACTION_COSTS = np.array([0.0, 0.1])  # of REST and GUARD
MEAN_IDLE_STEPS = 10  # from a strike to the next cue
MAX_DELAY = 64


@rule
def _start(state: Record, options: Record, table: Array) -> None:
    state.countdown = 0
    state.is_guarding = False
    state.is_struck = False
    state.hit_count = 0


@rule
def _is_hit(state: Record) -> bool:
    return state.is_struck & (not state.is_guarding)


@rule
def _advance(state: Record, options: Record, table: Array, action: int) -> tuple[float, bool]:
    countdown = state.countdown
    is_cue_sampled = chance.below(state, MEAN_IDLE_STEPS) == 0
    has_cue = is_cue_sampled & (countdown == 0)
    state.countdown = select_integer(has_cue, options.delay, max(countdown - 1, 0))
    state.is_guarding = action == GUARD
    state.is_struck = countdown == 1
    new_hits = int(_is_hit(state))
    state.hit_count += new_hits
    return -new_hits - ACTION_COSTS[action], False


@rule
def _observe(state: Record, options: Record, table: Array, out: IntArray) -> None:
    out[0] = state.countdown == options.delay
    out[1] = _is_hit(state)


class WarningTask(Task):
    """A cue appears for one step, and eight steps later a strike follows. Guarding on that step blocks it.

    Cues come at random, so only the number of steps since the cue tells when to guard. Guarding on every step
    from the cue costs nearly as much as the strike.

    ## Actions
    `Discrete(2)`: rest, guard.

    ## Observation
    `MultiBinary(2)`: the cue, and `pain`, which is 1 after an unguarded strike.

    ## Reward
    -1 for an unguarded strike, on the eighth step after the cue. Each guard costs 0.1.

    ## Start
    No strike is pending. On each step without a pending strike, a cue appears with probability 0.1.

    ## End
    Truncated at 200 steps.

    ## Arguments
    - `delay=8`: the number of steps from cue to strike, from 1 to 64.
    """

    kernel = build_kernel(_start, _advance, _observe)
    state = state_dtype(
        countdown=np.int8,  # the steps until the strike, or 0 if none is pending
        is_guarding=np.bool_,
        is_struck=np.bool_,  # on this step, guarded or not
        hit_count=np.int32,
    )
    render_fps = 4
    channel_names = ("cue", "pain")
    action_names = ("rest", "guard")

    def __init__(self, delay: int = 8) -> None:
        self.delay = checks.check_integer("delay", delay, 1, MAX_DELAY)
        self.options = constants(delay=self.delay)
        self.observation_space = spaces.MultiBinary(2)
        self.action_space = spaces.Discrete(2)
        self.keys = {" ": REST, "g": GUARD}

    def reference(self, state: Record) -> Policy:
        countdown = 0

        def select_action(observation: Array) -> int:
            nonlocal countdown
            countdown = self.delay if observation[0] else countdown - 1
            return GUARD if countdown == 1 else REST

        return select_action

    def draw(self, state: Record, observation: Array) -> canvas.Canvas:
        has_cue, is_hit = observation
        panel = canvas.Panel(1)
        ys = np.linspace(0.6, 0.1, self.delay + 1)  # by countdown
        for y in ys:
            panel.draw_circle(0.5, y, 0.006, canvas.GRAY)
        panel.draw_line([(0.1, 0.9), (0.9, 0.9)], canvas.DARK_GRAY, 2)
        panel.draw_circle(0.18, 0.16, 0.07, canvas.AMBER if has_cue else canvas.DARK_GRAY)
        panel.draw_text(0.18, 0.29, "cue", 0.05, canvas.GRAY)
        panel.draw_circle(0.5, 0.8, 0.09, canvas.RED if is_hit else canvas.BLUE)
        if state.is_guarding:
            panel.draw_line([(0.34, 0.74), (0.42, 0.67), (0.58, 0.67), (0.66, 0.74)], canvas.GREEN, 5)
        if state.countdown > 0 or state.is_struck:
            panel.draw_square(0.5, ys[state.countdown], 0.1, canvas.RED)
        return canvas.Canvas(f"blows taken: {state.hit_count}", panel, self.draw_observation(observation))

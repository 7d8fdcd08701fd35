"""`Duet`: a contextual bandit with a joint action. It probes coordination between action components."""

import string

import numpy as np
from gymnasium import spaces

from predictive_agent._utils import checks
from predictive_agent._utils.arrays import Array, IntArray, Record
from predictive_agent.envs.base import chance
from predictive_agent.envs.base.kernel import build_kernel
from predictive_agent.envs.base.rules import rule, state_dtype
from predictive_agent.envs.base.task import Policy, Task, bind_keys
from predictive_agent.envs.rendering import canvas

CUE_COUNT = 4
MAX_CHOICES = 64

# The table, `correct_actions`, has shape (CUE_COUNT,), and holds the index of each cue's rewarded pair.


@rule
def _start(state: Record, options: Record, correct_actions: IntArray) -> None:
    state.cue = chance.below(state, CUE_COUNT)
    state.correct_count = 0


@rule
def _advance(state: Record, options: Record, correct_actions: IntArray, action: int) -> tuple[float, bool]:
    is_correct = action == correct_actions[state.cue]
    state.correct_count += int(is_correct)
    state.cue = chance.below(state, CUE_COUNT)
    reward = 1.0 if is_correct else 0.0
    return reward, False


@rule
def _observe(state: Record, options: Record, correct_actions: IntArray, out: IntArray) -> None:
    out[0] = state.cue


class Duet(Task):
    """Two action channels share one reward, which is given only for the pair that matches the cue.

    No two cues share a choice in either channel, and a half-correct pair earns nothing.

    ## Actions
    `MultiDiscrete([6, 6])`: the first channel's choice, and the second's.

    ## Observation
    `MultiDiscrete([4])`: the cue.

    ## Reward
    +1 for the correct pair.

    ## Start
    A random cue. Every step samples another.

    ## End
    Truncated at 20 steps.

    ## Arguments
    - `choices=6`: for each channel, from 4 to 64.
    - `rule_seed=0`: determines the correct pairs.
    """

    kernel = build_kernel(_start, _advance, _observe)
    state = state_dtype(cue=np.int8, correct_count=np.int32)
    render_fps = 1
    channel_names = ("cue",)

    def __init__(self, choices: int = 6, rule_seed: int = 0) -> None:
        self.choice_count = checks.check_integer("choices", choices, CUE_COUNT, MAX_CHOICES)
        rng = checks.create_rule_rng(rule_seed)
        first_choices = rng.permutation(self.choice_count)[:CUE_COUNT]
        second_choices = rng.permutation(self.choice_count)[:CUE_COUNT]
        self.table = first_choices * self.choice_count + second_choices
        self.observation_space = spaces.MultiDiscrete([CUE_COUNT])
        self.action_space = spaces.MultiDiscrete([self.choice_count] * 2)
        pairs = np.ndindex(self.choice_count, self.choice_count)
        self.action_names = [f"{first} with {second}" for first, second in pairs]
        self.keys = bind_keys((string.ascii_lowercase + string.digits)[: len(self.action_names)])

    def reference(self, state: Record) -> Policy:
        return lambda observation: self.decode_action(self.table[observation[0]])

    def draw(self, state: Record, observation: Array) -> canvas.Canvas:
        panel = canvas.create_grid_panel(self.choice_count)
        for key, action_index in self.keys.items():
            y, x = self.decode_action(action_index) + 0.5
            panel.draw_text(x + 0.36, y + 0.34, key, 0.2, canvas.GRAY)
        for cue, action_index in enumerate(self.table):
            y, x = self.decode_action(action_index) + 0.5
            is_current = cue == state.cue
            panel.draw_circle(x, y, 0.32, canvas.AMBER if is_current else canvas.DARK_GRAY)
            panel.draw_text(x, y, str(cue), 0.36, canvas.BACKGROUND if is_current else canvas.GRAY)
        return canvas.Canvas(f"right pairs: {state.correct_count}", panel, self.draw_observation(observation))

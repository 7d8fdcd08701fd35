"""`Melody`: play a hidden sequence under a constant observation. It probes memory of the agent's own actions."""

import itertools

import numpy as np
from gymnasium import spaces

from predictive_agent._utils import checks
from predictive_agent._utils.arrays import Array, IntArray, Record
from predictive_agent.envs.base import chance
from predictive_agent.envs.base.kernel import build_kernel
from predictive_agent.envs.base.rules import constants, rule, state_dtype
from predictive_agent.envs.base.task import Policy, Task, bind_keys
from predictive_agent.envs.rendering import canvas

MAX_LENGTH = 64
PITCH_NAMES = ("do", "re", "mi", "fa", "sol", "la", "si", "high do")

# The table, `tune`, has shape (length,), and holds the correct action at each position.


@rule
def _start(state: Record, options: Record, tune: IntArray) -> None:
    state.position = 0
    state.correct_count = 0


@rule
def _advance(state: Record, options: Record, tune: IntArray, action: int) -> tuple[float, bool]:
    position = state.position
    is_correct = action == tune[position]
    state.played_notes[position] = action
    state.correct_count += int(is_correct)
    state.position = position + 1 if position + 1 < len(tune) else 0
    reward = int(is_correct)
    if options.flip_probability > 0 and chance.uniform(state, 0.0, 1.0) < options.flip_probability:
        reward = 1 - reward
    return float(reward), False


@rule
def _observe(state: Record, options: Record, tune: IntArray, out: IntArray) -> None:
    out[0] = state.position if options.is_position_observed else 0


class Melody(Task):
    """Play a hidden, repeating tune. The observation is constant, so only past actions give the position.

    All pitches are equally frequent, and the last note alone does not determine the next.

    ## Actions
    `Discrete(8)`: the pitch to play.

    ## Observation
    `MultiDiscrete([1])`: always 0.

    ## Reward
    +1 for the correct note. The tune advances whether the note was correct or not.

    ## Start
    At the tune's first note.

    ## End
    Truncated at 64 steps.

    ## Arguments
    - `length=16`: the number of notes in the tune, from 2 to 64.
    - `wrong_rewards=0.0`: the probability, up to 0.5, that a reward is flipped between 0 and 1.
    - `beat=False`: the observation gives the position in the tune.
    - `rule_seed=0`: determines the tune.
    """

    kernel = build_kernel(_start, _advance, _observe)
    state = state_dtype(position=np.int8, correct_count=np.int32, played_notes=(np.int8, MAX_LENGTH))
    render_fps = 4
    channel_names = ("beat",)
    action_names = PITCH_NAMES

    def __init__(
        self, length: int = 16, wrong_rewards: float = 0.0, beat: bool = False, rule_seed: int = 0
    ) -> None:
        length = checks.check_integer("length", length, 2, MAX_LENGTH)
        rng = checks.create_rule_rng(rule_seed)
        balanced_notes = np.resize(rng.permutation(len(PITCH_NAMES)), length)
        self.table = rng.permutation(balanced_notes)
        self.options = constants(
            flip_probability=checks.check_number("wrong_rewards", wrong_rewards, 0, 0.5),
            is_position_observed=checks.check_bool("beat", beat),
        )
        self.observation_space = spaces.MultiDiscrete([length if beat else 1])
        self.action_space = spaces.Discrete(len(PITCH_NAMES))
        self.keys = bind_keys("12345678")

    def reference(self, state: Record) -> Policy:
        notes = itertools.cycle(self.table.tolist())
        return lambda observation: next(notes)

    def draw(self, state: Record, observation: Array) -> canvas.Canvas:
        panel = canvas.Panel(1)
        spacing = 0.9 / len(self.table)
        radius = min(0.45 * spacing, 0.04)
        xs = 0.05 + spacing * (np.arange(len(self.table)) + 0.5)  # by position
        ys = np.linspace(0.82, 0.18, len(PITCH_NAMES))  # by pitch
        for y in ys:
            panel.draw_line([(0.03, y), (0.97, y)], canvas.DARK_GRAY)
        panel.draw_line([(xs[state.position], 0.08), (xs[state.position], 0.92)], canvas.BLUE, 2)
        for x, note in zip(xs, self.table, strict=True):
            panel.draw_circle(x, ys[note], radius, canvas.GRAY)
        for position, note in enumerate(state.played_notes[: state.position]):
            color = canvas.get_status_color(note == self.table[position])
            panel.draw_circle(xs[position], ys[note], radius, color)
        return canvas.Canvas(f"right notes: {state.correct_count}", panel, self.draw_observation(observation))

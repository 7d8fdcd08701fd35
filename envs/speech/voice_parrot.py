"""`VoiceParrot`: repeat vowels that the teacher says in a different voice."""

from collections import deque

import numpy as np
from gymnasium import spaces

from predictive_agent._utils import checks
from predictive_agent._utils.arrays import Array, FloatArray, Record
from predictive_agent.envs.base import chance
from predictive_agent.envs.base.kernel import build_kernel
from predictive_agent.envs.base.rules import constants, rule, state_dtype
from predictive_agent.envs.base.task import Policy, Task, bind_keys
from predictive_agent.envs.rendering import canvas
from predictive_agent.envs.speech.channels import PARROT_TURN, SILENCE, TEACHER_TURN

# The parrot's first and second formant, in kHz. Each vowel is named by an English word that has it.
VOWELS = {
    "beet": (0.27, 2.29),
    "bit": (0.39, 1.99),
    "bet": (0.53, 1.84),
    "bat": (0.66, 1.72),
    "father": (0.73, 1.09),
    "bought": (0.57, 0.84),
    "book": (0.44, 1.02),
    "boot": (0.30, 0.87),
}
FORMANTS = np.array([(0, 0), *VOWELS.values()])  # shape (9, 2), indexed by action; the first row is silence
MAX_LENGTH = 8
MAX_FORMANT_SCALE = 1.5
MAX_NOISE = 0.3


@rule
def _emit_vowel(state: Record, options: Record, vowel: int, formant_scale: float) -> None:
    """Record the vowel's formants at the current timestep, each with a triangular relative error."""
    for formant in range(2):
        error = chance.uniform(state, 0.0, options.noise) - chance.uniform(state, 0.0, options.noise)
        state.formant_history[2 * state.timestep + formant] = (
            FORMANTS[vowel, formant] * formant_scale * (1 + error)
        )


@rule
def _emit_teacher_vowel(state: Record, options: Record) -> None:
    """Sample and emit the word's next vowel, or silence once the word is complete."""
    vowel = SILENCE
    if state.timestep < options.word_length:
        vowel = 1 + chance.below(state, len(FORMANTS) - 1)
        state.word[state.timestep] = vowel
    _emit_vowel(state, options, vowel, options.formant_scale)


@rule
def _start(state: Record, options: Record, table: Array) -> None:
    state.timestep = 0
    state.correct_count = 0
    state.is_success = False
    _emit_teacher_vowel(state, options)


@rule
def _advance(state: Record, options: Record, table: Array, action: int) -> tuple[float, bool]:
    position = state.timestep - options.word_length
    state.timestep += 1
    if position < 0:
        _emit_teacher_vowel(state, options)
        return 0.0, False
    _emit_vowel(state, options, action, 1.0)
    is_correct = action == state.word[position]
    state.correct_count += int(is_correct)
    state.is_success = state.correct_count == options.word_length
    vowel_reward = 1 / options.word_length
    reward = vowel_reward if is_correct else 0.0
    return reward, position + 1 == options.word_length


@rule
def _observe(state: Record, options: Record, table: Array, out: FloatArray) -> None:
    f1 = state.formant_history[2 * state.timestep]
    f2 = state.formant_history[2 * state.timestep + 1]
    out[0], out[1] = f1, f2
    if state.timestep < options.word_length:
        out[2], out[3] = 0.0, 0.0
        out[4] = TEACHER_TURN
    else:
        out[2], out[3] = f1, f2
        out[4] = PARROT_TURN


class VoiceParrot(Task):
    """The teacher says four vowels in a higher voice, and then the parrot repeats them in its own.

    A sound is a noisy frame of two formants. The voices differ so much that producing the sound nearest to
    the teacher's often gives the wrong vowel. `predictive_agent.envs.voice.save_wav(env, path)` writes the
    episode so far as a WAV file.

    ## Actions
    `Discrete(9)`: silence, then eight vowels. What the parrot says in the teacher's turn is ignored.

    ## Observation
    A `Box` of five floats: two formants in kHz on the outer channel, which carries whoever is speaking; two
    on the inner channel, which carries only the parrot; and whose turn it is, 1 for the parrot's. Silence
    is 0.

    ## Reward
    Each correct vowel gives 1 divided by the length of the word. `info["is_success"]` marks a whole correct
    word.

    ## Start
    The teacher says the first vowel. Each vowel of the word is uniformly random.

    ## End
    Terminated after the parrot's turn: 8 steps for four vowels.

    ## Arguments
    - `length=4`: the number of vowels in a word, from 1 to 8.
    - `shift=1.25`: the ratio of the teacher's formants to the parrot's, from 0.5 to 1.5.
    - `noise=0.1`: the maximum relative error of a formant, up to 0.3. Errors have a triangular distribution.
    """

    kernel = build_kernel(_start, _advance, _observe)
    state = state_dtype(
        is_success=np.bool_,
        timestep=np.int8,
        correct_count=np.int8,
        word=(np.int8, MAX_LENGTH),
        formant_history=(np.float32, 2 * (2 * MAX_LENGTH + 1)),  # of the outer channel: F1, F2 by timestep
    )
    info_fields = ("is_success",)
    render_fps = 3
    channel_names = ("outer F1", "outer F2", "inner F1", "inner F2", "turn")
    action_names = ("silence", *VOWELS)

    def __init__(self, length: int = 4, shift: float = 1.25, noise: float = 0.1) -> None:
        self.word_length = checks.check_integer("length", length, 1, MAX_LENGTH)
        self.formant_scale = checks.check_number("shift", shift, 0.5, MAX_FORMANT_SCALE)
        noise = checks.check_number("noise", noise, 0, MAX_NOISE)
        self.options = constants(word_length=self.word_length, formant_scale=self.formant_scale, noise=noise)
        max_formants = np.ceil(10 * FORMANTS.max(axis=0) * MAX_FORMANT_SCALE * (1 + MAX_NOISE)) / 10
        self.observation_space = spaces.Box(0, np.array([*max_formants, *max_formants, 1], np.float32))
        self.action_space = spaces.Discrete(len(FORMANTS))
        self.keys = bind_keys(" 12345678")

    def reference(self, state: Record) -> Policy:
        """Classify each of the teacher's sounds by its nearest vowel in log frequency, and repeat them."""
        pending_vowels: deque[int] = deque()

        def select_action(observation: Array) -> int:
            if observation[-1] == PARROT_TURN:
                return pending_vowels.popleft()
            log_errors = np.log(observation[:2] / (self.formant_scale * FORMANTS[1:]))
            pending_vowels.append(1 + int(np.linalg.norm(log_errors, axis=1).argmin()))
            return SILENCE

        return select_action

    def get_formant_history(self, state: Record) -> FloatArray:
        """Return the outer channel's formants so far, in kHz, of shape (timestep + 1, 2)."""
        return state.formant_history.reshape(-1, 2)[: state.timestep + 1]

    def _project_to_chart(self, formants: FloatArray) -> FloatArray:
        """Map formants, of shape (count, 2), to a vowel chart: F2 falls to the right, and F1 rises downwards."""
        max_formants = FORMANTS.max(axis=0) * max(self.formant_scale, 1)
        min_formants = FORMANTS[1:].min(axis=0) * min(self.formant_scale, 1)
        fractions = np.log(max_formants / formants) / np.log(max_formants / min_formants)
        return 0.12 + 0.76 * np.column_stack([fractions[:, 1], 1 - fractions[:, 0]])

    def draw_observation(self, observation: Array) -> canvas.Panel:
        turn_name = "parrot" if observation[-1] == PARROT_TURN else "teacher"
        values = [*(f"{formant:.2f}" for formant in observation[:-1]), turn_name]
        return canvas.create_table_panel(self.channel_names, values)

    def draw(self, state: Record, observation: Array) -> canvas.Canvas:
        panel = canvas.Panel(1)
        for action, (x, y) in enumerate(self._project_to_chart(FORMANTS[1:]), 1):
            panel.draw_circle(x, y, 0.035, canvas.DARK_GRAY)
            panel.draw_text(x, y + 0.06, f"{action} {self.action_names[action]}", 0.04, canvas.GRAY)
        teacher_formants, parrot_formants = np.split(self.get_formant_history(state), [self.word_length])
        for formants, color in ((teacher_formants, canvas.AMBER), (parrot_formants, canvas.BLUE)):
            is_voiced = formants[:, 0] > 0
            points = self._project_to_chart(formants[is_voiced])
            if len(points) > 1:
                panel.draw_line(points, color)
            for x, y in points:
                panel.draw_circle(x, y, 0.02, color)
        caption = f"right vowels: {state.correct_count} of {self.word_length}"
        return canvas.Canvas(caption, panel, self.draw_observation(observation))

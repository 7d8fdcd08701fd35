"""The base of the text tasks: their spaces, their reward and the transcript that they render."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar, NamedTuple

from gymnasium import spaces

from predictive_agent._utils import checks
from predictive_agent._utils.arrays import Array, IntArray, Record
from predictive_agent.envs.base.rules import rule
from predictive_agent.envs.base.task import Task, bind_keys
from predictive_agent.envs.rendering import canvas
from predictive_agent.envs.speech.channels import SILENCE_SYMBOL


class Utterance(NamedTuple):
    """One turn of a transcript."""

    speaker: str
    text: str  # the letters so far
    length: int  # of the complete turn
    expected_text: str | None = None  # if given, each letter is marked as correct or wrong


def is_sparse_reward(reward: str) -> bool:
    """Validate the `reward` argument, and return whether only a whole correct word is rewarded."""
    return checks.check_choice("reward", reward, ("letter", "word")) == "word"


@rule
def score_letter(state: Record, options: Record, is_correct: bool, word_length: int) -> float:
    """Update `correct_count` and `is_success` for one letter of the parrot's, and return its reward."""
    state.correct_count += int(is_correct)
    state.is_success = state.correct_count == word_length
    if options.is_sparse_reward:
        return 1.0 if state.is_success else 0.0
    letter_reward = 1 / word_length
    return letter_reward if is_correct else 0.0


class TextTask(Task):
    """A teacher and the parrot take turns to speak, one symbol per step. Symbol 0 is silence.

    `letters` are the other symbols, in order. `turn_count` is the number of values of the turn channel.
    """

    turn_names: ClassVar[tuple[str, ...]]
    info_fields = ("is_success",)
    render_modes = ("human", "rgb_array", "ansi")
    render_fps = 3
    channel_names = ("outer", "inner", "turn")

    def __init__(self, letters: str, turn_count: int) -> None:
        self.alphabet = SILENCE_SYMBOL + letters
        self.observation_space = spaces.MultiDiscrete([len(self.alphabet), len(self.alphabet), turn_count])
        self.action_space = spaces.Discrete(len(self.alphabet))
        self.action_names = ["silence", *letters]
        self.keys = bind_keys(" " + letters)

    @abstractmethod
    def get_transcript(self, state: Record) -> list[Utterance]:
        """Return the episode so far. The second utterance is the parrot's."""

    def decode_symbols(self, symbols: IntArray) -> str:
        return "".join(self.alphabet[symbol] for symbol in symbols)

    def render_text(self, state: Record) -> str:
        return "".join(f"{turn.speaker + ':':9}{turn.text}\n" for turn in self.get_transcript(state))

    def draw_observation(self, observation: Array) -> canvas.Panel:
        outer, inner, turn = observation
        values = (self.alphabet[outer], self.alphabet[inner], self.turn_names[turn])
        return canvas.create_table_panel(self.channel_names, values)

    def draw(self, state: Record, observation: Array) -> canvas.Canvas:
        transcript = self.get_transcript(state)
        caption = f"right letters: {state.correct_count} of {transcript[1].length}"
        return canvas.Canvas(caption, _draw_transcript(transcript), self.draw_observation(observation))


def _draw_transcript(transcript: Sequence[Utterance]) -> canvas.Panel:
    panel = canvas.Panel(1)
    spacing = 0.88 / max(4, *(utterance.length for utterance in transcript))
    for row, utterance in enumerate(transcript):
        y = 0.1 + 0.88 * (row + 0.5) / len(transcript)
        panel.draw_text(0.07, y - spacing / 2 - 0.05, utterance.speaker, 0.056, canvas.GRAY, "lm")
        for position in range(utterance.length):
            x = 0.06 + spacing * (position + 0.5)
            letter = utterance.text[position : position + 1]
            color: canvas.Color
            if not letter:
                color = canvas.DARK_GRAY
            elif utterance.expected_text is None:
                color = canvas.AMBER
            else:
                color = canvas.get_status_color(letter == utterance.expected_text[position])
            panel.draw_square(x, y, 0.88 * spacing, color)
            panel.draw_text(x, y, letter, 0.6 * spacing, canvas.BACKGROUND)
    return panel

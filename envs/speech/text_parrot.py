"""`TextParrot`: repeat the teacher's word."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from predictive_agent._utils import checks
from predictive_agent._utils.arrays import Array, IntArray, Record
from predictive_agent.envs.base import chance, sharing
from predictive_agent.envs.base.kernel import build_kernel
from predictive_agent.envs.base.rules import constants, rule, state_dtype
from predictive_agent.envs.base.task import Policy
from predictive_agent.envs.speech import english
from predictive_agent.envs.speech.channels import PARROT_TURN, SILENCE, TEACHER_TURN
from predictive_agent.envs.speech.text_task import TextTask, Utterance, is_sparse_reward, score_letter
from predictive_agent.envs.speech.words import (
    MAX_WORD_LENGTH,
    SPLITS,
    Vocabulary,
    WordSource,
    check_length_range,
    filter_by_length,
    load_vocabulary,
    select_split,
)

PAUSE_TURN = 2
MAX_PAUSE = 32
DEFAULT_WORD_LENGTH = 4

# The table is flat: the symbol of each action, then for each word a row of its length and its padded symbols.
_WORD_ROW_SIZE = 1 + MAX_WORD_LENGTH


@dataclass(frozen=True, eq=False)
class WordTable:
    """The selected words and their table. Environments with the same arguments share one."""

    vocabulary: Vocabulary  # referenced so that it stays shared
    words: list[str]
    table: IntArray  # int16, shape (symbol_count + word_count * _WORD_ROW_SIZE,)


def _create_word_table(
    vocabulary: Vocabulary, length_range: tuple[int, int], split: str, action_to_symbol: tuple[int, ...]
) -> WordTable:
    words = select_split(filter_by_length(vocabulary.words, *length_range), split)
    letter_to_symbol = {letter: symbol for symbol, letter in enumerate(vocabulary.letters, 1)}
    word_rows = np.zeros((len(words), _WORD_ROW_SIZE), np.int16)
    for row, word in zip(word_rows, words, strict=True):
        row[: 1 + len(word)] = [len(word), *(letter_to_symbol[letter] for letter in word)]
    return WordTable(vocabulary, words, np.concatenate([action_to_symbol, word_rows.ravel()], dtype=np.int16))


@rule
def _start(state: Record, options: Record, table: IntArray) -> None:
    row_offset = options.symbol_count + _WORD_ROW_SIZE * chance.below(state, options.word_count)
    state.word_length = table[row_offset]
    state.word_offset = row_offset + 1
    pause = chance.below(state, options.max_pause + 1) if options.max_pause > 0 else 0
    state.reply_start = state.word_length + pause
    state.timestep = 0
    state.correct_count = 0
    state.spoken_symbol = SILENCE
    state.is_success = False


@rule
def _advance(state: Record, options: Record, table: IntArray, action: int) -> tuple[float, bool]:
    position = state.timestep - state.reply_start
    state.timestep += 1
    if position < 0:
        return 0.0, False
    symbol = table[action]
    state.spoken_symbol = symbol
    state.reply[position] = symbol
    reward = score_letter(state, options, symbol == table[state.word_offset + position], state.word_length)
    return reward, position + 1 == state.word_length


@rule
def _observe(state: Record, options: Record, table: IntArray, out: IntArray) -> None:
    if state.timestep < state.word_length:
        out[0] = table[state.word_offset + state.timestep]
        out[1] = SILENCE
        out[2] = TEACHER_TURN
    else:
        out[0] = out[1] = state.spoken_symbol
        out[2] = PAUSE_TURN if state.timestep < state.reply_start else PARROT_TURN


class TextParrot(TextTask):
    """An episode is one word. The teacher says it, one letter per step, and then the parrot repeats it.

    ## Actions
    `Discrete(27)`: silence, then the letters. What the parrot says in the teacher's turn is ignored.

    ## Observation
    `MultiDiscrete([27, 27, 2])`: the outer channel, which carries whoever is speaking; the inner channel,
    which carries only the parrot; and whose turn it is, 1 for the parrot's. The parrot hears each of its
    letters in the observation that follows it.

    ## Reward
    Each correct letter gives 1 divided by the length of the word. `info["is_success"]` marks a whole correct
    word.

    ## Start
    The teacher says the first letter of a random word.

    ## End
    Terminated after the parrot's turn, which is as long as the word: 8 steps for four letters.

    ## Arguments
    - `split`: `"test"` is every fourth word in sorted order, `"train"` the rest, and `"all"` both. The
      default is `"train"` for the English words and `"all"` for your own.
    - `length`: keep only words of this length, or from the minimum to the maximum of a pair. The English words
      have 2 to 6 letters, and 4 is the default. By default your own words are all kept.
    - `pause=0`: a random number of silent steps, up to this many, comes between the turns. The turn channel
      then has a third value, 2, for the pause. The limit is 32.
    - `words=None`: your own list in any alphabet, or the path of a UTF-8 text or CSV file. Its letters set
      the size of the spaces.
    - `reward="letter"`: `"word"` gives 1 at the end, and only for a whole correct word.
    - `babble=False`: actions map to letters by a hidden permutation, which only the observations reveal.
    - `rule_seed=0`: determines that permutation.
    """

    kernel = build_kernel(_start, _advance, _observe)
    state = state_dtype(
        is_success=np.bool_,
        word_length=np.int8,
        reply_start=np.int8,  # the timestep at which the parrot's turn begins
        timestep=np.int8,
        correct_count=np.int8,
        word_offset=np.int32,  # of the word's first symbol in the table
        spoken_symbol=np.int16,  # the parrot's latest
        reply=(np.int16, MAX_WORD_LENGTH),
    )
    turn_names = ("teacher", "parrot", "pause")

    def __init__(
        self,
        split: str | None = None,
        length: int | Sequence[int] | None = None,
        words: WordSource | None = None,
        reward: str = "letter",
        babble: bool = False,
        rule_seed: int = 0,
        pause: int = 0,
    ) -> None:
        vocabulary = load_vocabulary([english.WORDS] if words is None else words)
        if length is None and words is None:
            length = DEFAULT_WORD_LENGTH
        length_range = check_length_range(length)
        if split is None:
            split = "train" if words is None else "all"
        checks.check_choice("split", split, SPLITS)

        max_pause = checks.check_integer("pause", pause, 0, MAX_PAUSE)
        # The letters are those of the whole vocabulary, so that all splits have the same spaces.
        super().__init__(vocabulary.letters, turn_count=3 if max_pause > 0 else 2)
        symbol_count = len(self.alphabet)
        self.action_to_symbol = np.arange(symbol_count)
        rng = checks.create_rule_rng(rule_seed)
        if checks.check_bool("babble", babble):
            rng.shuffle(self.action_to_symbol[1:])
            self.action_names = ["silence", *(f"voice {action}" for action in range(1, symbol_count))]

        self._word_table = sharing.get_or_create(
            _create_word_table, vocabulary, length_range, split, tuple(self.action_to_symbol)
        )
        self.words = self._word_table.words
        self.table = self._word_table.table
        self.options = constants(
            symbol_count=symbol_count,
            word_count=len(self.words),
            is_sparse_reward=is_sparse_reward(reward),
            max_pause=max_pause,
        )

    def reference(self, state: Record) -> Policy:
        symbol_to_action = np.argsort(self.action_to_symbol)
        pending_symbols: deque[int] = deque()

        def select_action(observation: Array) -> int:
            outer, _, turn = observation
            if turn == PARROT_TURN:
                return int(symbol_to_action[pending_symbols.popleft()])
            if turn == TEACHER_TURN:
                pending_symbols.append(outer)
            return SILENCE

        return select_action

    def get_transcript(self, state: Record) -> list[Utterance]:
        timestep = int(state.timestep)
        length = int(state.word_length)
        word = self.decode_symbols(self.table[state.word_offset : state.word_offset + length])
        reply = self.decode_symbols(state.reply[: max(timestep - state.reply_start, 0)])
        return [Utterance("teacher", word[: timestep + 1], length), Utterance("parrot", reply, length, word)]

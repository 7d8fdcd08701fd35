"""`TextDialogue`: learn the correct reply to each of the teacher's phrases."""

import itertools
import string

import numpy as np

from predictive_agent._utils import checks
from predictive_agent._utils.arrays import Array, IntArray, Record
from predictive_agent.envs.base import chance
from predictive_agent.envs.base.kernel import build_kernel
from predictive_agent.envs.base.rules import constants, rule, state_dtype
from predictive_agent.envs.base.task import Policy
from predictive_agent.envs.speech import english
from predictive_agent.envs.speech.channels import PARROT_TURN, SILENCE, SILENCE_SYMBOL, TEACHER_TURN
from predictive_agent.envs.speech.text_task import TextTask, Utterance, is_sparse_reward, score_letter

CORRECTION_TURN = 2
VERBS = ("see", "get", "ask", "pet", "hug", "tag", "fix", "buy")
NOUNS = ("cat", "cow", "dog", "owl", "fox", "hen")
PHRASES = [verb + SILENCE_SYMBOL + noun for verb, noun in itertools.product(VERBS, NOUNS)]
PHRASE_LENGTH = 7
REPLY_LENGTH = 4
REPLY_END = PHRASE_LENGTH + REPLY_LENGTH  # the timestep at which the parrot's reply is complete
CORRECTION_END = REPLY_END + REPLY_LENGTH

# The table, `dialogues`, has shape (phrase_count, REPLY_END): the symbols of a phrase, then of its reply.


@rule
def _start(state: Record, options: Record, dialogues: IntArray) -> None:
    state.phrase_index = chance.below(state, len(dialogues))
    state.timestep = 0
    state.correct_count = 0
    state.spoken_symbol = SILENCE
    state.is_success = False


@rule
def _advance(state: Record, options: Record, dialogues: IntArray, action: int) -> tuple[float, bool]:
    timestep = state.timestep
    state.timestep = timestep + 1
    if not PHRASE_LENGTH <= timestep < REPLY_END:
        state.spoken_symbol = SILENCE
        return 0.0, timestep == CORRECTION_END
    state.spoken_symbol = action
    state.reply[timestep - PHRASE_LENGTH] = action
    reward = score_letter(state, options, action == dialogues[state.phrase_index, timestep], REPLY_LENGTH)
    return reward, state.is_success


@rule
def _observe(state: Record, options: Record, dialogues: IntArray, out: IntArray) -> None:
    timestep = state.timestep
    outer = state.spoken_symbol
    turn = PARROT_TURN if timestep < REPLY_END or state.is_success else CORRECTION_TURN
    if timestep < PHRASE_LENGTH:
        outer = dialogues[state.phrase_index, timestep]
        turn = TEACHER_TURN
    elif REPLY_END < timestep <= CORRECTION_END:
        correction_position = timestep - REPLY_END - 1
        outer = dialogues[state.phrase_index, PHRASE_LENGTH + correction_position]
    out[0] = outer
    out[1] = state.spoken_symbol
    out[2] = turn


class TextDialogue(TextTask):
    """The teacher says a phrase, such as "see owl", and each phrase has its own four-letter reply.

    After a failed attempt the teacher says the reply, so imitation can teach it. Each verb occurs with each
    noun, so neither word alone determines the reply.

    ## Actions
    `Discrete(27)`: silence, then the letters. What the parrot says out of its turn is ignored.

    ## Observation
    `MultiDiscrete([27, 27, 3])`: the outer channel, which carries whoever is speaking; the inner channel,
    which carries only the parrot; and the turn: 0 for the phrase, 1 for the parrot and 2 for the correction.

    ## Reward
    Each correct letter gives 1/4. `info["is_success"]` marks a whole correct reply.

    ## Start
    The teacher says the first letter of a random phrase. A phrase takes seven steps, with silence between
    its words.

    ## End
    Terminated by a correct reply, at 11 steps, or else by the silence after the correction, at 16.

    ## Arguments
    - `phrases=24`: from 2 to 48.
    - `reward="letter"`: `"word"` gives 1, and only for a whole correct reply.
    - `rule_seed=0`: selects the replies among the English words.
    """

    kernel = build_kernel(_start, _advance, _observe)
    state = state_dtype(
        is_success=np.bool_,
        phrase_index=np.int8,
        timestep=np.int8,
        correct_count=np.int8,
        spoken_symbol=np.int8,  # the parrot's, on this step
        reply=(np.int8, REPLY_LENGTH),
    )
    turn_names = ("teacher", "parrot", "correction")

    def __init__(self, phrases: int = 24, reward: str = "letter", rule_seed: int = 0) -> None:
        super().__init__(string.ascii_lowercase, turn_count=len(self.turn_names))
        phrase_count = checks.check_integer("phrases", phrases, 2, len(PHRASES))
        words = [word for word in english.WORDS.split() if len(word) == REPLY_LENGTH]
        replies = checks.create_rule_rng(rule_seed).permutation(words)[:phrase_count].tolist()
        self.replies = dict(zip(PHRASES[:phrase_count], replies, strict=True))
        rows = [
            [self.alphabet.index(letter) for letter in phrase + reply]
            for phrase, reply in self.replies.items()
        ]
        self.table = np.array(rows, np.int8)
        self.options = constants(is_sparse_reward=is_sparse_reward(reward))

    def reference(self, state: Record) -> Policy:
        outer_text = ""

        def select_action(observation: Array) -> int:
            nonlocal outer_text
            outer, _, turn = observation
            outer_text += self.alphabet[outer]
            if turn != PARROT_TURN:
                return SILENCE
            reply = self.replies[outer_text[:PHRASE_LENGTH]]
            return self.alphabet.index(reply[len(outer_text) - PHRASE_LENGTH - 1])

        return select_action

    def get_transcript(self, state: Record) -> list[Utterance]:
        timestep = int(state.timestep)
        phrase = PHRASES[state.phrase_index]
        expected_reply = self.replies[phrase]
        reply = self.decode_symbols(state.reply[: max(timestep - PHRASE_LENGTH, 0)])
        transcript = [
            Utterance("teacher", phrase[: timestep + 1], PHRASE_LENGTH),
            Utterance("parrot", reply, REPLY_LENGTH, expected_reply),
        ]
        if timestep >= REPLY_END and not state.is_success:
            transcript.append(Utterance("teacher", expected_reply[: timestep - REPLY_END], REPLY_LENGTH))
        return transcript

"""The agent of `chat`, which trains on simulated episodes of the user's words, rewarded according to `Lessons`."""

import random
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from gymnasium import spaces

from predictive_agent import PredictiveAgent
from predictive_agent._utils.arrays import Array, IntArray
from predictive_agent._utils.config import PositiveCount, check_config
from predictive_agent.baselines.errors import UsageError
from predictive_agent.cli.lessons import Lessons, Reply
from predictive_agent.cli.run_directory import AGENT_FILE
from predictive_agent.envs.speech.channels import PARROT_TURN, SILENCE, TEACHER_TURN

LESSONS_FILE = "lessons.json"
MAX_WORD_LENGTH = 10  # every prompt is padded to this length, so that one lag repeats words of any length
MIN_SYMBOL_COUNT = 32
MAX_SYMBOL_COUNT = 1_024


class ChatTrainingConfig(NamedTuple):
    """How much the parrot trains after each line of input."""

    feedback_copy_count: PositiveCount = 10
    """Stored copies of an episode that got feedback, since exploration may never produce that reply again."""
    episodes_per_round: PositiveCount = 40
    """Episodes between checks of the replies. A new agent also gets this many for each known word."""
    max_rounds: PositiveCount = 6
    """Rounds after each line, for every `MIN_SYMBOL_COUNT` symbols of the action space."""
    max_round_multiplier: PositiveCount = 3
    """The limit on the factor by which a larger action space multiplies `max_rounds`."""


DEFAULT_TRAINING_CONFIG = ChatTrainingConfig()


class Parrot:
    """An agent and its lessons, saved in a directory.

    An observation has shape (3,), as in `TextParrot`: the two sound channels, and whose turn it is. An episode is the
    prompt, which is a padded word, and then one action for each letter of the word.
    """

    def __init__(self, directory: Path, config: ChatTrainingConfig = DEFAULT_TRAINING_CONFIG) -> None:
        self._directory = directory
        self._config = check_config("config", config, ChatTrainingConfig)
        self._last_replies: dict[str, Reply] = {}
        if (directory / LESSONS_FILE).exists():
            self.lessons = Lessons.read(directory / LESSONS_FILE)
        else:
            self.lessons = Lessons()
        agent_path = directory / AGENT_FILE
        try:
            self.agent = PredictiveAgent.load(agent_path) if agent_path.exists() else self._create_agent()
        except ValueError as error:
            raise UsageError(f"Cannot load the parrot in {directory}: {error}") from error

    def answer_words(self, words: list[str]) -> str:
        """Add `words` to the lessons, and return the replies of the agent, which has not trained on them yet."""
        longest_word = max(words, key=len)
        if len(longest_word) > MAX_WORD_LENGTH:
            raise UsageError(f"{longest_word!r} is too long: a word has at most {MAX_WORD_LENGTH} letters.")
        self._extend_alphabet("".join(words))
        for word in words:
            self.lessons.target_replies.setdefault(word, self.lessons.encode_word(word))
        self._last_replies = {word: self._predict_reply(word) for word in words}
        return " ".join(self.lessons.decode_reply(self._last_replies[word]) for word in words)

    def apply_feedback(self, is_positive: bool) -> None:
        """Reward or penalise the last replies, both now and in all later training episodes."""
        if not self._last_replies:
            raise UsageError("The parrot has not said anything yet.")
        for word, reply in self._last_replies.items():
            self.lessons.record_feedback(word, reply, is_positive)
        episodes = [self._build_episode(word, reply) for word, reply in self._last_replies.items()]
        self.agent.remember(episodes * self._config.feedback_copy_count)

    def train_on_recent_words(self) -> None:
        """Train on the last words in alternation with all known ones, until the replies to the last are acceptable."""
        config = self._config
        rng = random.Random(self.agent.steps)
        recent_words = list(self._last_replies)
        known_words = list(self.lessons.target_replies)
        multiplier = min(self._symbol_count // MIN_SYMBOL_COUNT, config.max_round_multiplier)
        for _ in range(config.max_rounds * multiplier):
            for episode_index in range(config.episodes_per_round):
                self._train_episode(rng.choice(known_words if episode_index % 2 else recent_words))
            if all(self.lessons.is_acceptable(word, self._predict_reply(word)) for word in recent_words):
                break

    def save(self) -> None:
        self.lessons.write(self._directory / LESSONS_FILE)
        self.agent.save(self._directory / AGENT_FILE)

    @property
    def _symbol_count(self) -> int:
        """The size of the action space: a power of two that covers the alphabet and silence."""
        return max(MIN_SYMBOL_COUNT, 2 ** len(self.lessons.letters).bit_length())

    def _create_agent(self) -> PredictiveAgent:
        observation_space = spaces.MultiDiscrete(np.array([self._symbol_count, self._symbol_count, 2]))
        return PredictiveAgent.from_spaces(observation_space, spaces.Discrete(self._symbol_count), seed=0)

    def _extend_alphabet(self, text: str) -> None:
        letters = list(dict.fromkeys([*self.lessons.letters, *text]))
        if len(letters) >= MAX_SYMBOL_COUNT:
            raise UsageError(
                f"The alphabet would have {len(letters):,} letters, and the limit is {MAX_SYMBOL_COUNT - 1:,}."
            )
        self.lessons.letters = letters
        if self.agent.action_space != spaces.Discrete(self._symbol_count):
            # An agent's spaces are fixed, so a larger alphabet needs a new agent, trained on every known word.
            self.agent = self._create_agent()
            for word in list(self.lessons.target_replies) * self._config.episodes_per_round:
                self._train_episode(word)

    def _iterate_prompt(self, word: str) -> Iterator[IntArray]:
        """Yield the observations up to and including the one at which the reply starts."""
        padding = [SILENCE] * (MAX_WORD_LENGTH - len(word))
        for symbol in self.lessons.encode_word(word) + padding:
            yield np.array([symbol, SILENCE, TEACHER_TURN])
        yield _create_reply_observation(SILENCE)

    def _predict_reply(self, word: str) -> Reply:
        state = None
        for observation in self._iterate_prompt(word):
            symbol, state = self.agent.predict(observation, state)
        reply = [int(symbol)]
        while len(reply) < len(word):
            symbol, state = self.agent.predict(_create_reply_observation(reply[-1]), state)
            reply.append(int(symbol))
        return reply

    def _build_episode(self, word: str, reply: Reply) -> dict[str, Array]:
        """Return the episode in which the agent is silent during the prompt, and then gives `reply`."""
        rewards = [self.lessons.compute_reward(word, index, symbol) for index, symbol in enumerate(reply)]
        terminations = np.zeros(MAX_WORD_LENGTH + len(reply), bool)
        terminations[-1] = True
        return {
            "observations": np.array([*self._iterate_prompt(word), *map(_create_reply_observation, reply)]),
            "actions": np.pad(reply, (MAX_WORD_LENGTH, 0), constant_values=SILENCE),
            "rewards": np.pad(rewards, (MAX_WORD_LENGTH, 0)),
            "terminations": terminations,
        }

    def _train_episode(self, word: str) -> None:
        first_observation, *later_observations = self._iterate_prompt(word)
        symbol = self.agent.begin(first_observation)
        for observation in later_observations:
            symbol = self.agent.step(observation, 0.0)
        for index in range(len(word)):
            reward = self.lessons.compute_reward(word, index, symbol)
            symbol = self.agent.step(
                _create_reply_observation(symbol), reward, terminated=index == len(word) - 1
            )


def _create_reply_observation(last_symbol: int) -> IntArray:
    """During its own turn, the agent observes its last symbol on both channels."""
    return np.array([last_symbol, last_symbol, PARROT_TURN])

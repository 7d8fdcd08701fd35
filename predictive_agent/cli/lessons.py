"""What the user of `chat` has taught: an alphabet, and a reward function over replies to words."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from predictive_agent.baselines.benchmark.records import read_record, write_record
from predictive_agent.envs.speech.channels import SILENCE_SYMBOL

type Reply = list[int]
"""A symbol for each letter of a word. Symbol 0 is silence, and symbol n is `Lessons.letters[n - 1]`."""

FIELDS_BY_STORED_KEY = {"letters": "letters", "replies": "target_replies", "scolded": "rejected_replies"}


@dataclass
class Lessons:
    letters: list[str] = field(default_factory=list)
    """The alphabet, in the order of first appearance."""
    target_replies: dict[str, Reply] = field(default_factory=dict)
    """The rewarded reply to each word: the word itself, until another reply gets positive feedback."""
    rejected_replies: dict[str, list[Reply]] = field(default_factory=dict)
    """The replies to each word whose latest feedback was negative."""

    def encode_word(self, word: str) -> Reply:
        return [self.letters.index(letter) + 1 for letter in word]

    def decode_reply(self, reply: Reply) -> str:
        """Return the letters of `reply`, with `SILENCE_SYMBOL` for silence and for symbols that have no letter."""
        letters_by_symbol = dict(enumerate(self.letters, start=1))
        return "".join(letters_by_symbol.get(symbol, SILENCE_SYMBOL) for symbol in reply)

    def record_feedback(self, word: str, reply: Reply, is_positive: bool) -> None:
        rejected = [other for other in self.rejected_replies.get(word, []) if other != reply]
        if is_positive:
            self.target_replies[word] = reply
        else:
            rejected.append(reply)
            if reply == self.target_replies[word]:
                self.target_replies[word] = self.encode_word(word)
        self.rejected_replies[word] = rejected

    def compute_reward(self, word: str, index: int, symbol: int) -> float:
        """Return the reward for `symbol` at `index` of a reply to `word`.

        A symbol of the target is rewarded even if a rejected reply shares it, unless the target itself was rejected.
        """
        target = self.target_replies[word]
        rejected = self.rejected_replies.get(word, [])
        if symbol == target[index] and target not in rejected:
            return 1.0
        return -1.0 if any(symbol == reply[index] for reply in rejected) else 0.0

    def is_acceptable(self, word: str, reply: Reply) -> bool:
        """Return whether `reply` is the target or, if the target was rejected, any reply that was not."""
        target = self.target_replies[word]
        rejected = self.rejected_replies.get(word, [])
        if target in rejected:
            return reply not in rejected
        return reply == target

    def write(self, path: Path) -> None:
        write_record(path, {key: getattr(self, name) for key, name in FIELDS_BY_STORED_KEY.items()})

    @classmethod
    def read(cls, path: Path) -> Self:
        with read_record(path, "a parrot's lessons") as record:
            return cls(**{FIELDS_BY_STORED_KEY[key]: value for key, value in record.items()})

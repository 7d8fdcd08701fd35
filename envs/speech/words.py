"""Word lists for the text tasks: reading, normalising, filtering and splitting them."""

import os
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from predictive_agent._utils import checks
from predictive_agent._utils.files import FilePath
from predictive_agent.envs.base import sharing
from predictive_agent.envs.speech.word_file import read_word_file

MAX_WORDS = 500_000
MAX_WORD_LENGTH = 32
MAX_LETTERS = 10_000
SPLITS = ("train", "test", "all")
TEST_WORD_INTERVAL = 4

# The byte-order mark, zero-width space and soft hyphen, which text copied from a web page may have.
_INVISIBLE_CHARACTERS = str.maketrans("", "", "\ufeff\u200b\xad")

WordSource = Sequence[str] | FilePath


@dataclass(frozen=True, eq=False)
class Vocabulary:
    words: list[str]  # distinct, in lower case and sorted
    letters: str  # distinct and sorted


def load_vocabulary(source: WordSource) -> Vocabulary:
    """Return the vocabulary of a list or of a file. Environments with the same source share one."""
    if isinstance(source, str | os.PathLike):
        path = sharing.resolve_file(source, "words must be a list of words or the path of a file")
        return sharing.get_or_read(_read_vocabulary, path)
    entries = tuple(checks.check_items("words", source))
    for entry in entries:
        if not isinstance(entry, str):
            raise ValueError(f"words must hold strings, not {entry!r}")
    return sharing.get_or_create(_create_vocabulary, entries)


def _read_vocabulary(path: Path) -> Vocabulary:
    return _create_vocabulary(read_word_file(path))


def _create_vocabulary(entries: Sequence[str]) -> Vocabulary:
    text = " ".join(entries).lower().translate(_INVISIBLE_CHARACTERS)
    words = set(unicodedata.normalize("NFC", text).split())  # NFC makes a letter and its accent one symbol
    if not words:
        raise ValueError("words is empty")
    if len(words) > MAX_WORDS:
        raise ValueError(f"words has more than {MAX_WORDS:,} words")
    if len(longest_word := max(words, key=len)) > MAX_WORD_LENGTH:
        raise ValueError(f"The word {longest_word[:40]!r} in words has more than {MAX_WORD_LENGTH} letters")
    letters = sorted(set("".join(words)))
    if len(letters) > MAX_LETTERS:
        raise ValueError(f"words uses {len(letters):,} different letters, and the limit is {MAX_LETTERS:,}")
    return Vocabulary(sorted(words), "".join(letters))


def check_length_range(length: int | Sequence[int] | None) -> tuple[int, int]:
    """Return the inclusive bounds of `length`, which is one value, a pair, or None for any."""
    if length is None:
        return 1, MAX_WORD_LENGTH
    if isinstance(length, list | tuple):
        return checks.check_interval("length", length, 1, MAX_WORD_LENGTH, checks.check_integer)
    word_length = checks.check_integer("length", length, 1, MAX_WORD_LENGTH)
    return word_length, word_length


def filter_by_length(words: Sequence[str], min_length: int, max_length: int) -> list[str]:
    selected = [word for word in words if min_length <= len(word) <= max_length]
    if not selected:
        length = min_length if min_length == max_length else (min_length, max_length)
        lengths = sorted({len(word) for word in words})
        raise ValueError(f"No word has length={length}; the lengths in the list are {lengths}")
    return selected


def select_split(words: Sequence[str], split: str) -> list[str]:
    """Return the words of `split`. Every fourth word is a test word, and the rest are for training."""
    selected = []
    for position, word in enumerate(words, 1):
        word_split = "test" if position % TEST_WORD_INTERVAL == 0 else "train"
        if split in (word_split, "all"):
            selected.append(word)
    if not selected:
        raise ValueError(
            f"split={split!r} needs at least {TEST_WORD_INTERVAL} words, and there are {len(words)}"
        )
    return selected

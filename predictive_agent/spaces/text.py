"""Text observations as categories."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from gymnasium import spaces

UNKNOWN_TEXT = 0  # the category of a text that was never seen in training
MAX_TEXT_COUNT = 16_000  # a model tree splits on at most 16,384 levels


def is_text_space(space: spaces.Space[Any]) -> bool:
    """True for `Text`, and for any other space of single strings, such as Minigrid's missions."""
    return space.dtype is not None and np.dtype(space.dtype).kind == "U" and not space.shape


class Vocabulary:
    """Numbers texts from 1, in the order in which they are added. A removed text leaves None in `texts`."""

    def __init__(self, texts: Iterable[str | None] = ()) -> None:
        self.texts = list(texts)
        self._categories = {text: index + 1 for index, text in enumerate(self.texts) if text is not None}

    def get_category(self, text: str, add: bool) -> int:
        if not isinstance(text, str):
            raise TypeError(f"expected a str, not {text!r}")
        if add and text not in self._categories:
            if len(self.texts) >= MAX_TEXT_COUNT:
                raise ValueError(f"it has had more than the limit of {MAX_TEXT_COUNT:,} different texts")
            self.texts.append(str(text))
            self._categories[text] = len(self.texts)
        return self._categories.get(text, UNKNOWN_TEXT)

    def get_text(self, category: int) -> str:
        text = self.texts[category - 1] if 0 < category <= len(self.texts) else None
        return "unknown" if text is None else repr(text)

    def truncate(self, count: int) -> None:
        """Remove the texts that were added after the first `count`."""
        self.retain_categories(range(count + 1))
        del self.texts[count:]

    def retain_categories(self, categories: Iterable[int]) -> None:
        """Remove the texts of all other categories."""
        retained = set(categories)
        self._categories = {
            text: category for text, category in self._categories.items() if category in retained
        }
        self.texts = [text if text in self._categories else None for text in self.texts]

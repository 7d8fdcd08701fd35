"""Learned state as named plain arrays, which `numpy.savez` stores without pickle."""

import json
from collections.abc import Mapping

import numpy as np

from predictive_agent._utils.arrays import Array
from predictive_agent.spaces.observations import ObservationEncoder

type SavedArrays = Mapping[str, Array]


def check_saved_arrays(saved: SavedArrays, expected: SavedArrays) -> dict[str, Array]:
    """Return a copy of each array that `expected` names, if it is finite and has the same shape and dtype."""
    copies = {}
    for name, expected_array in expected.items():
        if name not in saved:
            raise ValueError(f"the saved state has no array {name!r}")
        array = np.array(saved[name])
        if array.dtype == np.float32:  # rows were once saved in single precision
            array = array.astype(np.float64)
        if array.shape != expected_array.shape or array.dtype != expected_array.dtype:
            raise ValueError(
                f"saved[{name!r}] must be {expected_array.dtype} of shape {expected_array.shape}, "
                f"not {array.dtype} of shape {array.shape}"
            )
        if not np.isfinite(array).all():
            raise ValueError(f"saved[{name!r}] must be finite, but contains {array[~np.isfinite(array)][0]}")
        copies[name] = array
    return copies


def get_text_arrays(encoder: ObservationEncoder) -> dict[str, Array]:
    """Return the vocabularies of the text channels as one JSON string, or nothing if there are none."""
    texts = [vocabulary.texts for vocabulary in encoder.get_vocabularies().values()]
    return {"texts": np.array(json.dumps(texts))} if texts else {}


def read_saved_texts(saved: SavedArrays, encoder: ObservationEncoder) -> list[list[str | None]]:
    """Return the validated argument of `encoder.restore_texts`."""
    text_channel_count = len(encoder.get_vocabularies())
    texts = json.loads(str(saved.get("texts", "[]")))
    is_valid = isinstance(texts, list) and len(texts) == text_channel_count
    if not is_valid or not all(
        isinstance(entries, list) and all(isinstance(text, str | None) for text in entries)
        for entries in texts
    ):
        raise ValueError(
            f"saved['texts'] must hold a list of strings for each of {text_channel_count} channels"
        )
    return texts

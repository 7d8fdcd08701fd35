"""Gymnasium spaces as JSON."""

from enum import Enum
from typing import Any

import numpy as np
from gymnasium import spaces

from predictive_agent.spaces.text import is_text_space

SPACE_FIELDS = {
    "Box": ("low", "high"),
    "Discrete": ("n", "start"),
    "MultiDiscrete": ("nvec", "start"),
    "MultiBinary": ("n",),
}
DEFAULT_TEXT_LENGTH = 1 << 20  # for a text space that declares none


def describe_space(space: spaces.Space[Any]) -> dict[str, Any]:
    if isinstance(space, spaces.Dict):
        return {
            "kind": "Dict",
            "parts": [[_describe_key(key), describe_space(subspace)] for key, subspace in space.items()],
        }
    if isinstance(space, spaces.Tuple):
        return {"kind": "Tuple", "parts": [describe_space(subspace) for subspace in space]}
    if isinstance(space, spaces.Text):
        charset = "".join(space.character_list)
        return {
            "kind": "Text",
            "max_length": space.max_length,
            "min_length": space.min_length,
            "charset": charset,
        }
    if is_text_space(space):
        return describe_space(spaces.Text(DEFAULT_TEXT_LENGTH, min_length=0))
    kind = next(kind for kind in SPACE_FIELDS if isinstance(space, getattr(spaces, kind)))
    fields = {name: np.asarray(getattr(space, name)).tolist() for name in SPACE_FIELDS[kind]}
    return {"kind": kind, "dtype": str(space.dtype), **fields}


def build_space(description: dict[str, Any]) -> spaces.Space[Any]:
    kind = description["kind"]
    if kind == "Dict":
        return spaces.Dict(
            [(_build_key(key), build_space(subspace)) for key, subspace in description["parts"]]
        )
    if kind == "Tuple":
        return spaces.Tuple([build_space(subspace) for subspace in description["parts"]])
    if kind == "Text":
        return spaces.Text(
            description["max_length"], min_length=description["min_length"], charset=description["charset"]
        )
    dtype = np.dtype(description["dtype"])
    arguments = {name: description[name] for name in SPACE_FIELDS[kind]}
    if kind == "MultiBinary":
        return spaces.MultiBinary(**arguments)
    if kind != "Discrete":
        arguments = {name: np.array(value, dtype) for name, value in arguments.items()}
    return getattr(spaces, kind)(**arguments, dtype=dtype.type)


def _describe_key(key: Any) -> Any:
    """Return JSON for a `Dict` key, from which `_build_key` makes an equal one."""
    if isinstance(key, np.generic):
        return _describe_key(key.item())
    if isinstance(key, Enum) and key == key.value:
        return _describe_key(key.value)
    if isinstance(key, tuple):
        return [_describe_key(item) for item in key]
    if isinstance(key, bytes):
        return {"bytes": key.hex()}
    if isinstance(key, str | int | float | None):
        return key
    raise TypeError(
        f"the Dict key {key!r} cannot be saved: use a string, a number, bytes, or a tuple of them"
    )


def _build_key(description: Any) -> Any:
    if isinstance(description, list):
        return tuple(map(_build_key, description))
    return bytes.fromhex(description["bytes"]) if isinstance(description, dict) else description

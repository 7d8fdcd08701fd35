"""Validation of keyword arguments. Each check returns the value as a plain Python object."""

from collections.abc import Callable, Collection
from numbers import Integral, Real
from typing import Any

import numpy as np


def check_integer(name: str, value: Any, low: int, high: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise ValueError(f"{name} must be an integer from {low:,} to {high:,}, not {value!r}")
    return int(value)


def check_number(name: str, value: Any, low: float, high: float) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not low <= float(value) <= high:
        raise ValueError(f"{name} must be a number from {low} to {high}, not {value!r}")
    return float(value)


def check_bool(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def check_choice(name: str, value: Any, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
    return value


def check_items(name: str, value: Any, length: int | None = None) -> list[Any]:
    if not isinstance(value, list | tuple | np.ndarray) or length not in (None, len(value)):
        expected = "a list" if length is None else f"a list of {length} values"
        raise ValueError(f"{name} must be {expected}, not {value!r}")
    return list(value)


def check_interval(
    name: str, value: Any, low: Any, high: Any, check: Callable[..., Any] = check_number
) -> tuple[Any, Any]:
    """Return a minimum and a maximum, each passed through `check`."""
    minimum, maximum = check_items(name, value, 2)
    minimum = check(f"{name}[0]", minimum, low, high)
    return minimum, check(f"{name}[1]", maximum, minimum, high)


def create_rule_rng(rule_seed: Any) -> np.random.Generator:
    """Return the generator of a task's hidden rules."""
    return np.random.default_rng(check_integer("rule_seed", rule_seed, 0, 2**63 - 1))

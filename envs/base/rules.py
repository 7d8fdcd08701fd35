"""What a task's rules are written with: the `rule` decorator, and the records that rules take."""

from typing import Any

import numpy as np
from numba.extending import register_jitable

from predictive_agent._utils.arrays import RecordArray

# Rules never allocate, and without reference counting a step over a large batch is several times faster.
JIT_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy"}

rule = register_jitable(forceinline=True, **JIT_OPTIONS)
"""Marks a function as jitable: kernels inline it, and it remains callable as plain Python."""


@rule
def select_integer(condition: bool, if_true: Any, if_false: Any) -> Any:
    """Return `if_true if condition else if_false` without a branch, for a condition that is hard to predict."""
    mask = -np.int64(condition)
    return if_false ^ ((if_true ^ if_false) & mask)


def state_dtype(**fields: Any) -> np.dtype:
    """Return the structured dtype of one environment's state: the common fields, then the task's `fields`."""
    common_fields = {
        "rng_state": np.uint64,
        "episode_step": np.int64,  # counted only in a vector environment, which applies the time limit itself
        "done": np.bool_,  # likewise; the last step terminated or was truncated
    }
    return _create_record_dtype(common_fields | fields)


def constants(**values: float) -> RecordArray:
    """Pack a task's options into an array of shape (1,), which numba unboxes much faster than a tuple."""
    dtype = _create_record_dtype({name: type(value) for name, value in values.items()})
    return np.array([tuple(values.values())], dtype)


def _create_record_dtype(fields: dict[str, Any]) -> np.dtype:
    # Compiled code would read such a field, but Python would read NumPy's attribute of the same name.
    if reserved_names := [name for name in fields if hasattr(np.record, name)]:
        raise ValueError(f"Rename the fields {reserved_names}: NumPy records have attributes of those names")
    return np.dtype((np.record, np.dtype(list(fields.items()), align=True)))

"""Validated reading of named, one-dimensional arrays that come from an untrusted file."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from predictive_agent._utils.arrays import Array, BoolArray, FloatArray, IntArray, RecordArray

MAX_MAGNITUDE = 1e20  # above any return, and its product with a feature's value still fits in float32

type NamedArrays = dict[str, Array]


def prefix_names(prefix: str, arrays: Mapping[str, Any]) -> NamedArrays:
    return {f"{prefix}.{name}": np.asarray(array) for name, array in arrays.items()}


def split_fields(records: RecordArray) -> NamedArrays:
    """Return each field by its name. This omits the padding bytes, which may be uninitialised."""
    return {field: records[field] for field in records.dtype.names or ()}


class ArrayReader:
    """Reads the `arrays` whose names start with `prefix`. Each result is a new C-contiguous array.

    A missing array raises a KeyError, and a wrong size, dtype or value a ValueError. Bounds are inclusive.
    """

    def __init__(self, arrays: Mapping[str, Array], prefix: str) -> None:
        self._arrays = arrays
        self._prefix = prefix

    def get_section(self, name: str) -> ArrayReader:
        return ArrayReader(self._arrays, f"{self._prefix}.{name}")

    def check_condition(self, condition: Any, requirement: str) -> None:
        if not np.all(condition):
            raise ValueError(f"{self._prefix}: {requirement}")

    def get_size(self, name: str, max_size: int) -> int:
        size = self._arrays[f"{self._prefix}.{name}"].size
        self.check_condition(size <= max_size, f"{name} has {size} values; the limit is {max_size}")
        return size

    def read_integers(self, name: str, shape: tuple[int, ...], dtype: Any, low: int, high: int) -> Array:
        limits = np.iinfo(dtype)
        return self._read(name, shape, "iu", max(low, limits.min), min(high, limits.max)).astype(dtype)

    def read_hashes(self, name: str, max_size: int) -> IntArray:
        """Return up to `max_size` strictly ascending, non-negative int64 values."""
        hashes = self.read_integers(name, (self.get_size(name, max_size),), np.int64, 0, 2**63)
        self.check_condition(hashes[:-1] < hashes[1:], f"{name} must be strictly ascending")
        return hashes

    def read_floats(
        self,
        name: str,
        shape: tuple[int, ...],
        dtype: Any,
        low: float = -MAX_MAGNITUDE,
        high: float = MAX_MAGNITUDE,
    ) -> FloatArray:
        return self._read(name, shape, "f", low, high).astype(dtype)

    def read_float(self, name: str, low: float = -MAX_MAGNITUDE, high: float = MAX_MAGNITUDE) -> float:
        return float(self._read(name, (), "f", low, high))

    def read_integer(self, name: str, low: int, high: int) -> int:
        return int(self._read(name, (), "iu", low, high))

    def read_flag(self, name: str) -> bool:
        return bool(self.read_flags(name, 1)[0])

    def read_flags(self, name: str, size: int) -> BoolArray:
        return self._read(name, (size,), "biu", 0, 1).astype(bool)

    def read_records(self, size: int, dtype: np.dtype, bounds: Mapping[str, tuple[Any, Any]]) -> RecordArray:
        """Return records with the fields that `bounds` names, each from its own array. The other fields are 0."""
        records = np.zeros(size, dtype)
        for field, (low, high) in bounds.items():
            kinds = "f" if dtype[field].kind == "f" else "biu"
            records[field] = self._read(field, (size,), kinds, low, high)
        return records

    def _read(self, name: str, shape: tuple[int, ...], kinds: str, low: float, high: float) -> Array:
        array = self._arrays[f"{self._prefix}.{name}"]
        self.check_condition(array.dtype.kind in kinds, f"{name} has the wrong dtype, {array.dtype}")
        self.check_condition(array.size == math.prod(shape), f"{name} has {array.size} values, not {shape}")
        if array.size:
            is_within_bounds = low <= array.min().item() and array.max().item() <= high  # False for NaN
            self.check_condition(is_within_bounds, f"the values of {name} must be from {low} to {high}")
        return array.ravel().reshape(shape)

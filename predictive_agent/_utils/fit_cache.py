"""Memoisation of the expensive steps of one refit, so that a saved agent need not repeat them."""

import zlib
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from predictive_agent._utils.array_reader import ArrayReader, NamedArrays, prefix_names, split_fields
from predictive_agent._utils.arrays import Array


def compute_checksum(values: Iterable[Any]) -> str:
    """Return a CRC-32 of the contents of the arrays among `values`, and of the `repr` of the others."""
    checksum = 0
    for value in values:
        if isinstance(value, np.ndarray):
            for array in split_fields(value).values() or [value]:
                checksum = zlib.crc32(np.ascontiguousarray(array).data, checksum)
            value = value.shape
        checksum = zlib.crc32(repr(value).encode(), checksum)
    return f"{checksum:08x}"


class CachedStep[T](NamedTuple):
    """A pure computation, and the conversion of its result to and from arrays."""

    name: str
    compute: Callable[[], T]
    encode: Callable[[T], NamedArrays]
    """It runs only on saving, so nothing may write to the result."""
    decode: Callable[[ArrayReader], T]
    """It raises a ValueError for arrays that would be unsafe for a kernel."""


class FitCache:
    """Belongs to one refit. `stored_arrays` are from `encode_results` of a refit of the same code on the same data."""

    def __init__(self, stored_arrays: Mapping[str, Array] | None = None) -> None:
        self._stored_arrays = stored_arrays or {}
        self._encoders: dict[str, Callable[[], NamedArrays]] = {}

    def load_or_compute[T](self, step: CachedStep[T], inputs: Iterable[Any]) -> T:
        """Return the step's stored result for these `inputs` if there is one, and else compute it."""
        prefix = f"{step.name}-{compute_checksum(inputs)}"
        is_stored = any(name.startswith(f"{prefix}.") for name in self._stored_arrays)
        result = step.decode(ArrayReader(self._stored_arrays, prefix)) if is_stored else step.compute()
        self._encoders[prefix] = partial(step.encode, result)
        return result

    def release_stored_arrays(self) -> None:
        self._stored_arrays = {}

    def encode_results(self) -> NamedArrays:
        arrays: NamedArrays = {}
        for prefix, encode in self._encoders.items():
            arrays |= prefix_names(prefix, encode())
        return arrays

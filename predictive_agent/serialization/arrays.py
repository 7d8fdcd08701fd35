"""Arrays as members of a zip file. They are copied in chunks, so that no second copy is needed."""

import math
import zipfile
from collections.abc import Iterator
from typing import IO, Any

import numpy as np

from predictive_agent._utils.arrays import Array
from predictive_agent.serialization.archives import check_condition

CHUNK_BYTES = 1 << 21
NUMBER_DTYPES = ("u1", "i1", "<i2", "<f4", "<f8")  # by size; the last holds any value


def _iterate_chunks(array: Array) -> Iterator[Array]:
    row_count = max(CHUNK_BYTES // max(array.itemsize * math.prod(array.shape[1:]), 1), 1)
    for start in range(0, len(array), row_count):
        yield array[start : start + row_count]


def select_number_dtype(array: Array) -> str:
    """Return the smallest of `NUMBER_DTYPES` that holds every value of `array` exactly."""
    with np.errstate(invalid="ignore", over="ignore"):
        for dtype in NUMBER_DTYPES[:-1]:
            if all(np.array_equal(chunk.astype(dtype), chunk) for chunk in _iterate_chunks(array)):
                return dtype
    return NUMBER_DTYPES[-1]


def write_array(archive: zipfile.ZipFile, name: str, array: Array, dtype: Any) -> None:
    """Write the bytes of `array`, converted to `dtype`, in row-major order."""
    with archive.open(name, "w", force_zip64=True) as member:
        write_chunks(member, array, dtype)


def write_chunks(member: IO[bytes], array: Array, dtype: Any) -> None:
    for chunk in _iterate_chunks(array):
        member.write(chunk.astype(dtype).tobytes())


def check_array_size(archive: zipfile.ZipFile, name: str, dtype: Any, *shape: int) -> None:
    """Call it before allocating an array whose shape comes from a header."""
    size = archive.getinfo(name).file_size
    expected_size = math.prod(shape) * np.dtype(dtype).itemsize
    check_condition(
        size == expected_size, f"the member {name!r} has {size:,} bytes, but {expected_size:,} were expected"
    )


def read_array_into(archive: zipfile.ZipFile, name: str, dtype: Any, out: Array) -> None:
    """Fill `out`, which may be a strided view of another dtype, from a member of `dtype`."""
    check_array_size(archive, name, dtype, *out.shape)
    with archive.open(name) as member:
        for chunk in _iterate_chunks(out):
            chunk[:] = np.frombuffer(member.read(chunk.size * np.dtype(dtype).itemsize), dtype).reshape(
                chunk.shape
            )


def read_array(
    archive: zipfile.ZipFile, name: str, dtype: Any, *shape: int, result_dtype: Any = None
) -> Array:
    check_array_size(archive, name, dtype, *shape)
    array = np.zeros(shape, dtype if result_dtype is None else result_dtype)
    read_array_into(archive, name, dtype, array)
    return array

"""The optional fit section of a saved agent: the arrays of a `FitCache`. docs/saved-agents.md has the layout.

The transitions are authoritative, so a section that is stale or unreadable is ignored.
"""

import hashlib
import json
import zipfile
from typing import Any

import numpy as np

from predictive_agent._utils.array_reader import NamedArrays
from predictive_agent._utils.arrays import Array
from predictive_agent._utils.checks import check_choice, check_integer
from predictive_agent._utils.jit import compute_cache_key
from predictive_agent.serialization.archives import INVALID_FILE_ERRORS, MAX_HEADER_BYTES, check_condition
from predictive_agent.serialization.arrays import check_array_size, write_chunks
from predictive_agent.serialization.snapshot import AgentSnapshot

FIT_VERSION = 1
INDEX_NAME = "fit.json"
ARRAYS_NAME = "fit"
MAX_FIT_BYTES = 1 << 28
INTEGER_DTYPES = ("|u1", "|i1", "<u2", "<i2", "<i4", "<i8")  # by size
STORED_DTYPES = (*INTEGER_DTYPES, "<f4", "<f8")

# It is computed on import, since the source on disk may be upgraded while this process runs.
CODE_CHECKSUM = compute_cache_key(__name__)


def write_fit(archive: zipfile.ZipFile, snapshot: AgentSnapshot) -> None:
    """Append the section to the other members, unless there is no fit or it exceeds `MAX_FIT_BYTES`."""
    arrays = {name: _narrow_array(array) for name, array in snapshot.learner.fit_arrays.items()}
    if not arrays or sum(array.nbytes for array in arrays.values()) > MAX_FIT_BYTES:
        return
    with archive.open(ARRAYS_NAME, "w", force_zip64=True) as member:
        for array in arrays.values():
            write_chunks(member, array, array.dtype)
    entries = [[name, array.dtype.str, array.size] for name, array in arrays.items()]
    index = {
        "version": FIT_VERSION,
        "code": CODE_CHECKSUM,
        "key": _compute_key(archive, snapshot, entries),
        "arrays": entries,
    }
    archive.writestr(INDEX_NAME, json.dumps(index))


def read_fit(archive: zipfile.ZipFile, snapshot: AgentSnapshot) -> NamedArrays:
    """Return the section's arrays, whose values are not yet validated; or none, unless it belongs to `snapshot`."""
    try:
        check_condition(archive.getinfo(INDEX_NAME).file_size <= MAX_HEADER_BYTES, "the index is too large")
        index = json.loads(archive.read(INDEX_NAME))
        entries = index["arrays"]
        expected_identity = FIT_VERSION, CODE_CHECKSUM, _compute_key(archive, snapshot, entries)
        if (index["version"], index["code"], index["key"]) != expected_identity:
            return {}
        return _read_arrays(archive, entries)
    except INVALID_FILE_ERRORS:
        return {}


def _compute_key(archive: zipfile.ZipFile, snapshot: AgentSnapshot, entries: Any) -> str:
    """Return a digest of all that the fit depends on, and of the fit itself.

    The zip reader checks each member against its CRC-32, so those stand for the header and the rows at no cost.
    """
    members = [
        (member.filename, member.file_size, member.CRC)
        for member in archive.infolist()
        if member.filename != INDEX_NAME
    ]
    description = sorted(members), entries, snapshot.settings, snapshot.config, snapshot.seed
    return hashlib.sha256(ascii(description).encode()).hexdigest()


def _narrow_array(array: Array) -> Array:
    """Return `array` flattened and little-endian, with integers in the smallest dtype that holds them."""
    if array.dtype.kind == "f":
        return array.ravel().astype(array.dtype.newbyteorder("<"), copy=False)
    low, high = int(array.min(initial=0)), int(array.max(initial=0))
    dtype = next(each for each in INTEGER_DTYPES if np.iinfo(each).min <= low and high <= np.iinfo(each).max)
    return array.ravel().astype(dtype)


def _read_arrays(archive: zipfile.ZipFile, entries: Any) -> NamedArrays:
    byte_counts = [
        np.dtype(check_choice("dtype", dtype, STORED_DTYPES)).itemsize
        * check_integer("size", size, 0, MAX_FIT_BYTES)
        for _, dtype, size in entries
    ]
    check_array_size(
        archive, ARRAYS_NAME, "u1", check_integer("byte count", sum(byte_counts), 0, MAX_FIT_BYTES)
    )
    with archive.open(ARRAYS_NAME) as member:
        return {
            str(name): np.frombuffer(member.read(byte_count), dtype, size)
            for (name, dtype, size), byte_count in zip(entries, byte_counts, strict=True)
        }

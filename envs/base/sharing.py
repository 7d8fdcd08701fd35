"""Shares large constant data, such as a data set, among the environments of one process."""

import time
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

from predictive_agent._utils.files import FilePath

TIMESTAMP_RESOLUTION_SECONDS = 0.02  # file times advance with the system's timer tick

_shared_values: WeakValueDictionary[Hashable, Any] = WeakValueDictionary()


def get_or_create[Value](
    create: Callable[..., Value], *arguments: Hashable, version: Hashable = None
) -> Value:
    """Return `create(*arguments)`, or the result of an equal call that is still referenced.

    The result must support weak references, and must not be modified.
    """
    key = (create, arguments, version)
    value = _shared_values.get(key)
    if value is None:
        value = _shared_values[key] = create(*arguments)
    return value


def get_or_read[Value](read: Callable[[Path], Value], path: Path) -> Value:
    """Return `read(path)`, or an earlier result if it is still referenced and the file has not changed."""
    # A second write within the tick of the first would keep the file's times, so wait until that tick is over.
    age_seconds = time.time() - path.stat().st_mtime
    if 0 <= age_seconds < TIMESTAMP_RESOLUTION_SECONDS:
        time.sleep(TIMESTAMP_RESOLUTION_SECONDS - age_seconds)
    status = path.stat()
    version = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    return get_or_create(read, path, version=version)


def resolve_file(path: FilePath, requirement: str) -> Path:
    """Return the absolute path of an existing file. `requirement` begins the error message for any other."""
    resolved_path = Path(path).expanduser().resolve()
    if not resolved_path.is_file():
        raise ValueError(f"{requirement}, and {resolved_path} is not a file")
    return resolved_path

"""Atomic file writes."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

FilePath = str | os.PathLike[str]


@contextmanager
def replace_atomically(path: FilePath) -> Iterator[Path]:
    """Yield an empty file to write to, which replaces `path` unless the block raises. It keeps the mode of `path`."""
    target = Path(path).resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=target.parent) as directory:
        (temporary_path := Path(directory, target.name)).touch()
        yield temporary_path
        with temporary_path.open("r+b") as file:
            os.fsync(file)  # or a power cut could keep the new name and lose the content
        if target.exists():
            shutil.copymode(target, temporary_path)
        temporary_path.replace(target)


def write_atomically(path: FilePath, content: str | bytes) -> None:
    with replace_atomically(path) as temporary_path:
        temporary_path.write_bytes(content.encode() if isinstance(content, str) else content)

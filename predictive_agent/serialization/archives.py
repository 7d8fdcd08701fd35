"""Zip files with a versioned JSON header."""

import json
import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

from predictive_agent._utils.files import FilePath, replace_atomically

File = FilePath | IO[bytes]
MAX_HEADER_BYTES = 1 << 22
INVALID_FILE_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    OSError,
    RuntimeError,
    LookupError,
    TypeError,
    ValueError,
    ArithmeticError,
    AssertionError,
    AttributeError,
    MemoryError,
)


def resolve_archive_path(path: FilePath, for_writing: bool) -> Path:
    """Add the implied `.zip`, as Stable-Baselines3 does. A file that exists under exactly this name has priority."""
    path = Path(path)
    with_suffix = path.with_name(f"{path.name}.zip")
    is_implied = not path.suffix if for_writing else with_suffix.is_file()
    return with_suffix if is_implied and not path.is_file() else path


@contextmanager
def create_archive(file: File, header_name: str, header: dict[str, Any]) -> Iterator[zipfile.ZipFile]:
    """Yield an archive that holds `header`, to write more to. If `file` is a path, it is replaced atomically."""
    header_text = json.dumps(header)
    check_condition(
        len(header_text) <= MAX_HEADER_BYTES,
        f"the header has {len(header_text):,} bytes; the limit is {MAX_HEADER_BYTES:,}",
    )
    with ExitStack() as stack:
        if isinstance(file, str | os.PathLike):
            file = stack.enter_context(replace_atomically(resolve_archive_path(file, for_writing=True)))
        archive = stack.enter_context(zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1))
        archive.writestr(header_name, header_text)
        yield archive


@contextmanager
def open_archive(
    file: File, header_name: str, version: int, kind: str
) -> Iterator[tuple[zipfile.ZipFile, Any]]:
    """Yield an archive of any format up to `version`, and its header.

    Any error in the block becomes a ValueError that names the file.
    """
    with ExitStack() as stack:
        if isinstance(file, str | os.PathLike):
            file = stack.enter_context(resolve_archive_path(file, for_writing=False).open("rb"))
        try:
            archive = stack.enter_context(zipfile.ZipFile(file))
            check_condition(header_name in archive.namelist(), "it is a zip file of another kind")
            check_condition(
                archive.getinfo(header_name).file_size <= MAX_HEADER_BYTES, "its header is too large"
            )
            header = json.loads(archive.read(header_name))
            file_version = header["format"]
            check_condition(
                file_version in range(1, version + 1),
                f"it has format {file_version!r}; upgrade the package to read it",
            )
            yield archive, header
        except INVALID_FILE_ERRORS as error:
            label = getattr(file, "name", "the file")
            raise ValueError(f"{label} cannot be loaded as a predictive {kind}: {error}") from error


def check_condition(condition: Any, message: str) -> None:
    if not condition:
        raise ValueError(message)

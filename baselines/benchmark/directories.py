"""Output directories and file names that never overwrite earlier results."""

import hashlib
import re
import shutil
import sqlite3
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from predictive_agent.baselines.errors import UsageError

RUNS_DIRECTORY = Path("runs")
LOCK_FILE = ".lock"
LOCK_TIMEOUT_SECONDS = 0.1  # without one, two commands that start together could both be refused
PARTIAL_PATTERN = ".partial-*"  # what `replace_atomically` leaves if its process is killed
MAX_STEM_BYTES = 180  # file systems allow 255, including what is added to a stem


def sanitize_file_name(text: str) -> str:
    """Return `text` with a hyphen for each character that some file system rejects. Different texts may collide."""
    return re.sub(r"[^\w.-]", "-", text).encode()[-MAX_STEM_BYTES:].decode(errors="ignore")


def create_unique_file_name(text: str) -> str:
    """Like `sanitize_file_name`, with a digest that tells different texts apart."""
    return f"{sanitize_file_name(text)}-{hashlib.sha256(text.encode()).hexdigest()[:8]}"


def list_output_files(directory: Path) -> set[str]:
    """Return the names in `directory`, without its lock and the remains of interrupted writes."""
    return {
        path.name
        for path in directory.iterdir()
        if path.name != LOCK_FILE and not path.match(PARTIAL_PATTERN)
    }


@contextmanager
def open_output_directory(
    path: Path | None, label: str, resume_files: tuple[str, ...] = ()
) -> Iterator[Path]:
    """Lock and yield the directory `path`, which must be new or empty, or else hold one of `resume_files`.

    For None, create one in `runs` that is named after `label`, and remove it if it stays empty.
    """
    is_default = path is None
    if path is None:
        RUNS_DIRECTORY.mkdir(exist_ok=True)
        prefix = f"{time.strftime('%Y%m%d-%H%M%S')}-{sanitize_file_name(label)}-"
        path = RUNS_DIRECTORY / Path(tempfile.mkdtemp(prefix=prefix, dir=RUNS_DIRECTORY)).name
    if not (path / LOCK_FILE).exists():  # an unrelated directory must not get a lock file
        _check_unused(path, resume_files)
    try:
        with hold_lock(path / LOCK_FILE, path):
            _check_unused(path, resume_files)
            for partial_path in path.glob(PARTIAL_PATTERN):
                shutil.rmtree(partial_path, ignore_errors=True)
            yield path
    finally:
        if is_default and not list_output_files(path):
            shutil.rmtree(path)


def check_unlocked(directory: Path | None) -> None:
    """Raise if another command is writing to `directory`. Call it before opening an environment that both use."""
    if directory and (directory / LOCK_FILE).exists():
        with hold_lock(directory / LOCK_FILE, directory):
            pass


def _check_unused(path: Path, resume_files: tuple[str, ...]) -> None:
    if not path.exists() or any((path / name).exists() for name in resume_files):
        return
    if not path.is_dir() or list_output_files(path):
        raise UsageError(f"{path} is already in use. Choose a new or empty directory.")


@contextmanager
def hold_lock(lock_path: Path, output_path: Path) -> Iterator[None]:
    """Hold the lock that protects `output_path`, or raise. It is released when the process dies.

    SQLite's is the standard library's only portable file lock, and child processes do not inherit it.
    """
    lock_path.parent.mkdir(parents=True, exist_ok=True)
    try:
        connection = sqlite3.connect(lock_path, timeout=LOCK_TIMEOUT_SECONDS)
    except sqlite3.Error as error:
        raise UsageError(f"Cannot create the lock file {lock_path}: {error}") from error
    with closing(connection):
        try:
            connection.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
        except sqlite3.Error as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise UsageError(f"Another command is writing to {output_path}.") from error
            raise UsageError(f"Cannot lock {lock_path}: {error}") from error
        yield

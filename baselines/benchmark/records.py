"""Versioned JSON files: results, comparison plans, searches and chat lessons."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from predictive_agent._utils.files import write_atomically
from predictive_agent.baselines.errors import UsageError

FORMAT_VERSION = 1


def write_record(path: Path, record: dict[str, Any]) -> None:
    """Write `record` atomically, with the format version."""
    write_atomically(path, json.dumps({"format": FORMAT_VERSION, **record}, indent=1) + "\n")


@contextmanager
def read_record(path: Path, description: str) -> Iterator[dict[str, Any]]:
    """Yield the record in `path`. An error in parsing it, also within the block, becomes one that names the file."""
    try:
        record = json.loads(path.read_text(encoding="utf-8"))
        version = record.pop("format")
        if version != FORMAT_VERSION:
            raise ValueError(f"it has format {version}, and this version reads format {FORMAT_VERSION}")
        yield record
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise UsageError(f"Cannot read {path} as {description}: {error}") from error

"""The directory of a comparison: the list of its runs, and their results and clips."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from predictive_agent.baselines.benchmark.directories import (
    RUNS_DIRECTORY,
    create_unique_file_name,
    open_output_directory,
    sanitize_file_name,
)
from predictive_agent.baselines.benchmark.records import read_record, write_record
from predictive_agent.baselines.benchmark.results import Result
from predictive_agent.baselines.benchmark.run_config import RunConfig
from predictive_agent.baselines.errors import UsageError
from predictive_agent.baselines.tasks import EXECUTION_FIELDS

PLAN_FILE = "comparison.json"


class StoredComparison(NamedTuple):
    results: list[Result]  # in the order of the plan
    missing_runs: list[str]  # the names of the planned runs that have no result


def get_file_stem(directory: Path, run: RunConfig) -> str:
    """Return the name of the run's files. It ends with a digest if another run would have the same plain name."""
    name = str(run)
    plain_stem = sanitize_file_name(name)
    unique_stem = create_unique_file_name(name)
    if (directory / "results" / f"{unique_stem}.json").exists():
        return unique_stem
    if (plain_path := directory / "results" / f"{plain_stem}.json").exists():
        return plain_stem if str(Result.read(plain_path).run) == name else unique_stem
    other_names = set(_read_plan(directory)) - {name} if (directory / PLAN_FILE).exists() else ()
    # Some file systems ignore case.
    has_collision = any(
        sanitize_file_name(other).casefold() == plain_stem.casefold() for other in other_names
    )
    return unique_stem if has_collision else plain_stem


def get_result_path(directory: Path, run: RunConfig) -> Path:
    return directory / "results" / f"{get_file_stem(directory, run)}.json"


def get_clip_path(directory: Path, run: RunConfig) -> Path:
    return directory / "clips" / f"{get_file_stem(directory, run)}.gif"


def remove_from_plan(directory: Path, run: RunConfig) -> None:
    """Record that `run` is skipped, so that it does not count as missing."""
    write_record(
        directory / PLAN_FILE, {"runs": [name for name in _read_plan(directory) if name != str(run)]}
    )


def _read_plan(directory: Path) -> list[str]:
    with read_record(directory / PLAN_FILE, "the plan of a comparison") as record:
        return list(record["runs"])


def read_comparison(directory: Path) -> StoredComparison:
    if not (directory / PLAN_FILE).exists():
        raise UsageError(f"{directory} is not the directory of a comparison: it has no {PLAN_FILE}.")
    plan_indices = {name: index for index, name in enumerate(_read_plan(directory))}
    results = [Result.read(path) for path in sorted(directory.glob("results/*.json"))]
    results.sort(key=lambda result: plan_indices.get(str(result.run), len(plan_indices)))
    _check_conflicts([result.run for result in results], results, directory)
    finished_names = {str(result.run) for result in results}
    return StoredComparison(results, [name for name in plan_indices if name not in finished_names])


@contextmanager
def open_comparison(
    directory: Path | None, runs: Sequence[RunConfig]
) -> Iterator[tuple[Path, list[RunConfig]]]:
    """Lock the comparison's directory, and yield it with those of `runs` that have no result yet.

    If `directory` is None, an unfinished comparison of exactly these runs is resumed, or else a new one is created.
    """
    run_names = [str(run) for run in runs]
    label = f"compare-{_compute_digest(runs)}"
    if directory is None:
        directory = _find_unfinished_comparison(label)
    with open_output_directory(directory, label, resume_files=(PLAN_FILE,)) as directory:
        if not (directory / PLAN_FILE).exists():
            write_record(directory / PLAN_FILE, {"runs": run_names})
        results = read_comparison(directory).results
        _check_conflicts(runs, results, directory)
        finished_names = [str(result.run) for result in results]
        write_record(directory / PLAN_FILE, {"runs": list(dict.fromkeys([*run_names, *finished_names]))})
        yield directory, [run for run in runs if str(run) not in finished_names]


def _compute_digest(runs: Sequence[RunConfig]) -> str:
    """Return 8 hex digits that identify `runs`. Directories are found by them, so the hashed text is a file format."""

    def format_fields(record: dict[str, Any]) -> str:
        return ", ".join(f"{key}={value!r}" for key, value in record.items())

    descriptions = []
    for run in runs:
        record = run.to_record()
        task_record = {key: value for key, value in record.pop("task").items() if key not in EXECUTION_FIELDS}
        descriptions.append(f"Run(task=Task({format_fields(task_record)}), {format_fields(record)})")
    return hashlib.sha256(f"[{', '.join(descriptions)}]".encode()).hexdigest()[:8]


def _find_unfinished_comparison(label: str) -> Path | None:
    directories = sorted(path.parent for path in RUNS_DIRECTORY.glob(f"*-{label}-*/{PLAN_FILE}"))
    return next((directory for directory in directories if read_comparison(directory).missing_runs), None)


def _check_conflicts(runs: Sequence[RunConfig], results: Sequence[Result], directory: Path) -> None:
    """Raise if any of `runs` is not comparable with the stored `results` of the same task."""
    stored_runs = {(result.run.task.name, result.run.agent): result.run for result in results}
    for run in runs:
        for (task_name, agent_name), stored_run in stored_runs.items():
            if task_name == run.task.name and (conflicts := run.list_conflicts(stored_run)):
                raise UsageError(
                    f"{directory} holds results of {agent_name} on {task_name} with a different configuration: "
                    f"{'; '.join(conflicts)}. Keep them in separate directories."
                )

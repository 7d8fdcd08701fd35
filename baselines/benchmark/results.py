"""The result of a run: its learning curve, when it reached the threshold, and its file format."""

import importlib.metadata
import math
import platform
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import NamedTuple, Self

from predictive_agent.baselines.benchmark.records import read_record, write_record
from predictive_agent.baselines.benchmark.run_config import RunConfig

RECORDED_LIBRARIES = (
    "gymnasium",
    "minigrid",
    "numba",
    "numpy",
    "popgym",
    "predictive-agent",
    "sb3-contrib",
    "stable-baselines3",
    "torch",
)


class Checkpoint(NamedTuple):
    """An evaluation after `steps` steps and `seconds` seconds of training."""

    steps: int
    seconds: float
    mean_return: float


@dataclass(frozen=True)
class Result:
    """A finished run. The field names are the keys in its file."""

    run: RunConfig
    curve: list[Checkpoint]
    """The last checkpoint is the end of training."""
    final_return: float
    """NaN, and null in the file, if the run failed before its first checkpoint."""
    evaluation_seconds: float
    compile_seconds: float
    versions: dict[str, str]
    cut_episodes: int = 0
    """How many of the episodes behind `final_return` did not end, and were cut."""
    cut_checkpoint_episodes: int = 0
    """The same for all checkpoints together."""
    cut_at_steps: int | None = None
    """The length of the episodes that were cut most recently."""
    best_steps: int | None = None
    """The steps of the checkpoint that `train` has kept as the best."""

    @property
    def best_checkpoint(self) -> Checkpoint | None:
        return next((checkpoint for checkpoint in self.curve if checkpoint.steps == self.best_steps), None)

    def describe_cuts(self) -> str:
        """Return a sentence about the evaluation episodes that were cut, or "" if there were none."""
        if self.cut_at_steps is None:
            return ""
        return (
            f"{self.run}: episodes that did not end were cut at {self.cut_at_steps:,} steps: "
            f"{self.cut_episodes} in the final evaluation, and {self.cut_checkpoint_episodes} at checkpoints."
        )

    def write(self, path: Path) -> None:
        """Write the result as JSON, atomically."""
        curve = [checkpoint._asdict() for checkpoint in self.curve]
        final_return = None if math.isnan(self.final_return) else self.final_return
        write_record(
            path, asdict(self) | {"run": self.run.to_record(), "curve": curve, "final_return": final_return}
        )

    @classmethod
    def read(cls, path: Path) -> Self:
        with read_record(path, "a result") as record:
            record["run"] = RunConfig.from_record(record["run"])
            record["curve"] = [Checkpoint(**checkpoint) for checkpoint in record["curve"]]
            if record["final_return"] is None:
                record["final_return"] = math.nan
            return cls(**record)


def find_streak_start(
    curve: Sequence[Checkpoint], threshold: float | None, length: int = 2
) -> Checkpoint | None:
    """Return the first of `length` consecutive checkpoints at or above `threshold`, or None."""
    if threshold is None:
        return None
    for start in range(len(curve) - length + 1):
        if all(checkpoint.mean_return >= threshold for checkpoint in curve[start : start + length]):
            return curve[start]
    return None


def find_threshold_checkpoint(result: Result) -> Checkpoint | None:
    """Return the first checkpoint at the threshold that the next evaluation confirms, or None.

    After the last checkpoint the next evaluation is the final one, which has seeds of its own.
    """
    final_evaluation = Checkpoint(0, 0, result.final_return)
    return find_streak_start([*result.curve, final_evaluation], result.run.task.threshold)


def get_library_versions() -> dict[str, str]:
    """Return the versions of Python and of those `RECORDED_LIBRARIES` that are installed."""
    versions = {"python": platform.python_version()}
    for name in RECORDED_LIBRARIES:
        if distribution := next(iter(importlib.metadata.distributions(name=name)), None):
            versions[name] = distribution.version
    return versions

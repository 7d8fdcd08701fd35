"""Executing the runs of a comparison, and storing each result as it arrives."""

import errno
import itertools
import sys
import time
import traceback
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from pathlib import Path

from tqdm import tqdm

from predictive_agent._utils.files import write_atomically
from predictive_agent.baselines.agents.interface import Agent
from predictive_agent.baselines.agents.registry import BASELINE_AGENTS
from predictive_agent.baselines.benchmark.clips import record_clip
from predictive_agent.baselines.benchmark.evaluation import generate_episode_seeds
from predictive_agent.baselines.benchmark.process_pool import JobMapper
from predictive_agent.baselines.benchmark.results import Checkpoint, Result, find_streak_start
from predictive_agent.baselines.benchmark.run_config import RunConfig
from predictive_agent.baselines.benchmark.store import get_clip_path, get_result_path, remove_from_plan
from predictive_agent.baselines.benchmark.training import train_agent
from predictive_agent.baselines.env_pool import pool_envs
from predictive_agent.baselines.errors import UnsupportedTaskError

CLIP_FRAME_COUNT = 60
RETRY_INTERVAL_SECONDS = 5


def run_comparison(runs: Sequence[RunConfig], directory: Path, map_jobs: JobMapper) -> Iterator[Result]:
    """Execute `runs`, and yield each result once it is stored. For a run that fails, store the traceback."""
    with closing(map_jobs(execute_run, runs)) as finished_jobs:
        for run, future in tqdm(finished_jobs, total=len(runs), unit="run", smoothing=0):
            result_path = get_result_path(directory, run)
            error_path = result_path.with_suffix(".error.txt")
            error = future.exception()
            if isinstance(error, UnsupportedTaskError):
                _retry_while_disk_full(remove_from_plan, directory, run)
                tqdm.write(f"Skipped {run}: {error}.", file=sys.stderr)
                continue
            if error:
                _retry_while_disk_full(
                    write_atomically, error_path, "".join(traceback.format_exception(error))
                )
                message = f"{run} failed with {type(error).__name__}: {error} (see {error_path})"
                tqdm.write(message, file=sys.stderr)
                continue
            result, clip = future.result()
            if clip:
                _retry_while_disk_full(write_atomically, get_clip_path(directory, run), clip)
            _retry_while_disk_full(result.write, result_path)
            error_path.unlink(missing_ok=True)
            tqdm.write(f"{run}: return {result.final_return:.2f}", file=sys.stderr)
            yield result


def execute_run(run: RunConfig) -> tuple[Result, bytes | None]:
    """Return the result and, for seed 0, a GIF. It writes no files, so it can run on any machine."""

    def should_stop(curve: list[Checkpoint]) -> bool:
        streak_length = run.task.early_stop_checkpoints
        if run.agent not in BASELINE_AGENTS or not streak_length:
            return False
        return find_streak_start(curve, run.task.threshold, streak_length) is not None

    with pool_envs():
        result, agent = train_agent(run, should_stop=should_stop)
        clip = _try_record_clip(agent, run) if run.seed == 0 else None
    return result, clip


def _try_record_clip(agent: Agent, run: RunConfig) -> bytes | None:
    seeds = generate_episode_seeds(0, 0, CLIP_FRAME_COUNT)
    try:
        return record_clip(agent, run.task, seeds, CLIP_FRAME_COUNT, downscale_factor=2)
    except UnsupportedTaskError:
        return None
    except Exception as error:  # an error in a task's renderer must not discard a finished run
        warnings.warn(f"{run} has no clip: {error!r}", stacklevel=1)
        return None


def _retry_while_disk_full(write: Callable[..., None], *arguments: object) -> None:
    """Call `write` until there is space, since the finished run exists only in memory."""
    for attempt in itertools.count():
        try:
            return write(*arguments)
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                raise
            if attempt == 0:
                tqdm.write("The disk is full. Waiting for space to store a finished run.", file=sys.stderr)
            time.sleep(RETRY_INTERVAL_SECONDS)

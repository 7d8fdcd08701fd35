"""Kills `train` at random times, and checks each time that its last checkpoint opens and can be resumed."""

import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from predictive_agent import PredictiveAgent
from predictive_agent.baselines.benchmark.results import Result

TRAIN_ARGUMENTS = (
    "-m predictive_agent train CliffWalking-v1 --steps 100000 --env-args max_episode_steps=20 --out"
)


def kill_training(directory: Path, delay: float, *extra_arguments: str) -> bool:
    """Kill the command `delay` seconds after it has next stored a result. Returns whether it was writing then."""
    result = directory / "result.json"
    previous_result = result.read_bytes() if result.exists() else None
    with subprocess.Popen(
        [sys.executable, *TRAIN_ARGUMENTS.split(), directory, *extra_arguments], stderr=subprocess.DEVNULL
    ) as run:
        while (result.read_bytes() if result.exists() else None) == previous_result:
            if run.poll() is not None:
                raise RuntimeError(f"train ended with status {run.returncode}")
            time.sleep(0.002)
        time.sleep(delay)
        run.kill()
    if PredictiveAgent.load(directory / "agent.zip").steps < Result.read(result).curve[-1].steps:
        raise RuntimeError("the agent is older than its result")
    return any(directory.glob(".partial-*"))


def main(kill_count: str = "100") -> None:
    rng = random.Random(0)
    mid_write_count = 0
    for _ in range(int(kill_count) // 2):
        with tempfile.TemporaryDirectory() as directory:
            mid_write_count += kill_training(Path(directory), rng.uniform(0, 0.1))
            kill_training(Path(directory), rng.uniform(0, 0.1), "--resume")
    print(
        f"{kill_count} kills left every checkpoint whole. At least {mid_write_count} of them came in mid-write."
    )


if __name__ == "__main__":
    main(*sys.argv[1:])

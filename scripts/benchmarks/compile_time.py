"""The CPU time that numba spends compiling for each kind of task: `compile_time.py [KIND ...]`.

Each kind runs in a new process. They share a cache that starts empty, so a row after the first shows what its kind
adds. The first default kind is the README's example. Only the public API is used, so any version can be measured.
"""

import io
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial

import gymnasium as gym
import numpy as np
from numba.core import event

from predictive_agent import Forecaster, PredictiveAgent

WORKER_FLAG = "--worker"


class CompileClock(event.Listener):
    """Sums the CPU time of the outermost compilations, which excludes loading from the cache."""

    def __init__(self) -> None:
        self.seconds = 0.0
        self._depth = 0

    def on_start(self, _: event.Event) -> None:
        if not self._depth:
            self.seconds -= time.process_time()
        self._depth += 1

    def on_end(self, _: event.Event) -> None:
        self._depth -= 1
        if not self._depth:
            self.seconds += time.process_time()


def run_agent(env_id: str, step_count: int, is_diary: bool = False) -> None:
    env = gym.make(env_id)
    create_agent = PredictiveAgent.diary if is_diary else PredictiveAgent
    agent = create_agent(env, seed=0)
    agent.learn(step_count)
    _, state = agent.predict(env.reset(seed=0)[0])
    agent.explain(state)
    agent.save(io.BytesIO())


def run_forecaster() -> None:
    forecaster = Forecaster(gym.spaces.Box(-1, 1, (1,)))
    forecaster.observe_many(np.sin(np.arange(500) / 5)[:, None])
    forecaster.forecast()


KINDS: dict[str, Callable[[], None]] = {
    "discrete": partial(run_agent, "PredictiveAgent/PickAndBasket-v0", 8_000),
    "continuous": partial(run_agent, "CartPole-v1", 2_000),
    "forest": partial(run_agent, "PredictiveAgent/FoveaShapes-v0", 8_000),
    "diary": partial(run_agent, "PredictiveAgent/Melody-v0", 600, is_diary=True),
    "forecaster": run_forecaster,
}


def measure_kind(kind: str) -> None:
    clock = CompileClock()
    with event.install_listener("numba:compile", clock):
        KINDS[kind]()
    print(f"| {kind} | {clock.seconds:.1f} | {time.process_time():.1f} |")


def main(*kinds: str) -> None:
    if unknown_kinds := sorted(set(kinds) - KINDS.keys()):
        raise SystemExit(f"unknown kinds {unknown_kinds}; choose from {list(KINDS)}")
    print("| kind | compile s | whole process s |\n| --- | --- | --- |", flush=True)
    with tempfile.TemporaryDirectory() as cache_directory:
        variables = {"NUMBA_CACHE_DIR": cache_directory, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        for kind in kinds or KINDS:
            subprocess.run(
                [sys.executable, __file__, WORKER_FLAG, kind], env=os.environ | variables, check=True
            )


if __name__ == "__main__":
    if sys.argv[1:2] == [WORKER_FLAG]:
        measure_kind(sys.argv[2])
    else:
        main(*sys.argv[1:])

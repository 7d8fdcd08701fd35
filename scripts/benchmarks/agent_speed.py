"""The time of each call that users make, beside PPO's `predict`, and of starting up."""

import subprocess
import sys
import tempfile
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from stable_baselines3 import PPO
from threadpoolctl import threadpool_limits

from predictive_agent import PredictiveAgent
from predictive_agent.baselines.batches import stack_values
from predictive_agent.baselines.tasks import BenchmarkSpec, find_tasks

CALL_COUNT, BATCH_SIZE = 300, 64


def measure_seconds(function: Callable[[], object], repeat: int = 3) -> float:
    return min(timeit.repeat(function, number=1, repeat=repeat))


def predict_sequence(agent: Any, observations: list[Any]) -> None:
    state = None
    for observation in observations:
        state = agent.predict(observation, state, deterministic=True)[1]


def measure_task(task: BenchmarkSpec, budget_factor: int, path: Path) -> list[str]:
    env = task.make_env()
    agent = PredictiveAgent(env, seed=0).learn(100)
    steps = budget_factor * task.steps
    learn_seconds = measure_seconds(partial(agent.learn, steps), 1) / steps
    observations = [env.reset(seed=0)[0]]
    state = None
    while len(observations) < CALL_COUNT:
        action, state = agent.predict(observations[-1], state)
        observation, _, terminated, truncated, _ = env.step(action if np.ndim(action) else action.item())
        observations.append(env.reset()[0] if terminated or truncated else observation)
    predict_seconds, ppo_seconds = (
        measure_seconds(partial(predict_sequence, each, observations)) / CALL_COUNT
        for each in (agent, PPO("MlpPolicy", env))
    )
    batches = [
        stack_values(env.observation_space, observations[start : start + BATCH_SIZE]) for start in range(20)
    ]
    batch_seconds = measure_seconds(partial(predict_sequence, agent, batches)) / (len(batches) * BATCH_SIZE)
    calls = partial(agent.explain, state), partial(agent.save, path), partial(PredictiveAgent.load, path)
    microseconds = [
        f"{value * 1e6:.0f}" for value in (learn_seconds, batch_seconds, predict_seconds, ppo_seconds)
    ]
    milliseconds = [f"{measure_seconds(call, 2) * 1e3:.0f}" for call in calls]
    return [task.name, *microseconds, f"{predict_seconds / ppo_seconds:.2f}", *milliseconds]


def main(budget_factor: str = "1", *names: str) -> None:
    torch.set_num_threads(1)
    print(
        "| task | `learn` µs | batch µs | `predict` µs | PPO µs | ratio | `explain` ms | `save` ms | `load` ms |"
    )
    print("|" + " --- |" * 9)
    with tempfile.TemporaryDirectory() as directory, threadpool_limits(1):
        for task in find_tasks(names or ("headline", "outside")):
            print(
                "|",
                " | ".join(measure_task(task, int(budget_factor), Path(directory, "agent.zip"))),
                "|",
                flush=True,
            )
        for task in find_tasks(["headline"]):
            env = task.make_env(render_mode="rgb_array")
            env.reset(seed=0)
            print(f"a frame of {task.name}: {measure_seconds(env.render, 20) * 1e3:.1f} ms")
    for arguments in (
        ["-c", "import gymnasium, numba"],
        ["-c", "import predictive_agent"],
        ["-m", "predictive_agent", "--help"],
        ["-c", "import predictive_agent as p; p.PredictiveAgent('Pursuit-v0').learn(100)"],
    ):
        run_process = partial(subprocess.run, [sys.executable, *arguments], check=True, capture_output=True)
        print(f"python {' '.join(arguments)}: {measure_seconds(run_process, 5):.2f} s")


if __name__ == "__main__":
    main(*sys.argv[1:])

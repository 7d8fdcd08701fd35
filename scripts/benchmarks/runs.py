"""What the learning benchmarks share: one run on a task, and a table of runs in parallel."""

import multiprocessing
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

import gymnasium as gym
import numpy as np
from threadpoolctl import threadpool_limits

from predictive_agent import PredictiveAgent
from predictive_agent.baselines.benchmark.evaluation import evaluate_policy, generate_episode_seeds
from predictive_agent.baselines.tasks import BenchmarkSpec, find_tasks

Env = gym.Env[Any, Any]


def measure_final_return(
    task: BenchmarkSpec,
    seed: int,
    budget_factor: float = 1,
    wrap: Callable[[Env], Env] = lambda env: env,
    **settings: Any,
) -> float:
    """Train for `budget_factor` times the task's steps, and return the mean return of new episodes."""
    with threadpool_limits(1):
        agent = PredictiveAgent(wrap(task.make_env()), seed=seed, **settings).learn(
            int(budget_factor * task.steps)
        )
        episode_seeds = generate_episode_seeds(seed, 0, task.final_episodes)
        return float(evaluate_policy(agent, lambda: wrap(task.make_eval_env()), episode_seeds).mean())


@dataclass(frozen=True)
class Table:
    tasks: tuple[str, ...] = ("headline", "outside")
    """Ids, or groups of them."""
    columns: tuple[str, ...] = ()
    """By default, all."""
    steps: int | None = None
    """By default, each task's budget in a comparison."""
    seeds: int = 5
    first_seed: int = 0
    jobs: int = 2

    def print_results(
        self, run: Callable[[str, BenchmarkSpec, int], float], all_columns: Sequence[str]
    ) -> None:
        """Print each task's median return in each column, and how many seeds reached its threshold."""
        columns = self.columns or all_columns
        seeds = range(self.first_seed, self.first_seed + self.seeds)
        tasks = [replace(task, steps=self.steps or task.steps) for task in find_tasks(self.tasks)]
        print("| task | target |", " | ".join(columns), "|\n|" + " --- |" * (len(columns) + 2))
        with ProcessPoolExecutor(self.jobs, multiprocessing.get_context("spawn")) as pool:
            futures = [
                [[pool.submit(run, column, task, seed) for seed in seeds] for column in columns]
                for task in tasks
            ]
            for task, task_futures in zip(tasks, futures, strict=True):
                returns = np.array([[future.result() for future in column] for column in task_futures])
                entries = (
                    f"{np.median(each):.3g} ({np.sum(each >= task.threshold)}/{len(each)})"
                    for each in returns
                )
                print(f"| {task.name} | {task.threshold:g} |", " | ".join(entries), "|", flush=True)

"""The options that `compare` and `tune` share: which runs there are, and where they are executed."""

import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import gymnasium as gym
from tyro.conf import arg

from predictive_agent._utils.extras import import_extra
from predictive_agent.baselines.agents.registry import BASELINE_AGENTS
from predictive_agent.baselines.benchmark.run_config import RunConfig, check_run_config, create_run_config
from predictive_agent.baselines.env_pool import pool_envs
from predictive_agent.baselines.errors import UnsupportedTaskError, UsageError
from predictive_agent.baselines.tasks import find_tasks
from predictive_agent.cli.options import EnvOptions, ListOption, check_minimum, parse_overrides

if TYPE_CHECKING:  # the module needs the baselines extra
    from predictive_agent.baselines.benchmark.process_pool import JobMapper


@dataclass(frozen=True, kw_only=True)
class BenchmarkOptions(EnvOptions):
    steps: int | None = None
    """Training steps for every agent. By default, each has its own budget for the task."""
    baseline_steps: int | None = None
    """Training steps for the Stable-Baselines3 agents and rmax, in place of --steps."""
    threshold: float | None = None
    """The return that counts as success. By default, the task's own."""
    hyperparameters: Annotated[ListOption, arg(name="set", metavar="NAME=VALUE ...")] = ()
    """Hyperparameters, such as ppo.gamma=0.9. One without an agent's name is for all agents."""
    jobs: int | None = None
    """Worker processes, of one thread each. By default, one for each core, or 1 with --single-instance."""
    ray_address: Annotated[str | None, arg(name="ray")] = None
    """The address of a Ray cluster to send the runs to, such as HOST:6379."""

    def get_process_count(self, runs: Sequence[RunConfig]) -> int:
        if any(
            run.task.single_instance for run in runs
        ):  # the limit may hold across processes, as with a port
            return self.jobs or 1
        return self.jobs or os.cpu_count() or 1

    def create_job_mapper(self, runs: Sequence[RunConfig]) -> JobMapper:
        if self.ray_address:
            ray_cluster = import_extra("predictive_agent.baselines.benchmark.ray_cluster", "ray")
            return partial(ray_cluster.map_jobs, address=self.ray_address)
        process_pool = import_extra("predictive_agent.baselines.benchmark.process_pool", "baselines")
        return partial(process_pool.map_jobs, process_count=self.get_process_count(runs))

    @pool_envs()
    def create_base_runs(
        self, task_names: Sequence[str], agent_names: Sequence[str], tuned_directories: tuple[Path, ...]
    ) -> list[RunConfig]:
        """Return a run with seed 0 for each task and each agent that supports it."""
        check_minimum("--steps", self.steps, 1)
        check_minimum("--baseline-steps", self.baseline_steps, 1)
        check_minimum("--jobs", self.jobs, 1)
        if not agent_names:
            raise UsageError("--agents needs at least one name.")
        overrides_by_agent = parse_overrides(self.hyperparameters, agent_names)
        runs = []
        tasks = find_tasks(
            task_names or ["headline"],
            self.env_kwargs,
            wrappers=self.wrappers,
            single_instance=self.single_instance,
        )
        for task in tasks:
            if self.threshold is not None:
                task = replace(task, threshold=self.threshold)
            for agent_name, overrides in overrides_by_agent.items():
                steps = self._get_budget(agent_name)
                runs.append(create_run_config(task, agent_name, 0, steps, overrides, tuned_directories))
        supported_runs = [run for run in runs if _check_support(run)]
        if not supported_runs:
            raise UsageError(f"None of the agents ({', '.join(agent_names)}) supports any of the tasks.")
        return supported_runs

    def _get_budget(self, agent_name: str) -> int | None:
        if agent_name in BASELINE_AGENTS and self.baseline_steps:
            return self.baseline_steps
        return self.steps


def _check_support(run: RunConfig) -> bool:
    """Return whether the agent supports the task, and print the reason if not. Invalid options raise."""
    try:
        check_run_config(run)
    except UnsupportedTaskError as error:
        print(f"Skipped: {error}.", file=sys.stderr)
        return False
    except UsageError, ImportError, gym.error.DependencyNotInstalled:
        raise
    except Exception:  # not a usage error: the run itself will report it, and the other runs continue
        return True
    return True

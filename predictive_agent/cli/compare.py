"""`predictive-agent compare`."""

import sys
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

from tyro.conf import Positional, arg

from predictive_agent._utils.extras import import_extra
from predictive_agent.baselines.benchmark.directories import check_unlocked
from predictive_agent.baselines.benchmark.run_config import RunConfig
from predictive_agent.baselines.errors import UsageError
from predictive_agent.cli.benchmark_options import BenchmarkOptions
from predictive_agent.cli.exit_status import ExitStatus
from predictive_agent.cli.options import (
    ListOption,
    check_minimum,
    get_tuned_directories,
    import_event_writer,
    join_values,
)
from predictive_agent.cli.report import ReportCommand

DEFAULT_AGENTS = ("predictive", "ppo")


@dataclass(frozen=True)
class CompareCommand(BenchmarkOptions):
    """Train several agents over several seeds, and report. The same command resumes after a stop."""

    task_names: Annotated[Positional[tuple[str, ...]], arg(name="envs")] = ()
    """Gymnasium ids, my_file:MyEnv, or the groups headline and outside. By default, headline."""
    agent_args: Annotated[ListOption, arg(name="agents", metavar="AGENT ...")] = ()
    """Any of predictive, diary, ppo, ppo-stack, ppo-lstm, ppo-mask, a2c, dqn, sac, rmax, random, reference and your
    own module:callable. By default, predictive and ppo. Ratios are taken against the first."""
    seed_count: Annotated[int, arg(name="seeds")] = 3
    """Runs for each agent and task, with seeds from 0."""
    early_stop_checkpoints: Annotated[int | None, arg(name="hold")] = None
    """Early stopping: end a baseline's run after this many consecutive checkpoints at the threshold, 2 or more.
    Its final return is then that of a shorter training. By default, it trains for its whole budget."""
    tuned_directory: Annotated[Path | None, arg(name="tuned")] = None
    """A directory of settings that `tune` has found."""
    tensorboard: bool = False
    """Also write each run's curve for TensorBoard."""
    output_directory: Annotated[Path | None, arg(name="out")] = None
    """The output directory: new or empty, or that of a comparison to resume. By default, one in runs/."""

    def run(self) -> ExitStatus:
        check_unlocked(self.output_directory)
        runs = self.create_runs()
        map_jobs = self.create_job_mapper(runs)
        store = import_extra("predictive_agent.baselines.benchmark.store", "baselines")
        comparison = import_extra("predictive_agent.baselines.benchmark.comparison", "baselines")
        import_extra("predictive_agent.baselines.reporting.report", "baselines")  # to fail before training
        write_events = import_event_writer(self.tensorboard)
        with store.open_comparison(self.output_directory, runs) as (directory, pending_runs):
            print(
                f"{len(pending_runs)} of {len(runs)} runs to do, each stored in {directory}", file=sys.stderr
            )
            for result in store.read_comparison(directory).results:
                write_events(result, directory)
            for result in comparison.run_comparison(pending_runs, directory, map_jobs):
                write_events(result, directory)
            ReportCommand(directory).run()
            results, missing_runs = store.read_comparison(directory)
        if not results and not missing_runs:
            raise UsageError("Every run was skipped.")
        return ExitStatus.RUN_FAILED if missing_runs else ExitStatus.SUCCESS

    def create_runs(self) -> list[RunConfig]:
        """Return the runs in the order of their seeds, so that an interrupted comparison still covers every task."""
        check_minimum("--seeds", self.seed_count, 1)
        check_minimum("--hold", self.early_stop_checkpoints, 2)
        tuned_directories = get_tuned_directories(self.tuned_directory)
        agent_names = join_values(self.agent_args) if self.agent_args else DEFAULT_AGENTS
        base_runs = self.create_base_runs(self.task_names, agent_names, tuned_directories)
        return [
            replace(
                run, seed=seed, task=replace(run.task, early_stop_checkpoints=self.early_stop_checkpoints)
            )
            for seed in range(self.seed_count)
            for run in base_runs
        ]

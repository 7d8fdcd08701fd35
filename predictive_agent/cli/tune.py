"""`predictive-agent tune`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from tyro.conf import Positional, arg

from predictive_agent._utils.extras import import_extra
from predictive_agent.baselines.agents.registry import BASELINE_AGENTS
from predictive_agent.baselines.benchmark.directories import LOCK_FILE, RUNS_DIRECTORY, hold_lock
from predictive_agent.baselines.benchmark.run_config import get_tuned_path
from predictive_agent.baselines.errors import UsageError
from predictive_agent.cli.benchmark_options import BenchmarkOptions
from predictive_agent.cli.exit_status import ExitStatus
from predictive_agent.cli.options import ListOption, check_minimum, join_values, parse_overrides

DEFAULT_AGENTS = ("ppo",)


@dataclass(frozen=True)
class TuneCommand(BenchmarkOptions):
    """Search baselines' hyperparameters for the fewest steps to threshold. The same command resumes a search."""

    task_names: Annotated[Positional[tuple[str, ...]], arg(name="envs")] = ()
    """Gymnasium ids, my_file:MyEnv, or the groups headline and outside. By default, headline."""
    agent_args: Annotated[ListOption, arg(name="agents", metavar="AGENT ...")] = ()
    """Any of ppo, ppo-stack, ppo-lstm, ppo-mask, a2c, dqn, sac and rmax. By default, ppo."""
    trial_count: Annotated[int, arg(name="trials")] = 20
    """Trials for each agent and task, counting those of an earlier search in --out."""
    seed_count: Annotated[int, arg(name="seeds")] = 3
    """Runs in each trial that is not pruned, with seeds from 10,000."""
    output_directory: Annotated[Path, arg(name="out")] = RUNS_DIRECTORY / "tuned"
    """The output directory, to pass to `compare` or `train` as --tuned."""

    def run(self) -> ExitStatus:
        check_minimum("--trials", self.trial_count, 1)
        check_minimum("--seeds", self.seed_count, 1)
        agent_names = join_values(self.agent_args) if self.agent_args else DEFAULT_AGENTS
        for agent_name in agent_names:
            if agent_name not in BASELINE_AGENTS:
                raise UsageError(f"Only {', '.join(BASELINE_AGENTS)} can be tuned, not {agent_name}.")
        tuning = import_extra("predictive_agent.baselines.benchmark.tuning", "baselines")
        runs = self.create_base_runs(self.task_names, agent_names, tuned_directories=())
        map_jobs = self.create_job_mapper(runs)
        for run in runs:
            if run.task.threshold is None:
                raise UsageError(f"{run.task.name} has no threshold to tune for. Give one with --threshold.")
        overrides_by_agent = parse_overrides(self.hyperparameters, agent_names)
        status = ExitStatus.SUCCESS
        for run in runs:
            path = get_tuned_path(self.output_directory, run.task, run.agent)
            # Each search has its own lock, since different searches may share the default directory.
            with hold_lock(path.with_name(f".{path.stem}{LOCK_FILE}"), path):
                trials = tuning.run_search(
                    run,
                    path,
                    map_jobs,
                    trial_count=self.trial_count,
                    seed_count=self.seed_count,
                    parallel_trial_count=self.get_process_count(runs),
                    fixed_names=list(overrides_by_agent[run.agent]),
                )
            best_score = tuning.find_best_trial(trials).steps
            if best_score is None:
                status = ExitStatus.RUN_FAILED
            summary = _describe_score(best_score, run.budget)
            print(f"{run.task.name} {run.agent}: {len(trials)} trials, {summary}. See {path}")
        return status


def _describe_score(best_score: float | None, budget: int) -> str:
    if best_score is None:
        return "every trial failed"
    if best_score < budget:
        return f"the best scored {best_score:,.0f} steps"
    return "none reached the threshold with every seed"

"""`predictive-agent train`."""

import sys
import traceback
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Annotated, Any

from tyro.conf import Positional, arg

from predictive_agent._utils.interrupts import capture_interrupt
from predictive_agent._utils.progress import show_progress
from predictive_agent.baselines.agents.interface import Agent
from predictive_agent.baselines.agents.registry import find_agent_factory
from predictive_agent.baselines.benchmark.directories import (
    LOCK_FILE,
    check_unlocked,
    list_output_files,
    open_output_directory,
)
from predictive_agent.baselines.benchmark.results import Result
from predictive_agent.baselines.benchmark.run_config import RunConfig, check_run_config, create_run_config
from predictive_agent.baselines.benchmark.training import create_empty_result, train_agent
from predictive_agent.baselines.env_pool import pool_envs
from predictive_agent.baselines.errors import UnsupportedTaskError, UsageError
from predictive_agent.cli.exit_status import ExitStatus
from predictive_agent.cli.options import (
    EnvOptions,
    ListOption,
    check_minimum,
    get_tuned_directories,
    import_event_writer,
    parse_overrides,
)
from predictive_agent.cli.run_directory import AGENT_FILE, BEST_AGENT_FILE, RESULT_FILE, RunDirectory

RESUMABLE_AGENTS = ("predictive", "diary")


@dataclass(frozen=True)
class TrainCommand(EnvOptions):
    """Train one agent, and save its last and best checkpoints. Ctrl-C stops early and still saves."""

    env_id: Annotated[Positional[str], arg(name="env")]
    """A Gymnasium id, such as Pursuit-v0, CartPole-v1 or package:Task-v0, or your own class: my_file:MyEnv."""
    agent_name: Annotated[str, arg(name="agent")] = "predictive"
    """predictive, diary, ppo, ppo-stack, ppo-lstm, ppo-mask, a2c, dqn, sac, rmax, random, reference, or your own
    module:callable."""
    steps: int | None = None
    """Training steps. By default, the agent's budget for the task."""
    seed: int = 0
    """Seeds both the agent and the environment."""
    hyperparameters: Annotated[ListOption, arg(name="set", metavar="NAME=VALUE ...")] = ()
    """The agent's hyperparameters, such as discount=0.9."""
    tuned_directory: Annotated[Path | None, arg(name="tuned")] = None
    """A directory of settings that `tune` has found."""
    tensorboard: bool = False
    """Also write the run's curve for TensorBoard."""
    output_directory: Annotated[Path | None, arg(name="out")] = None
    """The output directory, new or empty. By default, a new one in runs/."""
    resume: bool = False
    """Resume from the last checkpoint in --out, up to --steps in total."""

    @pool_envs()
    def run(self) -> ExitStatus:
        check_unlocked(self.output_directory)
        run = self._create_run_config()
        write_events = import_event_writer(self.tensorboard)
        label = f"{run.task.name}-{run.agent}"
        resume_files = (RESULT_FILE, AGENT_FILE) if self.resume else ()
        with open_output_directory(self.output_directory, label, resume_files) as path:
            resume_from = _load_previous_run(run, path) if self.resume else None
            directory = RunDirectory(path, resume_from[0].best_checkpoint if resume_from else None)
            try:
                result, is_interrupted = _train_with_progress(run, directory, resume_from)
            except UsageError:
                raise
            except Exception:  # usually the environment's, and `main` would take an OSError for a usage error
                traceback.print_exc()
                return ExitStatus.RUN_FAILED
            directory.write_curve(result)
            write_events(result, path)
        _print_summary(result, directory)
        return ExitStatus.INTERRUPTED if is_interrupted else ExitStatus.SUCCESS

    def _create_run_config(self) -> RunConfig:
        check_minimum("--steps", self.steps, 1)
        check_minimum("--seed", self.seed, 0)
        previous_result = self._read_previous_result() if self.resume else None
        if previous_result:
            previous_task = previous_result.run.task
            task = self.find_task(self.env_id, directory=previous_task.directory)
            task = replace(task, has_mission=previous_task.has_mission)
        else:
            task = self.find_task(self.env_id)
        overrides = parse_overrides(self.hyperparameters, [self.agent_name])[self.agent_name]
        tuned_directories = get_tuned_directories(self.tuned_directory)
        run = create_run_config(task, self.agent_name, self.seed, self.steps, overrides, tuned_directories)
        check_run_config(run)
        return run

    def _read_previous_result(self) -> Result | None:
        """Return the result in --out, or None if the run there was killed before it wrote one."""
        directory = self.output_directory
        if self.agent_name not in RESUMABLE_AGENTS:
            raise UsageError(f"{self.agent_name} is saved for evaluation only, so it cannot resume.")
        if directory and (directory / RESULT_FILE).exists():
            return Result.read(directory / RESULT_FILE)
        if (
            directory
            and (directory / LOCK_FILE).exists()
            and list_output_files(directory) <= {AGENT_FILE, BEST_AGENT_FILE}
        ):
            return None
        raise UsageError(f"--resume needs the --out directory of an earlier `train`, with its {RESULT_FILE}.")


def _load_previous_run(run: RunConfig, directory: Path) -> tuple[Result, Agent] | None:
    """Return the result and agent in `directory`, or None if it is empty. They must be of `run`, with any budget."""
    if not list_output_files(directory):
        return None
    has_result = (directory / RESULT_FILE).exists()
    result = Result.read(directory / RESULT_FILE) if has_result else create_empty_result(run)
    _check_same_run(run, result.run, directory)
    try:
        agent: Any = find_agent_factory(run.agent).load_agent(directory / AGENT_FILE, run.task)
    except ValueError as error:
        raise UsageError(str(error)) from error
    if not has_result:
        _check_same_run(run, replace(run, seed=agent.seed, settings=asdict(agent.settings)), directory)
    return result, agent


def _check_same_run(run: RunConfig, previous_run: RunConfig, directory: Path) -> None:
    conflicts = run.list_conflicts(replace(previous_run, budget=run.budget))
    if conflicts or run.agent != previous_run.agent or run.seed != previous_run.seed:
        raise UsageError(f"{directory} holds another run: {'; '.join(conflicts) or previous_run}.")


def _train_with_progress(
    run: RunConfig, directory: RunDirectory, resume_from: tuple[Result, Agent] | None
) -> tuple[Result, bool]:
    """Return the result, and whether Ctrl-C ended training."""
    with capture_interrupt() as interrupted, show_progress(run.budget, is_enabled=True) as update_progress:

        def on_step(agent: Agent, episode_return: float | None) -> bool:
            update_progress(episode_return, agent.steps)
            return not interrupted.is_set()

        def save_after_error(result: Result, agent: Agent, error: Exception) -> None:
            if not agent.steps or (isinstance(error, UnsupportedTaskError) and not result.curve):
                return  # the directory stays free for the corrected command
            directory.save_agent(agent)
            directory.write_result(result)
            directory.write_curve(result)
            advice = " Add --resume to continue." if run.agent in RESUMABLE_AGENTS else ""
            print(
                f"\nTraining failed. All {agent.steps:,} steps are saved in {directory.path}.{advice}",
                file=sys.stderr,
            )

        result, _ = train_agent(
            run, on_step, directory.save_checkpoint, resume_from=resume_from, on_error=save_after_error
        )
        directory.write_result(result)
    return result, interrupted.is_set()


def _print_summary(result: Result, directory: RunDirectory) -> None:
    last_checkpoint = result.curve[-1]
    print(
        f"{result.run}: return {result.final_return:.2f} over {result.run.task.final_episodes} fresh episodes"
    )
    if cut_message := result.describe_cuts():
        print(cut_message)
    print(
        f"{last_checkpoint.steps:,} steps in {last_checkpoint.seconds:.1f} s, "
        f"besides {result.evaluation_seconds:.1f} s to evaluate and {result.compile_seconds:.1f} s to compile"
    )
    if best := directory.best_checkpoint:
        print(f"Best checkpoint: return {best.mean_return:.2f} at {best.steps:,} steps, in {BEST_AGENT_FILE}")
    print(f"Saved in {directory.path}")

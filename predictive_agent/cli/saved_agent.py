"""The options that identify a saved agent, and its loading."""

import zipfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

from tyro.conf import arg

from predictive_agent.baselines.agents.interface import Agent
from predictive_agent.baselines.agents.registry import find_agent_factory
from predictive_agent.baselines.benchmark.results import Result
from predictive_agent.baselines.benchmark.run_config import RunConfig
from predictive_agent.baselines.errors import UsageError
from predictive_agent.baselines.tasks import BenchmarkSpec, find_task, is_other_directory
from predictive_agent.cli.options import EnvOptions
from predictive_agent.cli.run_directory import AGENT_FILE, BEST_AGENT_FILE, RESULT_FILE

FILE_WRITING_WRAPPERS = ("RecordVideo",)  # of those in `gymnasium.wrappers`


@dataclass(frozen=True, kw_only=True)
class SavedAgentOptions(EnvOptions):
    env_id: Annotated[str | None, arg(name="env")] = None
    """The environment to run. By default, the one that the directory records, with its arguments and wrappers."""
    agent_name: Annotated[str | None, arg(name="agent")] = None
    """The type of agent in a file: by default, predictive. A directory records its own."""
    use_best: Annotated[bool, arg(name="best")] = False
    """Load the directory's best checkpoint in place of its last."""
    trust: bool = False
    """Import the modules that the directory records, which runs their code."""
    seed: int = 0
    """Seeds the episodes."""

    def load_agent(self, path: Path) -> tuple[Agent, str, BenchmarkSpec]:
        """Return the agent in a run's directory or in a file, the name of its type, and its task."""
        if not path.exists():
            raise UsageError(f"{path} does not exist.")
        path, agent_name, task = self._resolve_file(path) if path.is_file() else self._resolve_directory(path)
        factory = find_agent_factory(agent_name)
        try:
            return factory.load_agent(path, task), agent_name, task
        except (ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
            raise UsageError(
                f"Cannot load {path} as a {agent_name} agent for {task.name}: {error}"
            ) from error

    def _resolve_file(self, path: Path) -> tuple[Path, str, BenchmarkSpec]:
        if self.env_id is None:
            raise UsageError(
                f"{path} is a file. Name its environment with --env, or give the run's directory"
                f"{' and --best' if path.name == BEST_AGENT_FILE else ''}."
            )
        if self.use_best:
            raise UsageError(f"--best needs a run's directory, and {path} is a file.")
        return path, self.agent_name or "predictive", self.find_task(self.env_id)

    def _resolve_directory(self, directory: Path) -> tuple[Path, str, BenchmarkSpec]:
        run = Result.read(directory / RESULT_FILE).run
        path = directory / (BEST_AGENT_FILE if self.use_best else AGENT_FILE)
        if not path.exists():
            raise UsageError(f"{directory} has no {path.name}.")
        if self.agent_name is None and ":" in run.agent:
            self._require_trust(repr(run.agent), "pass it as --agent")
        if self.env_id and self.env_id not in (run.task.id, run.task.name):
            task = self.find_task(self.env_id)
        else:
            self._check_recorded_env(run)
            task = self._find_recorded_task(run.task)
        return path, self.agent_name or run.agent, task

    def _check_recorded_env(self, run: RunConfig) -> None:
        """The directory is untrusted input, and importing a module runs its code."""
        if self.env_id is None and ":" in run.task.id:
            self._require_trust(repr(run.task.id), "pass it as --env")
        if "task" in run.task.kwargs:  # the built-in environments import the module that this argument names
            self._require_trust("argument 'task'", "load its file with --env")
        trusted_modules = ("", (self.env_id or "").rpartition(":")[0])
        for wrapper in [] if self.wrappers else run.task.wrappers:
            name = wrapper["name"]
            if name.rpartition(":")[0] not in trusted_modules or name in FILE_WRITING_WRAPPERS:
                self._require_trust(f"wrapper {name!r}", "pass the wrappers as --wrappers")

    def _require_trust(self, subject: str, alternative: str) -> None:
        if not self.trust:
            raise UsageError(
                f"The run's {subject} imports a module. If you trust it, add --trust, or {alternative}."
            )

    def _find_recorded_task(self, recorded_task: BenchmarkSpec) -> BenchmarkSpec:
        """Return the recorded task in its own working directory, with the changes that the options make."""
        kwargs = self.env_kwargs
        if is_other_directory(recorded_task.directory):
            kwargs = {name: _make_file_path_absolute(value) for name, value in kwargs.items()}
        task = find_task(
            self.env_id or recorded_task.id,
            recorded_task.kwargs | kwargs,
            wrappers=self.wrappers or recorded_task.wrappers,
            single_instance=self.single_instance or recorded_task.single_instance,
            directory=recorded_task.directory,
        )
        return replace(task, has_mission=recorded_task.has_mission)


def _make_file_path_absolute(value: Any) -> Any:
    return str(Path(value).resolve()) if isinstance(value, str) and Path(value).is_file() else value

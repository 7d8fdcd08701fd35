"""The configuration of one training run: its task, agent, seed, budget and settings."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from predictive_agent.baselines.agents.interface import Agent, Hyperparameters
from predictive_agent.baselines.agents.presets import apply_overrides
from predictive_agent.baselines.agents.registry import AGENT_FACTORIES, BASELINE_AGENTS, find_agent_factory
from predictive_agent.baselines.benchmark.directories import create_unique_file_name, sanitize_file_name
from predictive_agent.baselines.benchmark.records import read_record
from predictive_agent.baselines.env_pool import pool_envs
from predictive_agent.baselines.errors import UsageError
from predictive_agent.baselines.tasks import EXECUTION_FIELDS, BenchmarkSpec

PACKAGED_TUNED_DIRECTORY = Path(__file__).parents[1] / "tuned"


@dataclass(frozen=True)
class RunConfig:
    """All that defines one training run. The field names are the keys in result files."""

    task: BenchmarkSpec
    agent: str
    """A name in `AGENT_FACTORIES`, or `module:callable`."""
    seed: int
    budget: int
    """The number of training steps."""
    settings: Hyperparameters
    origin: str = field(default="", compare=False)
    """A description of where the settings come from."""

    def __str__(self) -> str:
        return f"{self.task.name} {self.agent} seed {self.seed}"

    def create_agent(self) -> Agent:
        return find_agent_factory(self.agent).create_agent(self.task, self.seed, self.settings)

    def list_conflicts(self, previous: Self) -> list[str]:
        """Describe each difference that makes the results of the two runs incomparable. Seeds and agents may differ."""
        ignored = dict.fromkeys(
            ["steps", "baseline_steps", *EXECUTION_FIELDS]
        )  # two are defaults for `budget`
        new_values = self.task.to_record() | ignored
        old_values = previous.task.to_record() | ignored
        if self.agent == previous.agent:
            new_values |= self.settings | {"budget": self.budget}
            old_values |= previous.settings | {"budget": previous.budget}
        return [
            f"{name} was {old_values.get(name)!r} and is now {new_values.get(name)!r}"
            for name in new_values | old_values
            if new_values.get(name) != old_values.get(name)
        ]

    def to_record(self) -> dict[str, Any]:
        return asdict(self) | {"task": self.task.to_record()}

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> Self:
        fields: dict[str, Any] = record | {"task": BenchmarkSpec.from_record(record["task"])}
        return cls(**fields)


def get_tuned_path(directory: Path, task: BenchmarkSpec, agent_name: str) -> Path:
    """Return the file of a search. Its name ends with a digest if another task's search has the plain name."""
    name = f"{task.name}-{agent_name}"
    plain_path = directory / f"{sanitize_file_name(name)}.json"
    unique_path = directory / f"{create_unique_file_name(name)}.json"
    if unique_path.exists():
        return unique_path
    if plain_path.exists():
        with read_record(plain_path, "tuned settings") as record:
            if "base" in record and RunConfig.from_record(record["base"]).task.name != task.name:
                return unique_path
    return plain_path


def create_run_config(
    task: BenchmarkSpec,
    agent_name: str,
    seed: int,
    steps: int | None = None,
    overrides: Hyperparameters | None = None,
    tuned_directories: tuple[Path, ...] = (PACKAGED_TUNED_DIRECTORY,),
) -> RunConfig:
    """Return the run, with the task's default budget unless `steps` is given.

    A baseline's settings come from the first of `tuned_directories` that has a search for it, or else from its
    preset. `overrides` are applied last.
    """
    is_baseline = agent_name in BASELINE_AGENTS
    settings, origin = find_agent_factory(agent_name).get_settings(task)
    for directory in tuned_directories:
        path = get_tuned_path(directory, task, agent_name)
        if is_baseline and path.exists():
            with read_record(path, "tuned settings") as record:
                settings = apply_overrides(agent_name, settings, record["settings"])
                origin = f"search of {len(record['trials'])} trials"
            break
    if overrides:
        # A user's own agent declares no settings to validate against.
        settings = (
            apply_overrides(agent_name, settings, overrides) if agent_name in AGENT_FACTORIES else overrides
        )
        origin += "".join(f", {name}={value}" for name, value in overrides.items())
    default_budget = task.baseline_steps if is_baseline else task.steps
    return RunConfig(task, agent_name, seed, steps or default_budget, settings, origin)


def check_run_config(run: RunConfig) -> None:
    """Create the agent once, so that an invalid setting or a missing library is reported before training."""
    try:
        with pool_envs():
            run.create_agent()
    except UsageError:
        raise
    except (TypeError, ValueError, AssertionError) as error:
        raise UsageError(f"Cannot set up {run.agent} for {run.task.name}: {error}") from error

"""Parsing and validation of the options that several subcommands share."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from tyro.conf import UseAppendAction, arg

from predictive_agent._utils.extras import import_extra
from predictive_agent.baselines.agents.interface import Hyperparameters
from predictive_agent.baselines.benchmark.results import Result
from predictive_agent.baselines.benchmark.run_config import PACKAGED_TUNED_DIRECTORY
from predictive_agent.baselines.env_factory import WrapperSpec
from predictive_agent.baselines.errors import UsageError
from predictive_agent.baselines.tasks import BenchmarkSpec, find_task

PYTHON_TO_JSON_LITERALS = {"True": "true", "False": "false", "None": "null"}

type ListOption = UseAppendAction[tuple[tuple[str, ...], ...]]
"""The values after each occurrence of a flag that takes several and may be repeated."""


@dataclass(frozen=True, kw_only=True)
class EnvOptions:
    env_args: Annotated[ListOption, arg(metavar="NAME=VALUE ...")] = ()
    """Arguments for the environment, such as size=20. Values are read as JSON, or else as text."""
    wrapper_args: Annotated[ListOption, arg(name="wrappers", metavar="WRAPPER [NAME=VALUE ...] ...")] = ()
    """Wrappers, from the innermost: a name in gymnasium.wrappers or module:Class, each followed by its arguments."""
    single_instance: bool = False
    """Never open two instances of the environment at once. This is detected if opening a second one raises."""

    @property
    def env_kwargs(self) -> dict[str, Any]:
        return parse_assignments(join_values(self.env_args))

    @property
    def wrappers(self) -> list[WrapperSpec]:
        return parse_wrappers(join_values(self.wrapper_args))

    def find_task(
        self, name: str, use_test_split: bool = True, directory: str | None = None
    ) -> BenchmarkSpec:
        """Return the task `name` with these options."""
        return find_task(
            name,
            self.env_kwargs,
            use_test_split,
            wrappers=self.wrappers,
            single_instance=self.single_instance,
            directory=directory,
        )


def join_values(option: ListOption) -> list[str]:
    return [value for values in option for value in values]


def parse_wrappers(arguments: Sequence[str]) -> list[WrapperSpec]:
    """Parse names of wrappers, each followed by any number of NAME=VALUE."""
    wrappers: list[WrapperSpec] = []
    for argument in arguments:
        if "=" not in argument:
            wrappers.append(WrapperSpec(name=argument, kwargs={}))
        elif wrappers:
            wrappers[-1]["kwargs"] |= parse_assignments([argument])
        else:
            raise UsageError(f"--wrappers must start with the name of a wrapper, not with {argument!r}.")
    return wrappers


def check_minimum(flag: str, value: int | None, minimum: int) -> None:
    """Raise if the option is given and is below `minimum`."""
    if value is not None and value < minimum:
        raise UsageError(f"{flag} must be at least {minimum}, not {value}.")


def check_new_file(flag: str, path: Path | None) -> None:
    """Raise if the option is given and names an existing path."""
    if path and path.exists():
        raise UsageError(f"{path} exists already. Choose a new file for {flag}.")


def parse_assignments(assignments: Sequence[str]) -> dict[str, Any]:
    """Parse arguments of the form NAME=VALUE."""
    values = {}
    for assignment in assignments:
        name, separator, text = assignment.partition("=")
        if not (name and separator):
            raise UsageError(f"{assignment!r} is not of the form NAME=VALUE.")
        values[name] = _parse_value(text)
    return values


def _parse_value(text: str) -> Any:
    try:
        return json.loads(PYTHON_TO_JSON_LITERALS.get(text, text))
    except ValueError:
        return text


def parse_overrides(assignments: ListOption, agent_names: Sequence[str]) -> dict[str, Hyperparameters]:
    """Return each agent's overrides from arguments of the form AGENT.NAME=VALUE. NAME=VALUE applies to all."""
    overrides: dict[str, Hyperparameters] = {agent_name: {} for agent_name in agent_names}
    for key, value in parse_assignments(join_values(assignments)).items():
        prefix, _, name = key.rpartition(".")
        if prefix and prefix not in agent_names:
            raise UsageError(
                f"--set {key} names {prefix}, which is not among the agents: {', '.join(agent_names)}."
            )
        target_agents = [prefix] if prefix else agent_names
        for agent_name in target_agents:
            overrides[agent_name][name] = value
    return overrides


def get_tuned_directories(user_directory: Path | None) -> tuple[Path, ...]:
    """Return the directories to search for tuned settings, in the order of precedence."""
    if user_directory is None:
        return (PACKAGED_TUNED_DIRECTORY,)
    if not any(user_directory.glob("*.json")):
        raise UsageError(
            f"--tuned needs a directory that `tune` has written to, and {user_directory} is not one."
        )
    return (user_directory, PACKAGED_TUNED_DIRECTORY)


def import_event_writer(use_tensorboard: bool) -> Callable[[Result, Path], None]:
    """Return the function that writes a result for TensorBoard, or a no-op without --tensorboard."""
    if not use_tensorboard:
        return lambda result, output_directory: None
    return import_extra("predictive_agent.baselines.reporting.tensorboard_events", "tensorboard").write_events

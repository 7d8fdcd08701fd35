"""`predictive-agent envs`."""

import inspect
import textwrap
from dataclasses import dataclass

from predictive_agent.cli.exit_status import ExitStatus
from predictive_agent.envs.base.task import load_task
from predictive_agent.envs.registry import TASK_SPECS, TaskSpec

MAX_DESCRIPTION_LENGTH = 110


@dataclass(frozen=True)
class EnvsCommand:
    """List the built-in environments."""

    def run(self) -> ExitStatus:
        print(f"{'id':25}{'time limit':>10}{'threshold':>11}  task")
        for spec in TASK_SPECS:
            description = textwrap.shorten(_describe_task(spec), MAX_DESCRIPTION_LENGTH, placeholder=" …")
            time_limit = spec.max_episode_steps or ""
            print(f"{spec.name + '-v0':25}{time_limit:>10}{spec.reward_threshold:>11g}  {description}")
        return ExitStatus.SUCCESS


def _describe_task(spec: TaskSpec) -> str:
    """Return the first paragraph of the task's docstring or, for a variant, its base id and options."""
    if spec.kwargs:
        base_name = next(other.name for other in TASK_SPECS if other.entry_point == spec.entry_point)
        options = ", ".join(f"{name}={value}" for name, value in spec.kwargs.items())
        return f"{base_name} with {options}"
    docstring = inspect.getdoc(load_task(spec.entry_point, {})) or ""
    return docstring.partition("\n\n")[0]

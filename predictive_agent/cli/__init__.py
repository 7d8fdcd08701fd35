"""The `predictive-agent` command. Each subcommand is a dataclass of its options, with a `run` method.

tyro derives the flags from the field names, or from `arg(name=...)`, and the help from the docstrings.
"""

import sys
from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import tyro

from predictive_agent._utils.extras import MissingExtraError
from predictive_agent.baselines.errors import UsageError
from predictive_agent.cli.chat import ChatCommand
from predictive_agent.cli.compare import CompareCommand
from predictive_agent.cli.envs import EnvsCommand
from predictive_agent.cli.evaluate import EvaluateCommand
from predictive_agent.cli.exit_status import ExitStatus
from predictive_agent.cli.explain import ExplainCommand
from predictive_agent.cli.play import PlayCommand
from predictive_agent.cli.report import ReportCommand
from predictive_agent.cli.train import TrainCommand
from predictive_agent.cli.tune import TuneCommand
from predictive_agent.cli.watch import WatchCommand

COMMANDS: dict[str, Any] = {
    "envs": EnvsCommand,
    "train": TrainCommand,
    "evaluate": EvaluateCommand,
    "explain": ExplainCommand,
    "compare": CompareCommand,
    "report": ReportCommand,
    "tune": TuneCommand,
    "watch": WatchCommand,
    "play": PlayCommand,
    "chat": ChatCommand,
}


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command and return its exit status."""
    try:
        command = tyro.extras.subcommand_cli_from_dict(
            COMMANDS,
            prog="predictive-agent",
            description="Train, compare and watch agents on Gymnasium tasks.",
            args=arguments,
        )
        return int(command.run())
    except (UsageError, MissingExtraError, gym.error.DependencyNotInstalled, OSError) as error:
        print(f"predictive-agent: {error}", file=sys.stderr)
        return ExitStatus.USAGE_ERROR
    except KeyboardInterrupt:
        print("predictive-agent: interrupted", file=sys.stderr)
        return ExitStatus.INTERRUPTED

"""The files in the output directory of `train`."""

import shutil
import sys
from dataclasses import replace
from pathlib import Path

from predictive_agent._utils.extras import MissingExtraError, import_extra
from predictive_agent._utils.files import replace_atomically
from predictive_agent.baselines.agents.interface import Agent
from predictive_agent.baselines.benchmark.results import Checkpoint, Result

AGENT_FILE = "agent.zip"
BEST_AGENT_FILE = "best.zip"
RESULT_FILE = "result.json"
CURVE_FILE = "curve.png"


class RunDirectory:
    """Replaces each file whole, and an agent before the result that describes it."""

    def __init__(self, path: Path, best_checkpoint: Checkpoint | None) -> None:
        self.path = path
        self.best_checkpoint = best_checkpoint

    def save_checkpoint(self, result: Result, agent: Agent) -> None:
        """Save the agent that has just been evaluated, also as the best if no earlier one scored higher."""
        self.save_agent(agent)
        checkpoint = result.curve[-1]
        if self.best_checkpoint is None or checkpoint.mean_return >= self.best_checkpoint.mean_return:
            with replace_atomically(self.path / BEST_AGENT_FILE) as temporary_path:
                shutil.copyfile(self.path / AGENT_FILE, temporary_path)
            self.best_checkpoint = checkpoint
        self.write_result(result)

    def save_agent(self, agent: Agent) -> None:
        with replace_atomically(self.path / AGENT_FILE) as temporary_path:
            agent.save(temporary_path)

    def write_result(self, result: Result) -> None:
        self._add_best_steps(result).write(self.path / RESULT_FILE)

    def write_curve(self, result: Result) -> None:
        if not result.curve:
            return
        try:
            run_curve = import_extra("predictive_agent.baselines.reporting.run_curve", "plot")
        except MissingExtraError:
            print(f"With the 'plot' extra, train also writes {CURVE_FILE}.", file=sys.stderr)
        else:
            run_curve.write_run_curve(self._add_best_steps(result), self.path / CURVE_FILE)

    def _add_best_steps(self, result: Result) -> Result:
        return replace(result, best_steps=self.best_checkpoint.steps if self.best_checkpoint else None)

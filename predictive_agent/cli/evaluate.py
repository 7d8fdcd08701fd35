"""`predictive-agent evaluate`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from tyro.conf import Positional, arg

from predictive_agent.baselines.benchmark.evaluation import Evaluator, generate_episode_seeds
from predictive_agent.baselines.env_pool import pool_envs
from predictive_agent.cli.exit_status import ExitStatus
from predictive_agent.cli.options import check_minimum
from predictive_agent.cli.saved_agent import SavedAgentOptions


@dataclass(frozen=True)
class EvaluateCommand(SavedAgentOptions):
    """Evaluate a saved agent or baseline on fresh episodes, with learning off."""

    path: Positional[Path]
    """An output directory of `train`, or the file of a saved agent."""
    episode_count: Annotated[int | None, arg(name="episodes")] = None
    """The number of episodes. By default, as many as in the task's final evaluation."""

    @pool_envs()
    def run(self) -> ExitStatus:
        check_minimum("--episodes", self.episode_count, 1)
        check_minimum("--seed", self.seed, 0)
        agent, agent_name, task = self.load_agent(self.path)
        seeds = generate_episode_seeds(self.seed, 0, self.episode_count or task.final_episodes)
        evaluation = Evaluator.from_task(task).evaluate_agent(agent, seeds)
        returns = evaluation.returns
        print(
            f"{task.name} {agent_name}: return {returns.mean():.2f} over {len(returns)} episodes "
            f"(standard deviation {returns.std():.2f}, worst {returns.min():.2f}, best {returns.max():.2f})"
        )
        if cut_message := evaluation.describe_cuts():
            print(cut_message)
        return ExitStatus.SUCCESS

"""`predictive-agent watch`."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import gymnasium as gym
from tyro.conf import Positional, arg

from predictive_agent._utils.extras import import_extra
from predictive_agent._utils.files import write_atomically
from predictive_agent.baselines.agents.interface import Agent
from predictive_agent.baselines.agents.registry import FIXED_AGENTS, find_agent_factory
from predictive_agent.baselines.benchmark.evaluation import (
    MAX_EPISODE_STEPS,
    generate_episode_seeds,
    iterate_steps,
)
from predictive_agent.baselines.env_pool import pool_envs
from predictive_agent.baselines.errors import UsageError
from predictive_agent.baselines.tasks import BenchmarkSpec
from predictive_agent.cli.display import open_window
from predictive_agent.cli.exit_status import ExitStatus
from predictive_agent.cli.options import check_minimum, check_new_file
from predictive_agent.cli.saved_agent import SavedAgentOptions

MAX_GIF_FRAMES = 500  # all are held in memory
FINAL_FRAME_REPEATS = 3


@dataclass(frozen=True)
class WatchCommand(SavedAgentOptions):
    """Show a saved agent, a baseline or a task's reference policy in a window, or write a GIF."""

    path_or_id: Annotated[Positional[str], arg(name="what")]
    """An output directory of `train`, the file of a saved agent, or an environment's id. An id is played by its
    reference policy if it has one, and otherwise by --agent random."""
    episode_count: Annotated[int, arg(name="episodes")] = 3
    """The number of episodes to show."""
    gif_output: Annotated[Path | None, arg(name="gif")] = None
    """A new file to write, of at most 500 frames, in place of a window."""

    @pool_envs()
    def run(self) -> ExitStatus:
        check_minimum("--episodes", self.episode_count, 1)
        check_minimum("--seed", self.seed, 0)
        check_new_file("--gif", self.gif_output)
        clips = import_extra("predictive_agent.baselines.benchmark.clips", "render")
        agent, agent_name, task = self._resolve_agent()
        seeds = generate_episode_seeds(self.seed, 0, self.episode_count)
        if self.gif_output:
            write_atomically(self.gif_output, clips.record_clip(agent, task, seeds, MAX_GIF_FRAMES))
            print(f"Wrote {self.gif_output}")
        else:
            with clips.make_rendering_env(task) as env:
                _show_episodes(agent, env, seeds, f"{task.name}, {agent_name}", clips.get_frame_rate(env))
        return ExitStatus.SUCCESS

    def _resolve_agent(self) -> tuple[Agent, str, BenchmarkSpec]:
        path = Path(self.path_or_id)
        if path.exists() or self.env_id:
            return self.load_agent(path)
        try:
            task = self.find_task(self.path_or_id, use_test_split=False)
        except UsageError as error:
            if ":" in self.path_or_id:
                raise
            raise UsageError(f"{self.path_or_id} is not a file or directory. {error}") from error
        agent_name = self.agent_name or ("reference" if task.is_builtin else "random")
        if agent_name not in FIXED_AGENTS:
            raise UsageError(
                f"{agent_name} must be trained first: run `train`, and watch its output directory."
            )
        return find_agent_factory(agent_name).create_agent(task, self.seed, {}), agent_name, task


def _show_episodes(agent: Agent, env: gym.Env, seeds: Sequence[int], title: str, frame_rate: int) -> None:
    """Show one episode for each seed in a window, until the user closes it."""
    with closing(open_window("Write a file with --gif instead.")) as window:
        episode_return = 0.0
        for step in iterate_steps(agent, [env], seeds):
            episode_return += step.reward
            repeat_count = FINAL_FRAME_REPEATS if step.done else 1
            for _ in range(repeat_count):
                frame: Any = env.render()
                window.show_frame(frame, f"{title}: return {episode_return:.2f}", frame_rate)
            if step.done:
                note = f", cut at {MAX_EPISODE_STEPS:,} steps" if step.is_cut else ""
                print(f"episode {step.episode_index + 1}: return {episode_return:.2f}{note}", flush=True)
                episode_return = 0.0
            if window.poll_keys() is None:
                return

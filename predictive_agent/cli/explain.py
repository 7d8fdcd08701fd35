"""`predictive-agent explain`."""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import gymnasium as gym
from tyro.conf import Positional, arg

from predictive_agent._utils.extras import import_extra
from predictive_agent._utils.files import write_atomically
from predictive_agent.baselines.benchmark.evaluation import accepts_action_masks, generate_episode_seeds
from predictive_agent.baselines.env_pool import pool_envs
from predictive_agent.baselines.errors import UnsupportedTaskError, UsageError
from predictive_agent.baselines.tasks import BenchmarkSpec
from predictive_agent.cli.exit_status import ExitStatus
from predictive_agent.cli.options import check_minimum, check_new_file
from predictive_agent.cli.saved_agent import SavedAgentOptions
from predictive_agent.explanations.explanation import Explanation
from predictive_agent.explanations.page import render_page
from predictive_agent.rollout.masks import INFO_KEY

MAX_STEPS = 2_000
DEFAULT_TEXT_STEPS = 5
DEFAULT_HTML_STEPS = 200


@dataclass(frozen=True)
class ExplainCommand(SavedAgentOptions):
    """Run an episode, and explain each action: Q1, Q2, the forecast and the precedents (matched transitions)."""

    path: Positional[Path]
    """An output directory of `train`, or the file of a saved agent."""
    steps: int | None = None
    """The maximum number of steps to explain, up to 2,000. By default 5, or 200 with --page."""
    html_output: Annotated[Path | None, arg(name="page")] = None
    """A new HTML file to write in place of the text, with the frames beside the explanations."""
    rules: bool = False
    """Print what the agent has learned as rules instead."""

    @pool_envs()
    def run(self) -> ExitStatus:
        check_minimum("--steps", self.steps, 1)
        check_minimum("--seed", self.seed, 0)
        if self.steps and self.steps > MAX_STEPS:
            raise UsageError(f"--steps must be at most {MAX_STEPS:,}, not {self.steps}.")
        check_new_file("--page", self.html_output)
        agent: Any  # a network or a user's own agent may have `explain` too
        agent, agent_name, task = self.load_agent(self.path)
        if not hasattr(agent, "explain") or (self.rules and agent_name != "predictive"):
            raise UsageError(
                f"A {agent_name} agent has no {'rules' if self.rules else 'precedents'} to show."
            )
        if self.rules:
            print(agent.rules())
        elif self.html_output:
            self._write_html(agent, task, self.html_output)
        else:
            self._print_explanations(agent, task)
        return ExitStatus.SUCCESS

    def _print_explanations(self, agent: Any, task: BenchmarkSpec) -> None:
        with task.make_eval_env() as env:
            for step, explanation in enumerate(self._iterate_explanations(agent, env, DEFAULT_TEXT_STEPS)):
                print(f"step {step}, {explanation}\n")

    def _write_html(self, agent: Any, task: BenchmarkSpec, path: Path) -> None:
        clips = import_extra("predictive_agent.baselines.benchmark.clips", "render")
        try:
            env = clips.make_rendering_env(task)
        except UnsupportedTaskError:
            env = task.make_eval_env()
        with env:
            explanations = self._iterate_explanations(agent, env, DEFAULT_HTML_STEPS)
            steps = [(explanation, _render_png(env)) for explanation in explanations]
        write_atomically(path, render_page(f"{task.name}: why each move", steps))
        print(f"Wrote {path}")

    def _iterate_explanations(self, agent: Any, env: gym.Env, default_steps: int) -> Iterator[Explanation]:
        """Yield the explanation of each action of one episode, before `env` takes that action."""
        (seed,) = generate_episode_seeds(self.seed, 0, 1)
        observation, info = env.reset(seed=seed)
        state = None
        for _ in range(self.steps or default_steps):
            has_mask = INFO_KEY in info and accepts_action_masks(agent)
            mask_options = {"action_masks": info[INFO_KEY]} if has_mask else {}
            action, state = agent.predict(observation, state, **mask_options)
            yield agent.explain(state)
            observation, _, terminated, truncated, info = env.step(action)
            if terminated or truncated:
                return


def _render_png(env: gym.Env) -> bytes | None:
    if env.render_mode != "rgb_array":
        return None
    buffer = io.BytesIO()
    import_extra("PIL.Image", "render").fromarray(env.render()).save(buffer, "png")
    return buffer.getvalue()

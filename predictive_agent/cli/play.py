"""`predictive-agent play`."""

import copy
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import gymnasium as gym
from tyro.conf import Positional, arg

from predictive_agent import PredictiveAgent
from predictive_agent._utils.extras import import_extra
from predictive_agent.baselines.batches import stack_values
from predictive_agent.baselines.errors import UsageError
from predictive_agent.cli.display import open_window
from predictive_agent.cli.exit_status import ExitStatus
from predictive_agent.cli.options import EnvOptions, check_minimum
from predictive_agent.envs.rendering.window import Window

ARROW_KEYS = ("left", "right", "up", "down")
ENTER_KEYS = ("return", "enter")
DIGIT_KEY_COUNT = 10
POLLS_PER_SECOND = 30


class KeyBinding(NamedTuple):
    action_name: str
    action: Any


class EpisodeRecorder:
    """Resets `env`, and records the episode as it is played."""

    def __init__(self, env: gym.Env, seed: int | None = None) -> None:
        self.episode_return = 0.0
        self.done = False
        self._env = env
        observation, _ = env.reset(seed=seed)
        self._observations = [copy.deepcopy(observation)]
        self._columns: dict[str, list[Any]] = {"actions": [], "rewards": [], "terminations": []}

    def step(self, action: Any) -> None:
        observation, reward, terminated, truncated, _ = self._env.step(action)
        self._observations.append(copy.deepcopy(observation))
        self._columns["actions"].append(action)
        self._columns["rewards"].append(reward)
        self._columns["terminations"].append(terminated)
        self.episode_return += float(reward)
        self.done = terminated or truncated

    def get_episode(self) -> dict[str, Any]:
        """Return the episode in the format of `PredictiveAgent.remember`."""
        return self._columns | {"observations": stack_values(self._env.observation_space, self._observations)}


@dataclass(frozen=True)
class PlayCommand(EnvOptions):
    """Play a task by keyboard. Each key press is one step, and Esc ends the game."""

    env_id: Annotated[Positional[str], arg(name="env")]
    """A built-in id, or any Gymnasium id that renders frames and has up to ten discrete actions."""
    seed: int | None = None
    """Seeds the episodes."""
    agent_path: Annotated[Path | None, arg(name="teach")] = None
    """The file of an agent, new or saved, that records each finished episode as inborn (pinned) memory."""

    def run(self) -> ExitStatus:
        check_minimum("--seed", self.seed, 0)
        task = self.find_task(self.env_id, use_test_split=False)
        clips = import_extra("predictive_agent.baselines.benchmark.clips", "render")
        with clips.make_rendering_env(task) as env, closing(open_window("`play` needs one.")) as window:
            bindings = get_key_bindings(env)
            labels = (
                f"[{key.strip() or 'space'}] {binding.action_name}" for key, binding in bindings.items()
            )
            print("Keys:", ", ".join(labels))
            print(
                "Hold a key to repeat it. Enter starts the next episode, and Esc ends the game.", flush=True
            )
            self._run_event_loop(env, task.name, window, bindings)
        return ExitStatus.SUCCESS

    def _run_event_loop(
        self, env: gym.Env, task_name: str, window: Window, bindings: dict[str, KeyBinding]
    ) -> None:
        agent = self._load_or_create_agent(env)
        recorder = EpisodeRecorder(env, self.seed)
        frame: Any = env.render()
        while True:
            title = f"{task_name}: return {recorder.episode_return:.2f}"
            if recorder.done:
                title += ". Enter starts the next episode"
            window.show_frame(frame, title, POLLS_PER_SECOND)
            keys = window.poll_keys()
            if keys is None:
                return
            for key in keys:
                if recorder.done and key in ENTER_KEYS:
                    recorder = EpisodeRecorder(env)
                elif not recorder.done and key in bindings:
                    recorder.step(bindings[key].action)
                    if recorder.done:
                        self._finish_episode(recorder, agent)
            if keys:
                frame = env.render()

    def _finish_episode(self, recorder: EpisodeRecorder, agent: PredictiveAgent | None) -> None:
        print(f"return {recorder.episode_return:.2f}", flush=True)
        if agent and self.agent_path:
            agent.remember([recorder.get_episode()], inborn=True)
            agent.save(self.agent_path)

    def _load_or_create_agent(self, env: gym.Env) -> PredictiveAgent | None:
        if self.agent_path is None:
            return None
        try:
            if self.agent_path.exists():
                return PredictiveAgent.load(self.agent_path, env)
            return PredictiveAgent(env, self.seed)
        except (TypeError, ValueError) as error:
            raise UsageError(f"Cannot use --teach {self.agent_path}: {error}") from error


def get_key_bindings(env: gym.Env) -> dict[str, KeyBinding]:
    """Return the task's own keys, and an arrow for each action named after one. Other tasks get the digits."""
    if "keys" in env.metadata:
        action_names = env.metadata["action_names"]
        actions = env.get_wrapper_attr("get_keys_to_action")()
        bindings = {
            key: KeyBinding(action_names[index], actions[key]) for key, index in env.metadata["keys"].items()
        }
        arrows = {
            binding.action_name: binding for binding in bindings.values() if binding.action_name in ARROW_KEYS
        }
        return bindings | arrows
    space = env.action_space
    if not isinstance(space, gym.spaces.Discrete) or space.n > DIGIT_KEY_COUNT:
        raise UsageError(f"The actions {space} have no keys: only up to ten discrete ones get the digits.")
    return {
        str(digit): KeyBinding(f"action {space.start + digit}", space.start + digit)
        for digit in range(space.n)
    }

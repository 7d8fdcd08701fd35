"""A task as a Gymnasium environment: a batch of size one."""

from typing import Any

import gymnasium as gym
import numpy as np

from predictive_agent._utils.arrays import Array
from predictive_agent.envs.base.task import Policy, load_task
from predictive_agent.envs.rendering.window import Window

_INTEGER_TYPES = (int, np.integer)
_RESET_MASK = np.ones(1, np.bool_)


class TaskEnv(gym.Env[Array, Any]):
    """Runs the task at the entry point `task`, constructed with `kwargs`. `gym.make` adds the time limit."""

    # `gym.make` reads the modes from the class. Each instance narrows them to those of its task.
    metadata: dict[str, Any] = {"render_modes": ["human", "rgb_array", "ansi"]}

    def __init__(self, task: str, render_mode: str | None = None, **kwargs: Any) -> None:
        self.task = load_task(task, kwargs)
        self.metadata = self.task.create_metadata(render_mode)
        self.render_mode = render_mode
        self.observation_space = self.task.observation_space
        self.action_space = self.task.action_space
        self.states = self.task.create_states(1)
        self._observation_template = np.empty(len(self.task.channel_names), self.observation_space.dtype)
        self._is_discrete = isinstance(self.action_space, gym.spaces.Discrete)
        self._action_count = len(self.task.action_names)
        self._window = Window()
        self._has_reset = False
        self._is_episode_active = False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        seeds = () if seed is None else (seed,)
        observation = self.task.reset_states(self.states, _RESET_MASK, seeds)[0]
        self._has_reset = True
        self._is_episode_active = True
        if self.render_mode == "human":
            self.render()
        return observation, self._get_info()

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        task = self.task
        if not self._is_episode_active:
            raise gym.error.ResetNeeded("No episode is running: call reset() before step()")
        if self._is_discrete and isinstance(action, _INTEGER_TYPES):  # the common case needs no array
            action_index = int(action)
        else:
            action_index = task.encode_action(action)
        if not 0 <= action_index < self._action_count:
            raise task.create_action_error(action)
        observation = self._observation_template.copy()
        reward, terminated = task.kernel.step_single(
            self.states, task.options, task.table, action_index, observation
        )
        self._is_episode_active = not terminated
        if self.render_mode == "human":
            self.render()
        return observation, reward, terminated, False, self._get_info()

    def _get_info(self) -> dict[str, Any]:
        info = {}
        for name in self.task.info_fields:
            info[name] = self.states[name].item()
        return info

    def render(self) -> Any:
        if self.render_mode is None:
            gym.logger.warn("Nothing is rendered: pass render_mode to gym.make")
            return None
        if not self._has_reset:
            raise gym.error.ResetNeeded("No episode has begun: call reset() before render()")
        observation = self.task.observe_states(self.states)[0]
        frame = self.task.render(self.render_mode, self.states[0], observation)
        if self.render_mode != "human":
            return frame
        self._window.show_frame(frame, type(self.task).__name__, self.metadata["render_fps"])
        return None

    def get_keys_to_action(self) -> dict[str, Any]:
        """Return the key bindings in the form that `gymnasium.utils.play.play` takes."""
        return {key: self.task.decode_action(action_index) for key, action_index in self.task.keys.items()}

    def close(self) -> None:
        self._window.close()


def reference_policy(env: gym.Env[Any, Any]) -> Policy:
    """Return the scripted policy of a `PredictiveAgent/` environment. Get a new one after each reset.

    The policy takes the unwrapped environment's observations, so call it below any wrapper that changes them.
    """
    base_env = env.unwrapped
    if not isinstance(base_env, TaskEnv):
        raise ValueError(f"{base_env} has no reference policy: only single PredictiveAgent/ environments do")
    return base_env.task.reference(base_env.states[0])

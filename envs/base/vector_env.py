"""A task as a native Gymnasium vector environment: one kernel call steps the whole batch."""

from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from predictive_agent._utils import checks
from predictive_agent._utils.arrays import Array, BoolArray, FloatArray
from predictive_agent.envs.base.task import NO_TIME_LIMIT, load_task

MAX_ENVS = 2**20


class TaskVectorEnv(VectorEnv):
    """Gives the same results as a `SyncVectorEnv` of `TaskEnv`, in every autoreset mode."""

    def __init__(
        self,
        task: str,
        num_envs: int = 1,
        max_episode_steps: int | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
        **kwargs: Any,
    ) -> None:
        if render_mode == "human":
            raise ValueError("A vector environment has no window for render_mode='human': use 'rgb_array'")
        self.num_envs = checks.check_integer("num_envs", num_envs, 1, MAX_ENVS)
        self._max_episode_steps = NO_TIME_LIMIT
        if max_episode_steps not in (None, NO_TIME_LIMIT):
            self._max_episode_steps = checks.check_integer("max_episode_steps", max_episode_steps, 1, 2**62)
        if not isinstance(autoreset_mode, AutoresetMode):
            checks.check_choice("autoreset_mode", autoreset_mode, [mode.value for mode in AutoresetMode])
        self.autoreset_mode = AutoresetMode(autoreset_mode)
        self.task = load_task(task, kwargs)
        self.metadata = {**self.task.create_metadata(render_mode), "autoreset_mode": self.autoreset_mode}
        self.render_mode = render_mode
        self.single_observation_space = self.task.observation_space
        self.single_action_space = self.task.action_space
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self.states = self.task.create_states(self.num_envs)
        self._full_mask = np.ones(self.num_envs, np.bool_)
        self._has_reset = False

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """Seed environment `i` with `seed + i` or `seed[i]`. `options["reset_mask"]` selects which to reset."""
        reset_mask = np.ascontiguousarray((options or {}).get("reset_mask", self._full_mask))
        if reset_mask.dtype != np.bool_ or reset_mask.shape != (self.num_envs,):
            raise ValueError(
                f"reset_mask must be a boolean array of shape ({self.num_envs},), "
                f"not {reset_mask.dtype} of shape {reset_mask.shape}"
            )
        if not reset_mask.all():
            self._check_has_reset()
        seeds: Sequence[int | None] = ()
        if isinstance(seed, int | np.integer):
            seed = int(seed)
            super().reset(seed=seed)
            seeds = range(seed, seed + self.num_envs)
        elif seed is not None:
            seeds = checks.check_items("seed", seed, self.num_envs)
        observations = self.task.reset_states(self.states, reset_mask, seeds)
        self._has_reset = True
        return observations, self._get_info(reset_mask)

    def step(self, actions: Any) -> tuple[Array, FloatArray, BoolArray, BoolArray, dict[str, Any]]:
        self._check_has_reset()
        if self.autoreset_mode is AutoresetMode.DISABLED and self.states["done"].any():
            raise gym.error.ResetNeeded(
                f"The episodes of environments {np.flatnonzero(self.states['done'])} have ended: "
                "call reset(options={'reset_mask': ...}) before step()"
            )
        observations, rewards, terminated, truncated = self.task.step_states(
            self.states, actions, self._max_episode_steps
        )
        final_info = {}
        if self.autoreset_mode is AutoresetMode.SAME_STEP and (done := terminated | truncated).any():
            final_info = self._get_final_info(observations, done)
            observations = self.task.reset_states(self.states, done)
        return observations, rewards, terminated, truncated, self._get_info(self._full_mask) | final_info

    def _check_has_reset(self) -> None:
        if not self._has_reset:
            raise gym.error.ResetNeeded("No episode has begun: first call reset() on all environments")

    def _get_info(self, mask: BoolArray) -> dict[str, Any]:
        """Return each info field, zeroed outside `mask`, and under `_<name>` the mask, as Gymnasium does."""
        info = {}
        for name in self.task.info_fields:
            values = self.states[name]
            info[name] = (
                values.copy() if mask is self._full_mask else np.where(mask, values, values.dtype.type(0))
            )
            info[f"_{name}"] = mask.copy()
        return info

    def _get_final_info(self, observations: Array, done: BoolArray) -> dict[str, Any]:
        final_observations = np.full(self.num_envs, None, object)
        final_observations[done] = np.fromiter(observations[done], object)
        return {
            "final_obs": final_observations,
            "_final_obs": done.copy(),
            "final_info": self._get_info(done),
            "_final_info": done.copy(),
        }

    def render(self) -> tuple[Any, ...] | None:
        if self.render_mode is None:
            gym.logger.warn("Nothing is rendered: pass render_mode to gym.make_vec")
            return None
        self._check_has_reset()
        observations = self.task.observe_states(self.states)
        return tuple(
            self.task.render(self.render_mode, state, observation)
            for state, observation in zip(self.states, observations, strict=True)
        )

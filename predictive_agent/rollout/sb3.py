"""Stable-Baselines3's `VecEnv`s and callbacks. The library is imported only once the caller has passed one of them."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode

from predictive_agent.rollout.masks import INFO_KEY, METHOD_NAME


def _is_instance(value: Any, module_name: str, class_name: str) -> bool:
    module = sys.modules.get(f"stable_baselines3.common.{module_name}")
    return module is not None and isinstance(value, getattr(module, class_name))


def is_vec_env(env: Any) -> bool:
    return _is_instance(env, "vec_env", "VecEnv")


def is_sb3_callback(callback: Any) -> bool:
    """True for a `BaseCallback`, and for a list of them, which Stable-Baselines3 takes as a `CallbackList`."""
    callbacks = callback if isinstance(callback, list) else [callback]
    return all(_is_instance(each, "callbacks", "BaseCallback") for each in callbacks)


class VecEnvAdapter(gym.vector.VectorEnv[Any, Any, Any]):
    """A `VecEnv` as a Gymnasium vector environment that resets in the same step, with a list as its `info`."""

    metadata = {"autoreset_mode": AutoresetMode.SAME_STEP}

    def __init__(self, vec_env: Any) -> None:
        self._vec_env = vec_env
        self.num_envs = vec_env.num_envs
        self._has_mask_method = vec_env.has_attr(METHOD_NAME)

    def reset(self, *, seed: Any = None, options: Any = None) -> tuple[Any, Any]:
        self._vec_env.seed(seed)
        observations = self._vec_env.reset()
        return observations, [
            {INFO_KEY: mask} for mask in self._get_masks(self._vec_env.unwrapped.reset_infos)
        ]

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, Any]:
        observations, rewards, dones, infos = self._vec_env.step(actions)
        truncated = dones & np.array([info.get("TimeLimit.truncated", False) for info in infos], bool)
        reset_infos = self._vec_env.unwrapped.reset_infos
        current_infos = [reset_infos[index] if dones[index] else info for index, info in enumerate(infos)]
        infos = [
            info | {"final_obs": info.get("terminal_observation"), INFO_KEY: mask}
            for info, mask in zip(infos, self._get_masks(current_infos), strict=True)
        ]
        return observations, rewards, dones & ~truncated, truncated, infos

    def _get_masks(self, infos: Sequence[dict[str, Any]]) -> list[Any]:
        masks = [info.get(INFO_KEY) for info in infos]
        if self._has_mask_method and any(mask is None for mask in masks):
            masks = self._vec_env.env_method(METHOD_NAME)
        return masks


class _CallbackModel:
    """What a callback sees as `self.model`: the agent, with the members of `BaseAlgorithm` that callbacks use."""

    def __init__(self, agent: Any) -> None:
        from stable_baselines3.common.logger import Logger
        from stable_baselines3.common.vec_env import DummyVecEnv

        self._agent = agent
        self.logger = Logger(folder=None, output_formats=[])
        self._env = DummyVecEnv([lambda: agent.env]) if isinstance(agent.env, gym.Env) else agent.env

    def __getattr__(self, name: str) -> Any:
        return getattr(self._agent, name)

    @property
    def num_timesteps(self) -> int:
        return self._agent.steps

    def dump_logs(self) -> None:
        self.logger.dump(self.num_timesteps)

    def get_env(self) -> Any:
        return self._env

    def get_vec_normalize_env(self) -> Any:
        from stable_baselines3.common.vec_env import unwrap_vec_normalize

        return unwrap_vec_normalize(self._env)


@contextmanager
def start_sb3_callback(callback: Any, agent: Any, total_timesteps: int) -> Iterator[Any]:
    """Yield a function to call with each `StepResult`, which returns whether to continue."""
    from stable_baselines3.common.callbacks import CallbackList

    callback = CallbackList(callback) if isinstance(callback, list) else callback
    model = _CallbackModel(agent)
    callback.init_callback(model)
    callback.on_training_start({"self": model, "total_timesteps": total_timesteps}, {})
    callback.on_rollout_start()

    def run_step(result: Any) -> bool:
        dones = np.array([episode_return is not None for episode_return in result.episode_returns])
        callback.update_locals(
            {"dones": dones, "rewards": np.array(result.rewards), "infos": result.get_infos()}
        )
        return bool(callback.on_step())

    yield run_step
    callback.on_rollout_end()
    callback.on_training_end()

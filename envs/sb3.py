"""The native vector environments as a Stable-Baselines3 `VecEnv`."""

from typing import TYPE_CHECKING, Any

import gymnasium as gym
import numpy as np

from predictive_agent._utils.arrays import Array, BoolArray, FloatArray
from predictive_agent._utils.extras import import_extra
from predictive_agent.envs.base.vector_env import TaskVectorEnv

if TYPE_CHECKING:
    from stable_baselines3.common.vec_env import VecEnv
else:
    VecEnv = import_extra("stable_baselines3.common.vec_env", "baselines").VecEnv

_NO_SUBENVIRONMENTS = "the environments are rows of an array, not separate objects"


class NativeVecEnv(VecEnv):
    """Gives the same results as a `DummyVecEnv` of `gym.make(env_id, **kwargs)`, from one kernel call.

    Wrap it in `VecMonitor` for episode statistics.
    """

    def __init__(self, env_id: str, num_envs: int, **kwargs: Any) -> None:
        if "autoreset_mode" in kwargs:
            raise ValueError(
                "A VecEnv always resets in the step that ends an episode: "
                f"omit autoreset_mode={kwargs['autoreset_mode']!r}"
            )
        vector_env = gym.make_vec(env_id, num_envs, **kwargs)
        if not isinstance(vector_env, TaskVectorEnv):
            vector_env.close()
            raise ValueError(f"{env_id} is not a PredictiveAgent/ environment: use SB3's make_vec_env")
        self.vector_env = vector_env
        super().__init__(num_envs, vector_env.single_observation_space, vector_env.single_action_space)

    def reset(self) -> Array:
        observations, info = self.vector_env.reset(seed=self._seeds)
        self._reset_seeds()
        self.reset_infos = self._split_info(info)
        return observations

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[Array, FloatArray, BoolArray, list[dict[str, Any]]]:
        observations, rewards, terminated, truncated, info = self.vector_env.step(self._actions)
        infos = self._split_info(info | {"TimeLimit.truncated": truncated & ~terminated})
        done = terminated | truncated
        if done.any():
            terminal_observations = observations
            observations, reset_info = self.vector_env.reset(options={"reset_mask": done})
            reset_infos = self._split_info(reset_info)
            for env_index in np.flatnonzero(done):
                infos[env_index]["terminal_observation"] = terminal_observations[env_index]
                self.reset_infos[env_index] = reset_infos[env_index]
        return observations, rewards.astype(np.float32), done, infos

    def _split_info(self, info: dict[str, Array]) -> list[dict[str, Any]]:
        """Return one dictionary for each environment, without Gymnasium's masks."""
        columns = {name: values.tolist() for name, values in info.items() if not name.startswith("_")}
        return [{name: values[index] for name, values in columns.items()} for index in range(self.num_envs)]

    def get_images(self) -> tuple[Any, ...]:
        return self.vector_env.render() or ()

    def close(self) -> None:
        self.vector_env.close()

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self.vector_env, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        raise TypeError(f"Cannot set {attr_name}: {_NO_SUBENVIRONMENTS}")

    def env_method(self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any) -> list[Any]:
        raise TypeError(f"Cannot call {method_name}: {_NO_SUBENVIRONMENTS}")

    def env_is_wrapped(self, wrapper_class: type[gym.Wrapper], indices: Any = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

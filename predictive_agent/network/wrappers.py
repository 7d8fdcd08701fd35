"""An environment wrapper that exposes costs from `info` to a network, which reads only observations."""

from collections.abc import Sequence
from typing import Any, SupportsFloat

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from predictive_agent._utils.arrays import FloatArray
from predictive_agent.spaces.observations import ObservationEncoder


class Feelings(gym.Wrapper, gym.utils.RecordConstructorArgs):
    """Info-to-observation: appends the numbers under `keys` in `info`, then their changes since the last step.

    The observation becomes a pair: the environment's own, and an array of shape (2 * len(keys),).
    """

    def __init__(self, env: gym.Env[Any, Any], keys: Sequence[str]) -> None:
        self._keys = [keys] if isinstance(keys, str) else list(keys)
        if not self._keys:
            raise ValueError(f"keys must name at least one number in info, not {keys!r}")
        gym.utils.RecordConstructorArgs.__init__(self, keys=self._keys)
        super().__init__(env)
        self._previous_values: FloatArray = np.zeros(len(self._keys))
        info_space = spaces.Box(-np.inf, np.inf, (2 * len(self._keys),), np.float64)
        self.observation_space = spaces.Tuple([env.observation_space, info_space])
        channel_names = ObservationEncoder(env.observation_space, env.metadata.get("channel_names")).names
        change_names = [f"change of {key}" for key in self._keys]
        self.metadata = env.metadata | {"channel_names": [*channel_names, *self._keys, *change_names]}

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, Any]:
        observation, info = self.env.reset(seed=seed, options=options)
        self._previous_values = self._read_values(info)
        return self._extend_observation(observation, info), info

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        return self._extend_observation(observation, info), reward, terminated, truncated, info

    def _extend_observation(self, observation: Any, info: dict[str, Any]) -> tuple[Any, FloatArray]:
        values = self._read_values(info)
        changes = values - self._previous_values
        self._previous_values = values
        return observation, np.concatenate([values, changes])

    def _read_values(self, info: dict[str, Any]) -> FloatArray:
        for key in self._keys:
            if key not in info:
                raise ValueError(f"info has no key {key!r}; it has {', '.join(info) or 'none'}")
        return np.array([info[key] for key in self._keys], np.float64)

"""The training environment of a neural agent: a Stable-Baselines3 `VecEnv` of feature vectors."""

from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv, VecEnvWrapper, VecMonitor

from predictive_agent._utils.arrays import Array, BoolArray, FloatArray
from predictive_agent.baselines.agents.action_decoders import ActionDecoder
from predictive_agent.baselines.agents.features import FeatureBatch, FeatureEncoder
from predictive_agent.baselines.tasks import BenchmarkSpec, enter_directory
from predictive_agent.envs.sb3 import NativeVecEnv
from predictive_agent.rollout.masks import INFO_KEY


class FeatureVecEnv(VecEnvWrapper):
    """`env_count` environments of a task, which give an encoder's features and take a decoder's outputs."""

    def __init__(
        self, task: BenchmarkSpec, env_count: int, encoder: FeatureEncoder, decoder: ActionDecoder
    ) -> None:
        row_env: VecEnv
        if (
            task.is_builtin and decoder.is_identity
        ):  # the native vector form, whose observations are rows already
            with enter_directory(task.directory):
                row_env = NativeVecEnv(task.id, env_count, **task.kwargs)
        else:
            row_env = DummyVecEnv([partial(_RowEnv, task, encoder, decoder)] * env_count)
        super().__init__(VecMonitor(row_env), encoder.feature_space, encoder.output_space)
        self._encoder = encoder

    def reset(self) -> FeatureBatch:
        self._features = self._encoder.encode_initial_rows(np.asarray(self.venv.reset()))
        return self._features

    def step_async(self, actions: Array) -> None:
        self._outputs = actions
        self.venv.step_async(actions)

    def step_wait(self) -> tuple[FeatureBatch, FloatArray, BoolArray, list[dict[str, Any]]]:
        observations, rewards, dones, infos = self.venv.step_wait()
        rows = np.asarray(observations)
        done_indices = np.flatnonzero(dones)
        # A finished environment has been reset already, and its info holds the observation that it ended on.
        next_rows = rows.copy()
        for index in done_indices:
            next_rows[index] = infos[index]["terminal_observation"]
        self._features = self._encoder.append_frame(self._features, self._outputs, next_rows)
        for index in done_indices:
            infos[index]["terminal_observation"] = self._features[index].copy()
        if done_indices.size:
            self._features[done_indices] = self._encoder.encode_initial_rows(rows[done_indices])
        return self._features, rewards, dones, infos


class _RowEnv(gym.Wrapper):
    """An environment that takes the network's outputs, and whose observations are flat rows."""

    def __init__(self, task: BenchmarkSpec, encoder: FeatureEncoder, decoder: ActionDecoder) -> None:
        super().__init__(task.make_env())
        self.observation_space = encoder.observation_encoder.row_space
        self.action_space = decoder.output_space
        self._flatten_observation = encoder.observation_encoder.flatten_value
        self._decoder = decoder
        self._mask: BoolArray | None = None

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        observation, info = self.env.reset(seed=seed, options=options)
        self._mask = info.get(INFO_KEY)
        return self._flatten_observation(observation), {}

    def step(self, action: Any) -> Any:
        observation, reward, terminated, truncated, info = self.env.step(self._decoder.decode_output(action))
        self._mask = info.get(INFO_KEY)
        # `DummyVecEnv` deep-copies each info, and Stable-Baselines3 gives a meaning to some keys, such as "episode".
        return self._flatten_observation(observation), reward, terminated, truncated, {}

    def action_masks(self) -> BoolArray:
        """The method that `MaskablePPO` calls."""
        return self._decoder.get_output_mask(self._mask)

"""Wrappers that change a task's encoding, and not its difficulty."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.wrappers import TransformAction, TransformObservation, TransformReward

Env = gym.Env[Any, Any]


class PermuteActions(gym.Wrapper[Any, Any, Any, Any]):
    """Action i is `order[i]` of `env`, in `step` and in `info["action_mask"]`."""

    def __init__(self, env: Env, order: np.ndarray) -> None:
        super().__init__(env)
        self._order = order

    def reset(self, **options: Any) -> Any:
        observation, info = self.env.reset(**options)
        return observation, self._permute_mask(info)

    def step(self, action: Any) -> Any:
        *outcome, info = self.env.step(int(self._order[action]))
        return *outcome, self._permute_mask(info)

    def _permute_mask(self, info: Any) -> Any:
        return info | {"action_mask": info["action_mask"][self._order]} if "action_mask" in info else info


def permute_and_rescale(env: Env, seed: int, scale: float) -> Env:
    """Permute the actions and channels, and multiply `Box` channels and rewards by `scale` or its inverse."""
    rng = np.random.default_rng(seed)
    action_space, observation_space = env.action_space, env.observation_space
    if isinstance(action_space, spaces.Discrete):
        action_order = rng.permutation(action_space.n)
        env = PermuteActions(env, action_order)
    else:
        env = TransformAction(env, np.negative, action_space)
    if observation_space.shape:
        order = rng.permutation(int(np.prod(observation_space.shape)))
        if isinstance(observation_space, spaces.Box):
            scales = scale ** rng.choice([-1.0, 1.0], len(order))
            space = spaces.Box(-np.inf, np.inf, order.shape)
            env = TransformObservation(
                env, lambda values: (values.ravel()[order] * scales).astype(np.float32), space
            )
        else:
            if isinstance(observation_space, spaces.MultiDiscrete):
                observation_space = spaces.MultiDiscrete(observation_space.nvec[order])
            env = TransformObservation(env, lambda values: values[order], observation_space)
    return TransformReward(env, lambda reward: float(reward) * scale)


def add_noise_channels(env: Env, seed: int) -> Env:
    """Add eight channels of pure noise: four continuous and four categorical."""
    rng = np.random.default_rng(seed)
    sizes = [2, 3, 8, 27]
    space = spaces.Tuple(
        [env.observation_space, spaces.Box(-np.inf, np.inf, (4,)), spaces.MultiDiscrete(sizes)]
    )
    return TransformObservation(
        env, lambda values: (values, rng.normal(size=4).astype(np.float32), rng.integers(sizes)), space
    )

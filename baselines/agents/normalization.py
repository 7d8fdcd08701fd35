"""Running normalisation of inputs and rewards that one outlier does not distort."""

from typing import Any

import numpy as np
from stable_baselines3.common.running_mean_std import RunningMeanStd
from stable_baselines3.common.vec_env import VecEnv, VecNormalize

from predictive_agent._utils.arrays import Array

OUTLIER_FACTOR = 100  # standard deviations of an input, or multiples of the largest earlier reward
OUTLIER_RATE_DECAY = 0.99  # for each step
MAX_OUTLIER_RATE = 0.1  # values that are more frequent than this are part of the distribution


class RobustVecNormalize(VecNormalize):
    """Leaves outliers out of the statistics, and is otherwise identical to `VecNormalize`.

    The learner still gets them, clipped to 10 standard deviations. A large reward counts from its second occurrence.
    """

    def __init__(self, venv: VecEnv, **kwargs: Any) -> None:
        super().__init__(venv, **kwargs)
        self._max_reward_magnitude = 0.0
        if self.norm_obs:
            self.obs_rms = _RobustRunningMeanStd(self.observation_space.shape or ())  # type: ignore[assignment]

    def _update_reward(self, reward: Array) -> None:
        previous_maximum = self._max_reward_magnitude
        self._max_reward_magnitude = max(previous_maximum, float(np.abs(reward).max()))
        if 0 < OUTLIER_FACTOR * previous_maximum < self._max_reward_magnitude:
            reward = np.clip(reward, -previous_maximum, previous_maximum)
        super()._update_reward(reward)


class _RobustRunningMeanStd(RunningMeanStd):
    def __init__(self, shape: tuple[int, ...]) -> None:
        super().__init__(shape=shape)
        self._outlier_rates = np.zeros(shape)

    def update(self, arr: Array) -> None:
        """Add a batch of shape (batch_size, feature_count)."""
        self._outlier_rates *= OUTLIER_RATE_DECAY
        # The floor of 1 exempts one-hot columns, whose variance is zero until their category first occurs.
        if self.count >= 1 and np.abs(arr).max() > OUTLIER_FACTOR:
            is_outlier = np.abs(arr - self.mean) > OUTLIER_FACTOR * np.sqrt(np.maximum(self.var, 1))
            self._outlier_rates += (1 - OUTLIER_RATE_DECAY) * is_outlier.mean(axis=0)
            arr = np.where(is_outlier & (self._outlier_rates < MAX_OUTLIER_RATE), self.mean, arr).astype(
                arr.dtype
            )
        super().update(arr)

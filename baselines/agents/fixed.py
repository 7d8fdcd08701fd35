"""Policies that do not learn: the lower and upper reference returns of a comparison."""

import copy
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from predictive_agent.baselines.action_components import ActionComponents, is_discrete_space
from predictive_agent.baselines.agents.interface import Callback
from predictive_agent.baselines.batches import stack_values
from predictive_agent.baselines.errors import UnsupportedTaskError
from predictive_agent.baselines.tasks import BenchmarkSpec
from predictive_agent.envs import reference_policy
from predictive_agent.envs.base.task import Policy


class FixedPolicy:
    """A policy whose training only counts steps."""

    steps = 0

    def learn(self, steps: int, *, callback: Callback | None = None) -> None:
        for _ in range(steps):
            self.steps += 1
            if callback and callback(self, None) is False:
                return

    def save(self, path: Path) -> None:
        """Write nothing: the environment alone defines the policy."""


class RandomPolicy(FixedPolicy):
    """Uniformly random actions, among those that the mask allows."""

    def __init__(self, action_space: gym.Space, seed: int) -> None:
        self._action_space = copy.deepcopy(action_space)
        self._action_space.seed(seed)
        self._components = ActionComponents(action_space) if is_discrete_space(action_space) else None

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = True,
        action_masks: Any = None,
    ) -> tuple[Any, None]:
        """Sample an action for each entry of `episode_start`."""
        if action_masks is None or self._components is None:
            actions = [self._action_space.sample() for _ in episode_start]
        else:
            actions = [
                self._components.sample_action(mask, self._action_space.np_random) for mask in action_masks
            ]
        return stack_values(self._action_space, actions), None


class ReferencePolicy(FixedPolicy):
    """The scripted policy of a built-in task. Some read the hidden state, so call `set_envs` before `predict`."""

    def __init__(self, task: BenchmarkSpec) -> None:
        if not task.is_builtin:
            raise UnsupportedTaskError(f"{task.name} has no reference policy")
        self._envs: Sequence[gym.Env] = ()
        self._active_indices: Sequence[int] = ()

    def set_envs(self, envs: Sequence[gym.Env], active_indices: Sequence[int]) -> None:
        """Set the environments of the next batch, and the indices of those whose episode is in progress.

        The others get the action 0, since a scripted policy may fail after the end of an episode.
        """
        self._envs = envs
        self._active_indices = active_indices

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = True
    ) -> tuple[Any, dict[int, Policy]]:
        """Act on a batch. `state` maps the index of each environment to the policy of its current episode."""
        policies = state or {}
        action_shape = self._envs[0].action_space.shape or ()
        actions = np.zeros((len(self._envs), *action_shape), np.int64)
        for index in self._active_indices:
            if episode_start[index]:
                policies[index] = reference_policy(self._envs[index])
            actions[index] = policies[index](observation[index])
        return actions, policies

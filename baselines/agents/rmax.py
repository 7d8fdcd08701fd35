"""Tabular R-max (Brafman and Tennenholtz, 2002): planning in an empirical MDP that is optimistic where unknown."""

from pathlib import Path
from typing import Any, Self

import numpy as np
from gymnasium import spaces

from predictive_agent._utils.arrays import BoolArray, IntArray
from predictive_agent.baselines.agents.features import SpaceEncoder
from predictive_agent.baselines.agents.interface import Callback
from predictive_agent.baselines.agents.tabular_model import (
    TERMINAL,
    add_sample,
    create_model,
    run_prioritized_sweeping,
)
from predictive_agent.baselines.batches import iterate_leaves, unstack_batch
from predictive_agent.baselines.checked_env import format_field_name
from predictive_agent.baselines.errors import UnsupportedTaskError, UsageError
from predictive_agent.baselines.tasks import BenchmarkSpec
from predictive_agent.rollout.masks import INFO_KEY
from predictive_agent.serialization.format_1 import get_format_1_actions
from predictive_agent.spaces.actions import ActionDiscretizer

FORMAT_VERSION = 2  # a file of format 1 has no "format" array, and indexes a few levels of an integer Box
MAX_STATES = 100_000  # further states share the index MAX_STATES, whose actions stay unknown


class RMax:
    """R-max, with each distinct observation as a state.

    A state-action pair is unknown until it has `visits` samples, and until then has the value of receiving
    `max_reward` on every step, discounted by `gamma`. Planning ignores changes of a state's value below
    `relative_tolerance` times that optimistic value, or times 1 if that is larger. A pair that is masked and has no
    samples has the value -inf, so it is neither taken nor planned on.
    """

    def __init__(
        self,
        task: BenchmarkSpec,
        seed: int,
        visits: int = 1,
        max_reward: float = 1,
        gamma: float = 0.99,
        relative_tolerance: float = 1e-6,
    ) -> None:
        self._observation_space, action_space = task.get_spaces()
        for path, leaf in iterate_leaves(self._observation_space):
            if isinstance(leaf, spaces.Box) and leaf.low.dtype.kind == "f":
                raise UnsupportedTaskError(
                    f"rmax needs integer observations, and the {format_field_name(path)} of {task.name} is {leaf.dtype}"
                )
        if not gamma < 1:
            raise UsageError(f"gamma of rmax must be below 1, not {gamma}.")
        self.steps = 0
        self._task = task
        self._gamma = gamma
        self._min_visits = visits
        self._encoder = SpaceEncoder(self._observation_space)
        try:
            self._discretizer = ActionDiscretizer(action_space)
        except (TypeError, ValueError) as error:
            raise UnsupportedTaskError(
                f"rmax does not support the actions of {task.name}: {error}"
            ) from error
        self._action_count = self._discretizer.action_count
        self._rng = np.random.default_rng(seed)
        self._state_indices: dict[bytes, int] = {}
        self._model = create_model(MAX_STATES + 1, self._action_count, visits)
        optimistic_value = max(max_reward, 0) / (1 - gamma)
        self._optimistic_value = optimistic_value
        self._tolerance = relative_tolerance * max(optimistic_value, 1)
        self._q_values = np.full((MAX_STATES + 1, self._action_count), optimistic_value)
        self._values = np.full(MAX_STATES + 1, optimistic_value)
        self._stale_states: list[int] = []  # those with samples that `_q_values` does not reflect yet
        self._min_reward = 0.0
        self._eval_policy: dict[bytes, int] | None = None  # cached until the model changes

    def learn(self, steps: int, *, callback: Callback | None = None) -> None:
        with self._task.make_env() as env:
            observation, info = env.reset(seed=int(self._rng.integers(2**31)))
            state = self._register_state(observation)
            episode_return = 0.0
            for _ in range(steps):
                action = self._select_optimistic_action(state, self._expand_mask(info.get(INFO_KEY)))
                observation, reward, terminated, truncated, info = env.step(
                    self._discretizer.get_action(action)
                )
                successor = TERMINAL if terminated else self._register_state(observation)
                self._observe_transition(state, action, float(reward), successor)
                episode_return += float(reward)
                done = terminated or truncated
                if callback and callback(self, episode_return if done else None) is False:
                    return
                if done:
                    observation, info = env.reset()
                    state = self._register_state(observation)
                    episode_return = 0.0
                else:
                    state = successor

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = True,
        action_masks: Any = None,
    ) -> tuple[Any, np.random.Generator]:
        """Act on a batch. An unseen state or a masked action gives a random action, from the generator `state`."""
        rng = state or np.random.default_rng(0)
        policy = self._compute_eval_policy()
        keys = map(self._get_state_key, unstack_batch(self._observation_space, observation))
        actions = [policy[key] if key in policy else rng.integers(self._action_count) for key in keys]
        for index, mask in enumerate(map(self._expand_mask, () if action_masks is None else action_masks)):
            if mask is not None and not mask[actions[index]]:
                actions[index] = rng.choice(np.flatnonzero(mask))
        return self._discretizer.get_action(np.array(actions)), rng

    def save(self, path: Path) -> None:
        """Write the policy: "rows" of shape (state_count, row_width), and their action indices as "moves"."""
        policy = self._compute_eval_policy()
        with path.open("wb") as file:
            rows = [np.frombuffer(key) for key in policy]
            np.savez(file, rows=rows, moves=list(policy.values()), format=FORMAT_VERSION)

    @classmethod
    def load(cls, path: Path, task: BenchmarkSpec) -> Self:
        """Read a saved policy, for evaluation."""
        agent = cls(task, 0)
        with np.load(path, allow_pickle=False) as archive:
            rows = archive["rows"]
            actions = archive["moves"]
            action_indices: IntArray = np.arange(agent._action_count)
            if "format" not in archive:
                action_indices = agent._discretizer.find_indices(get_format_1_actions(agent._discretizer))
        row_shape = agent._encoder.row_space.shape
        mismatch = "it was trained with other observation or action spaces"
        if rows.shape[1:] != row_shape:
            raise ValueError(
                f"{mismatch}: its observations have shape {rows.shape[1:]}, expected {row_shape}"
            )
        if actions.max() >= len(action_indices):
            raise ValueError(
                f"{mismatch}: it has action {actions.max()}, expected below {len(action_indices)}"
            )
        agent._eval_policy = {
            row.tobytes(): int(action) for row, action in zip(rows, action_indices[actions], strict=True)
        }
        return agent

    def _get_state_key(self, observation: Any) -> bytes:
        return self._encoder.flatten_value(observation).tobytes()

    def _register_state(self, observation: Any) -> int:
        """Return the state index of `observation`. A new observation gets the next index, up to `MAX_STATES`."""
        key = self._get_state_key(observation)
        if len(self._state_indices) < MAX_STATES:
            return self._state_indices.setdefault(key, len(self._state_indices))
        return self._state_indices.get(key, MAX_STATES)

    def _expand_mask(self, mask: BoolArray | None) -> BoolArray | None:
        """Return the environment's mask with the shape (action_count,)."""
        return None if mask is None else self._discretizer.decode_mask(mask)

    def _record_mask(self, state: int, mask: BoolArray) -> None:
        is_excluded = ~mask & (self._model.visit_counts[state] == 0)
        is_changed = is_excluded != np.isneginf(self._q_values[state])
        if state != MAX_STATES and is_changed.any():
            self._q_values[state, is_changed] = np.where(
                is_excluded[is_changed], -np.inf, self._optimistic_value
            )
            self._stale_states.append(state)
            self._eval_policy = None

    def _select_optimistic_action(self, state: int, mask: BoolArray | None = None) -> int:
        """Return an allowed action with the highest optimistic Q-value, breaking ties at random."""
        is_unknown = self._model.visit_counts[state] < self._min_visits
        if mask is not None:
            self._record_mask(state, mask)
            is_unknown &= mask
        # An unknown action has the highest possible value, so planning can wait until this state has none.
        best_actions = np.flatnonzero(is_unknown)
        if not best_actions.size:
            self._update_q_values()
            q_values = (
                self._q_values[state] if mask is None else np.where(mask, self._q_values[state], -np.inf)
            )
            best_actions = np.flatnonzero(q_values == q_values.max())
        return int(best_actions[self._rng.integers(best_actions.size)])

    def _update_q_values(self) -> None:
        if not self._stale_states:
            return
        stale_states = np.array(self._stale_states)
        self._stale_states.clear()
        run_prioritized_sweeping(
            self._model,
            self._q_values,
            self._values,
            stale_states,
            self._min_visits,
            self._gamma,
            self._tolerance,
        )

    def _observe_transition(self, state: int, action: int, reward: float, successor: int) -> None:
        self.steps += 1
        if state == MAX_STATES or self._model.visit_counts[state, action] == self._min_visits:
            return
        add_sample(self._model, state, action, reward, successor)
        self._stale_states.append(state)
        self._min_reward = min(self._min_reward, reward)
        self._eval_policy = None

    def _compute_eval_policy(self) -> dict[bytes, int]:
        """Return the greedy action of each state key. Unvisited pairs get a pessimistic value, to avoid exploring."""
        if self._eval_policy is None:
            state_count = len(self._state_indices)
            pessimistic_value = self._min_reward / (1 - self._gamma)
            q_values = np.where(np.isneginf(self._q_values), -np.inf, pessimistic_value)
            values = np.full_like(self._values, pessimistic_value)
            run_prioritized_sweeping(
                self._model, q_values, values, np.arange(state_count), 1, self._gamma, self._tolerance
            )
            greedy_actions = q_values[:state_count].argmax(axis=1).tolist()
            self._eval_policy = dict(zip(self._state_indices, greedy_actions, strict=True))
        return self._eval_policy

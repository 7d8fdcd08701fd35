"""Validation of an environment's output, so that every agent accepts and rejects the same values."""

import math
import reprlib
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from predictive_agent._utils.arrays import Array, BoolArray
from predictive_agent.baselines.action_components import ActionComponents, get_value_ranges, is_discrete_space
from predictive_agent.baselines.batches import (
    ARRAY_SPACES,
    SpacePath,
    get_leaf_value,
    iterate_leaves,
)
from predictive_agent.baselines.errors import EnvOutputError, UnsupportedTaskError
from predictive_agent.rollout.masks import INFO_KEY, create_mask_reader
from predictive_agent.spaces.observations import check_reward
from predictive_agent.spaces.text import is_text_space


class _Field(NamedTuple):
    """A leaf of the observation space."""

    name: str
    path: SpacePath
    space: Any
    category_ranges: list[range] | None  # for each channel; None unless the space is categorical


class TransparentWrapper(gym.Wrapper):
    """A wrapper that is not listed in the `spec`, so that `gym.make(env.spec)` still works."""

    @property
    def spec(self) -> Any:  # type: ignore[override]
        return self.env.spec


class CheckedEnv(TransparentWrapper):
    """Raises `EnvOutputError` for what no agent can read, and passes on what is only slightly outside its space.

    The reward becomes a float. An action mask becomes `info["action_mask"]`, as a flat array of booleans.
    """

    def __init__(self, env: gym.Env) -> None:
        super().__init__(env)
        self._fields = [_describe_field(path, leaf) for path, leaf in iterate_leaves(env.observation_space)]
        self._components = ActionComponents(env.action_space) if is_discrete_space(env.action_space) else None
        self._read_mask = create_mask_reader(env)
        self._mask: BoolArray | None = None

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        output = self.env.reset(seed=seed, options=options) if options else self.env.reset(seed=seed)
        _check_output_tuple("reset", output, ("observation", "info"))
        observation, info = output
        self._check_observation(observation, is_final=False)
        return observation, self._add_mask(info)

    def step(self, action: Any) -> Any:
        try:
            output = self.env.step(action)
        except Exception as error:
            if (
                self._components
                and self._mask is not None
                and not self._components.is_allowed(action, self._mask)
            ):
                raise UnsupportedTaskError(
                    f"the agent does not obey action masks, and the masked action {action} raised {error!r}. "
                    "The agents that obey them are predictive, diary, ppo-mask, rmax and random"
                ) from error
            raise
        _check_output_tuple("step", output, ("observation", "reward", "terminated", "truncated", "info"))
        observation, reward, terminated, truncated, info = output
        is_final = bool(terminated) or bool(truncated)
        self._check_observation(observation, is_final)
        try:
            reward = check_reward(reward)
        except ValueError as error:
            raise EnvOutputError(str(error)) from error
        return (
            observation,
            reward,
            bool(terminated),
            bool(truncated),
            info if is_final else self._add_mask(info),
        )

    def _add_mask(self, info: dict[str, Any]) -> dict[str, Any]:
        mask = self._read_mask(info)
        if mask is None:
            self._mask = None
            return info
        try:
            self._mask = _flatten_mask(mask)
            if self._components:
                self._components.check_mask(self._mask)
        except (TypeError, ValueError) as error:
            raise EnvOutputError(f"Cannot use the action mask {reprlib.repr(mask)}: {error}") from error
        return info | {INFO_KEY: self._mask}

    def _check_observation(self, observation: Any, is_final: bool) -> None:
        for field in self._fields:
            try:
                value = get_leaf_value(observation, field.path)
            except (LookupError, TypeError) as error:
                raise EnvOutputError(f"{field.name} is missing from {reprlib.repr(observation)}") from error
            if isinstance(field.space, ARRAY_SPACES):
                _check_array(field, value, is_final)
            elif is_text_space(field.space) and not isinstance(value, str):
                raise EnvOutputError(f"{field.name} is {reprlib.repr(value)}, expected a string")


def format_field_name(path: SpacePath) -> str:
    return "observation" + "".join(f"[{key!r}]" for key in path)


def _describe_field(path: SpacePath, leaf: Any) -> _Field:
    category_ranges = None
    if isinstance(leaf, spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary):
        minima, counts = get_value_ranges(leaf)
        category_ranges = list(map(range, minima, minima + counts, strict=True))
    return _Field(format_field_name(path), path, leaf, category_ranges)


def _check_output_tuple(method_name: str, output: Any, names: tuple[str, ...]) -> None:
    if not (isinstance(output, tuple | list) and len(output) == len(names) and isinstance(output[-1], dict)):
        raise EnvOutputError(
            f"{method_name} returned {reprlib.repr(output)}, expected ({', '.join(names)}) with a dict as info"
        )


def _check_array(field: _Field, value: Any, is_final: bool) -> None:
    """The bounds of a `Box` are not enforced, and neither are the categories of an episode's final observation."""
    if (
        isinstance(value, int | np.integer)
        and field.space.shape == ()
        and field.category_ranges
        and int(value) in field.category_ranges[0]
    ):
        return  # the common case of `Discrete`, without the cost of an array
    try:
        array = np.asarray(value, np.float64)
    except (TypeError, ValueError) as error:
        raise EnvOutputError(f"{field.name} is {reprlib.repr(value)}, expected numbers") from error
    if array.shape != field.space.shape:
        raise EnvOutputError(f"{field.name} has shape {array.shape}, expected {field.space.shape}")
    if field.category_ranges and not is_final:
        for index, (number, categories) in enumerate(
            zip(array.ravel().tolist(), field.category_ranges, strict=True)
        ):
            if not (number.is_integer() and int(number) in categories):
                expected = f"an integer from {categories[0]} to {categories[-1]}"
                raise _create_channel_error(field, array, index, expected)
    elif not math.isfinite(array.sum()):
        raise _create_channel_error(field, array, int(np.isfinite(array).argmin()), "a finite number")


def _create_channel_error(field: _Field, array: Array, flat_index: int, expected: str) -> EnvOutputError:
    index = [int(axis_index) for axis_index in np.unravel_index(flat_index, array.shape)]
    return EnvOutputError(f"{field.name}{index or ''} is {array.flat[flat_index]:g}, expected {expected}")


def _flatten_mask(mask: Any) -> BoolArray:
    """Return a copy. Gymnasium's own masks for composite spaces are tuples of arrays."""
    if isinstance(mask, tuple | list) and len(mask) and np.ndim(mask[0]):
        return np.concatenate([_flatten_mask(part) for part in mask])
    flags = np.ravel(mask)
    is_allowed = flags.astype(bool)
    if flags.dtype != bool and (flags != is_allowed).any():
        raise ValueError("its entries must be 0 or 1")
    return is_allowed

"""Reading action masks from environments: `info["action_mask"]`, or else `env.action_masks()`."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import gymnasium as gym

INFO_KEY = "action_mask"
METHOD_NAME = "action_masks"


def create_mask_reader(env: gym.Env[Any, Any]) -> Callable[[Mapping[str, Any]], Any]:
    """Return a function from the latest `info` of `env` to its current mask, or to None if it has none."""
    method = env.get_wrapper_attr(METHOD_NAME) if env.has_wrapper_attr(METHOD_NAME) else None

    def read_mask(info: Mapping[str, Any]) -> Any:
        mask = info.get(INFO_KEY) if info else None
        return method() if mask is None and callable(method) else mask

    return read_mask


def select_info(info: Any, index: int, *keys: str) -> dict[str, Any]:
    """Return one environment's part of a vector environment's `info`: these `keys`, or by default all."""
    if isinstance(info, list):
        return info[index]
    selected = {}
    for key in keys or [key for key in info if not key.startswith("_")]:
        if key in info and (f"_{key}" not in info or info[f"_{key}"][index]):
            selected[key] = select_info(info[key], index) if isinstance(info[key], dict) else info[key][index]
    return selected


def create_vector_mask_reader(
    env: gym.vector.VectorEnv[Any, Any, Any],
) -> Callable[[Mapping[str, Any]], Sequence[Any]]:
    """Like `create_mask_reader`, with one mask or None for each environment."""
    unwrapped: Any = env.unwrapped
    method = getattr(env, METHOD_NAME, None) or getattr(unwrapped, METHOD_NAME, None)
    # Calling a missing method would shut down the workers of an AsyncVectorEnv, so they are asked first.
    has_sub_methods = hasattr(unwrapped, "call") and all(unwrapped.call("has_wrapper_attr", METHOD_NAME))

    def read_masks(info: Mapping[str, Any]) -> Sequence[Any]:
        masks = [select_info(info, index, INFO_KEY).get(INFO_KEY) for index in range(env.num_envs)]
        if (method or has_sub_methods) and any(mask is None for mask in masks):
            return method() if method else unwrapped.call(METHOD_NAME)
        return masks

    return read_masks

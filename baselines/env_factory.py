"""Creating an environment from an id or from the user's class, with wrappers, in a given working directory."""

import contextlib
import inspect
from collections.abc import Callable, Sequence
from typing import Any, TypedDict

import gymnasium as gym

from predictive_agent.baselines.checked_env import TransparentWrapper
from predictive_agent.baselines.errors import UsageError
from predictive_agent.baselines.imports import import_user_callable, import_user_module


class WrapperSpec(TypedDict):
    name: str  # a class in `gymnasium.wrappers`, or `module:callable`
    kwargs: dict[str, Any]


def create_registered_env(env_id: str, kwargs: dict[str, Any]) -> gym.Env:
    """Return the environment of `id` or `module:id`, without Gymnasium's checker, which `CheckedEnv` replaces."""
    if ":" in env_id:
        import_user_module(env_id)
    return gym.make(env_id.rpartition(":")[2], **{"disable_env_checker": True} | kwargs)


def create_unregistered_env(qualified_name: str, kwargs: dict[str, Any]) -> gym.Env:
    """Call `module:callable`. Unless it has such a parameter, `max_episode_steps` adds a `TimeLimit`."""
    constructor = import_user_callable(qualified_name)
    kwargs = dict(kwargs)
    time_limit = None
    if "max_episode_steps" in kwargs and "max_episode_steps" not in inspect.signature(constructor).parameters:
        time_limit = kwargs.pop("max_episode_steps")
    env = _check_env_type(constructor(**kwargs), qualified_name)
    if time_limit is None:
        return env
    return apply_wrappers(env, [WrapperSpec(name="TimeLimit", kwargs={"max_episode_steps": time_limit})])


def apply_wrappers(env: gym.Env, wrappers: Sequence[WrapperSpec]) -> gym.Env:
    """Return `env` inside `wrappers`, of which the first is the innermost. If one fails, `env` is closed."""
    for wrapper in wrappers:
        try:
            env = _check_env_type(_find_wrapper(wrapper["name"])(env, **wrapper["kwargs"]), wrapper["name"])
        except BaseException:
            env.close()
            raise
    return env


def _find_wrapper(name: str) -> Callable[..., Any]:
    if ":" in name:
        return import_user_callable(name)
    wrapper = getattr(gym.wrappers, name) if name in gym.wrappers.__all__ else None
    if not isinstance(wrapper, type):
        raise UsageError(f"gymnasium.wrappers has no wrapper {name!r}. For your own, write module:Class.")
    return wrapper


def _check_env_type(env: Any, qualified_name: str) -> gym.Env:
    if not isinstance(env, gym.Env):
        raise UsageError(f"{qualified_name} must return one gymnasium.Env, not a {type(env).__name__}.")
    for name in ("observation_space", "action_space"):
        if not isinstance(getattr(env, name, None), gym.Space):
            env.close()
            raise UsageError(f"{qualified_name} must set {name} to a gymnasium.Space.")
    return env


class WorkingDirectoryWrapper(TransparentWrapper):
    """Runs the environment in `directory`, since it may open files by relative paths in any of its methods."""

    def __init__(self, env: gym.Env, directory: str) -> None:
        super().__init__(env)
        self._directory = directory

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        with contextlib.chdir(self._directory):
            return self.env.reset(seed=seed, options=options)

    def step(self, action: Any) -> Any:
        with contextlib.chdir(self._directory):
            return self.env.step(action)

    def render(self) -> Any:
        with contextlib.chdir(self._directory):
            return self.env.render()

    def close(self) -> None:
        with contextlib.chdir(self._directory):
            self.env.close()

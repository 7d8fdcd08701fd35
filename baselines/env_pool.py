"""Reuse of environment instances within a run or a command, and the guarantee that each is closed."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

import gymnasium as gym

from predictive_agent.baselines.checked_env import TransparentWrapper


@dataclass(eq=False)
class _Instance:
    key: str  # equal for instances that are interchangeable
    env: gym.Env
    is_in_use: bool = False


class _BorrowedEnv(TransparentWrapper):
    """`close` returns the instance to its pool."""

    def __init__(self, instance: _Instance) -> None:
        super().__init__(instance.env)
        instance.is_in_use = True
        self._instance: _Instance | None = instance

    def close(self) -> None:
        if self._instance:
            self._instance.is_in_use = False
            self._instance = None


_active_pool: ContextVar[list[_Instance] | None] = ContextVar("active_pool", default=None)


@contextmanager
def pool_envs() -> Iterator[None]:
    """Reuse the instances that `acquire_env` creates in the block, and close all of them at its end.

    That includes those that an agent holds. A nested block shares the pool of the outer one.
    """
    if _active_pool.get() is not None:
        yield
        return
    instances: list[_Instance] = []
    try:
        with _active_pool.set(instances):
            yield
    finally:
        _close_instances(instances)


def acquire_env(key: str, create_env: Callable[[], gym.Env], is_exclusive: bool) -> gym.Env:
    """Return an idle instance with this `key`, or else a new one. Outside `pool_envs` it is always new.

    If `is_exclusive`, no other instance stays open, and all callers with one `key` share the same one.
    """
    instances = _active_pool.get()
    if instances is None:
        return create_env()
    for instance in instances:
        if instance.key == key and (is_exclusive or not instance.is_in_use):
            return _BorrowedEnv(instance)
    if is_exclusive:
        _close_instances(instances)
    instances.append(_Instance(key, create_env()))
    return _BorrowedEnv(instances[-1])


def _close_instances(instances: list[_Instance]) -> None:
    with ExitStack() as exit_stack:  # it closes the others even if one raises
        while instances:
            exit_stack.callback(instances.pop().env.close)

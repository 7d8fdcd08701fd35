"""Compiles the rules of one environment into kernels over a batch of environments."""

from collections.abc import Callable
from typing import Any, NamedTuple

from predictive_agent._utils.arrays import Array, BoolArray, IntArray, RecordArray
from predictive_agent._utils.jit import compile_cached
from predictive_agent.envs.base import chance
from predictive_agent.envs.base.rules import JIT_OPTIONS, rule


@rule
def _ravel_action(action: Any, nvec: Any) -> int:
    """Return the row-major index of a `MultiDiscrete` action, or -1 if a component is out of range."""
    action_index = 0
    for axis in range(len(nvec)):
        if not 0 <= action[axis] < nvec[axis]:
            return -1
        action_index = action_index * nvec[axis] + action[axis]
    return action_index


def _ravel_actions(actions: IntArray, nvec: IntArray, action_indices: IntArray) -> None:
    """Fill `action_indices`, shape (env_count,), from `actions`, shape (env_count, len(nvec))."""
    for env_index in range(len(actions)):
        action_indices[env_index] = _ravel_action(actions[env_index], nvec)


class Kernel(NamedTuple):
    """A task's compiled entry points. The last two are the same for every task."""

    reset: Callable[..., None]
    step_single: Callable[..., tuple[float, bool]]
    step_batch: Callable[..., bool]
    ravel_action: Callable[..., int] = _ravel_action
    ravel_actions: Callable[..., None] = compile_cached(_ravel_actions, **JIT_OPTIONS)


def build_kernel(
    start: Callable[..., None], advance: Callable[..., tuple[float, bool]], observe: Callable[..., None]
) -> Kernel:
    """Wrap three rules in loops over a batch. Each loop is compiled, or loaded from the cache, on its first call.

    - `start(state, options, table)` begins an episode.
    - `advance(state, options, table, action)` takes a step, and returns the reward and `terminated`.
    - `observe(state, options, table, out)` writes the observation, and changes nothing else.

    In the loops, `options` has shape (1,) and `observations` has shape (env_count, channel_count). `states`,
    `reset_mask`, `actions`, `rewards`, `terminations` and `truncations` have shape (env_count,).
    """

    def reset(
        states: RecordArray, options: RecordArray, table: Array, reset_mask: BoolArray, observations: Array
    ) -> None:
        for env_index in range(len(states)):
            state = states[env_index]
            if reset_mask[env_index]:
                state.episode_step = 0
                state.done = False
                start(state, options[0], table)
            observe(state, options[0], table, observations[env_index])

    def step_single(
        states: RecordArray, options: RecordArray, table: Array, action: int, observation: Array
    ) -> tuple[float, bool]:
        reward, terminated = advance(states[0], options[0], table, action)
        observe(states[0], options[0], table, observation)
        return reward, terminated

    def step_batch(
        states: RecordArray,
        options: RecordArray,
        table: Array,
        actions: IntArray,
        action_count: int,
        max_episode_steps: int,
        outputs: tuple[Array, Array, BoolArray, BoolArray],
    ) -> bool:
        """Step each environment, or reset it if it is done. If an action is invalid, only return False."""
        for env_index in range(len(states)):
            if not 0 <= actions[env_index] < action_count:
                return False
        observations, rewards, terminations, truncations = outputs
        for env_index in range(len(states)):
            state = states[env_index]
            if state.done:
                state.episode_step = 0
                start(state, options[0], table)
                reward, terminated = 0.0, False
            else:
                state.episode_step += 1
                reward, terminated = advance(state, options[0], table, actions[env_index])
            truncated = state.episode_step == max_episode_steps
            rewards[env_index] = reward
            terminations[env_index] = terminated
            truncations[env_index] = truncated
            state.done = terminated or truncated
            observe(state, options[0], table, observations[env_index])
        return True

    # The key follows import statements, and would miss `chance` as the lazy export of `predictive_agent.envs`.
    module_names = (start.__module__, advance.__module__, observe.__module__, chance.__name__)

    def compile_loop(loop: Callable[..., Any]) -> Callable[..., Any]:
        # Numba derives symbol names from this, so two kernels from the same modules must differ in it.
        loop.__qualname__ = f"{observe.__module__.rpartition('.')[2]}.{observe.__name__}.{loop.__name__}"
        return compile_cached(loop, *module_names, **JIT_OPTIONS)

    return Kernel(compile_loop(reset), compile_loop(step_single), compile_loop(step_batch))

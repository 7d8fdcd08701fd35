"""The training loop of agents and networks."""

from collections.abc import Callable, Iterator
from contextlib import nullcontext
from functools import partial
from numbers import Real
from typing import Any, NamedTuple, Protocol, SupportsFloat

import numpy as np

from predictive_agent._utils.checks import check_integer
from predictive_agent._utils.progress import show_progress
from predictive_agent._utils.rng import KEY, create_rng_state
from predictive_agent.rollout.environments import AnyEnv
from predictive_agent.rollout.masks import create_mask_reader
from predictive_agent.rollout.sb3 import is_sb3_callback, start_sb3_callback
from predictive_agent.spaces.observations import check_reward


class StepResult(NamedTuple):
    """One step of an environment, with an entry for each transition."""

    episode_returns: list[float | None]  # of the episode that the transition ended
    rewards: list[float]
    get_infos: Callable[[], list[dict[str, Any]]]


class OnlineAgent(Protocol):
    """`begin` and `step` also get `action_masks=` from an environment that has masks."""

    seed: int

    @property
    def env(self) -> AnyEnv | None: ...
    @property
    def steps(self) -> int: ...
    @property
    def under_way(self) -> bool: ...
    def begin(self, observation: Any) -> Any: ...
    def step(self, observation: Any, reward: SupportsFloat, terminated: bool, truncated: bool) -> Any: ...


def iterate_single_steps(
    agent: OnlineAgent, env: Any, seed: int | None, use_masking: bool
) -> Iterator[StepResult]:
    """Step `env` for ever. An episode that a callback has abandoned is replaced by a new one."""
    read_mask = create_mask_reader(env)

    def get_mask_keywords(info: dict[str, Any]) -> dict[str, Any]:
        mask = read_mask(info) if use_masking else None
        return {} if mask is None else {"action_masks": mask}

    while True:
        observation, info = env.reset(seed=seed)
        action = agent.begin(observation, **get_mask_keywords(info))
        seed = None
        episode_return = 0.0
        while agent.under_way:
            observation, reward, terminated, truncated, info = env.step(action)
            reward = check_reward(reward)
            keywords = {} if terminated or truncated else get_mask_keywords(info)
            action = agent.step(observation, reward, terminated, truncated, **keywords)
            episode_return += reward
            yield StepResult([episode_return if action is None else None], [reward], [info].copy)


def check_step_count(steps: float | None, total_timesteps: float | None) -> int:
    """Return the one count that is given. It may be a float such as 1e4."""
    if (steps is None) == (total_timesteps is None):
        raise TypeError(
            f"learn needs one of steps and total_timesteps, not steps={steps} and total_timesteps={total_timesteps}"
        )
    name, count = ("total_timesteps", total_timesteps) if steps is None else ("steps", steps)
    is_whole = isinstance(count, Real) and not isinstance(count, bool) and float(count).is_integer()
    return check_integer(name, int(count) if is_whole and count is not None else count, 0, 2**62)


def run_training_loop[Agent: OnlineAgent](
    agent: Agent,
    steps: int,
    progress_bar: bool,
    callback: Any,
    use_masking: bool = True,
    iterate_steps: Callable[[Agent, Any, int, bool], Iterator[StepResult]] = iterate_single_steps,
) -> None:
    """Train for `steps` more transitions, or until `callback` returns False."""
    final_step = agent.steps + check_integer("steps", steps, 0, 2**62)
    if agent.env is None:
        raise RuntimeError("there is no environment: call set_env, or use begin and step")
    if is_sb3_callback(callback):
        callback_context: Any = start_sb3_callback(callback, agent, steps)
    elif callback is None or callable(callback):
        callback_context = nullcontext(callback and partial(_run_function_callback, callback, agent))
    else:
        raise TypeError(
            f"callback must be a function, or one or a list of Stable-Baselines3 callbacks, not {callback!r}"
        )
    env_seed = int(create_rng_state(agent.seed, 3, agent.steps)[KEY] >> 33)
    results = iterate_steps(agent, agent.env, env_seed, use_masking)
    with show_progress(steps, progress_bar) as update_progress, callback_context as run_callback:
        while agent.steps < final_step:
            result = next(results)
            for episode_return in result.episode_returns:
                update_progress(episode_return)
            if run_callback and not run_callback(result):
                break


def _run_function_callback(
    callback: Callable[[Any, float | None], bool | None], agent: Any, result: StepResult
) -> bool:
    """Call `callback` for each transition. Return whether to continue."""
    should_continue = True
    for episode_return in result.episode_returns:
        answer = callback(agent, episode_return)
        if answer is False or answer is np.False_:
            should_continue = False
    return should_continue

"""Policy evaluation: whole episodes on given seeds, without learning."""

import inspect
import logging
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from predictive_agent.baselines.agents.fixed import ReferencePolicy
from predictive_agent.baselines.agents.interface import Agent
from predictive_agent.baselines.batches import stack_values, unstack_batch
from predictive_agent.baselines.checked_env import CheckedEnv
from predictive_agent.baselines.tasks import EVAL_STEP_LIMITS, BenchmarkSpec
from predictive_agent.envs.base.single_env import TaskEnv
from predictive_agent.rollout.masks import INFO_KEY

LOGGER = logging.getLogger(__name__)

# These apply to environments with no time limit, where a fixed policy may never finish.
INITIAL_STEP_LIMIT = 2_000
MAX_EPISODE_STEPS = 100_000  # an episode that reaches this is taken to be endless
STEP_LIMIT_GROWTH = 4


class EvaluationStep(NamedTuple):
    """One step of an episode. A reset counts as a step with no reward."""

    episode_index: int
    reward: float = 0.0
    done: bool = False
    is_cut: bool = False  # the step limit ended the episode, and the environment did not


class Evaluation(NamedTuple):
    """Each array has the shape (episode_count,)."""

    returns: NDArray[np.float64]
    lengths: NDArray[np.int64]
    is_cut: NDArray[np.bool_]

    def describe_cuts(self) -> str:
        """Return a sentence about the episodes that were cut, or "" if there were none."""
        if not self.is_cut.any():
            return ""
        return (
            f"{self.is_cut.sum()} of {len(self.is_cut)} evaluation episodes did not end, and were cut at "
            f"{self.lengths.max():,} steps. To choose the limit, set the environment's max_episode_steps."
        )


class Evaluator:
    """Runs episodes to their end, without spending `MAX_EPISODE_STEPS` on each of many endless ones.

    Episodes first run up to a step limit. If one reaches it, that episode is run alone up to `MAX_EPISODE_STEPS`. If
    it ends, the limit grows and the evaluation is repeated. Otherwise the cut returns stand, and the limit is fixed
    for this evaluator's later calls. A `step_limit` is fixed from the start.
    """

    def __init__(
        self, make_env: Callable[[], gym.Env], batch_size: int, step_limit: int | None = None
    ) -> None:
        self._make_env = make_env
        self._batch_size = batch_size
        self._step_limit = step_limit or INITIAL_STEP_LIMIT
        self._is_limit_fixed = step_limit is not None

    @classmethod
    def from_task(cls, task: BenchmarkSpec) -> Evaluator:
        return cls(task.make_eval_env, task.eval_env_count, EVAL_STEP_LIMITS.get(task.id))

    def evaluate_agent(self, agent: Agent, seeds: Sequence[int]) -> Evaluation:
        """Run one episode for each seed."""
        while True:
            evaluation = self._run_episodes(agent, seeds, self._step_limit)
            if self._is_limit_fixed or not evaluation.is_cut.any():
                return evaluation
            LOGGER.warning(
                f"An evaluation episode has passed {self._step_limit:,} steps. Playing it for up to "
                f"{MAX_EPISODE_STEPS:,} to see if it ends. To skip this, set the environment's max_episode_steps."
            )
            trial = self._run_episodes(agent, [seeds[int(evaluation.is_cut.argmax())]], MAX_EPISODE_STEPS)
            if trial.is_cut[0]:
                self._is_limit_fixed = True
                return evaluation
            longest_length = max(self._step_limit, int(trial.lengths[0]))
            self._step_limit = min(STEP_LIMIT_GROWTH * longest_length, MAX_EPISODE_STEPS)
            self._is_limit_fixed = self._step_limit == MAX_EPISODE_STEPS

    def _run_episodes(self, agent: Agent, seeds: Sequence[int], step_limit: int) -> Evaluation:
        returns = np.zeros(len(seeds))
        lengths = np.full(len(seeds), -1)  # the reset is not a transition
        is_cut = np.zeros(len(seeds), bool)
        with ExitStack() as exit_stack:
            envs = [exit_stack.enter_context(self._make_env()) for _ in seeds[: self._batch_size]]
            for step in iterate_steps(agent, envs, seeds, step_limit):
                returns[step.episode_index] += step.reward
                lengths[step.episode_index] += 1
                is_cut[step.episode_index] = step.is_cut
        return Evaluation(returns, lengths, is_cut)


def generate_episode_seeds(run_seed: int, evaluation_id: int, episode_count: int) -> list[int]:
    """Return reset seeds that differ for each run and for each evaluation within it.

    The `evaluation_id` of a checkpoint is its step count, and that of the final evaluation is 0.
    """
    return np.random.SeedSequence(run_seed, spawn_key=(evaluation_id,)).generate_state(episode_count).tolist()


def evaluate_policy(
    agent: Agent, make_env: Callable[[], gym.Env], seeds: Sequence[int], batch_size: int = 32
) -> NDArray[np.float64]:
    """Return the return of one episode for each seed, of shape (len(seeds),). It warns if any had to be cut."""
    evaluation = Evaluator(make_env, batch_size).evaluate_agent(agent, seeds)
    if message := evaluation.describe_cuts():
        warnings.warn(message, stacklevel=2)
    return evaluation.returns


def accepts_action_masks(agent: Agent) -> bool:
    return "action_masks" in inspect.signature(agent.predict).parameters


def iterate_steps(
    agent: Agent, envs: Sequence[gym.Env], seeds: Sequence[int], step_limit: int = MAX_EPISODE_STEPS
) -> Iterator[EvaluationStep]:
    """Run one episode for each seed, in parallel in `envs`, and yield each step. Needs len(envs) <= len(seeds).

    `step_limit` applies only if the environment has no time limit.
    """
    envs = [env if _has_wrapper(env, CheckedEnv) or _is_builtin(env) else CheckedEnv(env) for env in envs]
    observation_space = envs[0].observation_space
    action_space = envs[0].action_space
    has_time_limit = _has_wrapper(envs[0], gym.wrappers.TimeLimit)
    pass_masks = accepts_action_masks(agent)
    pending_episodes = iter(range(len(seeds)))
    active_episodes = {env_index: next(pending_episodes) for env_index in range(len(envs))}
    reset_outputs = [env.reset(seed=seed) for env, seed in zip(envs, seeds, strict=False)]
    observations, infos = map(list, zip(*reset_outputs, strict=True))
    yield from map(EvaluationStep, active_episodes.values())
    state = None
    episode_lengths = np.zeros(len(envs), np.int64)
    while active_episodes:
        if isinstance(agent, ReferencePolicy):
            agent.set_envs(envs, list(active_episodes))
        batch = stack_values(observation_space, observations)
        mask_options = _stack_masks(infos) if pass_masks else {}
        action_batch, state = agent.predict(
            batch, state=state, episode_start=episode_lengths == 0, deterministic=True, **mask_options
        )
        actions = unstack_batch(action_space, action_batch)
        episode_lengths += 1
        for env_index, episode_index in list(active_episodes.items()):
            env = envs[env_index]
            observation, reward, terminated, truncated, info = env.step(actions[env_index])
            has_ended = bool(terminated or truncated)
            is_cut = not (has_ended or has_time_limit) and bool(episode_lengths[env_index] >= step_limit)
            yield EvaluationStep(episode_index, float(reward), has_ended or is_cut, is_cut)
            if not (has_ended or is_cut):
                observations[env_index], infos[env_index] = observation, info
            elif (next_episode := next(pending_episodes, None)) is not None:
                active_episodes[env_index] = next_episode
                episode_lengths[env_index] = 0
                observations[env_index], infos[env_index] = env.reset(seed=seeds[next_episode])
                yield EvaluationStep(next_episode)
            else:
                del active_episodes[env_index]
                # The entry stays in the batch, and a final observation may be outside the space.
                observations[env_index] = unstack_batch(observation_space, batch)[env_index]


def _stack_masks(infos: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """Return the keyword argument `action_masks`, of shape (len(infos), mask_size), if any info has a mask."""
    masks = [info.get(INFO_KEY) for info in infos]
    sample_mask = next((mask for mask in masks if mask is not None), None)
    if sample_mask is None:
        return {}
    return {"action_masks": np.array([np.ones_like(sample_mask) if mask is None else mask for mask in masks])}


def _has_wrapper(env: gym.Env, wrapper_class: type) -> bool:
    while isinstance(env, gym.Wrapper) and not isinstance(env, wrapper_class):
        env = env.env
    return isinstance(env, wrapper_class)


def _is_builtin(env: gym.Env) -> bool:
    return isinstance(env.unwrapped, TaskEnv)

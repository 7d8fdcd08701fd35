"""The training loop of one run, with evaluations at geometrically spaced checkpoints."""

import itertools
import math
from collections.abc import Callable
from dataclasses import replace

from predictive_agent.baselines.agents.fixed import FixedPolicy
from predictive_agent.baselines.agents.interface import Agent, Callback
from predictive_agent.baselines.benchmark.evaluation import Evaluation, Evaluator, generate_episode_seeds
from predictive_agent.baselines.benchmark.results import Checkpoint, Result, get_library_versions
from predictive_agent.baselines.benchmark.run_config import RunConfig
from predictive_agent.baselines.benchmark.timer import RunTimer
from predictive_agent.baselines.env_pool import pool_envs

FIRST_CHECKPOINT_STEPS = 128
CHECKPOINTS_PER_DOUBLING = 2
MAX_CHECKPOINT_DELAY_STEPS = 5_000  # how long a checkpoint in a single instance waits for the episode to end

type ResultHandler = Callable[[Result, Agent], None]


def get_next_checkpoint(steps: int) -> int:
    """Return the step count of the first checkpoint after `steps`."""
    schedule = (
        round(FIRST_CHECKPOINT_STEPS * 2 ** (index / CHECKPOINTS_PER_DOUBLING)) for index in itertools.count()
    )
    return next(checkpoint_steps for checkpoint_steps in schedule if checkpoint_steps > steps)


def create_empty_result(run: RunConfig) -> Result:
    """Return the result of a run that has had no evaluation."""
    return Result(run, [], math.nan, 0.0, 0.0, get_library_versions())


def train_agent(
    run: RunConfig,
    callback: Callback | None = None,
    on_checkpoint: ResultHandler = lambda result, agent: None,
    should_stop: Callable[[list[Checkpoint]], bool] = lambda curve: False,
    resume_from: tuple[Result, Agent] | None = None,
    on_error: Callable[[Result, Agent, Exception], None] = lambda result, agent, error: None,
) -> tuple[Result, Agent]:
    """Train a new agent, or that of `resume_from`, up to `run.budget` steps.

    At each checkpoint, `on_checkpoint` gets the result so far and `should_stop` the curve. If `callback` or
    `should_stop` ends training early, the result covers the steps taken. An exception goes to `on_error`, with the
    result so far, and is then raised again.
    """
    with pool_envs():
        previous_result, agent = resume_from or (create_empty_result(run), run.create_agent())
        trainer = _Trainer(replace(previous_result, run=run), agent, on_checkpoint)
        try:
            return trainer.train_agent(callback, should_stop), agent
        except Exception as error:
            on_error(trainer.result, agent, error)
            raise


class _Trainer:
    def __init__(self, result: Result, agent: Agent, on_checkpoint: ResultHandler) -> None:
        self.result = replace(result, versions=get_library_versions())
        self._run = result.run
        self._agent = agent
        self._on_checkpoint = on_checkpoint
        self._previous_seconds = result.curve[-1].seconds if result.curve else 0.0
        self._next_checkpoint_steps = get_next_checkpoint(agent.steps)
        self._checkpoint_evaluator = Evaluator.from_task(result.run.task)
        self._timer = RunTimer()

    def train_agent(
        self, callback: Callback | None, should_stop: Callable[[list[Checkpoint]], bool]
    ) -> Result:
        task = self._run.task
        with self._timer.measure_compilation():
            while self._learn(callback, should_stop):
                self._record_checkpoint()
                if should_stop(self.result.curve):
                    break
            if not self.result.curve or self.result.curve[-1].steps < self._agent.steps:
                self._record_checkpoint()
            evaluation = self._evaluate_agent(Evaluator.from_task(task), 0, task.final_episodes)
            self._update_result(evaluation)
        return self.result

    def _learn(self, callback: Callback | None, should_stop: Callable[[list[Checkpoint]], bool]) -> bool:
        """Train up to the budget. Return True if training has only paused, because a checkpoint needs its instance."""
        agent = self._agent
        shares_env = self._run.task.single_instance and not isinstance(agent, FixedPolicy)
        is_paused = False

        def on_step(_: Agent, episode_return: float | None) -> bool:
            nonlocal is_paused
            delay_steps = agent.steps - self._next_checkpoint_steps
            is_due = delay_steps >= 0 and agent.steps < self._run.budget
            if is_due and not shares_env:
                self._record_checkpoint()
                if should_stop(self.result.curve):
                    return False
            if callback and callback(agent, episode_return) is False:
                return False
            can_pause = episode_return is not None or delay_steps >= MAX_CHECKPOINT_DELAY_STEPS
            is_paused = is_due and shares_env and can_pause
            return not is_paused

        agent.learn(max(self._run.budget - agent.steps, 0), callback=on_step)
        return is_paused

    def _record_checkpoint(self) -> None:
        steps = self._agent.steps
        seconds = self._previous_seconds + self._timer.training_seconds
        evaluation = self._evaluate_agent(
            self._checkpoint_evaluator, steps, self._run.task.checkpoint_episodes
        )
        self._update_result(evaluation)
        self.result = replace(
            self.result,
            curve=[*self.result.curve, Checkpoint(steps, seconds, self.result.final_return)],
            cut_checkpoint_episodes=self.result.cut_checkpoint_episodes + self.result.cut_episodes,
        )
        self._next_checkpoint_steps = get_next_checkpoint(steps)
        with self._timer.measure_evaluation():
            self._on_checkpoint(self.result, self._agent)

    def _evaluate_agent(self, evaluator: Evaluator, evaluation_id: int, episode_count: int) -> Evaluation:
        with self._timer.measure_evaluation():
            seeds = generate_episode_seeds(self._run.seed, evaluation_id, episode_count)
            return evaluator.evaluate_agent(self._agent, seeds)

    def _update_result(self, evaluation: Evaluation) -> None:
        cut_count = int(evaluation.is_cut.sum())
        self.result = replace(
            self.result,
            final_return=float(evaluation.returns.mean()),
            evaluation_seconds=self._timer.evaluation_seconds,
            compile_seconds=self._timer.compile_seconds,
            cut_episodes=cut_count,
            cut_at_steps=int(evaluation.lengths.max()) if cut_count else self.result.cut_at_steps,
        )

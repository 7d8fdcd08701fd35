"""The actor: it chooses actions from a learner's values, and feeds the outcomes back to it."""

import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from predictive_agent._utils.arrays import BoolArray, FloatArray, IntArray
from predictive_agent._utils.interrupts import defer_interrupt
from predictive_agent._utils.rng import DRAW_COUNT, create_rng_state
from predictive_agent.buffer.rows import BufferView
from predictive_agent.interfaces import ActionValues
from predictive_agent.learner import Learner
from predictive_agent.policy import IndexedDecision, select_action
from predictive_agent.rollout.episode_log import EpisodeLog
from predictive_agent.rollout.policy_state import (
    NEWEST_ROW,
    WINDOW_METADATA,
    DecisionPoint,
    PolicyState,
    advance_window,
)

STATELESS_WARNING_COUNT = 10  # consecutive `predict` calls without a state, which cannot all start episodes


class ActorState(NamedTuple):
    draw_count: int  # of the training generator
    open_row_id: int = -1  # the newest row of the active episode, or -1
    last_decision: IndexedDecision | None = None
    open_return: float = 0.0  # of the active episode


class Actor:
    """Works on encoded observations and action indices. Several actors may share one learner.

    A mask `is_legal` has shape (action_count,).
    """

    def __init__(self, learner: Learner, seed: int) -> None:
        self.learner = learner
        self.last_decision: IndexedDecision | None = None
        """The latest decision in training."""
        self.episode_log = EpisodeLog()
        self._open_row_id = -1
        self._open_return = 0.0
        self._training_rng_state = create_rng_state(seed)
        self._deterministic_rng_state = create_rng_state(seed, 1)
        self._stochastic_rng_state = create_rng_state(seed, 2)
        self._values = ActionValues.allocate(learner.action_count)
        self._stateless_call_count = 0
        self._has_warned = False

    def decide(
        self,
        rows: BufferView,
        row: int,
        explore: bool,
        rng_state: IntArray,
        is_legal: BoolArray | None = None,
    ) -> IndexedDecision:
        """Choose the action after any row. Every action is chosen here. It changes nothing but `rng_state`."""
        learner = self.learner
        with learner.lock:
            candidates, values, default_index, _ = learner.evaluate_state(
                rows, row, explore, is_legal, self._values
            )
            default_q, index, is_greedy, candidate_q, chosen_index = select_action(
                default_index, values, explore, learner.algorithm.has_model, rng_state
            )
        if is_legal is not None:
            default_index, index, chosen_index = candidates[[default_index, index, chosen_index]].tolist()
        return IndexedDecision(default_index, default_q, index, is_greedy, candidate_q, chosen_index)

    def act(self, row_id: int) -> int:
        """Choose the training action after a row of the buffer."""
        buffer = self.learner.buffer
        row = row_id - buffer.evicted_row_count
        self.last_decision = self.decide(
            buffer.storage, row, True, self._training_rng_state, self._get_mask(row)
        )
        return self.last_decision.action

    def _get_mask(self, row: int) -> BoolArray | None:
        rows = self.learner.buffer.storage
        if rows.has_masks and (is_legal := rows.get_legal_actions(row, self.learner.action_count)).any():
            return is_legal
        return None

    @property
    def is_episode_active(self) -> bool:
        return self._open_row_id >= 0 and self.last_decision is not None

    def begin(self, observation: FloatArray, is_legal: BoolArray | None = None) -> int:
        """Start a training episode, and return its first action."""
        self.abandon_episode()
        self._open_return = 0.0
        return self._continue_episode(self.learner.add_row(observation, is_legal=is_legal))

    def step(
        self,
        observation: FloatArray,
        reward: float,
        terminated: bool,
        truncated: bool,
        executed_action: int | None = None,
        is_legal: BoolArray | None = None,
    ) -> int | None:
        """Learn the outcome of the last action, or of `executed_action`. Return the next action, or None at the end."""
        if self._open_row_id < 0 or self.last_decision is None:
            raise RuntimeError("no episode is under way: call begin(observation) first")
        action = self.last_decision.action if executed_action is None else executed_action
        previous_row_id = self._open_row_id
        self.abandon_episode()  # after a Ctrl-C here, the next step must not follow from this row
        row_id = self.learner.add_row(observation, previous_row_id, action, reward, terminated, is_legal)
        self._open_return += reward
        if terminated or truncated:
            self.log_episode(self._open_return)
            return None
        return self._continue_episode(row_id)

    def _continue_episode(self, row_id: int) -> int:
        action = self.act(row_id)
        self._open_row_id = row_id
        return action

    def log_episode(self, episode_return: float) -> None:
        """Record the return of the episode that the buffer's newest row has ended."""
        buffer = self.learner.buffer
        episode = int(buffer.storage.metadata["episode"][buffer.row_count - 1])
        self.episode_log.append(episode, self.learner.step_count, episode_return)

    def abandon_episode(self) -> None:
        self._open_row_id = -1

    def remove_transitions(self, episode_steps: Sequence[tuple[int, int]]) -> None:
        """Erase the transitions that start at these episodes and steps, and the returns that include them."""
        learner = self.learner
        episodes = [episode for episode, _ in episode_steps]
        with learner.lock, defer_interrupt():
            open_row = self._open_row_id - learner.buffer.evicted_row_count
            if not self.is_episode_active or learner.buffer.storage.metadata["episode"][open_row] in episodes:
                self.restore(ActorState(self.get_state().draw_count))
            self._open_row_id = learner.remove_transitions(episode_steps, self._open_row_id)
            self.episode_log.remove_episodes(episodes)

    def predict(
        self,
        observations: FloatArray,
        state: PolicyState | None,
        episode_start: Any,
        deterministic: bool,
        masks: BoolArray | None = None,
    ) -> PolicyState:
        """Return the state after deciding on `observations`, of shape (batch_size, channel_count). Learns nothing.

        Without `masks`, of shape (batch_size, action_count), those of matching states in training apply.
        """
        learner = self.learner
        is_stateless = state is None and episode_start is None
        windows, decisions, _ = PolicyState.copy_or_create(state, *observations.shape)
        if episode_start is not None:
            decisions[np.broadcast_to(np.asarray(episode_start, bool), len(decisions)), -1] = -1
        rng_state = self._deterministic_rng_state if deterministic else self._stochastic_rng_state
        used_masks = []
        with learner.lock:
            learner.finish_interrupted_refit(needs_rows=False)
            self._count_stateless_call(is_stateless)
            for index in range(len(windows)):
                rows = BufferView(windows[index], WINDOW_METADATA)
                advance_window(
                    rows.values, observations[index], int(decisions[index, -1]), self._deterministic_rng_state
                )
                is_legal = learner.predict_legal_actions(rows, NEWEST_ROW) if masks is None else masks[index]
                decisions[index] = self.decide(rows, NEWEST_ROW, not deterministic, rng_state, is_legal)
                used_masks.append(is_legal)
        return PolicyState(windows, decisions, tuple(used_masks))

    def _count_stateless_call(self, is_stateless: bool) -> None:
        self._stateless_call_count = self._stateless_call_count + 1 if is_stateless else 0
        if (
            self._stateless_call_count >= STATELESS_WARNING_COUNT
            and not self._has_warned
            and self.learner.uses_history
        ):
            self._has_warned = True
            warnings.warn(
                "predict is being called without state, so each observation counts as the start of an episode, but "
                "this policy uses the episode's history. Write: action, state = agent.predict(observation, state)",
                stacklevel=4,
            )

    def get_decision_point(self, row_id: int | None = None) -> DecisionPoint:
        """Return the latest training decision, made after `row_id`: by default the active episode's newest row."""
        row_id = self._open_row_id if row_id is None else row_id
        if row_id < 0 or self.last_decision is None:
            raise RuntimeError("no episode is under way: call predict, and explain its state")
        buffer = self.learner.buffer
        row = row_id - buffer.evicted_row_count
        return DecisionPoint(buffer.storage, row, self.last_decision, self._get_mask(row))

    def get_state(self) -> ActorState:
        draw_count = int(self._training_rng_state[DRAW_COUNT])
        return ActorState(draw_count, self._open_row_id, self.last_decision, self._open_return)

    def restore(self, state: ActorState) -> None:
        self._training_rng_state[DRAW_COUNT], self._open_row_id, self.last_decision, self._open_return = state

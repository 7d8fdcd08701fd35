"""Statistics of the transitions and of the model's accuracy, which decide how far the model is trusted."""

from typing import NamedTuple

import numpy as np

from predictive_agent._utils.arrays import BoolArray, FloatArray, IntArray
from predictive_agent._utils.repeats import find_conflicts, find_previous_occurrences
from predictive_agent.buffer.rows import BufferView, TransitionBatch
from predictive_agent.config import Config
from predictive_agent.features.extraction import hash_states, read_states
from predictive_agent.features.outliers import get_reward_scale
from predictive_agent.models.dynamics import TreeDynamicsModel


class ModelDiagnostics(NamedTuple):
    """With continuous features nothing repeats: every state is unique, and stochasticity is 0."""

    accuracy: float  # the fraction of recent next states that the model predicts
    coverage: float  # the fraction that the model predicts or that an identical earlier transition had
    stochasticity: float  # P(next state differs | repeated state-action pair)
    stochasticity_by_action: FloatArray  # (action_count,)
    aliasing_score: float  # 1 - (mismatch rate of repeats within max_lag steps) / (that of other repeats)
    unique_state_count: int
    aliased_state_hashes: (
        IntArray  # sorted; states where one action has two or more successors other than itself
    )

    @property
    def edge_count(self) -> int:
        """The number of state-action pairs."""
        return self.unique_state_count * len(self.stochasticity_by_action)


class RewardStatistics(NamedTuple):
    """The scale of the rewards. Bonuses, penalties and tolerances are relative to it, so no task needs tuning."""

    min_reward: float
    max_reward: float
    reward_range: float  # positive even if all rewards are equal
    median_reward: float
    termination_rate: float
    is_constant: bool  # all rewards are equal, but for one that has long failed to recur
    is_sparse: bool  # no reward has yet beaten doing nothing


def compute_reward_statistics(batch: TransitionBatch, config: Config) -> RewardStatistics:
    rewards = batch.rewards
    min_reward = float(rewards.min())
    max_reward = float(rewards.max())
    median_reward = float(np.median(rewards[-config.diagnostics.median_row_count :]))
    # Where each step costs, terminating is a success, unless it costs more.
    has_reached_goal = median_reward < 0 and (rewards[batch.terminated] >= median_reward).any()
    unusual = np.flatnonzero(rewards != median_reward)
    is_spurious = len(unusual) == 1 and unusual[0] < config.outliers.max_spurious_position * batch.size
    is_spurious = is_spurious and batch.size - unusual[0] > config.outliers.min_spurious_age
    is_spurious = is_spurious and not batch.terminated[unusual[0]]  # a goal may just be hard to reach again
    usual_max = median_reward if is_spurious else max_reward
    is_max_common = np.mean(rewards == usual_max) > config.diagnostics.min_max_reward_fraction
    return RewardStatistics(
        min_reward=min_reward,
        max_reward=max_reward,
        reward_range=get_reward_scale(min_reward, max_reward) or 1.0,
        median_reward=median_reward,
        termination_rate=float(batch.terminated.mean()),
        is_constant=bool(is_spurious or not len(unusual)),
        is_sparse=bool(usual_max <= 0 and is_max_common and not has_reached_goal),
    )


def compute_stochasticity(previous_indices: IntArray, is_conflict: BoolArray) -> float:
    """Return the fraction of repeats with another outcome, from the result of `find_conflicts`."""
    return float(is_conflict.sum() / (1 + np.sum(previous_indices >= 0)))


def compute_diagnostics(
    rows: BufferView, batch: TransitionBatch, model: TreeDynamicsModel, max_lag: int, config: Config
) -> ModelDiagnostics:
    features = model.features
    action_count = len(model.action_inputs)
    max_row_count = config.diagnostics.max_row_count
    recent = slice(-min(max(batch.size // 2, 1), config.diagnostics.accuracy_row_count, max_row_count), None)
    is_correct = _check_predictions(rows, batch.select(recent), model, config.model.tolerance)
    accuracy = float(is_correct.mean())
    if not features["is_discrete"].all():
        return ModelDiagnostics(
            accuracy, accuracy, 0.0, np.zeros(action_count), 0.0, batch.size, np.zeros(0, np.int64)
        )

    batch = batch.select(slice(-max_row_count, None))
    state_hashes = hash_states(rows, batch.rows, features)
    next_hashes = hash_states(rows, batch.next_rows, features)
    pair_hashes = state_hashes + batch.actions
    was_seen = find_previous_occurrences(pair_hashes ^ (next_hashes >> 1))[recent] >= 0
    previous_indices, is_conflict = find_conflicts(pair_hashes, next_hashes)
    is_repeat = previous_indices >= 0
    conflict_counts = np.bincount(batch.actions[is_repeat], is_conflict[is_repeat], action_count)
    repeat_counts = np.bincount(batch.actions[is_repeat], minlength=action_count)

    # A hidden state changes slowly, so under aliasing, repeats that are close in time agree more than others.
    metadata = rows.metadata[batch.rows]
    gaps = metadata["episode_step"] - metadata["episode_step"][previous_indices]
    is_close = is_repeat & (metadata["episode"] == metadata["episode"][previous_indices]) & (gaps <= max_lag)
    has_several_outcomes = np.isin(pair_hashes, pair_hashes[is_conflict])
    close_rate, distant_rate = (
        (is_conflict[mask & has_several_outcomes].sum() + 1) / ((mask & has_several_outcomes).sum() + 1)
        for mask in (is_close & (gaps > 1), is_repeat & ~is_close)
    )
    # Self-loops are left out: an action that only sometimes has an effect hides a distance, which no context fixes.
    changed = np.flatnonzero(next_hashes != state_hashes)
    branching = changed[find_conflicts(pair_hashes[changed], next_hashes[changed])[1]]
    return ModelDiagnostics(
        accuracy=accuracy,
        coverage=float((is_correct | was_seen).mean()),
        stochasticity=compute_stochasticity(previous_indices, is_conflict),
        stochasticity_by_action=conflict_counts / (repeat_counts + 1),
        aliasing_score=float(1 - close_rate / distant_rate),
        unique_state_count=len(np.unique(state_hashes)),
        aliased_state_hashes=np.unique(state_hashes[branching]),
    )


def _check_predictions(
    rows: BufferView, batch: TransitionBatch, model: TreeDynamicsModel, tolerance: float
) -> BoolArray:
    """Return whether the model predicts every feature at lag 0 of each next state."""
    features = model.features
    predictions = model.predict_transitions(read_states(rows, batch.rows, features), batch.actions)[0]
    errors = np.abs(predictions - read_states(rows, batch.next_rows, features))
    return (errors <= np.where(features["is_discrete"], 0, tolerance))[:, features["lag"] == 0].all(axis=1)

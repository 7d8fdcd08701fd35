"""Fitted Q-iteration with a forest of extremely randomised trees, on Watkins's Q(lambda) targets.

If the model predicts the reward, the forest holds only the rest of the return.
"""

from typing import NamedTuple, Self

import numpy as np

from predictive_agent._utils.arrays import BoolArray, FloatArray, IntArray, RecordArray
from predictive_agent._utils.jit import jit
from predictive_agent.buffer.returns import compute_lambda_returns, create_return_batch
from predictive_agent.buffer.rows import BufferView, TransitionBatch
from predictive_agent.config import Config, FittedQConfig, Settings
from predictive_agent.features.extraction import read_states
from predictive_agent.models.dynamics import ModelWorkspace, TreeDynamicsModel, predict_reward
from predictive_agent.models.fitting import ModelFitResult
from predictive_agent.regression.forest import (
    Forest,
    ForestSamples,
    create_empty_forest,
    find_forest_leaf,
    find_leaves,
    fit_node_means,
    grow_forest,
    predict_out_of_bag,
)

FOLD_COUNT = 3  # each row is out of bag for one tree in this many


class QForest(NamedTuple):
    forest: Forest
    adds_predicted_reward: bool


class QEstimate(NamedTuple):
    """The caller's space for the result of `predict_q_values`. Each array has shape (action_count,)."""

    q_values: FloatArray
    visit_counts: FloatArray  # in the state's leaves, averaged over the trees
    stds: FloatArray  # between the trees

    @classmethod
    def allocate(cls, action_count: int) -> Self:
        return cls(np.zeros(action_count), np.zeros(action_count), np.zeros(action_count))


def create_empty_q_forest(action_count: int) -> QForest:
    return QForest(create_empty_forest(action_count), False)


@jit
def predict_q_values(
    q_forest: QForest, model: TreeDynamicsModel, workspace: ModelWorkspace, state: FloatArray, out: QEstimate
) -> None:
    """Fill `out` for `state`, which is in the forest's features. `workspace.state` must hold it in the model's."""
    forest = q_forest.forest
    weight = 1 / forest.roots.size
    out.q_values[:] = 0
    out.visit_counts[:] = 0
    out.stds[:] = 0  # mean squares, until the last loop
    for root in forest.roots:
        leaf = find_forest_leaf(forest.nodes, root, state)
        for action in range(out.q_values.size):
            out.q_values[action] += weight * forest.means[leaf, action]
            out.stds[action] += weight * np.float64(forest.means[leaf, action]) ** 2
            out.visit_counts[action] += weight * forest.counts[leaf, action]
    for action in range(out.q_values.size):
        out.stds[action] = np.sqrt(max(out.stds[action] - out.q_values[action] ** 2, 0))
        if q_forest.adds_predicted_reward:
            out.q_values[action] += predict_reward(model, workspace, action)


class QTrainingData(NamedTuple):
    batch: TransitionBatch
    states: FloatArray  # (row_count, feature_count), for the rows from the batch's first to the buffer's last
    predicted_rewards: FloatArray  # (row_count, action_count); zero unless the forest adds them
    adds_predicted_reward: bool
    is_legal: BoolArray | None  # (row_count, action_count)


def create_training_data(
    rows: BufferView, batch: TransitionBatch, features: RecordArray, fit: ModelFitResult
) -> QTrainingData:
    model = fit.model
    action_count = len(model.action_inputs)
    indices = np.arange(batch.rows.min(), len(rows.values))
    if fit.is_reward_predictable:
        predicted_rewards = model.predict_rewards(read_states(rows, indices, model.features))
    else:
        predicted_rewards = np.zeros((len(indices), action_count), np.float32)
    is_legal = None
    if not fit.masks.is_empty:
        is_legal = rows.get_legal_actions(indices, action_count)
        is_unknown = ~is_legal.any(axis=1)
        is_legal[is_unknown] = fit.masks.predict_legal_actions(fit.layout, rows, indices[is_unknown])
        is_legal[batch.rows - indices[0], batch.actions] = True
    states = read_states(rows, indices, features)
    return QTrainingData(batch, states, predicted_rewards, fit.is_reward_predictable, is_legal)


def fit_q_forest(
    data: QTrainingData, shrinkage_exponent: float, settings: Settings, config: Config, rng_state: IntArray
) -> tuple[QForest, float]:
    """Return the forest, and its mean absolute TD error."""
    q_config = config.fitted_q
    prior_count = config.forest.parent_prior_count
    rng = np.random.default_rng(rng_state[0])
    batch = create_return_batch(data.batch, settings.discount, np.float32)
    row_count, action_count = data.predicted_rewards.shape
    taken = batch.rows, batch.actions
    taken_rewards = data.predicted_rewards[taken]
    episode_length = data.batch.size / max(row_count - data.batch.size, 1)
    lengths = q_config.short_episode_length, q_config.long_episode_length
    td_lambda = float(np.interp(episode_length, lengths, (q_config.td_lambda, 0)))

    def compute_samples(q_values: FloatArray, td_lambda: float) -> ForestSamples:
        if data.is_legal is not None:
            q_values = np.where(data.is_legal, q_values, np.float32(-np.inf))
        targets = compute_lambda_returns(batch, q_values, td_lambda) - taken_rewards
        return ForestSamples(batch.rows, batch.actions, targets.astype(np.float32))

    # A small forest on Monte Carlo returns gives the targets that the final one is grown on.
    samples = compute_samples(data.predicted_rewards, 1.0)
    future_values = np.empty_like(data.predicted_rewards)
    for tree_count in (settings.trees // q_config.first_forest_divisor, settings.trees):
        in_bag = _sample_bags(max(tree_count, FOLD_COUNT), row_count, rng)
        forest = grow_forest(data.states, samples, action_count, in_bag, config.forest, rng_state)
        leaves = find_leaves(forest, data.states)
        for _ in range(q_config.backup_count):
            fit_node_means(forest, samples, leaves, in_bag, prior_count)
            predict_out_of_bag(
                forest, leaves, in_bag, future_values
            )  # or a lucky return would confirm itself
            shrinkage = _estimate_shrinkage(future_values, samples, q_config) ** shrinkage_exponent
            q_values = _shrink_advantages(future_values, shrinkage) + data.predicted_rewards
            samples = compute_samples(q_values, td_lambda)
    fit_node_means(forest, samples, leaves, np.ones_like(in_bag), prior_count)
    forest.means[:] = _shrink_advantages(forest.means, shrinkage)
    td_errors = samples.targets + taken_rewards - q_values[taken]
    return QForest(forest, data.adds_predicted_reward), float(np.abs(td_errors).mean())


def _sample_bags(tree_count: int, row_count: int, rng: np.random.Generator) -> BoolArray:
    """Return an array of shape (tree_count, row_count), in which every row is out of some bag."""
    folds = (np.arange(tree_count)[:, None] + rng.integers(FOLD_COUNT, size=row_count)) % FOLD_COUNT
    return rng.permuted(folds > 0, axis=0)


def _estimate_shrinkage(q_values: FloatArray, samples: ForestSamples, config: FittedQConfig) -> float:
    """Return a lower confidence bound on the slope of the realised advantages against the predicted ones."""
    state_values = q_values.mean(axis=1)[samples.rows]
    predicted = q_values[samples.rows, samples.groups] - state_values
    realized = samples.targets - state_values
    squared_norm = float(predicted @ predicted) + 1e-30
    standard_error = float(np.linalg.norm(predicted * (realized - predicted))) / squared_norm
    slope = float(predicted @ realized) / squared_norm
    return float(np.clip(slope - config.shrinkage_std_count * standard_error, config.min_shrinkage, 1))


def _shrink_advantages(q_values: FloatArray, shrinkage: float) -> FloatArray:
    state_values = q_values.mean(axis=1, keepdims=True)
    return state_values + np.float32(shrinkage) * (q_values - state_values)

"""The dynamics model: model trees for each feature of the next state, for the reward, and for termination."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from predictive_agent._utils.arrays import FloatArray, IntArray, RecordArray
from predictive_agent._utils.jit import jit, jit_forceinline, release_gil
from predictive_agent.features.extraction import copy_state, get_feature_keys
from predictive_agent.models.layout import InputLayout
from predictive_agent.regression.model_tree import NODE_DTYPE, ModelTree, find_leaf
from predictive_agent.regression.polynomial import PolynomialRegressor, fill_terms, predict_polynomial

REWARD_TREE, TERMINATION_TREE = -2, -1
"""Indices in `TreeDynamicsModel.roots`, after the features' entries."""


class ModelWorkspace(NamedTuple):
    """The caller's scratch space. It writes `state`, and `predict_transition` writes the rest."""

    inputs: FloatArray  # (column_count,), as in `InputLayout`
    state: FloatArray  # (feature_count,): a view of `inputs`
    next_state: FloatArray  # (feature_count,): a view of `inputs`
    terms: FloatArray  # (term_count,), of the polynomial


class TreeDynamicsModel(NamedTuple):
    """Implements `DynamicsModel`. It is a tuple of arrays so that kernels can call it too."""

    features: RecordArray  # (feature_count,)
    shift_sources: IntArray  # (feature_count,): the feature whose value a lagged one takes at the next step
    prediction_order: IntArray  # (feature_count,): exogenous features first
    action_inputs: FloatArray  # (action_count, state_start)
    roots: IntArray  # (feature_count + 2,); -1 for a feature without a tree
    nodes: RecordArray  # of all trees
    slopes: FloatArray  # (node_count, linear_column_count)
    linear_columns: IntArray
    polynomial: PolynomialRegressor  # added to the features' trees
    is_low_dimensional: bool  # whether the reward and termination trees read the next state

    def create_workspace(self) -> ModelWorkspace:
        state_start = self.action_inputs.shape[1]
        next_state_start = state_start + len(self.features)
        inputs = np.zeros(next_state_start + len(self.features), np.float32)
        terms = np.zeros(self.polynomial.weights.shape[1], np.float32)
        return ModelWorkspace(inputs, inputs[state_start:next_state_start], inputs[next_state_start:], terms)

    def predict_transitions(
        self, states: FloatArray, actions: IntArray
    ) -> tuple[FloatArray, FloatArray, FloatArray]:
        next_states = np.empty_like(states)
        rewards, termination_probabilities = outcomes = np.empty((2, len(states)), np.float32)
        _fill_transitions(
            self, self.create_workspace(), states, actions.astype(np.int64), next_states, outcomes
        )
        return next_states, rewards, termination_probabilities

    def predict_rewards(self, states: FloatArray) -> FloatArray:
        rewards = np.empty((len(states), len(self.action_inputs)), np.float32)
        _fill_rewards(self, self.create_workspace(), states, rewards)
        return rewards


def assemble_model(
    layout: InputLayout,
    trees: list[ModelTree],
    exogenous_features: Sequence[int],
    polynomial: PolynomialRegressor,
) -> TreeDynamicsModel:
    """Concatenate the trees of the current features, the reward and termination. Missing ones predict 0."""
    features = layout.features
    offsets = np.cumsum([0, *(len(tree.nodes) for tree in trees)])
    nodes = np.concatenate([*(tree.nodes for tree in trees), np.zeros(1, NODE_DTYPE)], dtype=NODE_DTYPE)
    nodes["left_child"][:-1] += np.repeat(offsets[:-1], np.diff(offsets))
    zero_slopes = np.zeros((1, len(layout.linear_columns)), np.float32)
    roots = np.array([-1] * len(features) + [offsets[-1]] * 2, np.int32)
    roots[[*layout.current_features, REWARD_TREE, TERMINATION_TREE][: len(trees)]] = offsets[:-1]
    indices = {key: index for index, key in enumerate(get_feature_keys(features))}
    return TreeDynamicsModel(
        features=features,
        shift_sources=np.array(
            [indices[channel, lag - 1 if lag > 0 else lag] for channel, lag in indices], np.int32
        ),
        prediction_order=np.array(
            list(dict.fromkeys([*exogenous_features, *range(len(features))])), np.int32
        ),
        action_inputs=layout.action_inputs,
        roots=roots,
        nodes=nodes,
        slopes=np.concatenate([*(tree.slopes for tree in trees), zero_slopes]),
        linear_columns=layout.linear_columns,
        polynomial=polynomial,
        is_low_dimensional=layout.is_low_dimensional,
    )


@jit_forceinline
def _evaluate_leaf(model: TreeDynamicsModel, leaf: int, inputs: FloatArray) -> float:
    value = np.float64(inputs[model.nodes[leaf].base_column]) + model.nodes[leaf].intercept
    for index in range(model.linear_columns.size):
        value += model.slopes[leaf, index] * inputs[model.linear_columns[index]]
    return value


@jit_forceinline
def _set_action(model: TreeDynamicsModel, action: int, inputs: FloatArray) -> None:
    for column in range(model.action_inputs.shape[1]):
        inputs[column] = model.action_inputs[action, column]


@jit_forceinline
def predict_transition(
    model: TreeDynamicsModel, workspace: ModelWorkspace, action: int
) -> tuple[float, float, float]:
    """Fill `workspace.next_state`. Return its probability, the reward, and the probability of termination."""
    inputs, state, next_state, terms = workspace
    features = model.features
    nodes = model.nodes
    _set_action(model, action, inputs)
    fill_terms(model.polynomial, inputs, terms)
    probability = 1.0
    for index in model.prediction_order:
        feature = features[index]
        source = model.shift_sources[index]
        if model.roots[index] >= 0:
            leaf = find_leaf(nodes, model.roots[index], inputs)
            next_state[index] = _evaluate_leaf(model, leaf, inputs)
            if terms.size:
                next_state[index] += predict_polynomial(model.polynomial.weights[index], terms)
            probability *= nodes[leaf].accuracy
        elif feature.lag == 1 and feature.is_difference:
            difference = next_state[source] - state[source]
            if feature.is_discrete:
                next_state[index] = difference
            else:
                next_state[index] = (difference * features[source].unit - feature.origin) / feature.unit
        else:
            next_state[index] = state[source]
    reward = _evaluate_leaf(model, find_leaf(nodes, model.roots[REWARD_TREE], inputs), inputs)
    return probability, reward, nodes[find_leaf(nodes, model.roots[TERMINATION_TREE], inputs)].mean


@jit
def predict_reward(model: TreeDynamicsModel, workspace: ModelWorkspace, action: int) -> float:
    """Return the reward of `action` in `workspace.state`."""
    if model.is_low_dimensional:
        return predict_transition(model, workspace, action)[1]
    _set_action(model, action, workspace.inputs)
    return _evaluate_leaf(
        model, find_leaf(model.nodes, model.roots[REWARD_TREE], workspace.inputs), workspace.inputs
    )


@release_gil
@jit
def _fill_transitions(
    model: TreeDynamicsModel,
    workspace: ModelWorkspace,
    states: FloatArray,
    actions: IntArray,
    next_states: FloatArray,
    outcomes: FloatArray,
) -> None:
    for index in range(len(states)):
        copy_state(states[index], workspace.state)
        _, outcomes[0, index], outcomes[1, index] = predict_transition(model, workspace, actions[index])
        copy_state(workspace.next_state, next_states[index])


@release_gil
@jit
def _fill_rewards(
    model: TreeDynamicsModel, workspace: ModelWorkspace, states: FloatArray, rewards: FloatArray
) -> None:
    for index in range(len(states)):
        copy_state(states[index], workspace.state)
        for action in range(rewards.shape[1]):
            rewards[index, action] = predict_reward(model, workspace, action)

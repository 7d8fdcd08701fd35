"""The edges of the kernel MDP against a dense reference implementation."""

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from predictive_agent.features.extraction import read_states
from predictive_agent.planning.kernel_mdp import (
    LANE_COUNT,
    MAX_NEIGHBOR_FACTOR,
    KernelParameters,
    create_neighbor_index,
    expand_support_states,
)
from predictive_agent.planning.mdp import STATE_COUNT, MDPParameters, create_mdp

DISCOUNT = 0.9
PARAMETERS = KernelParameters(
    min_reward=0.0,
    max_reward=0.75,  # below the environment's reward of 1
    distance_penalty=0.1,
    max_squared_distance=2.0,
    action_repeat_distance=0.75,
    max_action_repeat=3,
    bias_correction_count=0,
    bias_correction_step=6.0,
    min_weight_factor=0.1,
)


@pytest.fixture(scope="module")
def context(record_random_policy, create_fit_context):
    env = gym.make("CartPole-v1")
    return create_fit_context(env, record_random_policy(env, 400))


def build_mdp(context, rng, support_count, neighbor_count, parameters):
    """Return an MDP on randomly chosen observed states, and its neighbour index."""
    model = context.model_fit.model
    states = read_states(
        context.rows, rng.permutation(len(context.rows.values))[:support_count], model.features
    )
    index = create_neighbor_index(states, states)
    mdp_parameters = MDPParameters(len(model.features), context.action_count, DISCOUNT, 0.0, 0.0)
    mdp = create_mdp(mdp_parameters, support_count, MAX_NEIGHBOR_FACTOR * neighbor_count)
    mdp.states[:] = states
    mdp.counts[STATE_COUNT] = support_count
    expand_support_states(mdp, index, parameters, model, model.create_workspace(), neighbor_count)
    return mdp, index


def roll_out_actions(model, index, state):
    """Return each action's final state, discounted reward and continuation probability.

    All actions are repeated until the first one has moved the state by `action_repeat_distance`.
    """
    actions = np.arange(len(model.action_inputs))
    states = np.tile(state, (len(actions), 1))
    discounted_rewards = np.zeros(len(actions))
    survival_probabilities = np.ones(len(actions))
    for step in range(PARAMETERS.max_action_repeat):
        states, rewards, termination_probabilities = model.predict_transitions(states, actions)
        squared_distances = (((states - index.mean_state) * index.inverse_stds) ** 2).mean(axis=1)
        penalties = PARAMETERS.distance_penalty * squared_distances.clip(0, PARAMETERS.max_squared_distance)
        rewards = rewards.clip(PARAMETERS.min_reward, PARAMETERS.max_reward) - penalties
        discounted_rewards += DISCOUNT**step * survival_probabilities * rewards
        survival_probabilities *= 1 - termination_probabilities
        if np.linalg.norm((states[0] - state) * index.inverse_stds) > PARAMETERS.action_repeat_distance:
            break
    return states, discounted_rewards, DISCOUNT**step * survival_probabilities


def estimate_squared_radius(squared_distances, neighbor_count):
    """Return the mean, over `neighbor_count` groups of the support states, of each group's smallest distance."""
    groups = np.arange(len(squared_distances)) % LANE_COUNT % neighbor_count
    return 1.001 * np.mean([squared_distances[groups == group].min() for group in range(neighbor_count)])


def compute_kernel_weights(offsets, squared_radius, parameters):
    """Return biweight kernel weights, linearly tilted against their centroid's offset from the query."""
    weights = (1 - (offsets**2).sum(axis=1) / squared_radius) ** 2
    weights /= weights.sum()
    for _ in range(parameters.bias_correction_count):
        centroid = weights @ offsets
        factors = 1 - parameters.bias_correction_step / squared_radius * (offsets - centroid) @ centroid
        weights *= factors.clip(parameters.min_weight_factor)
        weights /= weights.sum()
    return weights


@settings(derandomize=True, deadline=None, max_examples=20)
@given(
    st.integers(0, 999), st.sampled_from([20, 128, 300]), st.sampled_from([1, 5, 12]), st.sampled_from([0, 3])
)
def test_edges_match_the_reference(context, seed, support_count, neighbor_count, bias_correction_count):
    rng = np.random.default_rng(seed)
    parameters = PARAMETERS._replace(bias_correction_count=bias_correction_count)
    mdp, index = build_mdp(context, rng, support_count, neighbor_count, parameters)
    neighbor_count = min(neighbor_count, support_count // 4 + 1)
    for node in rng.choice(support_count, 10, replace=False):
        next_states, rewards, continuations = roll_out_actions(
            context.model_fit.model, index, mdp.states[node]
        )
        assert mdp.edges[node]["reward"] == pytest.approx(rewards, abs=1e-5)
        assert mdp.edges[node]["continuation_probability"] == pytest.approx(continuations, abs=1e-5)
        for edge, next_state in zip(mdp.edges[node], next_states, strict=True):
            successors = mdp.successors[edge["start"] : edge["stop"]]
            offsets = (mdp.states.astype(float) - next_state) * index.inverse_stds
            squared_distances = (offsets**2).sum(axis=1)
            squared_radius = estimate_squared_radius(squared_distances, neighbor_count)
            neighbors = set(np.flatnonzero(squared_distances < squared_radius))
            assert set(successors["node"]) <= neighbors
            assert len(set(successors["node"])) == min(len(neighbors), MAX_NEIGHBOR_FACTOR * neighbor_count)
            expected = compute_kernel_weights(offsets[successors["node"]], squared_radius, parameters)
            assert successors["probability"] == pytest.approx(expected, abs=1e-3)


def test_bias_correction_moves_the_centroid_towards_the_predicted_state(context):
    def compute_mean_bias(bias_correction_count):
        parameters = PARAMETERS._replace(bias_correction_count=bias_correction_count)
        mdp, index = build_mdp(context, np.random.default_rng(0), 200, 12, parameters)
        biases = []
        for state, edge in zip(mdp.states, mdp.edges[:, 0], strict=True):
            successors = mdp.successors[edge["start"] : edge["stop"]]
            centroid = successors["probability"] @ mdp.states[successors["node"]]
            next_state = roll_out_actions(context.model_fit.model, index, state)[0][0]
            biases.append(np.linalg.norm((centroid - next_state) * index.inverse_stds))
        return np.mean(biases)

    assert compute_mean_bias(3) < 0.9 * compute_mean_bias(0)

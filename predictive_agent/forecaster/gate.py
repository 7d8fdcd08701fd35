"""The mixture's gate: a softmax over the experts that is linear in features of their confidence.

It is trained online on the mixture's log likelihood, which is what makes the probabilities calibrated.
`experts` are one channel's, of shape (EXPERT_COUNT,).
"""

import numpy as np

from predictive_agent._utils.arrays import Record, RecordArray
from predictive_agent._utils.jit import jit, jit_forceinline
from predictive_agent.forecaster.config import ForecasterConfig
from predictive_agent.forecaster.metric import NEIGHBOR_EXPERT_COUNT
from predictive_agent.forecaster.mixture import (
    CONFIDENCE_FEATURE_COUNT,
    CONSENSUS,
    ENTROPY,
    EXPERT_COUNT,
    FIRST_GAIN_FEATURE,
    GATE_FEATURE_COUNT,
    MARGINAL_EXPERT,
    TREE_AGREEMENT,
    TREE_EXPERT,
    MixtureWorkspace,
    compute_expert_mass,
    get_confidence_index,
)
from predictive_agent.forecaster.search import find_argmax


@jit_forceinline
def _set_confidence_features(
    mixture: MixtureWorkspace, expert: int, column: Record, bandwidth: float, tolerance: float
) -> None:
    """Write the features that follow from a neighbour expert's samples, scaled to about [-1, 1].

    All of its features are 0 if it abstains.
    """
    features = mixture.gate_features[get_confidence_index(expert, 0) :]
    weights = mixture.sample_weights[expert, : mixture.sample_counts[expert]]
    if weights.size == 0:
        for feature in range(CONFIDENCE_FEATURE_COUNT):
            features[feature] = 0
        return
    nearest_sample = mixture.samples[expert, find_argmax(weights)]
    features[CONSENSUS] = (
        2 * compute_expert_mass(mixture, expert, column, bandwidth, nearest_sample, tolerance) - 1
    )
    squared_weight_sum = 0.0
    for index in range(weights.size):
        squared_weight_sum += weights[index] ** 2
    features[ENTROPY] = -np.log(squared_weight_sum) / 2 - 1  # Renyi entropy of order 2
    features[TREE_AGREEMENT] = 0
    if mixture.sample_counts[TREE_EXPERT] > 0:
        tree_sample = mixture.samples[TREE_EXPERT, 0]
        tree_mass = compute_expert_mass(mixture, expert, column, bandwidth, tree_sample, tolerance)
        features[TREE_AGREEMENT] = 2 * tree_mass - 1


@jit
def compute_gate_weights(
    mixture: MixtureWorkspace,
    experts: RecordArray,
    column: Record,
    tolerance: float,
    min_marginal_weight: float,
) -> None:
    """Complete `mixture.gate_features`, and write `mixture.gate_weights`. An expert that abstains gets 0."""
    features = mixture.gate_features
    weights = mixture.gate_weights
    for expert in range(NEIGHBOR_EXPERT_COUNT):
        _set_confidence_features(mixture, expert, column, experts[expert].bandwidth, tolerance)
    for expert in range(EXPERT_COUNT):
        features[FIRST_GAIN_FEATURE + expert] = experts[expert].recent_gain

    max_logit = -np.inf
    for expert in range(EXPERT_COUNT):
        logit = 0.0 if mixture.sample_counts[expert] > 0 else -np.inf
        for feature in range(GATE_FEATURE_COUNT):
            logit += experts[expert].gate_coefficients[feature] * features[feature]
        weights[expert] = logit
        max_logit = max(max_logit, logit)
    normalizer = 0.0
    for expert in range(EXPERT_COUNT):
        weights[expert] = np.exp(weights[expert] - max_logit)
        if expert == MARGINAL_EXPERT:
            weights[expert] += min_marginal_weight
        normalizer += weights[expert]
    for expert in range(EXPERT_COUNT):
        weights[expert] /= normalizer


@jit
def update_gate(mixture: MixtureWorkspace, experts: RecordArray, config: ForecasterConfig) -> None:
    """Update each expert's gains from `mixture.likelihoods`, and take an AdaGrad step on its gate coefficients."""
    likelihoods = mixture.likelihoods
    mixture_likelihood = 0.0
    for index in range(EXPERT_COUNT):
        mixture_likelihood += mixture.gate_weights[index] * likelihoods[index]
    smoothing = config.importance_smoothing
    for index in range(EXPERT_COUNT):
        if mixture.sample_counts[index] == 0:
            continue
        expert = experts[index]
        ratio = likelihoods[index] / mixture_likelihood
        clipped_ratio = min(max(ratio, config.min_likelihood_ratio), config.max_likelihood_ratio)
        expert.recent_gain += config.recent_gain_rate * (np.log(clipped_ratio) - expert.recent_gain)
        expert.total_gain += np.log(
            smoothing + (1 - smoothing) * likelihoods[index] / likelihoods[MARGINAL_EXPERT]
        )
        logit_gradient = mixture.gate_weights[index] * (ratio - 1)
        for feature in range(GATE_FEATURE_COUNT):
            gradient = logit_gradient * mixture.gate_features[feature]
            expert.squared_gradient_sums[feature] += gradient**2
            deviation = np.sqrt(expert.squared_gradient_sums[feature] + config.initial_squared_gradient)
            expert.gate_coefficients[feature] += config.gate_learning_rate * gradient / deviation

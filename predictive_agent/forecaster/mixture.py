"""A channel's predictive distribution: a mixture of experts, each of which is a set of weighted samples.

On a continuous channel an expert is a kernel density estimate, with Student's t of two degrees of freedom as its
kernel. On a categorical one its samples are point masses, and the marginal expert is replaced by symbol counts.
"""

from typing import NamedTuple

import numpy as np

from predictive_agent._utils.arrays import FloatArray, IntArray, Record, RecordArray
from predictive_agent._utils.jit import jit, jit_forceinline
from predictive_agent.forecaster.config import ForecasterConfig
from predictive_agent.forecaster.marginal import Marginals, compute_symbol_probability
from predictive_agent.forecaster.metric import NEIGHBOR_EXPERT_COUNT

TREE_EXPERT = NEIGHBOR_EXPERT_COUNT
MARGINAL_EXPERT = TREE_EXPERT + 1
EXPERT_COUNT = MARGINAL_EXPERT + 1

CONFIDENCE_FEATURE_COUNT = 5
BEST_MATCH, CONSENSUS, ENTROPY, TREE_AGREEMENT, IS_CACHED = range(CONFIDENCE_FEATURE_COUNT)
FIRST_GAIN_FEATURE = 1 + NEIGHBOR_EXPERT_COUNT * CONFIDENCE_FEATURE_COUNT
GATE_FEATURE_COUNT = FIRST_GAIN_FEATURE + EXPERT_COUNT
"""The gate's features: a constant, each neighbour expert's confidence features, and each expert's recent gain."""

MIN_LIKELIHOOD = 1e-300

EXPERT_DTYPE = np.dtype(
    [
        ("bandwidth", np.float64),  # of the kernel, on a continuous channel
        ("recent_gain", np.float64),  # a moving average of the log likelihood ratio to the mixture, in nats
        ("total_gain", np.float64),  # the sum of the log likelihood ratios to the marginal expert, in nats
        ("gate_coefficients", np.float64, GATE_FEATURE_COUNT),
        ("squared_gradient_sums", np.float64, GATE_FEATURE_COUNT),
    ]
)


class MixtureWorkspace(NamedTuple):
    """The mixture of one channel at one row."""

    samples: FloatArray  # shape (EXPERT_COUNT, max_sample_count)
    sample_weights: FloatArray  # same shape; each expert's sum to 1
    sample_counts: IntArray  # shape (EXPERT_COUNT,); 0 for an expert that abstains
    sample_likelihoods: FloatArray  # shape (max_sample_count,), of the expert that was evaluated last
    gate_features: FloatArray  # shape (GATE_FEATURE_COUNT,)
    gate_weights: FloatArray  # shape (EXPERT_COUNT,); they sum to 1
    likelihoods: FloatArray  # shape (EXPERT_COUNT,), of the observed value
    bandwidth_gradients: FloatArray  # shape (EXPERT_COUNT,): d log likelihood / d log bandwidth
    symbol_weights: FloatArray  # shape (max_symbol_count,); zero between calls


def create_experts(channel_count: int, config: ForecasterConfig) -> RecordArray:
    """Return every channel's experts, of shape (channel_count, EXPERT_COUNT)."""
    experts = np.zeros((channel_count, EXPERT_COUNT), EXPERT_DTYPE)
    experts["bandwidth"] = np.inf
    indices = np.arange(EXPERT_COUNT)
    experts["gate_coefficients"][:, indices, FIRST_GAIN_FEATURE + indices] = config.initial_recent_gain_weight
    return experts


def create_mixture_workspace(max_sample_count: int, max_symbol_count: int) -> MixtureWorkspace:
    return MixtureWorkspace(
        samples=np.zeros((EXPERT_COUNT, max_sample_count)),
        sample_weights=np.zeros((EXPERT_COUNT, max_sample_count)),
        sample_counts=np.zeros(EXPERT_COUNT, np.int64),
        sample_likelihoods=np.zeros(max_sample_count),
        gate_features=np.ones(GATE_FEATURE_COUNT),
        gate_weights=np.zeros(EXPERT_COUNT),
        likelihoods=np.zeros(EXPERT_COUNT),
        bandwidth_gradients=np.zeros(EXPERT_COUNT),
        symbol_weights=np.zeros(max_symbol_count),
    )


@jit_forceinline
def get_confidence_index(expert: int, feature: int) -> int:
    """Return the index in `gate_features` of a neighbour expert's confidence feature."""
    return 1 + expert * CONFIDENCE_FEATURE_COUNT + feature


@jit_forceinline
def compute_tolerance(column: Record, match_tolerance: float) -> float:
    """Return the largest error with which a forecast of a continuous column is correct."""
    return max(0.5 if column.is_integer else 0.0, match_tolerance * column.value_range)


@jit
def evaluate_expert(
    mixture: MixtureWorkspace, expert: int, column: Record, bandwidth: float, value: float
) -> None:
    """Write the likelihood of `value` under the expert and under each of its samples, and the bandwidth gradient."""
    likelihood = MIN_LIKELIHOOD
    gradient = 0.0
    for index in range(mixture.sample_counts[expert]):
        error = mixture.samples[expert, index] - value
        kernel_base = 2 + (error / bandwidth) ** 2
        if column.symbol_count > 0:
            mixture.sample_likelihoods[index] = 1.0 if error == 0 else 0.0
        else:
            mixture.sample_likelihoods[index] = 1 / (bandwidth * kernel_base * np.sqrt(kernel_base))
        weighted_likelihood = mixture.sample_weights[expert, index] * mixture.sample_likelihoods[index]
        likelihood += weighted_likelihood
        gradient += weighted_likelihood * (2 - 6 / kernel_base)
    mixture.likelihoods[expert] = likelihood
    mixture.bandwidth_gradients[expert] = gradient / likelihood


@jit
def compute_expert_mass(
    mixture: MixtureWorkspace, expert: int, column: Record, bandwidth: float, value: float, tolerance: float
) -> float:
    """Return an expert's probability of the symbol `value`, or of being within `tolerance` of a continuous one."""
    mass = 0.0
    for index in range(mixture.sample_counts[expert]):
        error = mixture.samples[expert, index] - value
        weight = mixture.sample_weights[expert, index]
        if column.symbol_count > 0:
            mass += weight if error == 0 else 0.0
        else:  # the kernel's distribution function is (1 + t / sqrt(2 + t**2)) / 2
            upper = (error + tolerance) / bandwidth
            lower = (error - tolerance) / bandwidth
            mass += weight * (upper / np.sqrt(2 + upper**2) - lower / np.sqrt(2 + lower**2)) / 2
    return mass


@jit
def compute_mixture_mass(
    mixture: MixtureWorkspace,
    experts: RecordArray,
    marginals: Marginals,
    channel: int,
    column: Record,
    value: float,
    tolerance: float,
) -> float:
    """Like `compute_expert_mass`, for the whole mixture."""
    mass = 0.0
    sampled_expert_count = EXPERT_COUNT
    if column.symbol_count > 0:
        mass = mixture.gate_weights[MARGINAL_EXPERT] * compute_symbol_probability(marginals, channel, value)
        sampled_expert_count = MARGINAL_EXPERT
    for expert in range(sampled_expert_count):
        expert_mass = compute_expert_mass(
            mixture, expert, column, experts[expert].bandwidth, value, tolerance
        )
        mass += mixture.gate_weights[expert] * expert_mass
    return mass


@jit
def find_mode(mixture: MixtureWorkspace, marginals: Marginals, channel: int, column: Record) -> float:
    """Return the most probable symbol."""
    for expert in range(MARGINAL_EXPERT):
        for index in range(mixture.sample_counts[expert]):
            symbol_index = int(mixture.samples[expert, index] - column.low)
            weight = mixture.gate_weights[expert] * mixture.sample_weights[expert, index]
            mixture.symbol_weights[symbol_index] += weight
    mode = marginals.modes[channel]
    max_probability = -1.0
    for expert in range(EXPERT_COUNT):
        for index in range(mixture.sample_counts[expert]):
            symbol = mixture.samples[expert, index]
            symbol_index = int(symbol - column.low)
            probability = mixture.gate_weights[MARGINAL_EXPERT] * compute_symbol_probability(
                marginals, channel, symbol
            )
            probability += mixture.symbol_weights[symbol_index]
            mixture.symbol_weights[symbol_index] = 0
            if probability > max_probability:
                mode = symbol
                max_probability = probability
    return mode


@jit
def predict_bitwise(mixture: MixtureWorkspace, column: Record, actual: float) -> tuple[float, float, float]:
    """Take a majority vote on each bit. Returns the symbol, its probability, and the probability of `actual`."""
    symbol_index = 0
    probability = actual_probability = 1.0
    bit = 1
    while bit < column.symbol_count:
        bit_probability = mixture.gate_weights[MARGINAL_EXPERT] / 2
        for expert in range(MARGINAL_EXPERT):
            for index in range(mixture.sample_counts[expert]):
                if int(mixture.samples[expert, index] - column.low) & bit:
                    bit_probability += mixture.gate_weights[expert] * mixture.sample_weights[expert, index]
        if bit_probability > 0.5 and symbol_index + bit < column.symbol_count:
            symbol_index += bit
            probability *= bit_probability
        else:
            probability *= 1 - bit_probability
        actual_probability *= bit_probability if int(actual - column.low) & bit else 1 - bit_probability
        bit *= 2
    return column.low + symbol_index, probability, actual_probability


@jit
def find_median(mixture: MixtureWorkspace) -> float:
    """Return the weighted median of all samples, by bisection. Each pass narrows the bounds to samples."""
    low = -np.inf
    high = np.inf
    pivot = mixture.samples[MARGINAL_EXPERT, 0]
    while low < high:
        weight_below = 0.0
        max_below = max_sample = -np.inf
        min_above = min_sample = np.inf
        for expert in range(EXPERT_COUNT):
            for index in range(mixture.sample_counts[expert]):
                sample = mixture.samples[expert, index]
                weight = mixture.gate_weights[expert] * mixture.sample_weights[expert, index]
                # Conditional expressions compile without branches, which would be unpredictable here.
                is_below = sample <= pivot
                weight_below += weight if is_below else 0.0
                max_below = max(max_below, sample if is_below else max_below)
                min_above = min(min_above, min_above if is_below else sample)
                min_sample = min(min_sample, sample)
                max_sample = max(max_sample, sample)
        if weight_below >= 0.5:
            low = max(low, min_sample)
            high = max_below
        else:
            low = min_above
            high = min(high, max_sample)
        midpoint = (low + high) / 2
        pivot = midpoint if midpoint < high else low
    return low

"""Random sampling for rules. Each environment has its own SplitMix64 generator, in `state.rng_state`."""

import math

import numpy as np

from predictive_agent._utils.arrays import Record
from predictive_agent.envs.base.rules import rule


@rule
def sample_bits(state: Record) -> np.uint64:
    """Advance the generator, and return its next 64 bits."""
    state.rng_state += np.uint64(0x9E3779B97F4A7C15)
    bits = state.rng_state
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@rule
def uniform(state: Record, low: float, high: float) -> float:
    """Sample a float uniformly from [`low`, `high`)."""
    return low + (high - low) * float(sample_bits(state) >> np.uint64(11)) * 2.0**-53


@rule
def below(state: Record, count: int) -> int:
    """Sample an integer uniformly from [0, `count`)."""
    return int(uniform(state, 0.0, count))


@rule
def sample_normal(state: Record) -> float:
    """Sample from the standard normal distribution, by the Box-Muller transform."""
    radius = math.sqrt(-2 * math.log(1 - uniform(state, 0.0, 1.0)))
    return radius * math.cos(uniform(state, 0.0, 2 * math.pi))

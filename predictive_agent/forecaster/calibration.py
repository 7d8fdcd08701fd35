"""Online Platt scaling, which corrects a continuous channel's probabilities for the assumed kernel shape."""

import numpy as np

from predictive_agent._utils.arrays import Record
from predictive_agent._utils.jit import jit, jit_forceinline

INTERCEPT, SLOPE = range(2)

CALIBRATOR_DTYPE = np.dtype(
    [
        ("coefficients", np.float64, 2),  # of the linear correction that is added to the log odds
        ("squared_gradient_sums", np.float64, 2),
    ]
)


@jit_forceinline
def _compute_log_odds(probability: float) -> float:
    return np.log((probability + 1e-6) / (1 - probability + 1e-6))


@jit_forceinline
def calibrate_probability(calibrator: Record, probability: float) -> float:
    log_odds = _compute_log_odds(probability)
    coefficients = calibrator.coefficients
    return 1 / (1 + np.exp(-log_odds - coefficients[INTERCEPT] - coefficients[SLOPE] * log_odds))


@jit
def update_calibrator(calibrator: Record, probability: float, is_correct: bool, learning_rate: float) -> None:
    """Take an AdaGrad step on the log likelihood of `is_correct`, given the uncalibrated `probability`."""
    error = (1.0 if is_correct else 0.0) - calibrate_probability(calibrator, probability)
    for index in range(2):
        gradient = error * _compute_log_odds(probability) if index == SLOPE else error
        calibrator.squared_gradient_sums[index] += gradient**2
        deviation = np.sqrt(calibrator.squared_gradient_sums[index] + 1)
        calibrator.coefficients[index] += learning_rate * gradient / deviation

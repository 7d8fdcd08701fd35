"""With 20 noise channels, accuracy falls by under 2 points, and all 20 rank below every relevant input."""

import sys
from typing import Any

import numpy as np
from gymnasium import spaces

from predictive_agent import Forecaster

ROW_COUNT = 5_000
SYMBOL_COUNT = 4
INPUT_LAGS = (1, 2, 3)  # of channels 1, 2 and 3
FIRST_NOISE_CHANNEL = 1 + len(INPUT_LAGS)
NOISE_CHANNEL_COUNT = 20
RULE_PROBABILITY = 0.9
MAX_ACCURACY_LOSS = 2  # in percentage points


def generate_rows(rng: np.random.Generator) -> np.ndarray:
    """Return random symbols of shape (row, channel). Channel 0 is usually a function of the lagged inputs."""
    rows = rng.integers(SYMBOL_COUNT, size=(ROW_COUNT, FIRST_NOISE_CHANNEL + NOISE_CHANNEL_COUNT))
    lookup_table = rng.integers(SYMBOL_COUNT, size=[SYMBOL_COUNT] * len(INPUT_LAGS))
    lagged_inputs = tuple(np.roll(rows[:, channel], lag) for channel, lag in enumerate(INPUT_LAGS, start=1))
    rows[:, 0] = np.where(rng.random(ROW_COUNT) < RULE_PROBABILITY, lookup_table[lagged_inputs], rows[:, 0])
    return rows


def evaluate_forecaster(rows: np.ndarray, **options: Any) -> tuple[float, list[float]]:
    """Return the accuracy on channel 0 over the second half, in percent, and each channel's importance."""
    forecaster = Forecaster(spaces.MultiDiscrete([SYMBOL_COUNT] * rows.shape[1]), **options)
    is_correct = forecaster.observe_many(rows).values[:, 0] == rows[:, 0]
    return 100 * is_correct[ROW_COUNT // 2 :].mean(), list(forecaster.significance().values())


def main(seed: int = 0) -> int:
    rows = generate_rows(np.random.default_rng(seed))
    clean_accuracy, _ = evaluate_forecaster(rows[:, :FIRST_NOISE_CHANNEL])
    noisy_accuracy, importances = evaluate_forecaster(rows)
    print(f"accuracy {clean_accuracy:.1f}% without noise and {noisy_accuracy:.1f}% with it")
    ablated_accuracy, _ = evaluate_forecaster(rows, learn_weights=False, templates=False)
    print(f"with no learned weights or trees, {ablated_accuracy:.1f}%")

    min_input_importance = min(importances[1:FIRST_NOISE_CHANNEL])
    max_noise_importance = max(importances[FIRST_NOISE_CHANNEL:])
    print(
        f"bits saved by the weakest relevant input {min_input_importance:.3f}, "
        f"by the strongest noise channel {max_noise_importance:.3f}"
    )
    accuracy_loss = clean_accuracy - noisy_accuracy
    print(f"points lost to {NOISE_CHANNEL_COUNT} noise channels: {accuracy_loss:.1f}")
    return 0 if accuracy_loss < MAX_ACCURACY_LOSS and max_noise_importance < min_input_importance else 1


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))

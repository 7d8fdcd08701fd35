"""After 300 rows of a point bouncing in a square, at least 95% of unseen rows are forecast exactly."""

import sys

import numpy as np
from gymnasium import spaces

from predictive_agent import Forecaster

GRID_SIZE = 40
TRAINING_ROWS = 300
TEST_TRAJECTORIES = 10  # one trajectory soon repeats, so unseen rows need new trajectories
TEST_TRAJECTORY_ROWS = 100
MIN_ACCURACY = 0.95


def generate_trajectory(rng: np.random.Generator, row_count: int) -> np.ndarray:
    """Return positions of shape (row_count, 2). The velocity is not observed."""
    period = 2 * GRID_SIZE - 2
    phases = rng.integers(period, size=2) + np.arange(row_count)[:, None]
    return np.abs(phases % period - (GRID_SIZE - 1))


def main(seed: int = 0) -> int:
    rng = np.random.default_rng(seed)
    forecaster = Forecaster(spaces.MultiDiscrete([GRID_SIZE, GRID_SIZE]))
    training_rows = generate_trajectory(rng, TRAINING_ROWS)
    forecaster.observe_many(training_rows)
    seen_rows = set(map(tuple, training_rows))
    is_exact = []
    for _ in range(TEST_TRAJECTORIES):
        # The first two rows of a trajectory count too, although they are unpredictable.
        for timestep, row in enumerate(generate_trajectory(rng, TEST_TRAJECTORY_ROWS)):
            if tuple(row) not in seen_rows:
                is_exact.append((forecaster.forecast().values[0] == row).all())
            seen_rows.add(tuple(row))
            forecaster.observe(row, start=timestep == 0)
    accuracy = np.mean(is_exact)
    print(f"of {len(is_exact)} unseen rows, forecast exactly: {accuracy:.1%}")
    return 0 if accuracy >= MIN_ACCURACY else 1


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))

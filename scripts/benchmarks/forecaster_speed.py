"""Time the default forecaster and the analyser through their public interfaces, and measure calibration.

Times are CPU times after compilation. The calibration error is the mean gap between stated probability and the
fraction of correct forecasts, over ten bins, after the first quarter of the stream.
"""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import spaces

from predictive_agent import Forecaster
from predictive_agent.memory import Analyser, Dictionary


def measure_microseconds(function: Callable[[Any], object], items: Any) -> float:
    start = time.process_time()
    for item in items:
        function(item)
    return 1e6 * (time.process_time() - start) / len(items)


def measure_stream(name: str, rows: np.ndarray) -> str:
    is_continuous = rows.dtype.kind == "f"
    size = rows.shape[1]
    space = spaces.Box(-np.inf, np.inf, (size,)) if is_continuous else spaces.MultiDiscrete([32] * size)
    forecaster = Forecaster(space)
    analyser = Analyser(Dictionary(space))
    start = time.process_time()
    values, probabilities, _ = forecaster.observe_many(rows)
    times = [
        1e6 * (time.process_time() - start) / len(rows),
        measure_microseconds(forecaster.observe, rows[:100]),
        measure_microseconds(forecaster.forecast, [1] * 100),
        measure_microseconds(analyser.step, rows[:4_000]),
    ]
    tolerances = np.ptp(rows, axis=0) / 32 if is_continuous else 0
    is_correct = (abs(values - rows) <= tolerances)[len(rows) // 4 :].ravel()
    probabilities = probabilities[len(rows) // 4 :].ravel()
    error = abs(
        np.bincount((probabilities * 10).astype(int).clip(0, 9), is_correct - probabilities)
    ).sum() / len(is_correct)
    return f"| {name} | {len(rows):,} | " + " | ".join(f"{t:,.0f}" for t in times) + f" | {error:.3f} |"


def main() -> None:
    rng = np.random.default_rng(0)
    phrases = rng.integers(32, size=(40, 10))[rng.integers(40, size=10_000)].reshape(-1, 1)
    waves = np.sin(np.arange(4_000)[:, None] * rng.uniform(0.05, 0.5, 24)) + rng.normal(0, 0.05, (4_000, 24))
    measure_stream("compiling", waves[:200, :1])
    print("| stream | rows | `observe_many` | `observe` | `forecast` | `Analyser.step` | calibration error |")
    print("| --- " * 7 + "|")
    for rows in (phrases[:4_000], phrases):
        print(measure_stream("phrases, 1 channel", rows))
    for size in (1, 8, 24):
        print(measure_stream(f"noisy waves, {size} channel{'s' if size > 1 else ''}", waves[:, :size]))


if __name__ == "__main__":
    main()

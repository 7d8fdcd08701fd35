"""Speed and accuracy of the full scan, each search strategy, and the trees. The 3-row filter cuts work tenfold.

Work is measured twice: as full comparisons, and as CPU time, which includes the filter itself.
"""

import sys
import time
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from predictive_agent import Forecaster

ROW_COUNT = 12_000
SYMBOL_COUNT = 32
PHRASE_COUNT = 40
CORRUPTION_PROBABILITY = 0.02
MIN_SPEEDUP = 10
SEARCH_STRATEGIES = ("none", "shortlist", "filter", "active", "reuse", "sample", "bits")
VARIANTS: dict[str, dict[str, Any]] = {
    **{strategy: {"short_cut": strategy, "templates": False} for strategy in SEARCH_STRATEGIES},
    "templates alone": {"scan": False},
    "the default": {},
}


class Measurement(NamedTuple):
    """Means per row."""

    accuracy: float
    bits: float
    comparisons: float
    microseconds: float


def generate_rows(rng: np.random.Generator) -> np.ndarray:
    """Return phrases of 6 to 20 symbols in random order, with some symbols corrupted, of shape (ROW_COUNT,)."""
    phrases = [rng.integers(SYMBOL_COUNT, size=length) for length in rng.integers(6, 21, PHRASE_COUNT)]
    rows = np.concatenate([phrases[index] for index in rng.integers(PHRASE_COUNT, size=ROW_COUNT)])[
        :ROW_COUNT
    ]
    is_corrupted = rng.random(ROW_COUNT) < CORRUPTION_PROBABILITY
    return np.where(is_corrupted, rng.integers(SYMBOL_COUNT, size=ROW_COUNT), rows)


def measure_variant(rows: np.ndarray, options: dict[str, Any]) -> Measurement:
    """Measure a forecaster over the second half of `rows`."""
    warmup_rows, test_rows = np.split(rows, 2)
    forecaster = Forecaster(spaces.Discrete(SYMBOL_COUNT), **options)
    forecaster.observe_many(warmup_rows)
    initial_comparisons = forecaster.compared
    start_time = time.process_time()
    predictions = forecaster.observe_many(test_rows)
    elapsed_seconds = time.process_time() - start_time
    return Measurement(
        accuracy=(predictions.values[:, 0] == test_rows).mean(),
        bits=float(predictions.bits.mean()),
        comparisons=(forecaster.compared - initial_comparisons) / len(test_rows),
        microseconds=1e6 * elapsed_seconds / len(test_rows),
    )


def main(seed: int = 0) -> int:
    rows = generate_rows(np.random.default_rng(seed))
    Forecaster(spaces.Discrete(SYMBOL_COUNT)).observe_many(rows[:500])  # compile before timing
    print(f"over the last {ROW_COUNT // 2:,} of {ROW_COUNT:,} rows")
    print("variant          accuracy   bits  compared    µs/row")
    measurements = {}
    for name, options in VARIANTS.items():
        measurements[name] = measure_variant(rows, options)
        accuracy, bits, comparisons, microseconds = measurements[name]
        print(f"{name:16} {accuracy:8.1%} {bits:6.2f} {comparisons:9.0f} {microseconds:9.1f}")
    comparison_ratio = measurements["none"].comparisons / measurements["filter"].comparisons
    time_ratio = measurements["none"].microseconds / measurements["filter"].microseconds
    print(f"the filter cuts comparisons {comparison_ratio:.0f}-fold, and time {time_ratio:.0f}-fold")
    return 0 if min(comparison_ratio, time_ratio) >= MIN_SPEEDUP else 1


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))

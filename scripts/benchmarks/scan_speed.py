"""Time the scan of a million rows of 8 byte channels with a window of 4, beside in-place uint8 NumPy.

Times are CPU times, each the best of many alternating rounds. Exits with 1 if the scan is under 5 times as fast.
"""

import sys
import time
from collections.abc import Callable

import numpy as np

from predictive_agent.regression.nearest_neighbors import Probes, score_matches

ROWS, CHANNELS, WINDOW, TARGET = 1_000_000, 8, 4, 5


def measure_best_times(functions: list[Callable[[], object]], rounds: int, repeats: int) -> list[float]:
    times = np.empty((rounds, len(functions)))
    for round_index, index in np.ndindex(times.shape):
        start = time.process_time()
        for _ in range(repeats):
            functions[index]()
        times[round_index, index] = (time.process_time() - start) / repeats
    return list(times.min(axis=0))


def main() -> int:
    columns = np.random.default_rng(0).integers(0, 256, (CHANNELS, ROWS), np.uint8)
    channels, lags = np.divmod(np.arange(CHANNELS * WINDOW), WINDOW)
    query = columns[:, -WINDOW:].ravel()
    position_count = ROWS - WINDOW
    probes = Probes(channels * ROWS + lags, query, query, np.ones_like(query))
    scores, numpy_scores, equal = (
        np.empty(position_count, np.uint8),
        np.empty(position_count, np.uint8),
        np.empty(position_count, bool),
    )

    def run_scan() -> None:
        score_matches(columns.ravel(), probes, len(query), scores)

    def run_numpy() -> None:
        numpy_scores.fill(0)
        for channel, lag, value in zip(channels, lags, query, strict=True):
            np.equal(columns[channel, lag : lag + position_count], value, out=equal)
            np.add(numpy_scores, equal.view(np.uint8), out=numpy_scores)

    scan_seconds, numpy_seconds, read_seconds = measure_best_times([run_scan, run_numpy, columns.max], 60, 10)
    if not np.array_equal(scores, numpy_scores):
        raise AssertionError("the scan and NumPy disagree")
    large = np.ones(512_000_000, np.uint8)
    bandwidth = large.size / measure_best_times([large.max], 5, 1)[0]
    rate = columns.size / scan_seconds
    print(
        f"scan {scan_seconds * 1e3:.3f} ms, NumPy {numpy_seconds * 1e3:.3f} ms; the scan reads {rate / 1e9:.0f} GB/s"
    )
    print(
        f"that is {rate / bandwidth:.0%} of one core's memory bandwidth ({bandwidth / 1e9:.0f} GB/s over 512 MB)"
    )
    print(
        f"and {read_seconds / scan_seconds:.0%} of the speed of merely reading the same 8 MB, which fit in the cache"
    )
    print(f"{numpy_seconds / scan_seconds:.1f} times in-place NumPy")
    return int(numpy_seconds / scan_seconds < TARGET)


if __name__ == "__main__":
    sys.exit(main())

"""The nearest-neighbour kernels against reference implementations."""

import numpy as np
import pytest

from predictive_agent.regression.nearest_neighbors import (
    BLOCK_SIZE,
    Probes,
    compute_window_similarities,
    score_matches,
    select_top_k,
    update_match_trace,
)


@pytest.mark.parametrize(
    ("position_count", "probe_count"), [(0, 3), (1, 0), (77, 1), (300, 7), (2 * BLOCK_SIZE + 5, 8)]
)
def test_score_sums_the_weights_of_matching_probes(position_count, probe_count):
    rng = np.random.default_rng(position_count)
    columns = rng.integers(256, size=position_count + 50, dtype=np.uint8)
    low, high = np.sort(rng.integers(256, size=(2, 10), dtype=np.uint8), axis=0)
    probes = Probes(rng.integers(50, size=10), low, high, rng.integers(30, size=10, dtype=np.uint8))
    scores = np.ones(position_count, np.uint8)
    score_matches(columns, probes, probe_count, scores)
    values = columns[probes.offsets[:probe_count] + np.arange(position_count)[:, None]]
    is_match = (low[:probe_count] <= values) & (values <= high[:probe_count])
    assert np.array_equal(scores, is_match @ probes.weights[:probe_count])


@pytest.mark.parametrize("size", [0, 5, 64, 1_000, BLOCK_SIZE + 300])
@pytest.mark.parametrize("score_range", [(0, 1), (0, 4), (0, 256), (254, 256)])
def test_top_k_selects_the_highest_scores_and_the_latest_ties(size, score_range):
    scores = np.random.default_rng(size).integers(*score_range, size, np.uint8)
    selected = np.zeros(64, np.int64)
    count = select_top_k(scores, selected)
    assert sorted(selected[:count]) == sorted(np.argsort(scores, kind="stable")[-64:])


@pytest.mark.parametrize("rate_exponent", [0, 3, 7])
def test_match_trace_is_an_exponential_moving_average(rate_exponent):
    rng = np.random.default_rng(0)
    trace = np.zeros(40, np.uint16)
    expected = np.zeros(40)
    for matches in rng.integers([0] * 39 + [255], 256, (2_000, 40)).astype(np.uint8):
        update_match_trace(trace, matches, rate_exponent)
        expected += (matches / 255 - expected) / 2**rate_exponent
    assert trace / 65_535 == pytest.approx(expected, abs=0.004)


def test_window_similarities_follow_interleaved_episodes():
    rng = np.random.default_rng(0)
    columns = rng.integers(3, size=(2, 60)).astype(np.float32)
    window = rng.integers(3, size=(4, 2)).astype(np.float32)
    previous_rows = np.where(rng.random(60) < 0.2, -1, np.arange(60) - 3).clip(-1).astype(np.int32)
    weights = np.array([1, 0.25], np.float32)

    def compute_similarity(row, lag=0):
        if row < 0 or lag == len(window):
            return 0
        return (columns[:, row] == window[lag]) @ weights + compute_similarity(previous_rows[row], lag + 1)

    similarities = compute_window_similarities(columns, previous_rows, window, np.zeros(2), weights)
    assert similarities.tolist() == list(map(compute_similarity, range(60)))

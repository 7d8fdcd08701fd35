import numpy as np
import pytest

from predictive_agent.buffer.replay_buffer import ReplayBuffer
from predictive_agent.memory.matching import find_successors


@pytest.mark.parametrize("require_alignment", [False, True])
@pytest.mark.parametrize("length", range(4))
def test_find_successors_matches_reference(require_alignment, length):
    values, is_segment_start = np.random.default_rng(length).integers(2, size=(2, 90))
    buffer = ReplayBuffer(1, 256)
    for row in range(90):
        buffer.append(values[row : row + 1].astype(float), row - 1, int(is_segment_start[row]))
    segment = values[:length]
    successors = np.zeros(64, np.int64)

    match_count, agreement = find_successors(
        buffer.get_rows(),
        segment[:, None].astype(np.float64),
        np.array([0.5]),
        require_alignment,
        False,
        successors,
    )

    newest_first = range(89, max(length, 1) - 1, -1)
    expected = [row for row in newest_first if np.array_equal(values[row - length : row], segment)]
    if require_alignment and length > 0:
        expected = [row for row in expected if is_segment_start[row - length]]
    expected = expected[:64]
    assert successors[:match_count].tolist() == expected
    is_pair_equal = [values[row] == values[other] for row in expected for other in expected if row != other]
    assert agreement == pytest.approx(np.mean(is_pair_equal))

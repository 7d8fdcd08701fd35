from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from predictive_agent.vision import Feedback, rivalry, winner


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(-5, 1_000), min_size=1, max_size=60), st.sampled_from([1e-300, 1e-3, 1e300]))
def test_inhibition_selects_first_maximum_and_reactivates_no_unit(strengths, scale):
    scaled_strengths = scale * np.array(strengths)
    for activities, next_activities in pairwise(rivalry(scaled_strengths)):
        assert not next_activities[activities == 0].any()
    assert winner(scaled_strengths) == (np.argmax(strengths) if max(strengths) > 0 else None)


def test_weak_units_are_eliminated_first():
    active_units = [np.flatnonzero(activities).tolist() for activities in rivalry([0.2, 0.98, 1.0, 0.6])]
    assert active_units[0] == [0, 1, 2, 3]
    assert [1, 2] in active_units
    assert active_units[-1] == [2]


@pytest.mark.parametrize("strengths", [[], [1, np.nan], [np.inf]])
def test_invalid_strengths_are_rejected(strengths):
    with pytest.raises(ValueError, match="finite numbers"):
        winner(strengths)


def test_feedback_halves_in_its_half_life():
    feedback = Feedback(2, half_life=4)
    feedback.hold(0)
    outputs = [feedback.step([8, 3]) for _ in range(8)]
    assert outputs[3] == pytest.approx([4, 3])
    assert outputs[7] == pytest.approx([6, 3])
    with pytest.raises(ValueError, match="shape"):
        feedback.step([1, 2, 3])


def test_feedback_rotates_the_winner():
    feedback = Feedback(3, half_life=3)
    winners = []
    for _ in range(4):
        winners.append(winner(feedback.step([0.8, 1.0, 0.6])))
        feedback.hold(winners[-1])
    assert winners == [1, 0, 2, 1]

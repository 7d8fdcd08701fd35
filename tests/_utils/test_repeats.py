import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from predictive_agent._utils.repeats import find_previous_occurrences


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.lists(st.integers(0, 5)))
def test_previous_occurrence_is_the_latest_equal_key(keys):
    expected = [max((j for j in range(i) if keys[j] == key), default=-1) for i, key in enumerate(keys)]
    assert find_previous_occurrences(np.array(keys, np.int64)).tolist() == expected

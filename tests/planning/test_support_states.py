import itertools

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from predictive_agent.planning.support_states import (
    BISECTION_STEP_COUNT,
    LOG2_CELL_WIDTH_BOUNDS,
    compute_inverse_stds,
    thin_states,
)


def select_first_in_each_cell(points, cell_width):
    first_indices = {}
    for index, cell in enumerate(np.floor(points / cell_width).tolist()):
        first_indices.setdefault(tuple(cell), index)
    return set(first_indices.values())


@settings(derandomize=True, deadline=None, max_examples=15)
@given(st.integers(0, 999), st.integers(1, 4), st.integers(20, 100))
def test_thinning_keeps_one_state_per_cell_of_the_finest_grid_that_fits(seed, feature_count, max_count):
    """The cell count is not monotonic in the width, so any grid is accepted whose next finer one is too large."""
    rng = np.random.default_rng(seed)
    states = (rng.normal(size=(150, feature_count)) * rng.uniform(1, 20, feature_count)).astype(np.float32)
    inverse_stds = compute_inverse_stds(states)
    cell_widths = 2 ** np.linspace(*LOG2_CELL_WIDTH_BOUNDS, 2**BISECTION_STEP_COUNT + 1)
    selections = [select_first_in_each_cell(states * inverse_stds, width) for width in cell_widths]
    accepted = [
        sorted(states[list(coarser)].tolist())
        for finer, coarser in itertools.pairwise(selections)
        if len(coarser) <= max_count < len(finer)
    ]
    assert sorted(thin_states(states, inverse_stds, max_count).tolist()) in accepted


def test_states_within_the_limit_are_all_kept():
    states = np.zeros((5, 2), np.float32)
    assert np.array_equal(thin_states(states, np.ones(2, np.float32), 5), states)


def test_first_states_are_kept_if_no_grid_is_coarse_enough():
    states = 100 * np.arange(20, dtype=np.float32).reshape(10, 2)
    assert np.array_equal(thin_states(states, np.ones(2, np.float32), 4), states[:4])

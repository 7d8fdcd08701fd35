import pytest

from predictive_agent.baselines.benchmark.results import find_threshold_checkpoint
from predictive_agent.baselines.reporting.statistics import (
    Cost,
    aggregate_cost,
    compute_confidence_interval,
    compute_iqm,
)


@pytest.mark.parametrize(
    ("returns", "final_return", "expected_steps"),
    [
        ([0, 1, 1, 0], 0, 200),
        ([1, 0, 1, 1], 1, 400),  # the first checkpoint is not confirmed
        ([0, 0, 1], 1, 400),
        ([0, 0, 1], 0.9, None),
        ([0, 0, 0.9], 1, None),
    ],
)
def test_threshold_must_be_confirmed_by_the_next_evaluation(
    make_result, returns, final_return, expected_steps
):
    checkpoint = find_threshold_checkpoint(make_result(returns, final_return))
    assert (checkpoint and checkpoint.steps) == expected_steps


def test_censored_run_counts_its_budget_and_gives_a_lower_bound(make_result):
    results = [make_result([1, 1, 1]), make_result([0, 0, 0])]
    assert aggregate_cost(results, "steps") == Cost(250, is_lower_bound=True)
    assert aggregate_cost(results, "seconds") == Cost(2.5, is_lower_bound=True)


def test_trimmed_censored_run_gives_no_bound(make_result):
    results = [make_result([0, 1, 1])] * 3 + [make_result([0, 0, 0])]
    assert aggregate_cost(results, "steps") == Cost(200, is_lower_bound=False)


def test_iqm_ignores_outliers_and_lies_in_its_confidence_interval():
    values = [-1000, 1, 2, 3, 4, 5, 6, 1000]
    low, high = compute_confidence_interval(values)
    assert low < compute_iqm(values) == 3.5 < high
    assert compute_confidence_interval([2, 2, 2]) == (2, 2)

import pytest

from predictive_agent.baselines.reporting.markdown import format_markdown_table
from predictive_agent.baselines.reporting.statistics import Cost
from predictive_agent.baselines.reporting.tables import build_tables, format_ratio


@pytest.mark.parametrize(
    ("numerator_is_bound", "denominator_is_bound", "expected"),
    [(False, False, "4.00"), (True, False, "> 4.00"), (False, True, "< 4.00"), (True, True, "?")],
)
def test_ratio_is_marked_as_a_lower_or_upper_bound(numerator_is_bound, denominator_is_bound, expected):
    assert format_ratio(Cost(8, numerator_is_bound), Cost(2, denominator_is_bound)) == expected


def parse_markdown_rows(tables):
    text = "".join(map(format_markdown_table, tables))
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in text.splitlines()]


def test_tables_show_both_wins_and_losses(make_result):
    successful_returns = [1, 1, 1]
    censored_returns = [0, 0, 0.5]
    results = [
        make_result(successful_returns, agent="predictive", task="Won-v0"),
        make_result(censored_returns, task="Won-v0"),
        make_result(censored_returns, agent="predictive", task="Lost-v0"),
        make_result(successful_returns, task="Lost-v0"),
    ]
    rows = parse_markdown_rows(build_tables(results))
    assert ["Won-v0", "ppo", "0.50", "one seed", "400", "4.0", "0.5", "0.2"] in rows
    assert ["Won-v0", "ppo", "1", "0/1", "> 400", "", "> 4.00", "> 4.00", "> 4.00"] in rows
    assert ["Lost-v0", "ppo", "1", "1/1", "100", "one seed", "< 0.25", "1.00", "< 0.25"] in rows


def test_first_agent_is_compared_with_the_best_baseline_of_each_task(make_result):
    curves = {
        "A-v0": {"predictive": [1, 1], "ppo": [0, 0, 0, 1], "dqn": [0, 1], "a2c": [0], "reference": [1, 1]},
        "B-v0": {"predictive": [1, 1], "ppo": [0, 0, 0, 0.5], "dqn": [0], "rmax": [1, 1]},
    }
    results = [
        make_result(returns, agent=agent, task=task)
        for task in curves
        for agent, returns in curves[task].items()
    ]
    assert [row[:5] for row in build_tables(results)[0].rows] == [
        ["A-v0", "dqn", "200", "100", "2.00"],
        ["B-v0", "ppo", "> 800", "100", "> 8.00"],
        ["geometric mean", "", "> 400", "100", "> 4.00"],
    ]


def test_task_without_threshold_has_returns_only(make_result):
    rows = [
        row
        for row in parse_markdown_rows(build_tables([make_result([3, 4], threshold=None)]))
        if "ppo" in row
    ]
    assert [row[2] for row in rows] == ["4.00", "1"]  # its return, and its number of seeds

import json
from dataclasses import replace

import gymnasium as gym
import pytest

from predictive_agent._utils.files import replace_atomically
from predictive_agent.baselines.benchmark.results import Result, get_library_versions
from predictive_agent.baselines.errors import UsageError


def test_result_round_trips_through_its_file(make_result, tmp_path):
    result = make_result([0, 1])
    path = tmp_path / "result.json"
    result.write(path)
    assert Result.read(path) == result
    assert json.loads(path.read_text())["curve"][1] == {"steps": 200, "seconds": 2, "mean_return": 1}
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("text", "cause"), [('{"format": 2}', "format 2"), ('{"format": 1}', "'run'"), ("{", "line 1"), ("3", "")]
)
def test_invalid_result_file_is_rejected_by_name(tmp_path, text, cause):
    (tmp_path / "invalid.json").write_text(text)
    with pytest.raises(UsageError, match=f"invalid.json.*{cause}"):
        Result.read(tmp_path / "invalid.json")


def test_budget_conflicts_but_an_unused_default_does_not(make_result):
    run = make_result([0, 1]).run
    assert run.list_conflicts(replace(run, task=replace(run.task, baseline_steps=7))) == []
    assert run.list_conflicts(replace(run, budget=7)) == ["budget was 7 and is now 200"]


def test_versions_include_installed_libraries():
    assert get_library_versions()["gymnasium"] == gym.__version__


def test_failed_write_keeps_the_old_file_and_leaves_no_other(tmp_path):
    path = tmp_path / "kept"
    path.write_text("old")
    with pytest.raises(OSError, match="disk"), replace_atomically(path) as temporary_path:
        temporary_path.write_text("half")
        raise OSError("the disk is full")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_early_stop_checkpoints_is_stored_as_hold(make_result):
    run = make_result([0, 1]).run
    run = replace(run, task=replace(run.task, early_stop_checkpoints=3))
    record = run.to_record()
    assert record["task"]["hold"] == 3
    assert "early_stop_checkpoints" not in record["task"]
    assert run.from_record(record) == run

import re
from pathlib import Path

import pandas as pd

from predictive_agent.baselines.benchmark.records import write_record
from predictive_agent.baselines.benchmark.results import Checkpoint, Result
from predictive_agent.baselines.benchmark.run_config import RunConfig
from predictive_agent.baselines.benchmark.store import get_result_path
from predictive_agent.baselines.tasks import BenchmarkSpec

MARKUP_NAME = "=<b>$\\x$|y"


def write_result(agent, seed, final_return, budget=200):
    run = RunConfig(BenchmarkSpec("Task-v0", threshold=1.0), agent, seed, budget, {"note": "</code>"})
    curve = [Checkpoint(100, 1.0 + seed, -1.0), Checkpoint(200, 2.0 + seed, final_return)]
    Result(run, curve, final_return, 0.0, 0.0, {"python": "3.11"}).write(get_result_path(Path(), run))


def test_report_is_rebuilt_from_results_and_escapes_names(run_command):
    write_record(Path("comparison.json"), {"runs": ["Task-v0 ppo seed 0", "Task-v0 ppo seed 2"]})
    for seed in (0, 1):
        write_result("ppo", seed, 1.0 + seed)
        write_result(MARKUP_NAME, seed, -2.0)
    assert run_command("report .").status == 0
    html = Path("report.html").read_text()
    assert "=&lt;b&gt;$\\x$|y" in html and MARKUP_NAME not in html and '"</code>' not in html
    assert "missing from the figures: Task-v0 ppo seed 2" in html
    assert re.findall(r'(?:src|href)="(.{14})', html) == ["data:image/png"] * 2
    assert r"=\<b>\$\\x\$\|y" in Path("tables.md").read_text()
    summary = pd.read_csv("summary.csv")[["agent", "return", "steps_to_threshold", "steps_is_bound"]]
    assert summary.values.tolist() == [["ppo", 1.5, 200, False], [f"'{MARKUP_NAME}", -2, 200, True]]
    assert len(pd.read_csv("curves.csv")) == 8


def test_conflicting_results_are_rejected(run_command):
    write_record(Path("comparison.json"), {"runs": []})
    write_result("ppo", 0, 1.0)
    write_result("ppo", 1, 1.0, budget=400)
    assert "with a different configuration: budget" in run_command("report .").err

import errno
import os
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from predictive_agent import Settings
from predictive_agent.baselines.benchmark import comparison
from predictive_agent.baselines.benchmark.directories import open_output_directory
from predictive_agent.baselines.benchmark.results import Result
from predictive_agent.cli.compare import CompareCommand

BROKEN_TASK_SOURCE = """
import gymnasium as gym

def make():
    raise RuntimeError("construction failed")

gym.register("Broken-v0", make)
"""

CUSTOM_AGENT_SOURCE = """
import os, pathlib, signal
import numpy as np

class ConstantAgent:
    steps = 0

    def __init__(self, env, seed, action=0):
        self.seed, self.action = seed, action

    def learn(self, steps, callback=None):
        self.steps += steps
        if self.seed == 1 and (signal_path := pathlib.Path("pending_signal")).exists():
            signal_number = int(signal_path.read_text())
            signal_path.unlink()
            os.kill(os.getppid(), signal_number)  # the process that started this worker
            signal.pause()

    def predict(self, observation, state=None, episode_start=None, deterministic=True):
        return np.full(len(observation), self.action), None
"""
SMALL_COMPARISON = "compare FrozenLake-v1 --agents random --steps 1 --env-args max_episode_steps=2"


def test_default_is_predictive_and_ppo_on_four_tasks_with_three_seeds():
    runs = CompareCommand().create_runs()
    assert len({str(run) for run in runs}) == len(runs) == 24
    assert {run.agent for run in runs} == {"predictive", "ppo"}
    assert {run.budget for run in runs if run.agent == "predictive"} == {8_000, 3_000, 1_500, 40_000}


def test_duplicate_tasks_and_agents_run_once():
    runs = CompareCommand(
        ("Pursuit-v0", "PredictiveAgent/Pursuit-v0"), (("random",), ("random",)), 1, threshold=5
    ).create_runs()
    assert [(str(run), run.task.threshold) for run in runs] == [("Pursuit-v0 random seed 0", 5)]


def test_comparison_stores_results_tables_and_figures(run_command):
    output = run_command(
        "compare TextParrot-v0 --agents predictive ppo random --seeds 2 --steps 200 --jobs 1 --out run"
    )
    assert output.status == 0
    results = [Result.read(path) for path in sorted(Path("run/results").iterdir())]
    assert [(result.run.agent, result.run.seed) for result in results] == [
        (agent, seed) for agent in ("ppo", "predictive", "random") for seed in (0, 1)
    ]
    assert results[0].run.settings["history"] > 1
    assert Settings(**results[2].run.settings) == Settings()
    assert "torch" in results[0].versions
    assert "steps to it" in output.out
    assert Path("run/tables.md").read_text() in output.out
    with Image.open("run/curves-steps.png") as image:
        assert image.format == "PNG"
    assert Path("run/report.html").read_text().count("data:image/gif") == 3


def test_failed_run_is_reported_and_the_others_continue(run_command, tmp_path, monkeypatch):
    (tmp_path / "broken_task.py").write_text(BROKEN_TASK_SOURCE)
    monkeypatch.syspath_prepend(tmp_path)
    output = run_command(
        "compare broken_task:Broken-v0 Pendulum-v1 --agents random --seeds 1 --steps 1 --jobs 1 --out run"
    )
    assert output.status == 1
    assert "Broken-v0 random seed 0 failed with RuntimeError: construction failed" in output.err
    assert "missing from the figures: Broken-v0 random seed 0" in output.out
    assert "broken_task.py" in Path("run/results/Broken-v0-random-seed-0.error.txt").read_text()
    assert Result.read(Path("run/results/Pendulum-v1-random-seed-0.json")).final_return < 0


@pytest.mark.parametrize(("signal_number", "status"), [(2, 130), (9, -9)], ids=["Ctrl-C", "kill"])
def test_same_command_resumes_and_keeps_finished_runs(run_command, executed_jobs, signal_number, status):
    Path("custom_agent.py").write_text(CUSTOM_AGENT_SOURCE)
    Path("pending_signal").write_text(str(signal_number))
    command_line = (
        "compare CartPole-v1 --agents custom_agent:ConstantAgent --set action=1 --seeds 2 --steps 5 --jobs 1"
    )
    # The output's pipes close only when the worker has ended too.
    stopped = subprocess.run(
        [sys.executable, "-m", "predictive_agent", *command_line.split()], capture_output=True
    )
    assert stopped.returncode == status, stopped.stderr
    (first,) = Path("runs").glob("*/results/*.json")
    content = first.read_bytes()
    assert run_command(command_line).status == 0
    assert [(run.seed, run.settings) for run in executed_jobs] == [(1, {"action": 1})]
    assert first.read_bytes() == content
    assert len(list(first.parent.glob("*.json"))) == 2


def test_finished_comparison_is_repeated_unless_its_directory_is_given(run_command, executed_jobs):
    for options in ("", "", "--out run", "--out run", "--out run --seeds 2"):
        assert run_command(f"{SMALL_COMPARISON} --seeds 1 {options}").status == 0
    assert [run.seed for run in executed_jobs] == [0, 0, 0, 1]


@pytest.mark.parametrize(
    ("changed_options", "expected_message"),
    [
        ("--steps 2", "budget was 1 and is now 2"),
        ("--set visits=2", "visits was 32 and is now 2"),
        ("--agents random --threshold 0", "threshold was 0.68"),
        ("--env-args is_slippery=false", "kwargs was"),
    ],
)
def test_conflicting_configuration_is_rejected(run_command, executed_jobs, changed_options, expected_message):
    command_line = f"{SMALL_COMPARISON.replace('random', 'rmax')} --seeds 1 --out run"
    run_command(command_line)
    output = run_command(f"{command_line} --seeds 2 {changed_options}")
    assert (output.status, len(executed_jobs)) == (2, 1)
    assert expected_message in output.err


def test_write_is_retried_while_the_disk_is_full(run_command, executed_jobs, monkeypatch):
    real_fsync = os.fsync
    failures = [OSError(errno.ENOSPC, "No space left on device")] * 2

    def fsync_or_fail(file):
        if executed_jobs and failures:
            raise failures.pop()
        real_fsync(file)

    monkeypatch.setattr(os, "fsync", fsync_or_fail)
    monkeypatch.setattr(comparison, "RETRY_INTERVAL_SECONDS", 0)
    output = run_command(f"{SMALL_COMPARISON} --seeds 2 --out run")
    assert (output.status, output.err.count("The disk is full"), len(executed_jobs)) == (0, 1, 2)
    assert len(list(Path("run/results").iterdir())) == 2


def test_directory_is_locked_during_a_comparison(run_command, executed_jobs):
    run_command(f"{SMALL_COMPARISON} --seeds 1 --out run")
    with open_output_directory(Path("run"), "", resume_files=("comparison.json",)):
        assert "Another command is writing to run" in run_command(f"{SMALL_COMPARISON} --out run").err


def test_repeated_list_options_all_count(run_command, executed_jobs):
    options = "--agents rmax --set rmax.visits=2 --set rmax.gamma=0.5 --env-args is_slippery=false --seeds 1"
    run_command(f"{SMALL_COMPARISON} {options}")
    random_run, rmax_run = executed_jobs
    assert (random_run.agent, rmax_run.settings["visits"], rmax_run.settings["gamma"]) == ("random", 2, 0.5)
    assert rmax_run.task.kwargs == {"max_episode_steps": 2, "is_slippery": False}


def test_unsupported_pairs_are_skipped_and_named(capsys):
    runs = CompareCommand(
        ("CartPole-v1", "Pendulum-v1"), (("dqn", "sac", "random"),), 1, steps=5, baseline_steps=7
    ).create_runs()
    assert [(run.agent, run.budget) for run in runs] == [("dqn", 7), ("random", 5), ("sac", 7), ("random", 5)]
    assert "sac does not support the Discrete actions of CartPole-v1" in capsys.readouterr().err


def test_tensorboard_gets_each_curve(run_command, executed_jobs):
    run_command(f"{SMALL_COMPARISON} --steps 200 --seeds 1 --tensorboard --out run")
    events = EventAccumulator("run/tensorboard/FrozenLake-v1-random-seed-0").Reload()
    assert [event.step for event in events.Scalars("eval/mean_reward")] == [128, 181, 200]


def test_early_stopping_applies_to_baselines_only(run_command, executed_jobs):
    command_line = (
        "compare CliffWalking-v1 --agents predictive rmax --seeds 1 --steps 3000 --hold 3 --out run"
    )
    run_command(f"{command_line} --env-args max_episode_steps=50")
    predictive_curve, rmax_curve = (Result.read(path).curve for path in sorted(Path("run/results").iterdir()))
    assert predictive_curve[-1].steps == 3_000 > rmax_curve[-1].steps
    assert [checkpoint.mean_return >= -13 for checkpoint in rmax_curve[-4:]] == [False, True, True, True]

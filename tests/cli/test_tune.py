import json
from pathlib import Path

import optuna
import pytest

from predictive_agent.baselines.agents import presets
from predictive_agent.baselines.agents.search_spaces import SEARCH_SPACES
from predictive_agent.baselines.benchmark import tuning
from predictive_agent.baselines.benchmark.results import Result

TUNE_COMMAND = (
    "tune CliffWalking-v1 --agents rmax --steps 1500 --seeds 1 --jobs 1 --env-args max_episode_steps=50"
)


def read_search(directory):
    return json.loads(Path(directory, "CliffWalking-v1-rmax.json").read_text())


def test_search_starts_from_the_preset_and_its_best_settings_are_used(run_command, executed_jobs):
    assert run_command(f"{TUNE_COMMAND} --trials 4 --set gamma=0.95 --out tuned").status == 0
    trials, settings = read_search("tuned")["trials"], read_search("tuned")["settings"]
    assert [list(trial["changes"]) for trial in trials] == [[], ["visits"], ["visits"], ["visits"]]
    assert {run.seed for job in executed_jobs for run in job.runs} == {10_000}
    best = tuning.find_best_trial([tuning.Trial(**trial) for trial in trials])._asdict()
    assert best["steps"] < 1_500
    assert settings == presets.DEFAULT_SETTINGS["rmax"] | {"gamma": 0.95} | best["changes"]
    run_command("train CliffWalking-v1 --agent rmax --steps 1 --tuned tuned --out run")
    run = Result.read(Path("run/result.json")).run
    assert (run.settings, run.origin) == (settings, "search of 4 trials")


def test_resumed_search_is_identical_and_rejects_conflicts(run_command, executed_jobs):
    for options in ("--trials 3 --out whole", "--trials 2 --out parts", "--trials 3 --out parts"):
        run_command(f"{TUNE_COMMAND} {options}")
    assert read_search("whole") == read_search("parts")
    assert len(executed_jobs) == 6
    assert "budget was 1500" in run_command(f"{TUNE_COMMAND} --trials 4 --steps 99 --out parts").err


def test_only_unpruned_trials_run_every_seed(run_command, executed_jobs, monkeypatch):
    seeds = []
    real_train_agent = tuning.train_agent
    monkeypatch.setattr(
        tuning, "train_agent", lambda run, **kwargs: seeds.append(run.seed) or real_train_agent(run, **kwargs)
    )
    monkeypatch.setattr(
        tuning, "_propose_overrides", lambda trial_index, *_: [{}, {"visits": 64}][trial_index]
    )
    run_command(f"{TUNE_COMMAND} --trials 2 --seeds 3 --out tuned")
    assert seeds == [10_000, 10_001, 10_002, 10_000]
    assert read_search("tuned")["settings"]["visits"] == 1


def test_best_trial_needs_the_minimum_improvement():
    trials = [tuning.Trial({"n": n}, steps) for n, steps in enumerate([None, 100, 97, 80, None, 78])]
    assert tuning.find_best_trial(trials).changes == {"n": 3}


@pytest.mark.parametrize("agent", SEARCH_SPACES)
def test_search_spaces_hold_only_valid_settings(agent):
    proposal = optuna.create_study().ask(SEARCH_SPACES[agent]).params
    assert (
        presets.apply_overrides(agent, presets.DEFAULT_SETTINGS[agent], proposal).items() >= proposal.items()
    )

"""Resumable hyperparameter search for the fewest steps to threshold, by Optuna's TPE sampler with racing over seeds."""

import math
import random
import sys
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import optuna

from predictive_agent._utils.config import Count, Fraction, PositiveCount, check_config
from predictive_agent.baselines.agents.interface import Hyperparameters
from predictive_agent.baselines.agents.search_spaces import SEARCH_SPACES, SearchSpace
from predictive_agent.baselines.benchmark.process_pool import JobMapper
from predictive_agent.baselines.benchmark.records import read_record, write_record
from predictive_agent.baselines.benchmark.results import (
    Checkpoint,
    Result,
    find_streak_start,
    find_threshold_checkpoint,
)
from predictive_agent.baselines.benchmark.run_config import RunConfig
from predictive_agent.baselines.benchmark.training import train_agent
from predictive_agent.baselines.errors import UsageError


class SearchConfig(NamedTuple):
    """How a search proposes and compares trials."""

    first_seed: Count = 10_000
    """The seed of each trial's first run. Comparisons count their seeds from 0, so they use other episodes."""
    random_trial_count: Count = 4
    """Trials after the preset that sample the whole search space, before TPE's model is used."""
    varied_setting_count: PositiveCount = 4
    """Settings of the best trial that each later trial resamples, since few trials cannot cover them all."""
    min_improvement: Fraction = 0.05
    """The relative gain that makes a trial the best. A smaller one is within the noise of a few seeds."""


DEFAULT_SEARCH_CONFIG = SearchConfig()


class Trial(NamedTuple):
    """One evaluated point of the search space. The field names are the keys in the search's file."""

    changes: Hyperparameters
    """Overrides of the base run's settings."""
    steps: float | None
    """The mean of `compute_score` over the seeds that were run, or None if a run failed."""


class TrialJob(NamedTuple):
    """What a worker needs to evaluate a trial."""

    trial_index: int
    runs: list[RunConfig]  # one for each seed
    target_score: float  # the trial is pruned once its mean score exceeds this


def run_search(
    base_run: RunConfig,
    path: Path,
    map_jobs: JobMapper,
    *,
    trial_count: int,
    seed_count: int,
    parallel_trial_count: int,
    fixed_names: Sequence[str] = (),
    config: SearchConfig = DEFAULT_SEARCH_CONFIG,
) -> list[Trial]:
    """Extend the search stored in `path` to `trial_count` trials, and return them all.

    The first trial has the settings of `base_run`. No trial varies the settings in `fixed_names`.
    """
    config = check_config("config", config, SearchConfig)
    space = {
        name: values for name, values in SEARCH_SPACES[base_run.agent].items() if name not in fixed_names
    }
    seeds = range(config.first_seed, config.first_seed + seed_count)
    trials = _read_trials(path, base_run, seed_count)
    while len(trials) < trial_count:
        study = _create_study(space, trials, config)
        best_trial = find_best_trial(trials, config)
        indices = range(len(trials), min(len(trials) + parallel_trial_count, trial_count))
        proposals = {index: _propose_overrides(index, study, space, best_trial, config) for index in indices}
        jobs = []
        for index, overrides in proposals.items():
            runs = [replace(base_run, seed=seed, settings=base_run.settings | overrides) for seed in seeds]
            jobs.append(TrialJob(index, runs, _get_target_score(best_trial, config)))
        scores = _collect_scores(jobs, map_jobs)
        for index, overrides in proposals.items():
            trials.append(Trial(overrides, scores.get(index)))
            print(f"{base_run.task.name} {base_run.agent} trial {index + 1}: {trials[-1]}", file=sys.stderr)
        record = {
            "settings": base_run.settings | find_best_trial(trials, config).changes,
            "base": base_run.to_record(),
            "seeds": seed_count,
            "trials": [trial._asdict() for trial in trials],
        }
        write_record(path, record)
    return trials


def compute_score(result: Result) -> float:
    """Return the steps to threshold. A run that did not reach it scores 1 to 2 budgets, by its final shortfall."""
    if checkpoint := find_threshold_checkpoint(result):
        return checkpoint.steps
    threshold = result.run.task.threshold or 0
    shortfall = max(threshold - result.final_return, 0) / max(abs(threshold), 1)
    return result.run.budget * (1 + shortfall / (1 + shortfall))


def find_best_trial(trials: Sequence[Trial], config: SearchConfig = DEFAULT_SEARCH_CONFIG) -> Trial:
    """Return the last trial that improved on the best before it by more than `config.min_improvement`."""
    best_trial = Trial({}, None)
    for trial in trials:
        if (trial.steps or math.inf) < _get_target_score(best_trial, config):
            best_trial = trial
    return best_trial


def _get_target_score(best_trial: Trial, config: SearchConfig) -> float:
    return (1 - config.min_improvement) * (best_trial.steps or math.inf)


def _collect_scores(jobs: Sequence[TrialJob], map_jobs: JobMapper) -> dict[int, float]:
    """Return the score of each trial index. A trial that fails is reported, and has none."""
    scores = {}
    with closing(map_jobs(_evaluate_trial, jobs)) as finished_jobs:
        for job, future in finished_jobs:
            if error := future.exception():
                print(f"{job.runs[0]} failed with {type(error).__name__}: {error}", file=sys.stderr)
            else:
                scores[job.trial_index] = future.result()
    return scores


def _evaluate_trial(job: TrialJob) -> float:
    """Return the mean score. Seeds run in turn until it exceeds the target, so that only a good trial runs them all."""
    threshold = job.runs[0].task.threshold or 0
    scores: list[float] = []

    def should_stop(curve: list[Checkpoint]) -> bool:
        latest = curve[-1]
        misses_target = latest.mean_return < threshold and fmean([*scores, latest.steps]) >= job.target_score
        return misses_target or find_streak_start(curve, threshold) is not None

    for run in job.runs:
        result, _ = train_agent(run, should_stop=should_stop)
        scores.append(compute_score(result))
        if fmean(scores) > job.target_score:
            break
    return fmean(scores)


def _propose_overrides(
    trial_index: int, study: optuna.Study, space: SearchSpace, best_trial: Trial, config: SearchConfig
) -> Hyperparameters:
    if trial_index == 0:
        return {}
    if trial_index <= config.random_trial_count:
        return study.ask(space).params
    names = random.Random(trial_index).sample(sorted(space), min(config.varied_setting_count, len(space)))
    return best_trial.changes | study.ask({name: space[name] for name in names}).params


def _create_study(space: SearchSpace, trials: Sequence[Trial], config: SearchConfig) -> optuna.Study:
    """Build the study from `trials` alone, so that a resumed search makes the same proposals."""
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    sampler = optuna.samplers.TPESampler(n_startup_trials=config.random_trial_count, seed=len(trials))
    study = optuna.create_study(sampler=sampler)
    for overrides, score in trials:
        if score and overrides and overrides.keys() <= space.keys():
            distributions = {name: space[name] for name in overrides}
            study.add_trial(
                optuna.trial.create_trial(params=overrides, distributions=distributions, value=score)
            )
    return study


def _read_trials(path: Path, base_run: RunConfig, seed_count: int) -> list[Trial]:
    """Return the trials stored in `path`, if it exists. They must have the same configuration."""
    if not path.exists():
        return []
    with read_record(path, "a search") as record:
        conflicts = base_run.list_conflicts(RunConfig.from_record(record["base"]))
        if record["seeds"] != seed_count:
            conflicts.append(f"seeds was {record['seeds']} and is now {seed_count}")
        trials = [Trial(**trial) for trial in record["trials"]]
    if conflicts:
        raise UsageError(
            f"{path} holds a search with a different configuration: {'; '.join(conflicts)}. Choose another --out."
        )
    return trials

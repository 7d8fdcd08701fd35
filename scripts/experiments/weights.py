"""A pattern learned on one channel is recognised on another, and short time scales recover sooner after a switch.

A hypothesis is measured too: with full weight on its own actions, the nearest-neighbour (diary) agent enters
action cycles, and with a low weight it does not.
"""

import itertools
import sys
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from numpy.lib.stride_tricks import sliding_window_view

from predictive_agent import Forecaster, PredictiveAgent

SEED_COUNT = 8
TRANSFER_ACCURACY_THRESHOLD = 0.8
TIME_SCALES = (2, 16, 128)
REGIME_COUNT = 24
REGIME_LENGTH = 200
RECOVERY_RUN_LENGTH = 10  # consecutive correct forecasts
TRAINING_STEPS = 2_000
EVALUATION_STEPS = 500
CYCLE_WINDOW = 8
MAX_CYCLE_PERIOD = 4


def measure_transfer_accuracy(seed: int, substitution: bool) -> float:
    """Return the accuracy on a pattern's first pass on channel 1, after five on channel 0. The rest is noise."""
    rng = np.random.default_rng(seed)
    pattern = rng.integers(16, size=100)
    training_length = 5 * len(pattern)
    rows = rng.integers(16, size=(training_length + len(pattern), 2))
    rows[:training_length, 0] = np.tile(pattern, 5)
    rows[training_length:, 1] = pattern
    forecaster = Forecaster(spaces.MultiDiscrete([16, 16]), substitution=substitution)
    return float((forecaster.observe_many(rows).values[training_length:, 1] == pattern).mean())


def measure_recovery_time(seed: int, time_scale: int) -> float:
    """Return the mean rows from a switch among four periodic patterns to a run of correct forecasts."""
    rng = np.random.default_rng(seed)
    patterns = rng.integers(8, size=(4, 25))
    pattern_indices = rng.integers(1, 4, REGIME_COUNT).cumsum() % 4  # never the same twice in a row
    regimes = [
        np.resize(np.roll(patterns[index], rng.integers(25)), REGIME_LENGTH) for index in pattern_indices
    ]
    rows = np.concatenate(regimes)
    forecaster = Forecaster(spaces.Discrete(8), history=0, scales=(time_scale,), templates=False)
    is_correct = (forecaster.observe_many(rows).values[:, 0] == rows).reshape(REGIME_COUNT, REGIME_LENGTH)
    runs = sliding_window_view(is_correct[REGIME_COUNT // 2 :], RECOVERY_RUN_LENGTH, axis=1)
    is_recovered: Any = runs.all(axis=2)  # shape (regime, start of the run)
    return float(np.where(is_recovered.any(axis=1), is_recovered.argmax(axis=1), REGIME_LENGTH).mean())


def measure_cycling(env_name: str, seed: int, **settings: Any) -> tuple[float, float]:
    """Return a trained agent's fraction of action windows that are periodic, and its mean reward per step."""
    env = gym.make(f"PredictiveAgent/{env_name}")
    agent = PredictiveAgent.diary(env, seed=seed, **settings).learn(TRAINING_STEPS)
    actions = np.zeros(EVALUATION_STEPS)
    total_reward = 0.0
    observation, _ = env.reset(seed=seed)
    state = None
    for timestep in range(EVALUATION_STEPS):
        action, state = agent.predict(observation, state)
        observation, reward, terminated, truncated, _ = env.step(action)
        actions[timestep] = action
        total_reward += float(reward)
        if terminated or truncated:
            observation, _ = env.reset()
            state = None
    windows = sliding_window_view(actions, CYCLE_WINDOW)
    has_period = [
        (windows[:, period:] == windows[:, :-period]).all(axis=1) for period in range(1, MAX_CYCLE_PERIOD + 1)
    ]
    return float(np.any(has_period, axis=0).mean()), total_reward / EVALUATION_STEPS


def report_cycling(env_name: str, latest: bool, seeds: range) -> None:
    full_results = [measure_cycling(env_name, seed, own_weight=1, latest=latest) for seed in seeds]
    low_results = [measure_cycling(env_name, seed, own_weight=0.1, latest=latest) for seed in seeds]
    full_cycle_rate, full_reward = np.mean(full_results, axis=0)
    low_cycle_rate, low_reward = np.mean(low_results, axis=0)
    print(
        f"hypothesis, {env_name}, {latest=}: at weights 1 and 0.1, {full_cycle_rate:.0%} and {low_cycle_rate:.0%} "
        f"of actions are in cycles, for rewards {full_reward:.3f} and {low_reward:.3f}"
    )


def main(seed: int = 0) -> int:
    seeds = range(seed, seed + SEED_COUNT)
    for env_name, latest in itertools.product(("PursuitNear-v0", "Looming-v0"), (False, True)):
        report_cycling(env_name, latest, seeds)

    recovery_times = [
        np.mean([measure_recovery_time(run_seed, time_scale) for run_seed in seeds])
        for time_scale in TIME_SCALES
    ]
    print(
        f"rows to recover at time scales {TIME_SCALES}:", ", ".join(f"{rows:.1f}" for rows in recovery_times)
    )
    recovery_passed = all(shorter < longer for shorter, longer in itertools.pairwise(recovery_times))

    baseline_accuracy = np.mean(
        [measure_transfer_accuracy(run_seed, substitution=False) for run_seed in seeds]
    )
    transfer_accuracy = np.mean(
        [measure_transfer_accuracy(run_seed, substitution=True) for run_seed in seeds]
    )
    print(
        f"a pattern new to its channel is forecast {baseline_accuracy:.0%} without substitution, "
        f"and with it {transfer_accuracy:.0%}"
    )
    transfer_passed = transfer_accuracy > TRANSFER_ACCURACY_THRESHOLD > baseline_accuracy
    return 0 if recovery_passed and transfer_passed else 1


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))

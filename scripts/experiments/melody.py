"""The nearest-neighbour (diary) agent learns a melody with no input, from mean returns or periodic returns.

A hypothesis is measured too: with corrupted rewards, a beat channel helps.
"""

import sys
from typing import Any

import gymnasium as gym
import numpy as np

from predictive_agent import PredictiveAgent

ENV_ID = "PredictiveAgent/Melody-v0"
EPISODE_LENGTH = 64
SEED_COUNT = 3
TRAINING_STEPS = 9_600
NOISY_TRAINING_STEPS = 3_200
REWARD_NOISE = 0.1
# Only the agent's own actions identify the position in the melody, so it follows its latest best match over a
# melody's length of them. Each note is rewarded at once, so later rewards would only add variance.
SETTINGS: dict[str, Any] = {"latest": True, "history": 16, "discount": 0.1}


def count_correct_notes(
    seed: int, training_steps: int, periodic: bool = False, reward_noise: float = 0, beat: bool = False
) -> float:
    """Train an agent, and return its number of correct notes in one episode with uncorrupted rewards."""
    training_env = gym.make(ENV_ID, rule_seed=seed, beat=beat, wrong_rewards=reward_noise)
    agent = PredictiveAgent.diary(training_env, seed=seed, periodic=periodic, **SETTINGS).learn(
        training_steps
    )
    evaluation_env = gym.make(ENV_ID, rule_seed=seed, beat=beat)
    observation, _ = evaluation_env.reset(seed=seed)
    state = None
    correct_count = 0.0
    for _ in range(EPISODE_LENGTH):
        action, state = agent.predict(observation, state)
        observation, reward, *_ = evaluation_env.step(action)
        correct_count += float(reward)
    return correct_count


def measure_mean_score(seed: int, training_steps: int, **options: Any) -> float:
    return float(
        np.mean([count_correct_notes(seed + run, training_steps, **options) for run in range(SEED_COUNT)])
    )


def main(seed: int = 0) -> int:
    no_beat_score = measure_mean_score(seed, NOISY_TRAINING_STEPS, reward_noise=REWARD_NOISE)
    beat_score = measure_mean_score(seed, NOISY_TRAINING_STEPS, reward_noise=REWARD_NOISE, beat=True)
    print(
        f"hypothesis: with {REWARD_NOISE:.0%} of rewards corrupted, "
        f"{no_beat_score:.1f} without a beat, {beat_score:.1f} with"
    )
    default_score = measure_mean_score(seed, TRAINING_STEPS)
    periodic_score = measure_mean_score(seed, TRAINING_STEPS, periodic=True)
    threshold = gym.spec(ENV_ID).reward_threshold or 0
    print(f"chance gives 8 correct notes of {EPISODE_LENGTH}, and the reward threshold is {threshold}")
    print(
        f"correct notes from mean returns {default_score:.1f}, and from periodic returns {periodic_score:.1f}"
    )
    return 0 if min(default_score, periodic_score) >= threshold else 1


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))

"""Two pinned demonstrations cut the steps to threshold on `PickAndBasket-v0` at least threefold."""

import sys
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np

from predictive_agent import PredictiveAgent
from predictive_agent.baselines.benchmark.evaluation import evaluate_policy, generate_episode_seeds
from predictive_agent.baselines.benchmark.training import get_next_checkpoint
from predictive_agent.envs import reference_policy

ENV_ID = "PredictiveAgent/PickAndBasket-v0"
REWARD_THRESHOLD = 8.6
SEED_COUNT = 21
MAX_STEPS = 16_384
EVALUATION_EPISODES = 10
DEMONSTRATION_COUNT = 2
DEMONSTRATION_LENGTH = 200
MIN_SPEEDUP = 3
make_env = partial(gym.make, ENV_ID)


def record_demonstration(seed: int) -> dict[str, list[Any]]:
    env = make_env()
    observation, _ = env.reset(seed=seed)
    policy = reference_policy(env)
    episode: dict[str, list[Any]] = {"observations": [observation], "actions": [], "rewards": []}
    for _ in range(DEMONSTRATION_LENGTH):
        action = policy(observation)
        observation, reward, *_ = env.step(action)
        episode["observations"].append(observation)
        episode["actions"].append(action)
        episode["rewards"].append(reward)
    return episode | {"terminations": [False] * DEMONSTRATION_LENGTH}


def measure_steps_to_threshold(seed: int, demonstration_count: int) -> int:
    """Return the first of two consecutive checkpoints at the threshold. Demonstrated steps are not counted."""
    agent = PredictiveAgent(ENV_ID, seed=seed)
    demonstration_seeds = [DEMONSTRATION_COUNT * seed + index for index in range(demonstration_count)]
    agent.remember(list(map(record_demonstration, demonstration_seeds)), inborn=True)
    checkpoint = 0
    was_at_threshold = False
    while checkpoint < MAX_STEPS:
        previous_checkpoint = checkpoint
        checkpoint = get_next_checkpoint(previous_checkpoint)
        agent.learn(checkpoint - previous_checkpoint)
        mean_return = evaluate_policy(
            agent, make_env, generate_episode_seeds(seed, checkpoint, EVALUATION_EPISODES)
        ).mean()
        is_at_threshold = bool(mean_return >= REWARD_THRESHOLD)
        if is_at_threshold and was_at_threshold:
            return previous_checkpoint
        was_at_threshold = is_at_threshold
    return MAX_STEPS


def main(seed: int = 0) -> int:
    seeds = range(seed, seed + SEED_COUNT)
    baseline_steps = [measure_steps_to_threshold(run_seed, 0) for run_seed in seeds]
    pretrained_steps = [measure_steps_to_threshold(run_seed, DEMONSTRATION_COUNT) for run_seed in seeds]
    print(f"steps to threshold without demonstrations: {baseline_steps}")
    print(f"with demonstrations: {pretrained_steps}")
    demonstrated_steps = DEMONSTRATION_COUNT * DEMONSTRATION_LENGTH
    speedup = np.median(baseline_steps) / np.median(pretrained_steps)
    net_speedup = np.median(baseline_steps) / (np.median(pretrained_steps) + demonstrated_steps)
    print(
        f"the median falls {net_speedup:.1f}-fold if the {demonstrated_steps} demonstrated steps are counted, "
        f"and otherwise {speedup:.1f}-fold"
    )
    return 0 if speedup >= MIN_SPEEDUP else 1


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))

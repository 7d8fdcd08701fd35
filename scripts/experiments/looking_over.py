"""With pose normalisation, an agent trained on upright, centred letters classifies at least 90% of shifted, scaled
and tilted ones, from cells or from features.

A hypothesis is measured too: it reaches the threshold of `FoveaShapes-v0` in a fifth of the steps. Every glimpse
counts as a step.
"""

import sys
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from predictive_agent import PredictiveAgent
from predictive_agent.vision import Gallery, LookingOver

LETTERS_ID = "PredictiveAgent/FoveaLetters-v0"
SHAPES_ID = "PredictiveAgent/FoveaShapes-v0"
UPRIGHT_KWARGS: dict[str, Any] = {"tilt": 0, "offset": 0, "heights": (32, 32)}
LETTER_TRAINING_STEPS = 100_000
LETTER_EPISODES = 1_000
SHAPE_EPISODES = 300
SHAPE_SEED_COUNT = 3
CHECKPOINTS = [round(125 * 2 ** (index / 2)) for index in range(21)]  # up to 128,000
MIN_ACCURACY = 0.9


class Evaluation(NamedTuple):
    accuracy: float
    mean_return: float


def learn_until(agent: PredictiveAgent, total_steps: int) -> None:
    """Train until the underlying environment has taken `total_steps` steps, including glimpses."""
    env = agent.env
    if isinstance(env, LookingOver):
        agent.learn(total_steps, callback=lambda *_: env.steps < total_steps)
    else:
        agent.learn(total_steps - agent.steps)


def evaluate_agent(
    agent: PredictiveAgent, env_id: str, episode_count: int, describe: str = "cells"
) -> Evaluation:
    """Evaluate on new images. If the agent was trained with `LookingOver`, its templates are used and frozen."""
    env = gym.make(env_id)
    if not isinstance(agent.env, LookingOver):
        return run_episodes(agent, env, episode_count)
    template_matcher = agent.env.gallery
    template_matcher.learning = False
    evaluation = run_episodes(agent, LookingOver(env, template_matcher, describe), episode_count)
    template_matcher.learning = True
    return evaluation


def run_episodes(agent: PredictiveAgent, env: gym.Env, episode_count: int) -> Evaluation:
    success_count = 0
    total_reward = 0.0
    for episode in range(episode_count):
        observation, info = env.reset(seed=10**6 * (agent.seed + 1) + episode)
        state = None
        done = False
        while not done:
            action, state = agent.predict(observation, state)
            observation, reward, terminated, truncated, info = env.step(action)
            total_reward += float(reward)
            done = terminated or truncated
        if info["is_success"]:
            success_count += 1
    return Evaluation(success_count / episode_count, total_reward / episode_count)


def measure_letter_accuracy(seed: int, describe: str | None) -> float:
    """`describe` is the argument of `LookingOver`, or None for no pose normalisation."""
    env = gym.make(LETTERS_ID, **UPRIGHT_KWARGS)
    if describe is not None:
        env = LookingOver(env, describe=describe)
    agent = PredictiveAgent(env, seed=seed)
    learn_until(agent, LETTER_TRAINING_STEPS)
    return evaluate_agent(agent, LETTERS_ID, LETTER_EPISODES, describe or "cells").accuracy


def measure_steps_to_threshold(seed: int, normalize_pose: bool) -> float:
    """Return the first of two consecutive checkpoints at the threshold of `FoveaShapes-v0`, or infinity."""
    threshold = gym.spec(SHAPES_ID).reward_threshold or 0
    env = gym.make(SHAPES_ID)
    if normalize_pose:
        env = LookingOver(env, Gallery(tilt=180))
    agent = PredictiveAgent(env, seed=seed)
    first_checkpoint = None
    for checkpoint in CHECKPOINTS:
        learn_until(agent, checkpoint)
        if evaluate_agent(agent, SHAPES_ID, SHAPE_EPISODES).mean_return < threshold:
            first_checkpoint = None
        elif first_checkpoint is None:
            first_checkpoint = checkpoint
        else:
            return first_checkpoint
    return np.inf


def main(seed: int = 0) -> int:
    seeds = range(seed, seed + SHAPE_SEED_COUNT)
    baseline_steps = [measure_steps_to_threshold(run_seed, normalize_pose=False) for run_seed in seeds]
    normalized_steps = [measure_steps_to_threshold(run_seed, normalize_pose=True) for run_seed in seeds]
    print(
        f"hypothesis: steps to threshold {baseline_steps} without pose normalisation, and {normalized_steps} with"
    )
    step_ratio = np.median(normalized_steps) / np.median(baseline_steps)
    print(f"the ratio of the medians is {step_ratio:.3f}, where a fifth is 0.2")

    print(f"letter accuracy without pose normalisation: {measure_letter_accuracy(seed, None):.1%}")
    cell_accuracy = measure_letter_accuracy(seed, "cells")
    feature_accuracy = measure_letter_accuracy(seed, "features")
    print(
        f"letter accuracy with it: {cell_accuracy:.1%} from cells, and {feature_accuracy:.1%} from features"
    )
    return 0 if min(cell_accuracy, feature_accuracy) >= MIN_ACCURACY else 1


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))

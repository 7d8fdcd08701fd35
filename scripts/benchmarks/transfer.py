"""Transfer: the basket's skill on a larger field and on unseen cells, and after its actions are swapped."""

from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np

from predictive_agent import PredictiveAgent
from predictive_agent.envs import reference_policy

SEEDS = range(5)
make_basket = partial(gym.make, "PredictiveAgent/PickAndBasket-v0")


def evaluate_mean_return(env: gym.Env[Any, Any], agent: PredictiveAgent | None) -> float:
    """With no agent, the reference policy plays."""
    total = 0.0
    for episode in range(30):
        observation = env.reset(seed=10_000 + episode)[0]
        state = None
        truncated = False
        policy = None if agent else reference_policy(env)
        while not truncated:
            if agent:
                action, state = agent.predict(observation, state)
            elif policy:
                action = policy(observation)
            observation, reward, _, truncated, _ = env.step(action)
            total += float(reward)
    return total / 30


def evaluate_transfer(seed: int, env: gym.Env[Any, Any], *step_counts: int) -> float:
    agent = PredictiveAgent(make_basket(), seed=seed).learn(8_000)
    agent.set_env(env)
    for steps in step_counts:
        agent.learn(steps)
    return evaluate_mean_return(env, agent)


def evaluate_unseen_cells(seed: int) -> float:
    """The share of the reference's return when the object appears only on the ten cells held out of training."""
    cells = np.random.default_rng(seed).permutation(list(np.ndindex(10, 10))[1:]).tolist()
    agent = PredictiveAgent(make_basket(held_out=cells[:10]), seed=seed).learn(8_000)
    test_env = make_basket(held_out=cells[10:])
    return evaluate_mean_return(test_env, agent) / evaluate_mean_return(test_env, None)


def main() -> None:
    large_reference, reference_return = (
        evaluate_mean_return(make_basket(size=20), None),
        evaluate_mean_return(make_basket(), None),
    )
    swapped = gym.wrappers.TransformAction(make_basket(), lambda action: 5 - action, None)
    fractions = {
        "20×20, after 2,000 more steps": [
            evaluate_transfer(seed, make_basket(size=20), 2_000) / large_reference for seed in SEEDS
        ],
        "ten held-out cells, with no more training": [evaluate_unseen_cells(seed) for seed in SEEDS],
        "all moves swapped, after 2,000 more steps": [
            evaluate_transfer(seed, swapped, 2_000) / reference_return for seed in SEEDS
        ],
        "...and 6,000 more": [
            evaluate_transfer(seed, swapped, 2_000, 6_000) / reference_return for seed in SEEDS
        ],
    }
    for name, values in fractions.items():
        print(f"{name}: {', '.join(f'{value:.0%}' for value in values)} of the reference's return")


if __name__ == "__main__":
    main()

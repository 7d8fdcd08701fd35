"""Rule extraction finds the true rule of `Wildcard-v0`, invariants in noisy data, and only the frequent chains."""

import sys
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from predictive_agent import Forecaster, PredictiveAgent

ROW_COUNT = 300
RELATIVE_NOISE = 0.02
STATE_COUNT = 20
FREQUENT_EPISODE_COUNT = 200
RARE_EPISODE_COUNT = 8  # enough for each transition to become a rule


def check_wildcard_rule(seed: int) -> bool:
    env: Any = gym.make("PredictiveAgent/Wildcard-v0", rule_seed=seed)
    rule_set = PredictiveAgent(env, seed=seed).learn(2_000).rules()
    true_conditions = {
        f"channel {index}": sorted(values) for index, values in env.unwrapped.task.obey_values.items()
    }
    print(rule_set)
    print(f"ground truth: obey if {true_conditions}")
    actual = []
    for rule in rule_set.rules:
        conditions = {condition.name: condition.values for condition in rule.conditions}
        if rule.outcome == "reward 1" and not rule.counterexamples and conditions.get("move") == ["obey"]:
            actual.append(conditions)
    return actual == [true_conditions | {"move": ["obey"]}]


def check_invariants(seed: int) -> bool:
    rng = np.random.default_rng(seed)
    x, y, a, b = rng.uniform(1, 5, (4, ROW_COUNT))
    cases = [
        ({"x": x, "y": y, "z": x * y / 8.314, "a": a, "b": b}, ["x·y/z"]),
        ({"distance": x, "period": 2 * x**1.5, "a": a}, ["distance^3/period^2"]),
        ({"x": x, "y": y, "a": a, "b": b}, []),
    ]
    results = []
    for channels, expected_formulas in cases:
        noise = rng.normal(1, RELATIVE_NOISE, (ROW_COUNT, len(channels)))
        forecaster = Forecaster(spaces.Box(0, np.inf, (len(channels),)), names=list(channels))
        forecaster.observe_many(np.column_stack(list(channels.values())) * noise)
        invariants = forecaster.laws()
        print(f"from {', '.join(channels)}:", "; ".join(map(str, invariants)) or "no invariant")
        results.append([invariant.formula for invariant in invariants] == expected_formulas)
    return all(results)


def check_chain_caching(seed: int) -> bool:
    """Of two paths with three transitions each, only the frequent one must become a chain."""
    rng = np.random.default_rng(seed)
    paths = rng.permutation(STATE_COUNT)[:8].reshape(2, 4).tolist()
    frequent_path, rare_path = paths
    path_indices = rng.permutation([0] * FREQUENT_EPISODE_COUNT + [1] * RARE_EPISODE_COUNT)
    common_fields = {"actions": [0, 1, 0], "rewards": [0, 0, 1], "terminations": [False, False, True]}
    episodes = [common_fields | {"observations": paths[index]} for index in path_indices]
    agent = PredictiveAgent.from_spaces(spaces.Discrete(STATE_COUNT), spaces.Discrete(2), seed)
    rule_set = agent.remember(episodes).rules()
    print(rule_set)
    print(f"{FREQUENT_EPISODE_COUNT} episodes followed {frequent_path}, and {RARE_EPISODE_COUNT} {rare_path}")
    endpoints = [(chain.conditions, chain.outcome) for chain in rule_set.chains]
    return endpoints == [({"obs": frequent_path[0]}, {"obs": frequent_path[-1]})]


def main(seed: int = 0) -> int:
    results = [check_wildcard_rule(seed), check_invariants(seed), check_chain_caching(seed)]
    print(f"of the rule, the invariants and the chain, {sum(results)} of {len(results)} are correct")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))

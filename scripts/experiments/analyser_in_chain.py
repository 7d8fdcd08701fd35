"""Hypothesis: a sequence encoder in front of the policy lowers the return on `PursuitEvasive-v0`."""

import sys
from functools import partial

import gymnasium as gym
import numpy as np

from predictive_agent.baselines.benchmark.evaluation import evaluate_policy, generate_episode_seeds
from predictive_agent.network import Chooser, Listener, Network

TRAINING_STEPS = 6_000
SEED_COUNT = 3
EVALUATION_EPISODES = 10
SOURCES = {"all channels": "body", "the offset alone": "body.target d*"}
ENCODERS = {
    "none": None,
    # With this tolerance each of the 225 offsets can have a code of its own.
    "one code per row": Listener(longest=1, tolerance=1 / 32),
    "one code per segment": Listener(),
}
make_env = partial(gym.make, "PredictiveAgent/PursuitEvasive-v0")


def measure_return(source: str, encoder: Listener | None, seed: int) -> float:
    wiring = {"pursuer": source, "pursuer.wish": "body.W", "body": "pursuer.B"}
    network = Network(make_env(), {"pursuer": Chooser(9)}, wiring, seed=seed)
    if encoder is not None:
        network.add("encoder", encoder, {"encoder": source, "pursuer": "encoder.G"}, before="pursuer")
    network.learn(TRAINING_STEPS)
    return float(
        evaluate_policy(network, make_env, generate_episode_seeds(seed, 0, EVALUATION_EPISODES)).mean()
    )


def main(seed: int = 0) -> int:
    print(f"return after {TRAINING_STEPS:,} steps, for each of {SEED_COUNT} seeds")
    best_returns = dict.fromkeys(ENCODERS, 0.0)
    for encoder_name, encoder in ENCODERS.items():
        for source_name, source in SOURCES.items():
            returns = [measure_return(source, encoder, seed + run) for run in range(SEED_COUNT)]
            mean_return = float(np.mean(returns))
            print(f"  encoder: {encoder_name}; on {source_name}: {mean_return:.1f} {np.round(returns)}")
            best_returns[encoder_name] = max(best_returns[encoder_name], mean_return)
    direct_return = best_returns.pop("none")
    encoded_return = max(best_returns.values())
    print(f"hypothesis: at best {direct_return:.1f} without an encoder, and {encoded_return:.1f} with one")
    return 0


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))

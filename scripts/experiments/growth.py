"""Inserting a node into a trained network costs under 5% of its return.

The √S rule removes noise inputs from one node, and adds relevant inputs to an idle one.
"""

import sys
from collections.abc import Callable
from functools import partial

import gymnasium as gym

from predictive_agent.baselines.benchmark.evaluation import evaluate_policy, generate_episode_seeds
from predictive_agent.network import Chooser, Listener, Network, NodeSpec

WILDCARD_ID = "PredictiveAgent/Wildcard-v0"
BASKET_EPISODES = 30
WILDCARD_EPISODES = 100
MAX_RETURN_LOSS = 0.05
make_basket_env = partial(gym.make, "PredictiveAgent/PickAndBasket-v0")
make_wildcard_env = partial(gym.make, WILDCARD_ID, noise_channels=3)


def evaluate_network(network: Network, make_env: Callable[[], gym.Env], episode_count: int) -> float:
    return float(
        evaluate_policy(network, make_env, generate_episode_seeds(network.seed, 0, episode_count)).mean()
    )


def measure_insertion_loss(seed: int) -> float:
    """Return the largest relative loss of return, directly after the insertion or during further training."""
    wiring = {"hand": "body", "hand.wish": "body.W", "body": "hand.B"}
    network = Network(make_basket_env(), {"hand": Chooser(6)}, wiring, seed=seed).learn(8_000)
    initial_return = evaluate_network(network, make_basket_env, BASKET_EPISODES)
    network.insert("newcomer", "hand.B", "body", inputs="body")
    later_returns = [
        evaluate_network(network.learn(step_count), make_basket_env, BASKET_EPISODES)
        for step_count in (0, 1_000, 3_000)
    ]
    formatted_returns = " ".join(f"{mean_return:.2f}" for mean_return in later_returns)
    print(f"basket: {initial_return:.2f} before; 0, 1,000 and 4,000 steps after: {formatted_returns}")
    return 1 - min(later_returns) / initial_return


def rewire_until_stable(title: str, network: Network, node_name: str) -> float:
    """Train `network`, apply the √S rule until it changes nothing, and return the final mean return."""
    initial_return = evaluate_network(network.learn(3_000), make_wildcard_env, WILDCARD_EPISODES)
    statistics = network.survey()[node_name]
    print(f"{title}: {statistics} is {statistics.verdict}")
    while changes := network.rewire():
        print(" ", *changes)
        network.learn(500)
    final_return = evaluate_network(network.learn(1_000), make_wildcard_env, WILDCARD_EPISODES)
    print(f"  return {initial_return:.2f} before, and {final_return:.2f} after")
    return final_return


def check_rewiring(seed: int) -> bool:
    env = make_wildcard_env()
    all_sources = {f"body.{name}" for name in env.metadata["channel_names"]}
    # The networks are not told which channels are relevant.
    relevant_sources = {f"body.channel {index}" for index in env.get_wrapper_attr("task").obey_values}
    noise_sources = sorted(all_sources - relevant_sources)
    policy_wiring = {"dog.wish": "body.W", "body": "dog.B"}
    nodes: dict[str, NodeSpec] = {"encoder": Listener(longest=1), "dog": Chooser(2)}
    noisy_network = Network(env, nodes, {"encoder": "body", "dog": "encoder.G", **policy_wiring}, seed=seed)
    idle_network = Network(env, {"dog": Chooser(2)}, {"dog": noise_sources, **policy_wiring}, seed=seed)
    final_returns = [
        rewire_until_stable("an encoder on every channel", noisy_network, "encoder"),
        rewire_until_stable("a policy on the noise channels alone", idle_network, "dog"),
    ]
    return (
        set(noisy_network.wiring["encoder"]) == relevant_sources
        and set(idle_network.wiring["dog"]) >= relevant_sources
        and min(final_returns) >= (gym.spec(WILDCARD_ID).reward_threshold or 0)
    )


def main(seed: int = 0) -> int:
    rewiring_passed = check_rewiring(seed)
    return_loss = measure_insertion_loss(seed)
    print(f"an inserted node costs at most {return_loss:.1%} of the return")
    return 0 if rewiring_passed and return_loss < MAX_RETURN_LOSS else 1


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))

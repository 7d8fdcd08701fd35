"""One node for moving and one for gripping, with the same cost, reach the threshold of `PickAndBasket-v0`.

So does a single node with both outputs. Two identical nodes specialise on `Duet-v0`.
"""

import sys
from functools import partial

import gymnasium as gym

from predictive_agent.baselines.benchmark.evaluation import evaluate_policy, generate_episode_seeds
from predictive_agent.network import Chooser, Network

BASKET_ID = "PredictiveAgent/PickAndBasket-v0"
DUET_ID = "PredictiveAgent/Duet-v0"
BASKET_STEPS = 16_000
DUET_STEPS = 4_000
EVALUATION_EPISODES = 30
make_basket_env = partial(gym.make, BASKET_ID, split_actions=True)
make_duet_env = partial(gym.make, DUET_ID)


def create_joint_action_network(env: gym.Env, seed: int) -> Network:
    """Joint-action learners: each node models both action channels and controls one. They share a buffer."""
    action = ["mover.B0", "gripper.B1"]
    nodes = {"mover": Chooser(env.action_space), "gripper": Chooser(env.action_space)}
    wiring = {"arm": "body", "arm.wish": "body.W", "mover.outcome": action, "gripper.outcome": action}
    return Network(env, nodes, {**wiring, "body": action}, {"arm": list(nodes)}, seed)


def create_independent_network(env: gym.Env, action_counts: tuple[int, int], seed: int) -> Network:
    """Independent learners: each node observes only its own actions."""
    nodes = {"one": Chooser(action_counts[0]), "two": Chooser(action_counts[1])}
    wiring = {"pair": "body", "pair.wish": "body.W", "body": "pair.B"}
    return Network(env, nodes, wiring, {"pair": list(nodes)}, seed)


def create_single_node_network(env: gym.Env, seed: int) -> Network:
    wiring = {"both": "body", "both.wish": "body.W", "body": "both.B"}
    return Network(env, {"both": Chooser(env.action_space)}, wiring, seed=seed)


def check_duet(seed: int) -> bool:
    network = create_independent_network(make_duet_env(), (6, 6), seed).learn(DUET_STEPS)
    mean_return = evaluate_policy(
        network, make_duet_env, generate_episode_seeds(seed, 0, EVALUATION_EPISODES)
    ).mean()
    actions, _ = network.predict([[cue] for cue in range(4)])
    first_actions, second_actions = actions.T
    threshold = gym.spec(DUET_ID).reward_threshold or 0
    print(f"duet: identical nodes answer the cues with {first_actions} and {second_actions}")
    print(f"duet: {mean_return:.1f} correct pairs of 20, and the threshold is {threshold}")
    return bool(mean_return >= threshold and (first_actions != second_actions).any())


def measure_basket_return(network: Network) -> float:
    network.learn(BASKET_STEPS)
    return float(
        evaluate_policy(
            network, make_basket_env, generate_episode_seeds(network.seed, 0, EVALUATION_EPISODES)
        ).mean()
    )


def check_basket(seed: int) -> bool:
    independent_return = measure_basket_return(create_independent_network(make_basket_env(), (5, 3), seed))
    single_return = measure_basket_return(create_single_node_network(make_basket_env(), seed))
    joint_return = measure_basket_return(create_joint_action_network(make_basket_env(), seed))
    threshold = gym.spec(BASKET_ID).reward_threshold or 0
    print(f"basket: two independent learners return {independent_return:.2f}")
    print(
        f"basket, whose threshold is {threshold}: one node returns {single_return:.2f}, "
        f"and two joint-action learners return {joint_return:.2f}"
    )
    return min(single_return, joint_return) >= threshold


def main(seed: int = 0) -> int:
    results = [check_duet(seed), check_basket(seed)]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))

"""An encoder, a policy and a decoder in series reach the reward threshold of `TextDialogue-v0`.

The same wiring solves `VoiceParrot-v0`.
"""

import sys
from functools import partial
from typing import NamedTuple

import gymnasium as gym

from predictive_agent.baselines.benchmark.evaluation import evaluate_policy, generate_episode_seeds
from predictive_agent.network import Chooser, Listener, Network, NodeSpec, Speaker

EVALUATION_EPISODES = 400
REPLY_POLICY = "dictionary"  # maps the code of a prompt to the code of a reply
INVERSE_MODEL = "mouth"  # maps a decoded sound to the action that produces it
WIRING = {
    "encoder": "body.outer*",
    "encoder.echo": "body.inner*",
    REPLY_POLICY: "encoder.G",
    f"{REPLY_POLICY}.clock": "encoder.G",
    f"{REPLY_POLICY}.wish": "body.W",
    "decoder": f"{REPLY_POLICY}.B",
    "decoder.echo": "body.inner*",
    # The inverse model sees neither the teacher nor the reward. Its cost is the decoder's reconstruction error.
    INVERSE_MODEL: ["decoder.B", "body.turn"],
    f"{INVERSE_MODEL}.wish": "decoder.W",
    "body": f"{INVERSE_MODEL}.B",
}


class Schedule(NamedTuple):
    """The steps of each training stage. Freezing the other nodes makes the reply policy's task stationary."""

    all_nodes: int
    frozen_encoder: int
    reply_policy_only: int


def train_and_evaluate(env_name: str, nodes: dict[str, NodeSpec], schedule: Schedule, seed: int) -> bool:
    """Return whether the network reaches the environment's reward threshold."""
    env_spec = gym.spec(f"PredictiveAgent/{env_name}")
    network = Network(gym.make(env_spec), nodes, WIRING, seed=seed)
    network.learn(schedule.all_nodes)
    network.freeze("encoder").learn(schedule.frozen_encoder)
    network.freeze(INVERSE_MODEL).learn(schedule.reply_policy_only)
    seeds = generate_episode_seeds(seed, 0, EVALUATION_EPISODES)
    mean_return = float(evaluate_policy(network, partial(gym.make, env_spec), seeds).mean())
    threshold = env_spec.reward_threshold or 0
    print(f"{env_name}, whose threshold is {threshold}, after {network.steps:,} steps: {mean_return:.3f}")
    return mean_return >= threshold


def main(seed: int = 0) -> int:
    # A motif is a vowel in one task and a word in the other. Each reply is rewarded before the next is chosen.
    voice_nodes: dict[str, NodeSpec] = {
        "encoder": Listener(longest=1, size=40),
        REPLY_POLICY: Chooser(41, discount=0, history=4, trees=32),
        "decoder": Speaker("encoder"),
        INVERSE_MODEL: Chooser(9, discount=0, history=0, lookahead=0),
    }
    text_nodes: dict[str, NodeSpec] = {
        "encoder": Listener(longest=4, size=40, pause=0),
        REPLY_POLICY: Chooser(41, discount=0, history=1, hope=3),
        "decoder": Speaker("encoder"),
        INVERSE_MODEL: Chooser(27, discount=0, history=0),
    }
    voice_passed = train_and_evaluate("VoiceParrot-v0", voice_nodes, Schedule(3_000, 3_000, 18_000), seed)
    text_passed = train_and_evaluate("TextDialogue-v0", text_nodes, Schedule(8_000, 0, 92_000), seed)
    return 0 if voice_passed and text_passed else 1


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))

"""On `Warning-v0`, the agent guards against a penalty before any cost has arrived.

Hypotheses are measured too: two zero-shot transfers beat a random policy, and against an adversary the minimax
backup beats the expectation.
"""

import sys
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from predictive_agent import PredictiveAgent
from predictive_agent.baselines.agents.fixed import RandomPolicy
from predictive_agent.baselines.benchmark.evaluation import evaluate_policy, generate_episode_seeds

GUARD_ACTION = 1
PENALTY_DELAY = 8  # timesteps after the cue
WARNING_STEPS = 2_000  # for training, and again for evaluation
MIN_TIMELY_GUARD_RATE = 0.9
MAX_FALSE_ALARM_RATE = 0.1
TRANSFER_RUNS = 3
TRANSFER_EPISODES = 100
GAME_COUNT = 10
GAME_TRAINING_STEPS = 3_000
GAME_EPISODES = 200
ROOT_STATE = 9


class TwoRoundGame(gym.Env[Any, Any]):
    """Two rounds of an action and the opponent's reply, each one of three, and then a payoff from a random table.

    The opponent plays the minimax reply if `is_adversarial`, and otherwise a uniformly random one.
    """

    observation_space = spaces.Discrete(ROOT_STATE + 1)
    action_space = spaces.Discrete(3)

    def __init__(self, seed: int, is_adversarial: bool) -> None:
        self.payoffs = np.random.default_rng(seed).uniform(
            -1, 1, (ROOT_STATE, 3, 3)
        )  # (state, action, reply)
        self.is_adversarial = is_adversarial

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[int, dict[str, Any]]:
        super().reset(seed=seed)
        self.state = ROOT_STATE
        return self.state, {}

    def step(self, action: Any) -> tuple[int, float, bool, bool, dict[str, Any]]:
        terminated = self.state != ROOT_STATE
        # Of shape (action, reply): the payoffs in the second round, and their minimax values in the first.
        values = (
            self.payoffs[self.state] if terminated else self.payoffs.min(axis=2).max(axis=1).reshape(3, 3)
        )
        reply = int(values[action].argmin() if self.is_adversarial else self.np_random.integers(3))
        self.state = 3 * int(action) + reply
        reward = float(values[action, reply]) if terminated else 0.0
        return self.state, reward, terminated, False, {}


def measure_guard_rates(seed: int) -> tuple[float, float]:
    """Return the fraction of penalties guarded against with no cost beforehand, and the false alarm rate."""
    env = gym.make("PredictiveAgent/Warning-v0", max_episode_steps=WARNING_STEPS)
    agent = PredictiveAgent("Warning-v0", seed=seed).learn(WARNING_STEPS)
    observation, _ = env.reset(seed=seed + 1_000)
    state = None
    records = []
    for _ in range(WARNING_STEPS):
        action, state = agent.predict(observation, state)
        cue = observation[0]
        observation, reward, *_ = env.step(action)
        records.append((cue, action == GUARD_ACTION, reward == 0))
    has_cue, is_guarded, is_cost_free = np.array(records, bool).T
    penalty_timesteps = np.flatnonzero(has_cue[:-PENALTY_DELAY]) + PENALTY_DELAY - 1
    timely_rate = (is_guarded[penalty_timesteps] & is_cost_free[penalty_timesteps - 1]).mean()
    false_alarm_rate = np.delete(is_guarded, penalty_timesteps).mean()
    return float(timely_rate), float(false_alarm_rate)


def report_transfer(label: str, env_name: str, training_steps: int, seed: int, **env_kwargs: Any) -> None:
    """Train on the default environment, and print the return on the variant that `env_kwargs` select."""
    make_variant = partial(gym.make, f"PredictiveAgent/{env_name}", **env_kwargs)
    agent_returns = []
    random_returns = []
    for run in range(TRANSFER_RUNS):
        seeds = generate_episode_seeds(seed, run, TRANSFER_EPISODES)
        agent = PredictiveAgent(env_name, seed=seed + run).learn(training_steps)
        agent_returns.append(evaluate_policy(agent, make_variant, seeds))
        random_returns.append(
            evaluate_policy(RandomPolicy(make_variant().action_space, seed + run), make_variant, seeds)
        )
    print(f"hypothesis: {label}, {np.mean(agent_returns):.2f}, and {np.mean(random_returns):.2f} by chance")


def measure_payoffs(seed: int, use_minimax: bool) -> list[float]:
    """Train against random replies. Return the mean payoff against an adversary, and against random replies."""
    agent = PredictiveAgent(TwoRoundGame(seed, is_adversarial=False), seed=seed, opponent=use_minimax)
    agent.learn(GAME_TRAINING_STEPS)
    return [
        evaluate_policy(agent, partial(TwoRoundGame, seed, is_adversarial), range(GAME_EPISODES)).mean()
        for is_adversarial in (True, False)
    ]


def main(seed: int = 0) -> int:
    report_transfer("with oncoming objects", "Looming-v0", 5_000, seed, oncoming=True)
    report_transfer("asked for A to C", "Inference-v0", 2_000, seed, ask="inferences")
    for use_minimax, backup_name in ((False, "expectation"), (True, "minimax")):
        payoffs = [measure_payoffs(seed + run, use_minimax) for run in range(GAME_COUNT)]
        adversarial_payoff, random_payoff = np.mean(payoffs, axis=0)
        print(
            f"hypothesis: the {backup_name} backup gets {adversarial_payoff:.2f} against an adversary, "
            f"and {random_payoff:.2f} against a random opponent"
        )
    timely_rate, false_alarm_rate = measure_guard_rates(seed)
    print(
        f"it guards on {false_alarm_rate:.1%} of other timesteps, "
        f"and, at a cost of 0, before {timely_rate:.1%} of penalties"
    )
    return 0 if timely_rate >= MIN_TIMELY_GUARD_RATE and false_alarm_rate <= MAX_FALSE_ALARM_RATE else 1


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))

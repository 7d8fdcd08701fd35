"""Three policy nodes with separate costs, for the eye, the hand and arbitration, survive `BugWorld-v0` with fovea
vision. A single agent and PPO are the baselines. All three observe the costs and the retina.

Also, a node can learn from another node's cost output W alone.
"""

import sys
from functools import partial
from typing import Any

import gymnasium as gym
from gymnasium import spaces

from predictive_agent import PredictiveAgent
from predictive_agent.baselines.agents.registry import find_agent_factory
from predictive_agent.baselines.benchmark.evaluation import (
    evaluate_policy,
    generate_episode_seeds,
    iterate_steps,
)
from predictive_agent.baselines.tasks import BenchmarkSpec
from predictive_agent.network import Chooser, Feelings, Network

TRAINING_STEPS = 240_000
EVALUATION_EPISODES = 200
EVALUATION_ENV_COUNT = 10
MIN_SURVIVAL_RATE = 0.9
# The eye's cost is a distance divided by 22 cells. With this weight, one cell costs as much as one collision.
EYE_COST_WEIGHT = 22
FIRST_HAND_ACTION = 4
TEACHER_STEPS = 3_000
STUDENT_STEPS = 20_000
MIN_STUDENT_RETURN_RATIO = 0.9


def create_network(env: gym.Env, seed: int) -> Network:
    nodes = {
        "gaze": Chooser(
            FIRST_HAND_ACTION, discount=0.75, hope=1.5, history=6, doubt=0, lookahead=0, review=0.3
        ),
        # The hand can fail in every state, so with a larger exploration bonus it would never stop exploring.
        "grasp": Chooser(spaces.Discrete(2, start=FIRST_HAND_ACTION), discount=0, hope=0.003, history=0),
        # Releasing and gripping again resets a gaze that is stuck. The override cost keeps that rare.
        "centre": Chooser(toll=1, discount=0.9, hope=0.1, history=0, doubt=0),
    }
    # The retina's third ring covers the cells next to the bug.
    adjacent_cells = [f"body.ring 3 {side}" for side in ("up", "down", "left", "right")]
    wiring = {
        "eye": [*adjacent_cells, "body.holding", "body.change of wish_eye"],
        "eye.wish": [*EYE_COST_WEIGHT * ["body.change of wish_eye"], "body.wish_hand"],
        "hand": "body.holding",
        "hand.wish": "body.wish_hand",
        "centre": ["body.wish_eye", "body.holding"],
        "centre.wish": ["gaze.W", "grasp.W", "body.change of wish_stomach", "body.W"],
        "centre.options": ["eye.B", "hand.B"],
        "gaze.outcome": "centre.B",
        "grasp.outcome": "centre.B",
        "body": "centre.B",
    }
    return Network(env, nodes, wiring, organs={"eye": "gaze", "hand": "grasp"}, seed=seed)


class ShapedReward(gym.Wrapper):
    """Subtracts the nodes' costs from the reward, so that the baselines get the same signal as the network."""

    def step(self, action: Any) -> Any:
        observation, reward, terminated, truncated, info = self.env.step(action)
        _, hand_cost, _, eye_cost_change, _, stomach_cost_change = observation[1].tolist()
        shaped_reward = float(reward) - hand_cost - stomach_cost_change
        if action < FIRST_HAND_ACTION:
            shaped_reward -= EYE_COST_WEIGHT * eye_cost_change
        return observation, shaped_reward, terminated, truncated, info


def make_bug_env(shape_reward: bool = False) -> gym.Env:
    cost_keys = ["wish_eye", "wish_hand", "wish_stomach"]
    env = Feelings(gym.make("PredictiveAgent/BugWorld-v0", vision="fovea"), cost_keys)
    return ShapedReward(env) if shape_reward else env


def measure_survival_rate(name: str, agent: Any, seed: int) -> float:
    """Train `agent`, and return the fraction of episodes that it survives. Only death has a negative reward."""
    agent.learn(TRAINING_STEPS)
    envs = [make_bug_env() for _ in range(EVALUATION_ENV_COUNT)]
    rewards = [
        step.reward
        for step in iterate_steps(agent, envs, generate_episode_seeds(seed, 0, EVALUATION_EPISODES))
    ]
    death_count = sum(reward < 0 for reward in rewards)
    survival_rate = 1 - death_count / EVALUATION_EPISODES
    mean_return = sum(rewards) / EVALUATION_EPISODES
    print(f"{name}: survives {survival_rate:.0%} of episodes, with a return of {mean_return:.2f}", flush=True)
    return survival_rate


def train_student(cost_source: str, seed: int) -> tuple[float, float]:
    """Let a student with discount 0 take over from a frozen teacher. Return the mean return of each."""
    make_env = partial(gym.make, "PredictiveAgent/PickAndBasket-v0", size=5)
    seeds = generate_episode_seeds(seed, 0, 10)
    wiring = {"teacher": "body", "teacher.wish": "body.W", "body": "teacher.B"}
    network = Network(make_env(), {"teacher": Chooser(6, discount=0.9)}, wiring, seed=seed)
    network.learn(TEACHER_STEPS).freeze("teacher")
    teacher_return = float(evaluate_policy(network, make_env, seeds).mean())
    rows = {"pupil": "body", "pupil.wish": cost_source, "teacher.outcome": "pupil.B", "body": "pupil.B"}
    network.add("pupil", Chooser(6, discount=0, history=0), rows).learn(STUDENT_STEPS)
    return teacher_return, float(evaluate_policy(network, make_env, seeds).mean())


def check_learning_from_cost_output(seed: int) -> bool:
    _, baseline_return = train_student("body.W", seed)
    teacher_return, student_return = train_student("teacher.W", seed)
    print(
        f"the teacher returns {teacher_return:.1f}; "
        f"a student of body.W {baseline_return:.1f}, of teacher.W {student_return:.1f}"
    )
    return student_return >= MIN_STUDENT_RETURN_RATIO * teacher_return


def main(seed: int = 0) -> int:
    student_passed = check_learning_from_cost_output(seed)

    gym.register("BugWorldWithCosts-v0", lambda **options: make_bug_env(**options), disable_env_checker=True)
    benchmark = BenchmarkSpec("BugWorldWithCosts-v0", kwargs={"shape_reward": True})
    ppo_factory = find_agent_factory("ppo-stack")
    ppo_settings = ppo_factory.get_settings(benchmark)[0] | {"sample": True, "gamma": 0.9}
    print(f"BugWorld-v0, after {TRAINING_STEPS:,} steps")
    measure_survival_rate("PPO", ppo_factory.create_agent(benchmark, seed, ppo_settings), seed)
    single_agent = PredictiveAgent(benchmark.make_env(), seed=seed, discount=0.9, review=0.3)
    measure_survival_rate("single agent", single_agent, seed)
    survival_rate = measure_survival_rate("network", create_network(make_bug_env(), seed), seed)
    return 0 if student_passed and survival_rate >= MIN_SURVIVAL_RATE else 1


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))

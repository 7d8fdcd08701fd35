import gymnasium as gym
import numpy as np
import pytest

from predictive_agent.baselines.benchmark import evaluation
from predictive_agent.baselines.benchmark.evaluation import Evaluator, evaluate_policy, generate_episode_seeds


class ConstantPolicy:
    def __init__(self):
        self.call_count = 0

    def predict(self, observation, **options):
        assert "action_masks" not in options
        self.call_count += 1
        return np.zeros(len(observation), int), None


class SeedLengthEnv(gym.Env):
    """An episode has as many steps as its seed, each with a reward of 1."""

    observation_space = action_space = gym.spaces.Discrete(1)

    def reset(self, *, seed=None, options=None):
        self.remaining_steps = seed
        return 0, {"action_mask": np.ones(1)}

    def step(self, action):
        self.remaining_steps -= 1
        return 0, 1.0, self.remaining_steps == 0, False, {}


class StatefulCartPolePolicy:
    """Balances the pole for 25 steps, counted in its state, and then always takes action 0."""

    def predict(self, observation, state=None, episode_start=None, deterministic=True):
        episode_steps = np.where(episode_start, 0, state if state is not None else 0)
        return ((observation[:, 2] + observation[:, 3] > 0) & (episode_steps < 25)).astype(
            int
        ), episode_steps + 1


def compute_reference_return(seed):
    env = gym.make("CartPole-v1")
    state = None
    steps = 0
    terminated = False
    observation, _ = env.reset(seed=seed)
    while not terminated:
        action, state = StatefulCartPolePolicy().predict(observation[None], state, [steps == 0])
        observation, _, terminated, _, _ = env.step(action[0])
        steps += 1
    return steps


@pytest.mark.parametrize("batch_size", [1, 3, 32])
def test_batched_returns_match_the_reference_implementation(batch_size):
    seeds = generate_episode_seeds(0, 0, 10)
    expected = [compute_reference_return(seed) for seed in seeds]
    assert len(set(expected)) > 1
    assert (
        evaluate_policy(StatefulCartPolePolicy(), lambda: gym.make("CartPole-v1"), seeds, batch_size).tolist()
        == expected
    )


def test_long_episodes_are_played_whole():
    assert evaluate_policy(ConstantPolicy(), SeedLengthEnv, [5, 2_100]).tolist() == [5, 2_100]


def test_only_endless_episodes_are_cut_and_only_one_is_played_to_the_maximum(monkeypatch):
    monkeypatch.setattr(evaluation, "INITIAL_STEP_LIMIT", 10)
    monkeypatch.setattr(evaluation, "MAX_EPISODE_STEPS", 1_000)
    assert evaluate_policy(ConstantPolicy(), SeedLengthEnv, [11, 999]).tolist() == [11, 999]
    with pytest.warns(UserWarning, match="2 of 3 evaluation episodes did not end, and were cut at 10 steps"):
        assert evaluate_policy(ConstantPolicy(), SeedLengthEnv, [10**9, 3, 10**9]).tolist() == [10, 3, 10]
    policy = ConstantPolicy()
    evaluator = Evaluator(SeedLengthEnv, batch_size=2)
    for _ in range(3):
        evaluator.evaluate_agent(policy, [10**9, 10**9])
    assert policy.call_count == 1_000 + 3 * 10


def test_time_limit_of_the_environment_is_not_a_cut(monkeypatch):
    monkeypatch.setattr(evaluation, "MAX_EPISODE_STEPS", 10)
    evaluator = Evaluator(lambda: gym.wrappers.TimeLimit(SeedLengthEnv(), 20), 1, step_limit=10)
    result = evaluator.evaluate_agent(ConstantPolicy(), [99])
    assert (result.returns.tolist(), result.describe_cuts()) == ([20], "")


def test_each_evaluation_of_each_run_has_distinct_seeds():
    seeds = [
        seed for run in range(3) for steps in (0, 128) for seed in generate_episode_seeds(run, steps, 100)
    ]
    assert len(set(seeds)) == 600

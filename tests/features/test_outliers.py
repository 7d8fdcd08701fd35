"""A sentinel, a wild value, a large offset or one huge reward leaves learning as good as without it."""

import io

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import given, settings
from hypothesis import strategies as st

from predictive_agent import PredictiveAgent
from predictive_agent.buffer.rows import METADATA_DTYPE
from predictive_agent.config import OutlierConfig
from predictive_agent.features.outliers import clip_outlier_rewards, find_inlier_range

CONFIG = OutlierConfig()


def clip_rewards(rewards, terminated=False):
    metadata = np.zeros(len(rewards), METADATA_DTYPE)
    metadata["reward"], metadata["terminated"], metadata["episode_step"] = rewards, terminated, 1
    return clip_outlier_rewards(metadata, 0.99, CONFIG)


class SignTask(gym.Env):
    """Ten steps, each of which gives 1 for telling whether the reading is above `offset`."""

    observation_space = spaces.Box(-np.inf, np.inf, (1,), np.float64)
    action_space = spaces.Discrete(2)

    def __init__(self, offset=0.0):
        self.offset = offset

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.timestep = 0
        return self.sample_observation(), {}

    def sample_observation(self):
        self.reading = self.np_random.uniform(-1, 1)
        return np.array([self.offset + self.reading])

    def step(self, action):
        reward = float(action == (self.reading > 0))
        self.timestep += 1
        return self.sample_observation(), reward, False, self.timestep == 10, {}


class FaultySensor(gym.ObservationWrapper):
    """Replaces channel 0 in every `interval`-th observation, by `value` or else by a wild value."""

    def __init__(self, env, interval, value=None):
        super().__init__(env)
        self.observation_space = spaces.Box(-np.inf, np.inf, env.observation_space.shape, np.float64)
        self.interval, self.value = interval, value
        self.rng = np.random.default_rng(0)
        self.count = 0

    def observation(self, observation):
        observation = observation.astype(np.float64)
        if self.count % self.interval == 5:
            observation[0] = self.rng.uniform(-1e4, 1e4) if self.value is None else self.value
        self.count += 1
        return observation


class FaultyReward(gym.RewardWrapper):
    def __init__(self, env, value):
        super().__init__(env)
        self.value = value
        self.count = 0

    def reward(self, reward):
        self.count += 1
        return self.value if self.count == 50 else reward


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.integers(0, 1_000), st.sampled_from([9_999, -9_999, 1e30]), st.sampled_from([1, 10, 150]))
def test_sentinel_is_outside_the_inlier_range(seed, sentinel, count):
    values = np.random.default_rng(seed).normal(size=300)
    assert find_inlier_range(np.append(values, [sentinel] * count), CONFIG) == (values.min(), values.max())


@pytest.mark.parametrize(
    "distribution", ["uniform", "standard_normal", "exponential", "lognormal", "laplace"]
)
def test_ordinary_tails_are_inliers(distribution):
    values = getattr(np.random.default_rng(0), distribution)(size=20_000)
    assert find_inlier_range(values, CONFIG) == (values.min(), values.max())


def test_two_distant_clusters_are_both_inliers():
    values = np.random.default_rng(0).random(1_000) + np.repeat([0, 1_000], [700, 300])
    assert find_inlier_range(values, CONFIG) == (values.min(), values.max())


@pytest.mark.parametrize(
    ("newest_rewards", "expected"),
    [([5], [5]), ([1e4], [3]), ([-1e4], [-2]), ([1e4, -1e6], [3, -2]), ([1e4] * 2, [1e4] * 2)],
)
def test_only_a_reward_that_has_not_recurred_is_clipped(newest_rewards, expected):
    rewards = np.array([0.0, 1.0] * 20 + newest_rewards)
    clipped = clip_rewards(rewards)
    assert clipped.tolist() == pytest.approx([0, 1] * 20 + expected, abs=0.1)


@pytest.mark.parametrize(("terminated", "expected"), [(False, 0), (True, -2)])
def test_old_outlier_is_dropped_unless_it_is_terminal(terminated, expected):
    rewards = np.array([-1e6] + [0.0] * 98 + [1])
    assert clip_rewards(rewards, terminated).tolist() == [
        expected,
        *rewards[1:],
    ]


@pytest.mark.parametrize(
    "env",
    [
        FaultySensor(SignTask(), 10**9, 9_999),
        FaultySensor(SignTask(), 50, -1e30),
        FaultySensor(SignTask(), 50),
        FaultyReward(SignTask(), 1e4),
        FaultyReward(SignTask(), -1e9),
    ],
    ids=["one reading", "sentinels", "wild readings", "one reward", "one penalty"],
)
def test_agent_learns_despite_outliers(env, evaluate_mean_return):
    assert evaluate_mean_return(PredictiveAgent(env, seed=0).learn(1_000), SignTask(), 30) > 9.5


def test_discrete_channel_stays_discrete_despite_wild_readings(make_corridor, evaluate_mean_return):
    def make_env():
        return make_corridor(spaces.Box(0, 5, (1,)), lambda position: np.array([position], np.float32))

    agent = PredictiveAgent(FaultySensor(make_env(), 20), seed=0).learn(600)
    assert agent.learner.model_fit.is_discrete
    assert evaluate_mean_return(agent, make_env()) == 1


def test_sensor_faults_are_left_out_of_the_dynamics(evaluate_mean_return):
    agent = PredictiveAgent(FaultySensor(gym.make("CartPole-v1"), 50, 9_999), seed=0).learn(1_500)
    assert agent.learner.model_fit.diagnostics.accuracy > 0.9
    assert evaluate_mean_return(agent, gym.make("CartPole-v1"), 2) > 400


def test_search_for_rewards_resumes_when_the_only_one_fails_to_recur(create_one_step_episode):
    agent = PredictiveAgent.from_spaces(spaces.Discrete(2), spaces.Discrete(2), seed=0)
    unrewarded = [create_one_step_episode(0, 0, 0)] * 9
    assert not agent.remember(
        [*unrewarded, create_one_step_episode(1, 0, 1e6) | {"terminations": [False]}]
    ).learner.model_fit.rewards.is_sparse
    assert agent.remember(unrewarded * 120).learner.model_fit.rewards.is_sparse


def test_sentinel_that_follows_from_the_state_is_part_of_the_dynamics(make_corridor, evaluate_mean_return):
    def make_env():
        return make_corridor(
            spaces.Box(0, 9_999, (1,)),
            lambda position: np.array([9_999 if position == 3 else position], np.float32),
        )

    agent = PredictiveAgent(make_env(), seed=0).learn(400)
    assert not len(agent.learner.model_fit.faulty_features)
    assert evaluate_mean_return(agent, make_env()) == 1


def test_large_reward_that_recurs_is_sought(create_one_step_episode):
    agent = PredictiveAgent.from_spaces(spaces.Discrete(1), spaces.Discrete(2), seed=0)
    lottery = [create_one_step_episode(0, 1, 1e4 if index % 50 == 0 else 0) for index in range(200)]
    agent.remember(lottery + [create_one_step_episode(0, 0, 1)] * 200)
    assert agent.predict(0)[0] == 1


def test_large_offset_is_resolved_also_after_saving(evaluate_mean_return):
    PredictiveAgent(SignTask(1.7e9), seed=0).learn(1_000).save(file := io.BytesIO())
    assert evaluate_mean_return(PredictiveAgent.load(file), SignTask(1.7e9), 30) > 9.5


def test_rounding_errors_do_not_make_a_grid_continuous(make_corridor):
    rng = np.random.default_rng(0)

    def encode_position(position):
        shift = rng.random()
        return np.array([0.1 * position + shift - shift])

    env = make_corridor(spaces.Box(0, 1, (1,), np.float64), encode_position)
    assert PredictiveAgent(env, seed=0).learn(200).learner.model_fit.is_discrete


def test_goal_that_was_reached_once_outweighs_the_cost_of_reaching_it(create_one_step_episode):
    success = {"observations": range(21), "actions": [1] * 20, "rewards": [-1] * 19 + [1e4]}
    success["terminations"] = [False] * 19 + [True]
    agent = PredictiveAgent.from_spaces(spaces.Discrete(21), spaces.Discrete(2), seed=0)
    agent.remember([success, *[create_one_step_episode(0, 0, -1)] * 50])
    assert dict(agent.explain(agent.predict(0)[1]).qualities)["1"] > 10


def test_inborn_reward_is_never_an_outlier(create_one_step_episode):
    agent = PredictiveAgent.from_spaces(spaces.Discrete(2), spaces.Discrete(2), seed=0)
    agent.remember([create_one_step_episode(0, 1, -1_000) | {"terminations": [False]}], inborn=True)
    agent.remember([create_one_step_episode(1, action, action) for action in (0, 1)] * 50)
    assert agent.learner.model_fit.rewards.min_reward == -1_000


@pytest.mark.parametrize(("offset", "step"), [(1.7e15, 1), (1.7e9, 1e-4), (-3e12, 0.25)])
def test_few_levels_at_a_large_offset_are_told_apart(offset, step):
    readings = [[offset + step * cue] for cue in range(3)]
    episodes = [
        {
            "observations": [readings[cue]] * 2,
            "actions": [action],
            "rewards": [cue == action],
            "terminations": [True],
        }
        for cue, action in np.ndindex(3, 3)
    ]
    agent = PredictiveAgent.from_spaces(SignTask.observation_space, spaces.Discrete(3), seed=0)
    assert agent.remember(episodes * 20).predict(np.array(readings))[0].tolist() == [0, 1, 2]

"""The diary agent against a reference implementation on lists, and its settings."""

from collections import Counter

import gymnasium as gym
import numpy as np
import pytest

from predictive_agent import PredictiveAgent
from predictive_agent._utils.rng import create_rng_state, sample_uniform
from predictive_agent.config import Config, OutlierConfig


class ReferenceDiary:
    """A row is an observation and the action that led to it. An episode is a list of rows and one of rewards."""

    def __init__(self, agent):
        self.action_count = agent.discretizer.action_count
        self.is_continuous = [*~agent.encoder.is_categorical, False]
        self.window_length = agent.settings.history + 1
        self.discount = agent.settings.discount
        self.rng_state = create_rng_state(agent.seed)
        self.episodes = []

    def append_row(self, observation, action=-1, reward=0.0):
        if action < 0:
            self.episodes.append(([], []))
        rows, rewards = self.episodes[-1]
        rows.append(np.array([*np.ravel(observation), action], np.float32))
        rewards.append(float(np.float32(reward)))

    def estimate_values(self):
        """Return the default action, and each action's optimistic Q."""
        transitions = [
            (rows, rewards, index) for rows, rewards in self.episodes for index in range(1, len(rows))
        ]
        if not transitions:
            return 0, [0.0] * self.action_count
        ranges = np.ptp([row for rows, _ in self.episodes for row in rows], axis=0)
        tolerances = np.where(self.is_continuous, ranges / 32, 0)

        def compute_similarity(window, rows):
            pairs = zip(window[::-1][: self.window_length], rows[::-1], strict=False)
            return sum(int((abs(query - row) <= tolerances).sum()) for query, row in pairs)

        history = self.episodes[-1][0]
        votes = [Counter() for _ in self.is_continuous]
        for rows, _, index in transitions:
            for counter, value in zip(votes, rows[index], strict=True):
                counter[value] += compute_similarity(history, rows[:index])
        *next_observation, default_action = (max(sorted(counter), key=counter.get) for counter in votes)

        q_values = {}
        for action in range(self.action_count):
            next_history = [*history, np.array([*next_observation, action], np.float32)]
            matches = [
                (
                    compute_similarity(next_history, rows[: index + 1]),
                    sum(reward * self.discount**delay for delay, reward in enumerate(rewards[index:])),
                )
                for rows, rewards, index in transitions
                if rows[index][-1] == action
            ]
            if matches:
                best_similarity, _ = max(matches)
                q_values[action] = np.mean([value for score, value in matches if score == best_similarity])
        untried_q = max(q_values.values())
        return int(default_action), [q_values.get(action, untried_q) for action in range(self.action_count)]

    def sample_candidate(self):
        """Sample uniformly by reservoir sampling, which draws one number for each action."""
        actions = range(self.action_count)
        return max(action for action in actions if sample_uniform(self.rng_state) * (action + 1) < 1)


def make_melody_env():
    return gym.make("PredictiveAgent/Melody-v0", length=4, max_episode_steps=12)


@pytest.mark.parametrize("env_id", ["PickAndBasket-v0", "Pursuit-v0", "TextParrot-v0", "FoveaShapes-v0"])
def test_diary_agent_matches_the_reference_at_every_step(env_id):
    env = gym.make(f"PredictiveAgent/{env_id}", max_episode_steps=30)
    agent = PredictiveAgent.diary(
        env, seed=3, config=Config(outliers=OutlierConfig(min_reward_gap_ratio=1e9))
    )
    reference = ReferenceDiary(agent)
    action = None
    for step in range(70):
        if action is None:
            observation, _ = env.reset(seed=step)
            action = agent.begin(observation)
            reference.append_row(observation)
        default_action, q_values = reference.estimate_values()
        candidate = reference.sample_candidate()
        decision = agent.decision
        assert (decision.objective, decision.trial) == (default_action, candidate)
        assert decision.trial_kind == "random"
        assert (decision.q1, decision.q2) == pytest.approx((q_values[default_action], q_values[candidate]))
        assert action == (candidate if decision.q2 >= decision.q1 else default_action)
        observation, reward, terminated, truncated, _ = env.step(action)
        reference.append_row(observation, int(action), reward)
        action = agent.step(observation, reward, terminated, truncated)


def test_diary_agent_learns_a_small_task(make_corridor, evaluate_mean_return):
    agent = PredictiveAgent.diary(make_corridor(length=4), seed=0).learn(600)
    assert evaluate_mean_return(agent, make_corridor(length=4)) == 1


@pytest.mark.parametrize("periodic", [False, True])
def test_diary_agent_learns_an_open_loop_sequence(periodic):
    agent = PredictiveAgent.diary(
        make_melody_env(), seed=0, periodic=periodic, latest=True, history=8, discount=0.1
    )
    returns = []
    agent.learn(1_200, callback=lambda _, episode_return: returns.append(episode_return))
    assert np.mean(returns[-109::12]) > 10


def test_each_diary_setting_has_an_effect_and_is_saved(tmp_path):
    decisions = set()
    for options in ({}, {"periodic": True}, {"latest": True}, {"own_weight": 0}):
        agent = PredictiveAgent.diary(make_melody_env(), seed=0, **options).learn(100)
        agent.save(tmp_path / "agent.zip")
        loaded = PredictiveAgent.load(tmp_path / "agent.zip", env=make_melody_env())
        assert loaded.settings == agent.settings
        assert loaded.learn(30).decision == agent.learn(30).decision
        decisions.add(agent.decision)
    assert len(decisions) == 4

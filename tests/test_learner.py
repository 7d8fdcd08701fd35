"""The learner as a whole, on small classic problems that each defeat a simpler method."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

from predictive_agent import PredictiveAgent


class SmallTask(gym.Env):
    """Subclasses define the spaces, `max_episode_steps`, `start_episode` and `apply_action`."""

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.timestep = 0
        return self.start_episode(self.np_random), {}

    def step(self, action):
        self.timestep += 1
        observation, reward, terminated = self.apply_action(action, self.np_random)
        return observation, float(reward), bool(terminated), self.timestep == self.max_episode_steps, {}


class RiverSwim(SmallTask):
    """A chain with a small reward at its start, and a large one at its end. Most forward actions fail."""

    observation_space = spaces.Discrete(6)
    action_space = spaces.Discrete(2)
    max_episode_steps = 50

    def start_episode(self, rng):
        self.position = 0
        return 0

    def apply_action(self, action, rng):
        if action:
            reward = 1 if self.position == 5 else 0
            displacement = rng.choice([-1, 0, 1], p=[0.05, 0.6, 0.35])
        else:
            reward = 0.005 if self.position == 0 else 0
            displacement = -1
        self.position = int(np.clip(self.position + displacement, 0, 5))
        return self.position, reward, False


class Sorting(SmallTask):
    """Sort a permutation by swapping adjacent items, at a cost of 1 each."""

    observation_space = spaces.MultiDiscrete([5] * 5)
    action_space = spaces.Discrete(4)
    max_episode_steps = 30

    def start_episode(self, rng):
        self.items = rng.permutation(5)
        return self.items.copy()

    def apply_action(self, action, rng):
        self.items[[action, action + 1]] = self.items[[action + 1, action]]
        return self.items.copy(), -1, (np.diff(self.items) > 0).all()


class RepeatFirst(SmallTask):
    """The rewarded action is the episode's first observation. Later observations are noise."""

    observation_space = spaces.Discrete(4)
    action_space = spaces.Discrete(4)
    max_episode_steps = 400

    def start_episode(self, rng):
        self.first_observation = rng.integers(4)
        return self.first_observation

    def apply_action(self, action, rng):
        return rng.integers(4), action == self.first_observation, False


class TicTacToe(SmallTask):
    """The opponent plays at random. Choosing an occupied square loses."""

    observation_space = spaces.MultiDiscrete([3] * 9)
    action_space = spaces.Discrete(9)
    max_episode_steps = 9

    def start_episode(self, rng):
        self.board = np.zeros(9, int)
        return self.board.copy()

    def apply_action(self, action, rng):
        if self.board[action]:
            return self.board.copy(), -1, True
        self.board[action] = 1
        if not (self.has_won(1) or self.board.all()):
            self.board[rng.choice(np.flatnonzero(self.board == 0))] = 2
        reward = int(self.has_won(1)) - int(self.has_won(2))
        return self.board.copy(), reward, reward or self.board.all()

    def has_won(self, player):
        marks = (self.board == player).reshape(3, 3)
        return 3 in (*marks.sum(axis=0), *marks.sum(axis=1), marks.trace(), marks[::-1].trace())


@pytest.mark.parametrize(
    ("env_class", "step_count", "episode_count", "min_return"),
    [
        (RiverSwim, 2_500, 10, 5),
        (Sorting, 600, 20, -6.5),
        (RepeatFirst, 4_000, 4, 400),
        (TicTacToe, 10_000, 100, 0.8),
    ],
)
def test_agent_reaches_target_return(env_class, step_count, episode_count, min_return, evaluate_mean_return):
    agent = PredictiveAgent(env_class(), seed=1).learn(step_count)
    assert evaluate_mean_return(agent, env_class(), episode_count) >= min_return

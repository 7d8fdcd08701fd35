import gymnasium as gym
import numpy as np
from gymnasium import spaces

from predictive_agent import PredictiveAgent


class NoisyWalk(gym.Env):
    """Passing 1 gives a reward of 1 and terminates the episode."""

    observation_space = spaces.Box(-np.inf, np.inf, (1,))
    action_space = spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.position = self.np_random.uniform(0.3, 0.6)
        self.timestep = 0
        return np.array([self.position], np.float32), {}

    def step(self, action):
        self.position += (0.1 if action else -0.1) + self.np_random.normal(0, 0.01)
        self.timestep += 1
        terminated = self.position > 1
        return np.array([self.position], np.float32), float(terminated), terminated, self.timestep == 15, {}


def test_reward_of_a_goal_is_counted_once(evaluate_mean_return):
    agent = PredictiveAgent(NoisyWalk(), seed=0).learn(1_000)
    assert max(q for _, q in agent.explain(agent.predict(np.array([0.95]))[1]).qualities) < 1.1
    assert evaluate_mean_return(agent, NoisyWalk(), 20) > 0.5

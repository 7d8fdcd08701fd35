"""Environments as users write them. The fixture `user_envs` copies this file to the working directory."""

import time
from pathlib import Path

import gymnasium as gym
import numpy as np
from gymnasium import spaces

open_instances = set()
created_instances = []


class Match(gym.Env):
    """Three steps, each of which pays `prize` if the action equals the observation."""

    metadata = {"render_modes": ["rgb_array"]}
    observation_space = spaces.Discrete(3)
    action_space = spaces.Discrete(3)

    def __init__(self, prize=1.0, render_mode=None):
        self.prize = prize
        self.render_mode = render_mode
        self.total_steps = 0
        open_instances.add(self)
        created_instances.append(self)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.step_count = 0
        return self.draw_target(), {}

    def draw_target(self):
        self.target = int(self.np_random.integers(3))
        return self.target

    def step(self, action):
        assert self in open_instances and self.step_count < 3
        self.step_count += 1
        self.total_steps += 1
        reward = self.prize * (action == self.target)
        return self.draw_target(), reward, self.step_count == 3, False, {}

    def render(self):
        return np.full((8, 8, 3), 100 * self.target, np.uint8)

    def close(self):
        open_instances.discard(self)


class Exclusive(Match):
    def __init__(self, render_mode=None):
        if open_instances:
            raise RuntimeError("the device is busy")
        super().__init__(render_mode=render_mode)


class Slow(Match):
    def __init__(self):
        time.sleep(0.06)
        super().__init__()


class Masked(Match):
    """The action after the target is illegal."""

    def action_masks(self):
        return np.arange(3) != (self.target + 1) % 3

    def step(self, action):
        if not self.action_masks()[action]:
            raise ValueError("illegal move")
        return super().step(action)


class Crashing(Match):
    """Raises in an instance's step after `crash_step` steps, unless the file `repaired` exists."""

    def __init__(self, crash_step):
        super().__init__()
        self.crash_step = crash_step

    def step(self, action):
        if self.total_steps == self.crash_step and not Path("repaired").exists():
            raise ConnectionError("the simulator has died")
        return super().step(action)


class PrizeFromFile(Match):
    def __init__(self, path):
        super().__init__()
        self.path = path

    def reset(self, *, seed=None, options=None):
        self.prize = float(Path(self.path).read_text())
        return super().reset(seed=seed)


class Endless(Match):
    def step(self, action):
        return 0, 1.0, False, False, {}


class Scaled(gym.RewardWrapper):
    def __init__(self, env, factor):
        super().__init__(env)
        self.factor = factor

    def reward(self, reward):
        return self.factor * reward


def create_nan_env():
    space = spaces.Dict(speed=spaces.Box(0, 1, (2,)))
    return gym.wrappers.TransformObservation(Match(), lambda _: {"speed": [0.0, np.nan]}, space)


def create_list():
    return []


for env_id, prize in (("Games/Match-v0", 0.0), ("Games-Match-v0", 100.0)):
    gym.registry.pop(env_id, None)
    gym.register(env_id, Match, kwargs={"prize": prize})

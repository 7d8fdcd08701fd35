import os
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest

from predictive_agent.envs import reference_policy


@pytest.fixture(autouse=True)
def use_dummy_video_driver(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")


@pytest.fixture
def make_env():
    return lambda name, **kwargs: gym.make(f"PredictiveAgent/{name}-v0", **kwargs)


@pytest.fixture
def evaluate_mean_return():
    def evaluate(env, episode_count, create_policy=reference_policy):
        """`create_policy(env)` is called after each reset."""
        returns = np.zeros(episode_count)
        for episode in range(episode_count):
            observation, _ = env.reset(seed=episode)
            policy = create_policy(env)
            done = False
            while not done:
                observation, reward, terminated, truncated, _ = env.step(policy(observation))
                returns[episode] += reward
                done = terminated or truncated
        return returns.mean()

    return evaluate


@pytest.fixture
def reaches_threshold(evaluate_mean_return):
    def check(env, create_policy, episode_count=30):
        return evaluate_mean_return(env, episode_count, create_policy) >= env.spec.reward_threshold

    return check


@pytest.fixture
def run_python(tmp_path):
    def run(code, **variables):
        """Run `code` in a new process in `tmp_path`, with these additional environment variables."""
        command = [sys.executable, "-c", code]
        return subprocess.run(
            command, cwd=tmp_path, env=os.environ | variables, capture_output=True, text=True
        )

    return run

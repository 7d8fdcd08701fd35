"""Rendering an agent's evaluation episodes."""

import itertools
from collections.abc import Sequence
from typing import Any

import gymnasium as gym
from PIL import Image

from predictive_agent.baselines.agents.interface import Agent
from predictive_agent.baselines.benchmark.evaluation import iterate_steps
from predictive_agent.baselines.errors import UnsupportedTaskError
from predictive_agent.baselines.tasks import BenchmarkSpec
from predictive_agent.envs.rendering.gif import encode_gif

DEFAULT_FRAME_RATE = 30


def make_rendering_env(task: BenchmarkSpec) -> gym.Env:
    """Return an evaluation environment with `render_mode="rgb_array"`."""
    with task.make_eval_env() as env:
        if "rgb_array" not in env.metadata.get("render_modes", ()):
            raise UnsupportedTaskError(f"{task.name} does not support render_mode='rgb_array'.")
    try:
        return task.make_eval_env(render_mode="rgb_array")
    except TypeError as error:
        raise UnsupportedTaskError(f"{task.name} does not take render_mode='rgb_array': {error}") from error


def get_frame_rate(env: gym.Env) -> int:
    return env.metadata.get("render_fps") or DEFAULT_FRAME_RATE


def record_clip(
    agent: Agent, task: BenchmarkSpec, seeds: Sequence[int], max_frames: int, downscale_factor: int = 1
) -> bytes:
    """Return a GIF of one episode for each seed, truncated to `max_frames`."""
    frames = []
    with make_rendering_env(task) as env:
        for step in itertools.islice(iterate_steps(agent, [env], seeds), max_frames):
            pixels: Any = env.render()  # shape (height, width, 3)
            frames.append((Image.fromarray(pixels).reduce(downscale_factor), step.done))
    return encode_gif(frames, get_frame_rate(env))

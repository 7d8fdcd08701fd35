"""Creating an agent's environment, and checking its spaces."""

from typing import Any

import gymnasium as gym

from predictive_agent._utils.namespace import NAMESPACE
from predictive_agent.rollout.sb3 import is_vec_env
from predictive_agent.spaces.actions import ActionDiscretizer
from predictive_agent.spaces.observations import ObservationEncoder

SB3_POLICY_NAMES = ("MlpPolicy", "CnnPolicy", "MultiInputPolicy", "MlpLstmPolicy")

type AnyEnv = gym.Env[Any, Any] | gym.vector.VectorEnv[Any, Any, Any]
"""A Stable-Baselines3 `VecEnv` is accepted too."""


def make_env(env: AnyEnv | str) -> AnyEnv:
    """Return `env`, or create it from its id. This package's ids need no namespace."""
    if isinstance(env, str):
        if env in SB3_POLICY_NAMES:
            raise TypeError(
                f"the agent takes no policy such as {env!r}: its first argument is the environment"
            )
        return gym.make(f"{NAMESPACE}/{env}" if f"{NAMESPACE}/{env}" in gym.registry else env)
    if not (isinstance(env, gym.Env | gym.vector.VectorEnv) or is_vec_env(env)):
        raise TypeError(
            f"env must be a Gymnasium environment, a vector environment, a VecEnv or an id, not {type(env).__name__}"
        )
    return env


def get_spaces(env: AnyEnv) -> tuple[gym.Space[Any], gym.Space[Any]]:
    """Return the observation space and the action space of one environment."""
    if isinstance(env, gym.vector.VectorEnv):
        return env.single_observation_space, env.single_action_space
    return env.observation_space, env.action_space


def check_spaces(env: AnyEnv, encoder: ObservationEncoder, discretizer: ActionDiscretizer) -> None:
    observation_space, action_space = get_spaces(env)
    if not encoder.accepts_space(observation_space):
        raise ValueError(f"the agent observes {encoder.space}, but the environment gives {observation_space}")
    if action_space != discretizer.space:
        raise ValueError(f"the agent acts in {discretizer.space}, but the environment takes {action_space}")

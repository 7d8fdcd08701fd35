import gymnasium as gym
import pytest

from predictive_agent.envs import reference_policy


def test_step_after_termination_needs_a_reset(make_env):
    env = make_env("FoveaShapes")
    env.reset(seed=0)
    env.step(10)
    with pytest.raises(gym.error.ResetNeeded, match="reset"):
        env.step(10)


def test_an_unsupported_render_mode_is_rejected(make_env):
    with pytest.raises(ValueError, match="render_mode must be one of 'human', 'rgb_array'"):
        make_env("Pursuit", render_mode="ansi")


def test_frames_can_be_collected_in_a_list(make_env):
    env = make_env("Pursuit", render_mode="rgb_array_list")
    env.reset()
    env.step(0)
    assert len(env.render()) == 2


def test_other_environments_have_no_reference_policy():
    with pytest.raises(ValueError, match="has no reference policy"):
        reference_policy(gym.make("CartPole-v1"))

"""The info-to-observation wrapper."""

import gymnasium as gym
import pytest

from predictive_agent.network import Feelings


def test_info_values_and_their_changes_are_appended():
    env = Feelings(gym.make("PredictiveAgent/BugWorld-v0"), ["wish_stomach"])
    env.reset(seed=0)
    env.step(0)
    (_, appended), *_ = env.step(0)
    assert appended == pytest.approx([2 / 60, 1 / 60])
    (_, appended), _ = env.reset()
    assert appended.tolist() == [0, 0]
    assert env.metadata["channel_names"][-2:] == ["wish_stomach", "change of wish_stomach"]


def test_missing_key_error_lists_available_keys():
    with pytest.raises(ValueError, match="info has no key 'missing'; it has .*wish_eye"):
        Feelings(gym.make("PredictiveAgent/BugWorld-v0").unwrapped, "missing").reset()

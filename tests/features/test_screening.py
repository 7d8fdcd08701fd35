import numpy as np
import pytest

from predictive_agent import PredictiveAgent
from predictive_agent.buffer.rows import TransitionBatch
from predictive_agent.config import ScreeningConfig
from predictive_agent.features.extraction import FEATURE_DTYPE, get_feature_keys
from predictive_agent.features.screening import find_informative_features


@pytest.mark.parametrize("seed", range(3))
def test_only_an_independent_feature_is_screened_out(seed):
    rng = np.random.default_rng(seed)
    size = 600
    actions = rng.integers(4, size=size)
    noise, source, cue = rng.integers(2, size=(3, size + 1))
    toggled = np.cumsum(np.append(0, actions % 2)) % 2
    states = np.column_stack([noise, source, np.roll(source, 1), toggled, cue]).astype(np.float32)
    rewards = np.roll(cue[:-1] == actions % 2, 2).astype(np.float32)
    batch = TransitionBatch(np.arange(size), np.arange(size) + 1, actions, rewards, np.zeros(size, bool))
    features = np.ones(5, FEATURE_DTYPE)
    is_informative = find_informative_features(features, states[:-1], states[1:], batch, ScreeningConfig())
    assert is_informative.tolist() == [False, True, True, True, True]


def test_channel_with_a_velocity_is_selected_at_lag_one():
    agent = PredictiveAgent("PursuitEvasive-v0", seed=0, lookahead=0).learn(900)
    assert {(0, 1), (1, 1)} <= set(get_feature_keys(agent.learner.model_fit.model.features))

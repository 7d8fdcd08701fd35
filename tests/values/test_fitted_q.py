import itertools

import numpy as np
import pytest
from gymnasium import spaces

from predictive_agent import PredictiveAgent


@pytest.mark.parametrize(("rewards_switching", "expected_lags"), [(True, [*range(7)]), (False, [])])
def test_action_history_is_a_feature_only_where_it_affects_the_reward(rewards_switching, expected_lags):
    cues = np.random.default_rng(0).integers(2, size=400)
    agent = PredictiveAgent.from_spaces(spaces.Discrete(2), spaces.Discrete(2), seed=0, lookahead=0)
    action = agent.begin(cues[0])
    previous_action = 0
    for cue, next_cue in itertools.pairwise(cues):
        reward = float(action != (previous_action if rewards_switching else cue))
        previous_action = action
        action = agent.step(next_cue, reward)
    features = agent.learner._fit.components.estimators[0]._q_function._features
    assert features["lag"][features["channel"] == agent.encoder.channel_count].tolist() == expected_lags

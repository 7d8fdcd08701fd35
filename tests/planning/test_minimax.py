import pytest
from gymnasium import spaces

from predictive_agent import PredictiveAgent


@pytest.mark.parametrize(("opponent", "expected_action"), [(False, 0), (True, 1)])
def test_opponent_setting_maximizes_the_worst_outcome(opponent, expected_action, create_one_step_episode):
    risky_episodes = [create_one_step_episode(1, 0, reward) for reward in (3, 3, -1)]
    safe_episodes = [create_one_step_episode(1, 1, 0.5), create_one_step_episode(1, 2, 0)]
    agent = PredictiveAgent.from_spaces(
        spaces.Discrete(4), spaces.Discrete(3), 0, capacity=256, opponent=opponent
    )
    assert agent.remember((risky_episodes + safe_episodes) * 20).predict(1)[0] == expected_action

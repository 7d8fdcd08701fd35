from typing import NamedTuple

import pytest

from predictive_agent import PredictiveAgent

TRAINING_SPECS = {
    "PickAndBasket-v0": (PredictiveAgent, 3_000, "look-ahead"),
    "TextParrot-v0": (PredictiveAgent, 600, None),
    "FoveaShapes-v0": (PredictiveAgent, 1_500, "remembered returns"),
    "CartPole-v1": (PredictiveAgent, 500, "look-ahead"),
    "Acrobot-v1": (PredictiveAgent.diary, 300, "a scan of the protocol"),
}


class TrainedAgent(NamedTuple):
    agent: PredictiveAgent
    expected_source: str | None  # of its explanations; None accepts any


@pytest.fixture(scope="session", params=TRAINING_SPECS)
def trained(request):
    create_agent, step_count, expected_source = TRAINING_SPECS[request.param]
    return TrainedAgent(create_agent(request.param, seed=0).learn(step_count), expected_source)

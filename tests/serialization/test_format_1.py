"""The migration from format 1. The files must never be regenerated."""

from pathlib import Path

import numpy as np

from predictive_agent import PredictiveAgent


def test_indices_of_an_integer_box_keep_their_values():
    """The agent had the levels -8, -4, 0, 4 and 8, the reward -|action - 3|, and an open episode after 60 steps."""
    agent = PredictiveAgent.load(Path(__file__).with_name("format_1_integer_box.zip"))
    rows = agent.learner.buffer.get_rows()
    batch = rows.get_batch(rows.find_transitions())
    actions = agent.discretizer.get_action(batch.actions)[:, 0]
    assert set(actions) == {-8, -4, 0, 4, 8}
    assert np.array_equal(batch.rewards, -np.abs(actions - 3))
    assert agent.decision.action[0] in actions
    agent.step(0, -abs(agent.decision.action[0] - 3), terminated=True)
    for _ in range(500):
        agent.step(0, -abs(agent.begin(0)[0] - 3), terminated=True)
    assert agent.predict(0)[0] == 3

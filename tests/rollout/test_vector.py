import numpy as np
import pytest
from gymnasium.vector import AutoresetMode, SyncVectorEnv

from predictive_agent import PredictiveAgent


@pytest.mark.parametrize("mode", AutoresetMode)
def test_resets_are_not_recorded_as_transitions(mode, make_corridor, evaluate_mean_return):
    agent = PredictiveAgent(SyncVectorEnv([make_corridor] * 8, autoreset_mode=mode), seed=0).learn(1_001)
    rows = agent.learner.buffer.get_rows()
    batch = rows.get_batch(rows.find_transitions())
    positions = rows.values[:, 0]
    expected_positions = np.maximum(positions[batch.rows] + np.where(batch.actions == 1, 1, -1), 0)
    assert 1_001 <= agent.steps == batch.size < 1_009
    assert np.array_equal(positions[batch.next_rows], expected_positions)
    assert np.array_equal(rows.metadata["terminated"], positions == 5)
    assert evaluate_mean_return(agent, make_corridor()) == 1
    assert agent.predict(np.arange(5))[0].tolist() == [1] * 5
    assert agent.predict(np.array([2]))[0].tolist() == [1]

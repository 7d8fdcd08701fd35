import numpy as np
import pytest

from predictive_agent import PredictiveAgent
from predictive_agent.config import PlanningConfig
from predictive_agent.planning.solver import run_policy_iteration

DISCOUNT = 0.9


@pytest.mark.parametrize(
    ("env_id", "step_count"), [("FrozenLake-v1", 1_500), ("CliffWalking-v1", 500), ("MountainCar-v0", 500)]
)
def test_policy_iteration_matches_value_iteration(env_id, step_count):
    agent = PredictiveAgent(env_id, seed=0, discount=DISCOUNT).learn(step_count)
    mdp = agent.learner._fit.components.estimators[0]._mdp
    state_count = mdp.state_count
    edges = mdp.edges[:state_count]
    probabilities = np.zeros((*edges.shape, state_count), np.float32)
    for index in np.ndindex(edges.shape):
        successors = mdp.successors[edges[index]["start"] : edges[index]["stop"]]
        np.add.at(probabilities[index], successors["node"], successors["probability"])
    expected = np.zeros(state_count, np.float32)
    for _ in range(90):
        next_values = DISCOUNT * (probabilities @ expected) + edges["residual_value"]
        expected = (edges["reward"] + edges["continuation_probability"] * next_values).max(axis=1)

    run_policy_iteration(mdp._replace(tolerance=1e-6), 0, 200, PlanningConfig().evaluation_sweep_count)
    assert state_count > 10
    assert mdp.values[:state_count] == pytest.approx(expected, abs=2e-2)

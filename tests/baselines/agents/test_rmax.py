import gymnasium as gym
import numpy as np

from predictive_agent.baselines.agents import rmax
from predictive_agent.baselines.agents.rmax import RMax
from predictive_agent.baselines.agents.tabular_model import TERMINAL
from predictive_agent.baselines.benchmark.evaluation import evaluate_policy
from predictive_agent.baselines.tasks import BenchmarkSpec


def test_finds_the_optimal_path_on_cliff_walking():
    task = BenchmarkSpec("CliffWalking-v1")
    agent = RMax(task, seed=0)
    agent.learn(1_000)
    assert (agent.steps, evaluate_policy(agent, task.make_env, [0]).tolist()) == (1_000, [-13])


def test_prioritized_sweeping_matches_reference_value_iteration():
    agent = RMax(BenchmarkSpec("FrozenLake-v1"), seed=0, visits=4, gamma=0.9)
    agent.learn(3_000)
    agent._select_optimistic_action(0)
    visit_counts, reward_sums, successors = (table[:16] for table in agent._model[:3])
    values = np.zeros(16)
    for _ in range(300):
        next_value_sums = np.where(successors == TERMINAL, 0, values[successors]).sum(axis=2)
        values = np.where(visit_counts == 4, (reward_sums + 0.9 * next_value_sums) / 4, 10).max(axis=1)
    assert (visit_counts == 4).all(axis=1).sum() > 8
    np.testing.assert_allclose(agent._values[:16], values, atol=1e-3)


def test_states_beyond_the_limit_stay_unknown(monkeypatch):
    monkeypatch.setattr(rmax, "MAX_STATES", 3)
    agent = RMax(BenchmarkSpec("CliffWalking-v1"), seed=0)
    agent.learn(300)
    assert agent._model.visit_counts.sum(axis=1).tolist() == [4, 4, 4, 0]


def test_file_of_format_1_keeps_its_integer_box_actions(tmp_path):
    class IntegerBoxSpec(BenchmarkSpec):
        def get_spaces(self):
            return gym.spaces.Discrete(2), gym.spaces.Box(-8, 8, (1,), np.int64)

    np.savez(
        path := tmp_path / "agent.npz", rows=[[0.0], [1.0]], moves=[3, 4]
    )  # of the levels -8, -4, 0, 4, 8
    assert RMax.load(path, IntegerBoxSpec("")).predict(np.arange(2))[0].tolist() == [[4], [8]]


def test_masked_actions_are_neither_taken_nor_planned_on():
    agent = RMax(BenchmarkSpec("Taxi-v4"), seed=0, max_reward=20)
    agent.learn(3_000)
    assert agent._min_reward == -1  # an illegal pickup or dropoff costs 10
    agent._update_q_values()
    is_explored = ((agent._model.visit_counts > 0) | np.isneginf(agent._q_values)).all(axis=1)
    assert is_explored.any()
    assert (agent._values[is_explored] < agent._optimistic_value).all()

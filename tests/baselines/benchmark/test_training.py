from dataclasses import replace

import pytest

from predictive_agent.baselines.benchmark.run_config import create_run_config
from predictive_agent.baselines.benchmark.training import train_agent
from predictive_agent.baselines.tasks import BenchmarkSpec

TASK = BenchmarkSpec("CartPole-v1", checkpoint_episodes=2, final_episodes=2)


@pytest.mark.parametrize(
    ("agent_name", "budget", "expected_steps"),
    [
        ("random", 600, [128, 181, 256, 362, 512, 600]),
        ("random", 256, [128, 181, 256]),
        ("random", 1, [1]),
        ("ppo", 900, [256, 512, 768, 1_024]),  # PPO trains in whole rollouts
    ],
)
def test_checkpoints_grow_geometrically_and_end_with_training(agent_name, budget, expected_steps):
    result, _ = train_agent(create_run_config(TASK, agent_name, 0, budget))
    assert [checkpoint.steps for checkpoint in result.curve] == expected_steps


@pytest.mark.parametrize(("stop_steps", "expected_steps"), [(200, [128, 181, 200]), (128, [128])])
def test_stopped_run_reports_the_steps_taken(stop_steps, expected_steps):
    run = create_run_config(TASK, "random", 0, 1_000)
    result, _ = train_agent(run, lambda agent, _: agent.steps < stop_steps)
    assert [checkpoint.steps for checkpoint in result.curve] == expected_steps


def record_returns(run):
    """Return what the callback got during training, and the final return."""
    training_returns = []
    result, _ = train_agent(run, lambda _, episode_return: training_returns.append(episode_return))
    return training_returns, result.final_return


@pytest.mark.parametrize("agent_name", ["ppo", "dqn", "predictive"])
def test_extra_evaluation_does_not_change_training(agent_name):
    overrides = {"learning_starts": 0, "gradient_steps": 4} if agent_name == "dqn" else {}
    run = create_run_config(TASK, agent_name, 0, 600, overrides)
    run_with_more_episodes = replace(run, task=replace(TASK, checkpoint_episodes=4))
    training_returns, final_return = record_returns(run)
    assert any(training_returns)
    assert record_returns(run_with_more_episodes) == (training_returns, final_return)

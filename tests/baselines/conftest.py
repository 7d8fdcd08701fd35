import pytest

from predictive_agent.baselines.benchmark.results import Checkpoint, Result
from predictive_agent.baselines.benchmark.run_config import RunConfig
from predictive_agent.baselines.tasks import BenchmarkSpec


@pytest.fixture
def make_result():
    """A factory of results with checkpoints at 100, 200, 400 ... steps, at 100 steps per second."""

    def create_result(returns, final_return=None, agent="ppo", seed=0, task="Task-v0", threshold=1.0):
        curve = [Checkpoint(100 * 2**index, 2.0**index, value) for index, value in enumerate(returns)]
        run = RunConfig(BenchmarkSpec(task, threshold=threshold), agent, seed, curve[-1].steps, {"width": 8})
        return Result(
            run, curve, returns[-1] if final_return is None else final_return, 0.5, 0.25, {"python": "3.11"}
        )

    return create_result

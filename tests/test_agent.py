"""The public API of `PredictiveAgent`."""

import multiprocessing
import sys

import gymnasium as gym
import pytest
from gymnasium import spaces

from predictive_agent import PredictiveAgent


def test_evaluation_between_learn_calls_changes_nothing(evaluate_mean_return, buffers_equal):
    evaluated, control = (PredictiveAgent("Pursuit-v0", seed=1).learn(330) for _ in range(2))
    evaluate_mean_return(evaluated, evaluated.env, 2)
    assert buffers_equal(evaluated.learn(200), control.learn(200))


def test_interleaved_agents_are_independent(buffers_equal):
    control, interleaved, other = (PredictiveAgent("TextParrot-v0", seed=2) for _ in range(3))
    assert buffers_equal(control.learn(120), interleaved.learn(120, callback=lambda *_: bool(other.learn(1))))
    assert not buffers_equal(control, PredictiveAgent("TextParrot-v0", seed=3).learn(120))


@pytest.mark.parametrize("terminated", [True, False])
def test_truncation_bootstraps_unless_the_step_also_terminates(terminated):
    agent = PredictiveAgent.from_spaces(spaces.Discrete(2), spaces.Discrete(1), seed=0, hope=0)
    for observation in [0, 1] * 60:
        agent.begin(observation)
        assert agent.step(1 - observation, 1.0, terminated, True) is None
    agent.begin(0)
    if terminated:
        assert agent.decision.q1 == pytest.approx(1, abs=0.05)
    else:
        assert agent.decision.q1 > 3


def test_step_requires_an_episode_and_learn_an_environment():
    agent = PredictiveAgent.from_spaces(spaces.Discrete(2), spaces.Discrete(2))
    assert agent.decision is None
    with pytest.raises(RuntimeError, match="begin"):
        agent.step(0, 0)
    with pytest.raises(RuntimeError, match="set_env"):
        agent.learn(1)
    with pytest.raises(ValueError, match="observes Discrete"):
        agent.set_env("CartPole-v1")


def test_stable_baselines_evaluates_the_agent():
    from stable_baselines3.common.env_util import make_vec_env
    from stable_baselines3.common.evaluation import evaluate_policy

    agent = PredictiveAgent("TextParrot-v0", seed=0).learn(1_500)
    envs = make_vec_env(lambda: gym.make("PredictiveAgent/TextParrot-v0"), 3, seed=0)
    assert evaluate_policy(agent, envs, 12)[0] > 0.9


@pytest.mark.skipif(sys.platform != "linux", reason="fork is safe only on Linux")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_process_can_fork_after_learning(make_corridor):
    agent = PredictiveAgent(make_corridor(), seed=0).learn(100)
    worker = multiprocessing.get_context("fork").Process(target=agent.learn, args=(100,))
    worker.start()
    worker.join(60)
    assert worker.exitcode == 0

"""Threads, calls without a state, background refits, and the episode log."""

import io
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import gymnasium as gym
import numpy as np
import pytest

from predictive_agent import PredictiveAgent, refitting


def test_predict_from_threads_equals_predict_in_turn():
    agent = PredictiveAgent("Taxi-v4", seed=0).learn(500)
    batches = np.random.default_rng(0).integers(500, size=(20, 100))

    def predict_batch(batch):
        return agent.predict(batch, episode_start=True)[0].tolist()

    expected = list(map(predict_batch, batches))
    switch_interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(3) as pool:
            assert list(pool.map(predict_batch, batches)) == expected
    finally:
        sys.setswitchinterval(switch_interval)


def test_fully_observable_task_needs_no_state():
    env = gym.make("CartPole-v1")
    agent = PredictiveAgent(env, seed=0).learn(600)
    observation, state = env.reset(seed=0)[0], None
    with warnings.catch_warnings(action="error"):
        for _ in range(30):
            stateless_action = agent.predict(observation)[0]
            action, state = agent.predict(observation, state)
            assert action == stateless_action
            observation = env.step(action)[0]
        for _ in range(30):
            agent.predict(observation)


def test_policy_that_needs_history_warns_once_without_state():
    agent = PredictiveAgent("TextParrot-v0", seed=0).learn(750)
    observation = agent.env.reset(seed=0)[0]
    with warnings.catch_warnings(action="error"):
        for _ in range(30):
            agent.predict(observation, agent.predict(observation)[1])
    with pytest.warns(UserWarning, match="without state") as records:
        for _ in range(50):
            agent.predict(observation)
    assert [record.filename for record in records] == [__file__]


@pytest.mark.parametrize("env_count", [None, 3])
def test_episode_returns_equal_those_of_the_callback_and_are_saved(env_count):
    env = gym.make_vec("CartPole-v1", env_count) if env_count else "CartPole-v1"
    reported = []
    agent = PredictiveAgent(env, seed=0).learn(200, callback=lambda _, value: reported.append(value))
    agent.save(file := io.BytesIO())
    loaded = PredictiveAgent.load(file)
    assert loaded.episode_returns.tolist() == [value for value in reported if value is not None] != []
    assert loaded.episode_end_steps.tolist() == [index + 1 for index, value in enumerate(reported) if value]


def test_steps_continue_while_a_background_refit_is_blocked(make_corridor, evaluate_mean_return, monkeypatch):
    may_fit = threading.Event()
    create_fit = refitting.Fit

    def wait_and_fit(*arguments, **keywords):
        assert may_fit.wait(60)
        return create_fit(*arguments, **keywords)

    monkeypatch.setattr(refitting, "Fit", wait_and_fit)
    agent = PredictiveAgent(make_corridor(), seed=0, background_refit=True)

    def release_at_end(agent, _):
        assert agent.learner.model_fit is None
        if agent.steps == 600:
            may_fit.set()

    assert evaluate_mean_return(agent.learn(600, callback=release_at_end), make_corridor()) == 1


def test_background_refits_survive_evictions_and_saving(make_corridor, evaluate_mean_return):
    agent = PredictiveAgent(make_corridor(), seed=0, capacity=256, background_refit=True)
    files = []

    def save_sometimes(agent, _):
        if agent.steps % 250 == 0:
            files.append(io.BytesIO())
            agent.save(files[-1])

    agent.learn(1_000, callback=save_sometimes)
    assert evaluate_mean_return(agent, make_corridor()) == 1
    assert [PredictiveAgent.load(file).steps for file in files] == [250, 500, 750, 1_000]
    assert PredictiveAgent.load(files[-1]).learner.background_refit

"""Ctrl-C leaves the agent consistent, at whichever line it arrives."""

import io
from concurrent.futures import ThreadPoolExecutor

import pytest

from predictive_agent import PredictiveAgent


def save_to_memory(agent):
    file = io.BytesIO()
    agent.save(file)
    return file


@pytest.mark.parametrize(
    "qualified_name", ["Learner.refit", "ReplayBuffer.remove_rows", "ReplayBuffer.reserve"]
)
def test_interrupted_agent_still_predicts_and_saves(
    qualified_name, iterate_interrupted, make_corridor, evaluate_mean_return, buffers_equal
):
    nearly_full = PredictiveAgent(make_corridor(), seed=0, capacity=256)
    nearly_full.learn(256, callback=lambda agent, _: agent.learner.buffer.row_count < 250)
    file = save_to_memory(nearly_full)
    for agent in iterate_interrupted(
        lambda: PredictiveAgent.load(file, make_corridor()), lambda agent: agent.learn(8), qualified_name
    ):
        assert not agent.under_way
        assert buffers_equal(agent, PredictiveAgent.load(save_to_memory(agent)))
        assert evaluate_mean_return(agent, make_corridor(), 2) == 1


def test_recorded_episodes_are_added_atomically(
    iterate_interrupted, make_corridor, corridor_solution, evaluate_mean_return
):
    for agent in iterate_interrupted(
        lambda: PredictiveAgent(make_corridor(), seed=0),
        lambda agent: agent.remember([corridor_solution]),
        "Learner.add_episodes",
    ):
        assert agent.steps == 5
        assert evaluate_mean_return(agent, make_corridor(), 2) == 1


def test_learning_works_outside_the_main_thread(make_corridor):
    with ThreadPoolExecutor() as pool:
        assert pool.submit(PredictiveAgent(make_corridor(), capacity=256).learn, 300).result().steps == 300

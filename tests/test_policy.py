"""Every action results from comparing Q1 with Q2."""

from functools import cache
from typing import NamedTuple

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from predictive_agent import PredictiveAgent
from predictive_agent._utils.rng import create_rng_state
from predictive_agent.interfaces import ActionValues
from predictive_agent.policy import select_action


class TrainingSpec(NamedTuple):
    step_count: int
    min_return: float
    evaluation_episode_count: int


TRAINING_SPECS = {
    "PickAndBasket-v0": TrainingSpec(5_000, 5.0, 5),
    "Pursuit-v0": TrainingSpec(1_500, 150.0, 5),
    "TextParrot-v0": TrainingSpec(1_500, 0.9, 50),
    "FoveaShapes-v0": TrainingSpec(20_000, 0.4, 200),
}


def make_env(env_id):
    return gym.make(f"PredictiveAgent/{env_id}")


@cache
def train_agent(env_id):
    """Return the agent, its decisions, and the actions that the environment received."""
    decisions = []
    actions = []

    class RecordDecisions(gym.Wrapper):
        def step(self, action):
            decisions.append(agent.decision)
            actions.append(action)
            return super().step(action)

    agent = PredictiveAgent(RecordDecisions(make_env(env_id)), seed=0)
    return agent.learn(TRAINING_SPECS[env_id].step_count), decisions, actions


@pytest.mark.parametrize("env_id", TRAINING_SPECS)
def test_each_action_follows_from_q1_and_q2(env_id):
    _, decisions, actions = train_agent(env_id)
    assert actions == [each.trial if each.q2 >= each.q1 else each.objective for each in decisions]
    assert actions == [each.action for each in decisions]
    assert all(each.q2 > each.q1 for each in decisions if each.trial_kind == "guess")
    assert np.isfinite([(each.q1, each.q2) for each in decisions]).all()


@pytest.mark.parametrize("env_id", TRAINING_SPECS)
def test_random_candidates_are_both_accepted_and_rejected(env_id):
    decisions = train_agent(env_id)[1][100:]
    contested = [each for each in decisions if each.trial_kind == "random" and each.trial != each.objective]
    assert {each.action == each.trial for each in contested} == {True, False}
    assert any(each.trial_kind == "guess" for each in decisions)


@pytest.mark.parametrize("env_id", TRAINING_SPECS)
def test_agent_learns_only_if_candidates_can_be_accepted(env_id, evaluate_mean_return, monkeypatch):
    step_count, min_return, episode_count = TRAINING_SPECS[env_id]
    assert evaluate_mean_return(train_agent(env_id)[0], make_env(env_id), episode_count) >= min_return

    def select_default_action(default_action, *arguments):
        return *select_action(default_action, *arguments)[:-1], default_action

    monkeypatch.setattr("predictive_agent.rollout.actor.select_action", select_default_action)
    ablated = PredictiveAgent(make_env(env_id), seed=0).learn(step_count)
    assert evaluate_mean_return(ablated, make_env(env_id), episode_count) < min_return / 3


@settings(derandomize=True, deadline=None)
@given(arrays(float, (3, 5), elements=st.integers(0, 3)), st.integers(0, 4), st.booleans(), st.booleans())
def test_selection_rule_holds_for_any_values(table, default_action, explore, allow_greedy):
    q_values, bonuses, visit_counts = table
    optimistic = q_values + bonuses if explore else q_values
    values = ActionValues(q_values, optimistic, visit_counts)
    q1, candidate, is_greedy, q2, action = select_action(
        default_action, values, explore, allow_greedy, create_rng_state(0)
    )
    assert (q1, q2) == (optimistic[default_action], optimistic[candidate])
    assert action == (candidate if q2 > q1 or (explore and q2 == q1) else default_action)
    if is_greedy:
        assert allow_greedy
        assert q2 == optimistic.max() > q1
    if allow_greedy and not explore:
        assert q_values[action] == q_values.max()


def test_random_candidate_favors_the_least_visited_action():
    values = ActionValues.allocate(2)
    values.visit_counts[:] = 8, 0
    rng_state = create_rng_state(0)
    candidates = [select_action(0, values, True, True, rng_state)[1] for _ in range(2_000)]
    assert np.mean(candidates) == pytest.approx(0.9, abs=0.03)

import copy

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

from predictive_agent import PredictiveAgent


def test_explanation_reports_the_values_of_the_decision(trained):
    agent, expected_source = trained
    action, state = agent.predict(agent.env.reset(seed=5)[0])
    explanation = agent.explain(state)
    default, candidate, decision = explanation.objective, explanation.trial, explanation.decision
    assert (default.q, candidate.q) == (decision.q1, decision.q2)
    assert decision.action == action
    assert explanation.reason.startswith(agent.discretizer.names[int(action)])
    assert max(q_value for _, q_value in explanation.qualities) >= max(default.q, candidate.q)
    assert expected_source in (None, default.source)
    assert all(text in str(explanation) for text in ("Q1", "Q2", "episode", next(iter(explanation.cells))))


def test_precedents_are_recorded_transitions():
    env = gym.make("PredictiveAgent/Pursuit-v0")
    agent = PredictiveAgent(env, seed=0)
    transitions = {}
    for episode in range(3):
        action = agent.begin(env.reset(seed=episode)[0])
        for step in range(200):
            if step % 40 == 39:
                explanation = agent.explain()
                assert explanation.decision == agent.decision
                assert explanation.precedents
                for precedent in explanation.precedents:
                    cited = precedent.move, list(precedent.observation.values()), precedent.reward
                    assert cited == transitions[precedent.episode, precedent.step]
            observation, reward, terminated, truncated, _ = env.step(action)
            transitions[episode, step] = env.metadata["action_names"][action], observation.tolist(), reward
            action = agent.step(observation, reward, terminated, truncated)


def test_removing_the_precedents_changes_the_values(trained, tmp_path):
    def explain_prediction(agent):
        return agent.explain(agent.predict(observation)[1])

    agent = copy.deepcopy(trained.agent)
    observation, _ = agent.env.reset(seed=5)
    original = explain_prediction(agent)
    updated = explain_prediction(agent.forget(original.precedents))
    assert updated.qualities != original.qualities
    assert not any(precedent in original.precedents for precedent in updated.precedents)
    agent.save(tmp_path / "agent.zip")
    assert explain_prediction(PredictiveAgent.load(tmp_path / "agent.zip")).qualities == updated.qualities


def test_removing_one_outlier_corrects_the_action(create_one_step_episode):
    agent = PredictiveAgent.from_spaces(spaces.Discrete(8), spaces.Discrete(2), seed=0)
    episodes = [create_one_step_episode(index, action, action) for index in range(8) for action in (0, 1)]
    agent.remember([*episodes * 3, create_one_step_episode(5, 0, 9)])
    action, state = agent.predict(5)
    outliers = [precedent for precedent in agent.explain(state).precedents if precedent.reward == 9]
    assert action == 0
    assert len(outliers) == 1
    assert agent.forget(outliers).predict(5)[0] == 1


def test_explaining_has_no_side_effects(buffers_equal):
    agent, control = (PredictiveAgent("PickAndBasket-v0", seed=1).learn(400) for _ in range(2))
    action, state = agent.predict(agent.env.reset(seed=5)[0])
    for _ in range(3):
        action, state = agent.predict(agent.env.step(action)[0], state)
    agent.explain(state)
    agent.rules()
    assert buffers_equal(agent.learn(200), control.learn(200))


def test_each_batch_entry_is_explained_and_a_stale_state_is_rejected():
    agent = PredictiveAgent("CliffWalking-v1", seed=0)
    assert agent.explain(agent.predict(36)[1]).precedents == []
    assert str(agent.rules()) == "no rules yet"
    with pytest.raises(RuntimeError, match="call predict"):
        agent.explain()
    actions, state = agent.learn(100).predict(np.array([36, 24]))
    assert [agent.explain(state, index).decision.action for index in (0, 1)] == actions.tolist()
    assert agent.explain(state, 1).cells["obs"] == 24
    with pytest.raises(ValueError, match="has learned since"):
        agent.learn(1_000).explain(state)

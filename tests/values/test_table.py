"""A new row of the table of estimators is all that the agent and its explanations need."""

import copy

import pytest

from predictive_agent import PredictiveAgent
from predictive_agent.buffer.rows import ACTION_COLUMN
from predictive_agent.interfaces import Evidence
from predictive_agent.values import table

HANDLED_POSITION = 3


class ActionIndexEstimator:
    """At `HANDLED_POSITION`, Q is 10 times the action's index. It defers at every other position."""

    def fit(self, context):
        self.observed_rows = []

    def observe_transition(self, rows, row):
        self.observed_rows.append(row)

    def estimate_action_values(self, rows, row, candidates, explore, out):
        out.q_values[:] = out.optimistic_q_values[:] = 10 * candidates  # must not leak if it defers
        out.visit_counts[:] = 0
        return rows.values[row, 0] == HANDLED_POSITION

    def get_evidence(self, buffer_rows, rows, row, action):
        transitions = buffer_rows.find_transitions()
        return Evidence(
            "the action index", transitions[buffer_rows.values[transitions, ACTION_COLUMN] == action][:1]
        )


@pytest.fixture
def control(make_corridor):
    agent = PredictiveAgent(make_corridor(), seed=0).learn(300)
    agent.learner.refit()
    return agent


@pytest.fixture
def copy_with_estimator(control, monkeypatch):
    """Return a function that refits a copy of `control`, with `estimator` at the head of the table."""

    def copy_agent(estimator, is_applicable=True):
        spec = table.EstimatorSpec("action_index", lambda: estimator, lambda _: is_applicable)
        monkeypatch.setattr(table, "ESTIMATORS", (spec, *table.ESTIMATORS))
        return copy.deepcopy(control)

    return copy_agent


def explain_prediction(agent, position):
    return agent.explain(agent.predict(position)[1])


def test_first_estimator_drives_predictions_and_explanations(control, copy_with_estimator):
    agent = copy_with_estimator(ActionIndexEstimator())
    explanation = explain_prediction(agent, HANDLED_POSITION)
    assert control.predict(HANDLED_POSITION)[0] == 1
    assert agent.predict(HANDLED_POSITION)[0] == explanation.decision.action == 2
    assert explanation.qualities == [("0", 0), ("1", 10), ("2", 20)]
    assert explanation.objective.source == explanation.trial.source == "the action index"
    assert [precedent.move for precedent in explanation.trial.precedents] == ["2"]
    assert "from the action index" in str(explanation)


def test_first_estimator_drives_training_and_observes_each_row(copy_with_estimator):
    estimator = ActionIndexEstimator()
    agent = copy_with_estimator(estimator)
    first_row = agent.learner.buffer.row_count
    assert agent.begin(HANDLED_POSITION) == 2
    assert agent.explain().trial.source == "the action index"
    agent.step(HANDLED_POSITION - 1, 0)
    assert estimator.observed_rows == [first_row, first_row + 1]


def test_deferred_query_goes_to_the_next_estimator(control, copy_with_estimator):
    agent = copy_with_estimator(ActionIndexEstimator())
    for position in (0, 1, 2, 4):
        explanation = explain_prediction(agent, position)
        assert explanation == explain_prediction(control, position)
        assert explanation.objective.source == "look-ahead"


def test_inapplicable_estimator_is_neither_fitted_nor_queried(control, copy_with_estimator):
    estimator = ActionIndexEstimator()
    agent = copy_with_estimator(estimator, is_applicable=False)
    assert not hasattr(estimator, "observed_rows")
    assert explain_prediction(agent, HANDLED_POSITION) == explain_prediction(control, HANDLED_POSITION)

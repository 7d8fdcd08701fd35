import numpy as np

from predictive_agent import PredictiveAgent
from predictive_agent.features.extraction import read_states
from predictive_agent.regression.forest import find_leaves


def test_each_transition_is_counted_in_its_leaf():
    learner = PredictiveAgent("FoveaShapes-v0", seed=0).learn(300).learner
    learner.refit()
    q_function = learner._fit.components.estimators[0]._q_function
    forest = q_function.q_forest.forest
    rows = learner.buffer.get_rows()
    batch = rows.get_batch(rows.find_transitions())
    expected_counts = np.zeros_like(forest.counts)
    for leaves in find_leaves(forest, read_states(rows, batch.rows, q_function._features)):
        np.add.at(expected_counts, (leaves, batch.actions), 1)
    is_leaf = forest.nodes["left_child"] == 0
    assert is_leaf.sum() > 100
    assert np.array_equal(forest.counts[is_leaf], expected_counts[is_leaf])

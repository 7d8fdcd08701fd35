"""The evidence behind a prediction of the dynamics model."""

from collections import Counter

import numpy as np

from predictive_agent._utils.arrays import IntArray, RecordArray
from predictive_agent.buffer.rows import ACTION_COLUMN, BufferView
from predictive_agent.features.extraction import read_state, read_states
from predictive_agent.interfaces import Evidence, FeatureValues
from predictive_agent.models.dynamics import predict_transition
from predictive_agent.models.fitting import ModelFitResult
from predictive_agent.regression.model_tree import find_leaf, get_decision_path

PLANNING_SOURCE = "look-ahead"


def get_model_evidence(
    fit: ModelFitResult, buffer_rows: BufferView, rows: BufferView, row: int, action: int
) -> Evidence:
    """Return the prediction for `action`, with the transitions that share most of its leaves, the nearest first."""
    model = fit.model
    features = model.features
    workspace = model.create_workspace()
    read_state(rows, row, features, workspace.state)
    probability, reward, termination_probability = predict_transition(model, workspace, action)

    use_counts = Counter[int | None]()

    def visit_tree(nodes: RecordArray, root: int) -> slice:
        """Count the features on the path to the query's leaf, and return the leaf's range of training rows."""
        index = find_leaf(nodes, root, workspace.inputs)
        path = get_decision_path(nodes, root, index)
        columns = [node[side] for node, _ in path for side in ("column", "subtracted_column")]
        use_counts.update(map(fit.layout.get_feature_index, [*columns, nodes[index]["base_column"]]))
        return slice(nodes[index]["start"], nodes[index]["stop"])

    leaf_rows: list[IntArray] = [
        training_rows[visit_tree(model.nodes, int(model.roots[tree]))]
        for tree, training_rows in fit.training_rows.items()
    ]
    visit_tree(fit.behavior_model.nodes, 0)

    transitions, shared_leaf_counts = np.unique(np.concatenate(leaf_rows), return_counts=True)
    # Having the same action outranks any number of shared leaves.
    scores = shared_leaf_counts + np.where(
        buffer_rows.values[transitions, ACTION_COLUMN] == action, len(leaf_rows), 0
    )
    transitions = transitions[scores == scores.max()]
    states = read_states(buffer_rows, buffer_rows.metadata["previous_row"][transitions], features)
    distances = np.abs(states - workspace.state).sum(axis=1)
    feature_order = sorted(range(len(features)), key=lambda index: -use_counts[index])
    current = fit.layout.current_features
    return Evidence(
        source=PLANNING_SOURCE,
        transitions=transitions[np.lexsort((-transitions, distances))],
        state=FeatureValues(features[feature_order], workspace.state[feature_order]),
        next_state=FeatureValues(features[current], workspace.next_state[current]),
        probability=probability,
        reward=reward,
        termination_probability=termination_probability,
    )

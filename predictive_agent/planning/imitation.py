"""Action relabelling with an inverse model, where a channel reports the rewarded action's effect after a delay.

A teacher's correction is such a label. It shows which action would have been rewarded without that being tried.
"""

from typing import NamedTuple

import numpy as np

from predictive_agent._utils.arrays import IntArray, RecordArray
from predictive_agent._utils.jit import jit, release_gil
from predictive_agent.buffer.rows import BufferView
from predictive_agent.config.planning import ImitationConfig
from predictive_agent.features.extraction import read_state, read_states
from predictive_agent.models.dynamics import ModelWorkspace, TreeDynamicsModel, predict_transition
from predictive_agent.planning.mdp import SparseMDP, mix_in_successor


class DelayedLabel(NamedTuple):
    feature: int
    label_rows: IntArray  # by row: the row that holds its label, or -1
    reward: float  # of the labelled action


def detect_delayed_label(
    rows: BufferView, next_rows: IntArray, features: RecordArray, max_delay: int, config: ImitationConfig
) -> DelayedLabel | None:
    """Find a feature that, after a fixed delay, repeats its value after a rewarded action, and seldom after another."""
    rewards = rows.metadata["reward"][next_rows]
    rewarded_rows = next_rows[rewards == rewards.max()][-config.sample_size :]
    unrewarded_rows = next_rows[rewards < rewards.max()][-config.sample_size :]
    if min(len(rewarded_rows), len(unrewarded_rows)) < config.min_sample_size:
        return None
    sampled_rows = np.concatenate([rewarded_rows, unrewarded_rows])
    is_rewarded = np.arange(len(sampled_rows)) < len(rewarded_rows)
    effects = read_states(rows, sampled_rows, features)
    median_fractions = (effects[is_rewarded] == np.median(effects[is_rewarded], axis=0)).mean(axis=0)
    is_eligible = (features["lag"] == 0) & (median_fractions < config.max_median_fraction)
    if not is_eligible.any():
        return None
    following_rows = np.full(len(rows.values) + 1, -1)  # the extra entry maps -1 to -1
    following_rows[rows.metadata["previous_row"][next_rows]] = next_rows
    for delay in range(1, max_delay + 1):
        sampled_rows = following_rows[sampled_rows]
        matches = read_states(rows, sampled_rows, features) == effects
        rewarded_matches = matches[is_rewarded & (sampled_rows >= 0)]
        unrewarded_matches = matches[~is_rewarded & (sampled_rows >= 0)]
        if min(len(rewarded_matches), len(unrewarded_matches)) < config.min_sample_size:
            break
        is_label = is_eligible & (rewarded_matches.mean(axis=0) > config.min_rewarded_match_rate)
        is_label &= unrewarded_matches.mean(axis=0) < config.max_unrewarded_match_rate
        if is_label.any():
            label_rows = np.arange(len(rows.values))
            for _ in range(delay):
                label_rows = following_rows[label_rows]
            return DelayedLabel(int(is_label.argmax()), label_rows, float(rewards.max()))
    return None


@jit
def _invert_model(model: TreeDynamicsModel, workspace: ModelWorkspace, feature: int, value: float) -> int:
    """Return the only action that takes `feature` to `value` from `workspace.state`, or -1."""
    matching_action = -1
    match_count = 0
    previous_effect = 0.0
    for action in range(len(model.action_inputs)):
        predict_transition(model, workspace, action)
        effect = workspace.next_state[feature]
        if action == 1 and effect == previous_effect:
            return -1  # the action does not control the feature in this state
        previous_effect = effect
        if effect == value:
            matching_action = action
            match_count += 1
    return matching_action if match_count == 1 else -1


@release_gil
@jit
def relabel_actions(
    mdp: SparseMDP,
    model: TreeDynamicsModel,
    workspace: ModelWorkspace,
    rows: BufferView,
    next_rows: IntArray,
    row_nodes: IntArray,
    label: DelayedLabel,
    max_successor_count: int,
) -> None:
    """Give each labelled action, if it is unvisited, the label's reward and the successor of the action taken."""
    for row in next_rows:
        previous_row = rows.metadata[row].previous_row
        node = row_nodes[previous_row]
        if node < 0 or row_nodes[row] < 0 or label.label_rows[row] < 0:
            continue
        read_state(rows, label.label_rows[row], model.features, workspace.state)
        value = workspace.state[label.feature]
        read_state(rows, previous_row, model.features, workspace.state)
        action = _invert_model(model, workspace, label.feature, value)
        if action >= 0 and mdp.edges[node, action].visit_count == 0:
            edge = mdp.edges[node, action]
            edge.reward = label.reward
            edge.continuation_probability = 1
            edge.residual_value = 0
            mix_in_successor(mdp, edge, row_nodes[row], 1.0, max_successor_count)

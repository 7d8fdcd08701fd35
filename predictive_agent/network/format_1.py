"""The migration of saved networks from format 1, whose log is float32 and does not name the nodes' buffer rows."""

from collections import defaultdict

import numpy as np

from predictive_agent._utils.arrays import Array, FloatArray
from predictive_agent.buffer.rows import ACTION_COLUMN
from predictive_agent.network.policy_node import PolicyNode
from predictive_agent.network.runtime import NetworkRuntime
from predictive_agent.network.signal_log import SignalLog
from predictive_agent.serialization.format_1 import get_format_1_actions

LOG_DTYPE = "<f4"


def migrate_log(runtime: NetworkRuntime) -> None:
    """Convert the log of a network whose nodes have been loaded."""
    log = runtime.log
    log.remove_timesteps(
        log.read_episode_starts().cumsum() == 0
    )  # no node trains on a partly evicted episode
    for node in runtime.policy_nodes.values():
        _convert_action_indices(node, log)
        if node.owns_model:
            _link_buffer_rows(node, log)


def _convert_action_indices(node: PolicyNode, log: SignalLog) -> None:
    discretizer = node.agent.discretizer
    new_indices = discretizer.find_indices(get_format_1_actions(discretizer))
    action_indices = node.read_action_indices(log).astype(np.int64)
    has_action = action_indices >= 0
    action_indices[has_action] = new_indices[action_indices[has_action]]
    log.set_column(node.action_signal.name, action_indices)


def _link_buffer_rows(node: PolicyNode, log: SignalLog) -> None:
    """Pair each logged transition with an equal one in the node's buffer, from the newest backwards."""
    rows = node.agent.learner.buffer.get_rows()
    batch = rows.get_batch(rows.find_transitions())
    observations = rows.values[:, :ACTION_COLUMN]
    buffer_keys = _create_keys(observations[batch.rows], batch.actions, observations[batch.next_rows])
    unpaired_rows = defaultdict(list)
    for key, next_row in zip(buffer_keys, batch.next_rows.tolist(), strict=True):
        unpaired_rows[key].append(next_row)

    inputs = node.read_inputs(log)
    action_indices = node.read_action_indices(log)
    next_rows = np.full(len(log), -1)
    for timesteps in reversed(node.find_episodes(log)):
        starts, stops = timesteps[:-1], timesteps[1:]
        keys = _create_keys(inputs[starts], action_indices[starts], inputs[stops])
        for key, stop in zip(keys[::-1], stops[::-1], strict=True):
            if unpaired_rows[key]:
                next_rows[stop] = unpaired_rows[key].pop()
    (paired_timesteps,) = np.nonzero(next_rows >= 0)
    metadata = rows.metadata[next_rows[paired_timesteps]]
    node.log_buffer_rows(log, paired_timesteps, metadata["episode"], metadata["episode_step"])


def _create_keys(observations: FloatArray, actions: Array, next_observations: FloatArray) -> list[bytes]:
    return [row.tobytes() for row in np.column_stack([observations, actions, next_observations])]

"""Erasing one node's transitions from a whole network: from the signal log, and from every node."""

from collections.abc import Iterable

import numpy as np

from predictive_agent._utils.arrays import BoolArray
from predictive_agent._utils.interrupts import defer_interrupt
from predictive_agent.network.runtime import NetworkRuntime
from predictive_agent.network.signals import ENV_COST, get_cost_name
from predictive_agent.spaces.observations import ObservationEncoder


@defer_interrupt()
def erase_transitions(
    runtime: NetworkRuntime, encoder: ObservationEncoder, name: str, episode_steps: Iterable[tuple[int, int]]
) -> None:
    """Erase the transitions of the policy node `name` that start at these episodes and steps of its buffer."""
    log = runtime.log
    episode_steps = list(episode_steps)
    owner = runtime.policy_nodes[runtime.graph.buffer_owners[name]]
    is_erased = np.zeros(len(log), bool)  # whether the step that arrives at each timestep is
    requested = set(episode_steps)
    for start, stop, episode, step in owner.find_logged_transitions(log).tolist():
        if (episode, step) in requested:
            is_erased[start + 1 : stop + 1] = True

    for node in runtime.policy_nodes.values():
        node.erase_transitions(log, is_erased, episode_steps if node is owner else [])
    inputs_before = {node.name: node.read_inputs(log) for node in runtime.encoder_nodes}
    is_touched = is_erased | np.roll(is_erased, -1)
    texts_before = {
        channel: log.read_column(runtime.graph.observation_signals[channel])[is_touched]
        for channel in encoder.get_vocabularies()
    }
    _erase_from_log(runtime, is_erased)
    for encoder_node in runtime.encoder_nodes:
        encoder_node.erase_rows(log, inputs_before[encoder_node.name][is_touched])
    for channel, vocabulary in encoder.get_vocabularies().items():
        remaining = log.read_column(runtime.graph.observation_signals[channel])
        unused = np.setdiff1d(texts_before[channel], remaining).tolist()
        vocabulary.retain_categories(set(range(len(vocabulary.texts) + 1)).difference(unused))


def _erase_from_log(runtime: NetworkRuntime, is_erased: BoolArray) -> None:
    """A step's costs are logged at the timestep that it arrives at, and its actions at the one before."""
    cost_names = [ENV_COST.name, *map(get_cost_name, runtime.nodes)]
    action_names = [
        signal.name
        for node in runtime.policy_nodes.values()
        for signal in (node.action_signal, *node.ports.outputs)
    ]
    runtime.log.erase_steps(is_erased, cost_names, action_names)

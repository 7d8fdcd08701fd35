"""Inserting a policy node into an existing connection without changing the network's behaviour."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from predictive_agent.network.config import NetworkConfig
from predictive_agent.network.graph import ResolvedGraph
from predictive_agent.network.network_spec import Names, NetworkSpec, to_name_sequence
from predictive_agent.network.policy_node import Chooser
from predictive_agent.network.runtime import NetworkRuntime
from predictive_agent.network.signal_log import SignalLog, clip_outlier_costs
from predictive_agent.network.signals import ENV_NAME, Signal


def prepare_insertion(
    runtime: NetworkRuntime,
    config: NetworkConfig,
    *,
    name: str,
    source: str,
    target: str,
    inputs: Names,
    costs: Names,
    settings: Mapping[str, Any],
) -> tuple[NetworkSpec, SignalLog]:
    """Return the spec and the log of the network after `Network.insert`. `runtime` is not modified."""
    graph = runtime.graph
    source_signals = graph.resolve_source(source, target)
    target_signals = graph.resolve_target(target)
    signal = source_signals[0]
    if len(source_signals) != 1 or signal not in target_signals or not signal.is_categorical:
        raise ValueError(
            f"source={source!r} must be a single categorical signal in the row target={target!r}"
        )

    output_name = f"{name}.{Chooser.output_name}"
    rows: dict[str, Names] = {
        name: [signal.name, *to_name_sequence(inputs)],
        f"{name}.wish": costs,
        f"{name}.options": signal.name,
        target: _substitute_signal(target_signals, signal, output_name),
    }
    if signal.producer in runtime.policy_nodes:
        rows |= _redirect_outcomes(graph, signal, output_name)

    # An untrained node takes its first action, which forwards `signal`. Its output thus has the same history.
    log = runtime.log.shallow_copy()
    log.set_column(output_name, log.read_column(signal))

    cost_signals = []
    for cost_source in to_name_sequence(costs):
        cost_signals += graph.resolve_source(cost_source, f"{name}.wish")
    cost_range = float(np.ptp(clip_outlier_costs(log.read_sum(cost_signals)))) if len(log) > 0 else 0.0
    # A planner would have to predict the source's actions, and would override them with plans that fail.
    default_settings: dict[str, Any] = {"toll": config.override_cost_fraction * cost_range, "lookahead": 0}
    action_space = spaces.Discrete(signal.category_count, start=signal.start)
    node_spec = Chooser(action_space, **{**default_settings, **settings})

    spec = graph.spec.add_node(name, node_spec, before=_find_next_node(graph.spec, signal.producer))
    return spec.replace_wiring(rows), log


def _redirect_outcomes(graph: ResolvedGraph, signal: Signal, output_name: str) -> dict[str, list[str]]:
    """Return the `outcome` rows that make the producer of `signal`, and its other users, learn from overrides."""
    rows = {}
    for name, ports in graph.ports.items():
        outcomes = ports.outcomes
        if name == signal.producer and not outcomes:
            outcomes = ports.outputs
        if signal in outcomes:
            rows[f"{name}.outcome"] = _substitute_signal(outcomes, signal, output_name)
    return rows


def _substitute_signal(signals: list[Signal], old_signal: Signal, new_name: str) -> list[str]:
    return [new_name if signal == old_signal else signal.name for signal in signals]


def _find_next_node(spec: NetworkSpec, producer: str) -> str | None:
    """Return the node that runs directly after `producer`, if any."""
    index = 0 if producer == ENV_NAME else spec.get_node_index(producer) + 1
    return list(spec.nodes)[index] if index < len(spec.nodes) else None

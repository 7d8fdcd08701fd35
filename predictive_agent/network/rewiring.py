"""The √S rule: a node with S distinct inputs should produce about √S distinct codes.

With far more, it loses its noisiest input. With far fewer, it gains the observation channel that best predicts
its cost.
"""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from predictive_agent._utils.arrays import FloatArray
from predictive_agent.network.config import NetworkConfig
from predictive_agent.network.network_spec import NetworkSpec
from predictive_agent.network.node import Node
from predictive_agent.network.runtime import NetworkRuntime
from predictive_agent.network.signal_log import SignalLog, clip_outlier_costs, count_unique_rows
from predictive_agent.network.signals import ENV_COST, Signal


@dataclass(frozen=True)
class Load:
    """A node's statistics over the recent timesteps, and its status under the √S rule."""

    values: int
    """S, the number of distinct input rows."""
    codes: int
    """The number of distinct codes or greedy actions that the node produces for them."""
    margin: float = field(default=NetworkConfig().code_count_margin, repr=False)
    """`NetworkConfig.code_count_margin`."""

    @property
    def verdict(self) -> Literal["noise", "idle", "sound"]:
        """The status: "noise" for too many codes, "idle" for too few, and otherwise "sound"."""
        expected_code_count = self.values**0.5
        if self.codes > expected_code_count * self.margin:
            return "noise"
        if self.codes < expected_code_count / self.margin:
            return "idle"
        return "sound"


class Rewiring(NamedTuple):
    spec: NetworkSpec
    description: str


def compute_load(node: Node, log: SignalLog, config: NetworkConfig) -> Load | None:
    """Return None for a node to which the rule does not apply."""
    statistics = node.compute_statistics(log, config.statistics_window)
    if statistics is None:
        return None
    return Load(statistics.unique_input_count, statistics.unique_code_count, config.code_count_margin)


def propose_rewiring(runtime: NetworkRuntime, name: str, config: NetworkConfig) -> Rewiring | None:
    """Return the change of one input that the rule prescribes for the node `name`, if any."""
    node = runtime.nodes[name]
    load = compute_load(node, runtime.log, config)
    if load is None or load.verdict == "sound":
        return None
    if load.verdict == "noise":
        return _propose_input_removal(runtime, node, config)
    return _propose_input_addition(runtime, node, config)


def _propose_input_removal(runtime: NetworkRuntime, node: Node, config: NetworkConfig) -> Rewiring | None:
    """Remove the input with the most distinct bigrams, since a predictable signal has few."""
    inputs = node.ports.inputs
    # Inputs that the node inherits from its group are not in its own row, and cannot be removed.
    removable = [signal for signal in runtime.graph.resolve_target(node.name) if signal in inputs]
    if not removable or len(inputs) == 1:
        return None
    rows = node.read_inputs(runtime.log)[-config.statistics_window :]
    bigram_counts = {
        signal: count_unique_rows(np.column_stack([column[:-1], column[1:]]))
        for signal, column in zip(inputs, rows.T, strict=True)
    }
    noisiest = max(removable, key=lambda signal: bigram_counts[signal])
    sources = [signal.name for signal in removable if signal != noisiest]
    return Rewiring(
        runtime.graph.spec.replace_wiring({node.name: sources}), f"{node.name} drops {noisiest.name}"
    )


def _propose_input_addition(runtime: NetworkRuntime, node: Node, config: NetworkConfig) -> Rewiring | None:
    candidates = [signal for signal in runtime.graph.observation_signals if signal not in node.ports.inputs]
    if not candidates:
        return None
    z_score, source = max(
        (_score_input(signal, node, runtime.log, config), signal.name) for signal in candidates
    )
    if z_score > config.min_input_z_score:
        spec = runtime.graph.spec
        sources = [*spec.wiring.get(node.name, ()), source]
        return Rewiring(spec.replace_wiring({node.name: sources}), f"{node.name} takes on {source}")
    return None


def _score_input(signal: Signal, node: Node, log: SignalLog, config: NetworkConfig) -> float:
    """Return a z-score for how much better (action, `signal`) predicts the next cost than the action alone.

    This is the score test for nested one-way ANOVA models, with the normal approximation to chi-squared.
    """
    recent = slice(-config.statistics_window, None)
    values = log.read_column(signal)[recent]
    action_indices = node.read_action_indices(log)[recent]
    costs = clip_outlier_costs(log.read_sum(node.ports.costs or [ENV_COST])[recent])
    is_episode_start = log.read_episode_starts()[recent]
    timesteps = np.flatnonzero((action_indices[:-1] >= 0) & ~is_episode_start[1:])
    sample_count = len(timesteps)
    if sample_count == 0:
        return 0.0
    if not signal.is_categorical:
        bin_edges = np.quantile(values, np.linspace(0, 1, config.quantile_bin_count + 1))
        values = np.digitize(values, bin_edges).astype(np.float64)

    next_costs = costs[timesteps + 1]
    keys = np.column_stack([action_indices, values])[timesteps]
    reduced_error, reduced_group_count = _fit_group_means(next_costs, keys[:, :1])
    full_error, full_group_count = _fit_group_means(next_costs, keys)
    if not reduced_group_count < full_group_count < sample_count or reduced_error == 0:
        return 0.0
    degrees_of_freedom = full_group_count - reduced_group_count
    null_variance = reduced_error / (sample_count - reduced_group_count)
    variance_ratio = (reduced_error - full_error) / degrees_of_freedom / null_variance
    return float((variance_ratio - 1) * np.sqrt(degrees_of_freedom / 2))


def _fit_group_means(targets: FloatArray, keys: FloatArray) -> tuple[float, int]:
    """Return the residual sum of squares about the mean of each distinct key, and the number of distinct keys.

    `targets` has shape (sample_count,), and `keys` (sample_count, key_length).
    """
    group_indices = np.unique(keys, axis=0, return_inverse=True)[1].ravel()
    means = np.bincount(group_indices, targets) / np.bincount(group_indices)
    return float(np.square(targets - means[group_indices]).sum()), len(means)

"""Chains: frequent sequences of rules, merged into one rule over several actions."""

from typing import NamedTuple

import numpy as np

from predictive_agent._utils.arrays import FloatArray, IntArray, RecordArray
from predictive_agent._utils.repeats import index_unique
from predictive_agent.buffer.rows import BufferView, TransitionBatch
from predictive_agent.config.explanations import RuleConfig
from predictive_agent.explanations.formatting import FeatureFormatter, Value, format_mapping, format_value
from predictive_agent.features.extraction import read_states

HASH_MULTIPLIER = 1_000_003


def format_support(support: int, counterexample_count: int) -> str:
    return f"[{support:,} for, {counterexample_count:,} against]"


class Chain(NamedTuple):
    """A feature that is not named may have any value."""

    conditions: dict[str, Value]
    moves: list[str]
    """The actions' names."""
    outcome: dict[str, Value]
    reward: float
    support: int
    counterexamples: int

    def __str__(self) -> str:
        premise = f"if {format_mapping(self.conditions)}" if self.conditions else "always"
        outcome = f"reward {format_value(self.reward)}"
        if self.outcome:
            outcome += f", {format_mapping(self.outcome)}"
        support = format_support(self.support, self.counterexamples)
        return f"{premise}, after {', '.join(self.moves)}: {outcome}  {support}"


def find_chains(
    rows: BufferView,
    batch: TransitionBatch,
    rule_hashes: IntArray,
    features: RecordArray,
    formatter: FeatureFormatter,
    config: RuleConfig,
) -> list[Chain]:
    """`rule_hashes` identifies the rules that each transition supports, or is 0. Longer chains hide their parts."""
    features = features[features["lag"] == 0]
    is_discrete = features["is_discrete"]
    states = read_states(rows, batch.rows, features)
    next_states = read_states(rows, batch.next_rows, features)
    step_kinds = index_unique(rule_hashes * HASH_MULTIPLIER + batch.actions)
    min_support = max(config.min_chain_support, config.min_chain_frequency * batch.size)
    is_used = np.zeros(batch.size, bool)
    chains = []
    for sequences in reversed(_list_sequences(batch, config.max_chain_length)[1:]):
        _, kinds, counts = np.unique(step_kinds[sequences], axis=0, return_inverse=True, return_counts=True)
        for kind in np.argsort(-counts)[: np.count_nonzero(counts >= min_support)]:
            cases = sequences[kinds == kind]
            if not rule_hashes[cases[0]].all() or (~is_used[cases].any(axis=1)).sum() < min_support:
                continue
            starts, ends = states[cases[:, 0]], next_states[cases[:, -1]]
            actions = batch.actions[cases[0]]
            is_condition = (starts == starts[0]).all(axis=0) & is_discrete
            is_outcome = (ends == ends[0]).all(axis=0) & is_discrete & (starts != ends).any(axis=0)
            matches = (states[sequences[:, 0]] == starts[0])[:, is_condition].all(axis=1)
            matches &= (batch.actions[sequences] == actions).all(axis=1)
            outcome = formatter.decode_state(features[is_outcome], ends[0, is_outcome])
            outcome |= _find_constant_differences(features, starts, ends, formatter)
            if outcome and len(cases) >= config.min_chain_confidence * matches.sum():
                is_used[sequences[matches]] = True
                chains.append(
                    Chain(
                        conditions=formatter.decode_state(features[is_condition], starts[0, is_condition]),
                        moves=[formatter.discretizer.names[action] for action in actions],
                        outcome=outcome,
                        reward=float(batch.rewards[cases].sum() / len(cases)),
                        support=len(cases),
                        counterexamples=int(matches.sum()) - len(cases),
                    )
                )
    return chains[: config.max_chain_count]


def _list_sequences(batch: TransitionBatch, max_length: int) -> list[IntArray]:
    """Return, for each length from 1, the indices of all consecutive transitions, of shape (count, length)."""
    predecessors = np.minimum(np.searchsorted(batch.next_rows, batch.rows), batch.size - 1)
    predecessors[batch.next_rows[predecessors] != batch.rows] = -1
    sequences: list[IntArray] = [np.arange(batch.size)[:, None]]
    for _ in range(max_length - 1):
        extended = np.column_stack([predecessors[sequences[-1][:, 0]], sequences[-1]])
        sequences.append(extended[extended[:, 0] >= 0])
    return sequences


def _find_constant_differences(
    features: RecordArray, starts: FloatArray, ends: FloatArray, formatter: FeatureFormatter
) -> dict[str, Value]:
    """Return the discrete features that start at various values, and always change by the same amount."""
    differences = ends - starts
    is_constant = (differences == differences[0]).all(axis=0) & (differences[0] != 0)
    is_included = is_constant & (starts != starts[0]).any(axis=0) & features["is_discrete"]
    return {
        f"change of {formatter.get_name(feature)}": float(difference * feature["unit"])
        for feature, difference in zip(features[is_included], differences[0, is_included], strict=True)
    }

"""Rule extraction: each leaf of the dynamics model is generalised for as long as its outcome still holds."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from predictive_agent._utils.arrays import Array, BoolArray, RecordArray
from predictive_agent.buffer.rows import BufferView
from predictive_agent.config import Config, RuleConfig
from predictive_agent.explanations.chains import HASH_MULTIPLIER, Chain, find_chains, format_support
from predictive_agent.explanations.conditions import ColumnFormatter, Condition
from predictive_agent.explanations.formatting import FeatureFormatter, format_value
from predictive_agent.explanations.premises import Examples, Premise
from predictive_agent.features.extraction import read_states
from predictive_agent.models.dynamics import REWARD_TREE, TERMINATION_TREE
from predictive_agent.models.fitting import ModelFitResult
from predictive_agent.regression.model_tree import LEAF, TIME_SPLIT, ZERO_COLUMN, get_decision_path


class Rule(NamedTuple):
    """A feature that no condition names may have any value."""

    conditions: list[Condition]
    outcome: str
    support: int
    counterexamples: int

    def __str__(self) -> str:
        premise = (
            "if " + " and ".join(condition.text for condition in self.conditions)
            if self.conditions
            else "always"
        )
        return f"{premise}: {self.outcome}  {format_support(self.support, self.counterexamples)}"


@dataclass(frozen=True, repr=False)
class Rules:
    """Print it for the text."""

    rules: list[Rule]
    chains: list[Chain]

    def __repr__(self) -> str:
        return "\n".join(map(str, [*self.rules, *self.chains])) or "no rules yet"


class CandidateRule(NamedTuple):
    premise: Premise
    base_column: int  # the outcome is this column plus the offset
    offset: float
    is_support: BoolArray  # by example: the premise and the outcome both hold


def find_rules(
    fit: ModelFitResult, rows: BufferView, formatter: FeatureFormatter, min_support: int, config: Config
) -> Rules:
    """Return the rules that cover at least `min_support` further examples each, and their frequent chains."""
    model, layout = fit.model, fit.layout
    batch = rows.get_batch(fit.valid_rows[-config.rules.max_row_count :])
    states = read_states(rows, batch.rows, model.features)
    next_states = read_states(rows, batch.next_rows, model.features)
    targets: dict[int, Array] = {}  # by index in the model's roots
    if len(np.unique(batch.rewards)) <= config.model.max_reward_level_count:
        targets[REWARD_TREE] = batch.rewards
    targets[TERMINATION_TREE] = batch.terminated
    for index in layout.current_features.tolist():
        if model.features["is_discrete"][index]:
            targets[index] = next_states[:, index]

    columns = ColumnFormatter(layout, formatter)
    predictions = model.predict_transitions(states, batch.actions)[0]
    examples = Examples(layout.create_inputs(states, batch.actions, predictions), layout, columns)
    rules: list[Rule] = []
    rule_hashes = np.zeros(batch.size, np.int64)  # of the rules that each transition supports
    for tree, values in targets.items():
        target_column = layout.state_start + tree if tree >= 0 else tree
        candidates = _generate_candidates(
            examples, model.nodes, int(model.roots[tree]), target_column, values, config.rules
        )
        is_covered = np.zeros(batch.size, bool)
        for premise, base_column, offset, is_support in sorted(
            candidates, key=lambda rule: -rule.is_support.sum()
        ):
            if (is_support & ~is_covered).sum() >= min_support:
                support = int(is_support.sum())
                counterexample_count = int(examples.find_matches(premise).sum()) - support
                outcome = _format_outcome(columns, target_column, base_column, offset)
                rules.append(
                    Rule(examples.create_conditions(premise), outcome, support, counterexample_count)
                )
                rule_hashes[is_support] = rule_hashes[is_support] * HASH_MULTIPLIER + len(rules)
                is_covered |= is_support
    return Rules(rules, find_chains(rows, batch, rule_hashes, model.features, formatter, config.rules))


def _generate_candidates(
    examples: Examples, nodes: RecordArray, root: int, target_column: int, values: Array, config: RuleConfig
) -> Iterator[CandidateRule]:
    """Yield rules for one tree's leaves. `target_column` may also be `REWARD_TREE` or `TERMINATION_TREE`."""
    is_covered = np.zeros(len(values), bool)
    for leaf in _rank_leaves(nodes, root)[: config.max_leaf_count]:
        path_premise = examples.create_path_premise(get_decision_path(nodes, root, leaf))
        is_in_leaf = examples.find_matches(path_premise)
        if not is_in_leaf.any():
            continue
        base_column = int(nodes["base_column"][leaf])
        offsets = values - examples.inputs[:, base_column]
        distinct_offsets, counts = np.unique(offsets[is_in_leaf], return_counts=True)
        offset = float(distinct_offsets[counts.argmax()])
        confidence = counts.max() / counts.sum()
        is_trivial = offset == 0 and target_column in (TERMINATION_TREE, base_column)
        if confidence < config.min_confidence or is_trivial:
            continue
        has_outcome = offsets == offset
        general = examples.generalize_premise(path_premise, has_outcome, confidence)
        for _ in range(config.max_rules_per_leaf):
            uncovered = np.flatnonzero(is_in_leaf & has_outcome & ~is_covered)
            if not len(uncovered):
                break
            premise = general
            if not examples.is_simple(general):
                # A tree uses any difference that happens to fit, where single features may say the same more clearly.
                simple = examples.generalize_premise(
                    examples.create_example_premise(uncovered[-1], general), has_outcome, confidence
                )
                matches = examples.find_matches(simple)
                is_as_general = matches.sum() >= config.min_confidence * examples.find_matches(general).sum()
                is_confident = has_outcome[matches].sum() >= config.min_confidence * matches.sum()
                if is_confident and (is_as_general or not examples.has_only_equalities(general)):
                    premise = simple
            is_support = examples.find_matches(premise) & has_outcome
            is_covered |= is_support
            yield CandidateRule(premise, base_column, offset, is_support)


def _format_outcome(columns: ColumnFormatter, target_column: int, base_column: int, offset: float) -> str:
    if (feature := columns.get_feature(target_column)) is None:
        return f"reward {format_value(offset)}" if target_column == REWARD_TREE else "the episode ends"
    name = columns.get_name(target_column)
    difference = f"{offset * feature['unit']:+.4g}"
    if base_column == ZERO_COLUMN:
        return f"{name} becomes {format_value(columns.decode_value(target_column, int(offset)))}"
    if base_column == target_column:
        return f"{name} changes by {difference}"
    copy = f"{name} becomes {columns.get_name(base_column)}"
    return f"{copy} {difference}" if offset else copy


def _rank_leaves(nodes: RecordArray, root: int) -> list[int]:
    """Return the leaves that a query can reach: the largest with each outcome, then the second largest, and so on."""
    leaves = []
    stack = [root]
    while stack:
        index = stack.pop()
        kind, left_child = nodes[["kind", "left_child"]][index].tolist()
        if kind == LEAF:
            leaves.append(index)
        else:
            stack += [left_child] if kind == TIME_SPLIT else [left_child, left_child + 1]
    by_outcome: dict[tuple[int, float], list[int]] = {}
    for leaf in sorted(leaves, key=lambda leaf: nodes["start"][leaf] - nodes["stop"][leaf]):
        by_outcome.setdefault(
            (nodes["base_column"][leaf], round(float(nodes["intercept"][leaf]), 1)), []
        ).append(leaf)
    return [
        leaf
        for _, leaf in sorted(
            (rank, leaf) for group in by_outcome.values() for rank, leaf in enumerate(group)
        )
    ]

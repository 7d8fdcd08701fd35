"""Detecting that the environment has changed, so that older transitions are no longer learned from."""

import numpy as np

from predictive_agent._utils.arrays import IntArray, RecordArray
from predictive_agent._utils.jit import jit_allocating, release_gil
from predictive_agent._utils.repeats import find_previous_occurrences, index_unique
from predictive_agent.buffer.rows import BufferView, TransitionBatch
from predictive_agent.config.models import ChangeConfig
from predictive_agent.features.extraction import hash_states
from predictive_agent.models.tree_sets import TreeSet
from predictive_agent.regression.model_tree import TIME_SPLIT


@release_gil
@jit_allocating
def run_cusum(previous_pairs: IntArray, previous_transitions: IntArray, config: ChangeConfig) -> int:
    """Page's CUSUM test on the rate of rare outcomes. Return where the run behind the last alarm began, or 0.

    The arrays give each transition's latest predecessor with the same state-action pair, and with the same next
    state too, or -1.
    """
    size = previous_pairs.size
    new_pair_count = 0
    new_outcome_count = 0
    for index in range(size):
        if previous_pairs[index] < 0:
            new_pair_count += 1
        elif previous_transitions[index] < 0:
            new_outcome_count += 1
    prior_rare_count = min((config.new_outcome_prior_count + new_outcome_count) / (1 + new_pair_count), 1.0)
    visit_counts = np.zeros(size)  # these three count over each transition's predecessors
    outcome_counts = np.zeros(size)
    rare_counts = np.zeros(size)
    changed_probability = config.changed_rare_probability
    statistic = 0.0
    run_start = 0
    change_index = 0
    for index, previous in enumerate(previous_pairs):
        if previous >= 0:
            visit_counts[index] = visit_counts[previous] + 1
            if previous_transitions[index] >= 0:
                outcome_counts[index] = outcome_counts[previous_transitions[index]] + 1
            probability = min(
                (rare_counts[previous] + prior_rare_count) / (visit_counts[index] + 1), changed_probability
            )
            if outcome_counts[index] <= config.max_rare_fraction * visit_counts[index]:
                rare_counts[index] = rare_counts[previous] + 1
                statistic += np.log(changed_probability / probability)
            else:
                rare_counts[index] = rare_counts[previous]
                statistic += np.log((1 - changed_probability) / (1 - probability))
        if statistic <= 0:
            statistic = 0.0
            run_start = index + 1
        elif statistic > config.cusum_threshold:
            statistic = config.cusum_threshold
            change_index = run_start
    return change_index


def detect_change_point(
    rows: BufferView, batch: TransitionBatch, features: RecordArray, config: ChangeConfig
) -> int:
    """Return how many transitions of `batch` precede the latest widespread change of the dynamics."""
    pair_hashes = hash_states(rows, batch.rows, features) + batch.actions
    transition_hashes = pair_hashes ^ (hash_states(rows, batch.next_rows, features) >> 1)
    start = 0
    while True:
        pairs, transitions = pair_hashes[start:], transition_hashes[start:]
        change_index = run_cusum(
            find_previous_occurrences(pairs), find_previous_occurrences(transitions), config
        )
        if not change_index:
            return start
        # A hidden state, such as a heading, passes for a change unless the previous state is part of the key.
        earlier_rows = np.maximum(rows.metadata["previous_row"][batch.rows[start:]], 0)
        contexts = hash_states(rows, earlier_rows, features) >> 2
        if not _is_widespread(pairs ^ contexts, transitions ^ contexts, change_index, config):
            return start
        start += change_index


def _is_widespread(
    pair_hashes: IntArray, transition_hashes: IntArray, change_index: int, config: ChangeConfig
) -> bool:
    """Return whether known pairs have far more new outcomes after `change_index` than Good-Turing predicts."""
    pairs = index_unique(pair_hashes)
    transitions = index_unique(transition_hashes)
    earlier, later = slice(change_index), slice(change_index, None)
    earlier_occurrences = np.bincount(transitions[earlier], minlength=transitions.max() + 1)[transitions]
    pair_count = pairs.max() + 1
    earlier_visits = np.bincount(pairs[earlier], minlength=pair_count)
    later_visits = np.bincount(pairs[later], minlength=pair_count)
    is_revisited = (earlier_visits > 1) & (later_visits > 0)
    if is_revisited.sum() < config.min_revisited_pair_count:
        return False
    singleton_counts = np.bincount(pairs[earlier], earlier_occurrences[earlier] == 1, pair_count)
    new_counts = np.bincount(pairs[later], earlier_occurrences[later] == 0, pair_count)
    missing_mass = (singleton_counts[is_revisited] / earlier_visits[is_revisited]).mean()
    new_fraction = (new_counts[is_revisited] / later_visits[is_revisited]).mean()
    return bool(new_fraction > config.min_changed_fraction + config.missing_mass_factor * missing_mass)


def detect_range_expansion(
    rows: BufferView, next_rows: IntArray, channels: IntArray, config: ChangeConfig
) -> tuple[int, IntArray]:
    """Return the row at which `channels` permanently left ranges that had long held, or 0.

    Also returns `next_rows` without the earlier transitions that were blocked at an old bound, unless none is left.
    """
    row_count = min(config.range_row_count, config.max_range_value_count // max(len(channels), 1))
    start = max(len(rows.values) - row_count, 0)
    values = rows.values[start:, channels]
    highs = np.maximum.accumulate(values)
    lows = np.minimum.accumulate(values)
    is_expansion = ((highs[1:] > highs[:-1]) | (lows[1:] < lows[:-1])) & (highs > lows)[:-1]
    expansions = 1 + np.flatnonzero(is_expansion.any(axis=1))
    min_gaps = np.maximum(expansions // config.stable_row_divisor, config.min_stable_row_count)
    for row in expansions[np.diff(expansions, prepend=0) > min_gaps][::-1]:
        old_high, old_low = highs[row - 1], lows[row - 1]
        if ((values[row:] > old_high) | (values[row:] < old_low)).any(
            axis=1
        ).mean() > config.min_outside_fraction:
            expanded = np.flatnonzero((old_high < highs[-1]) | (old_low > lows[-1]))
            previous_rows = rows.metadata["previous_row"][next_rows]
            is_blocked = np.zeros(len(next_rows), bool)
            for index in expanded:
                current = rows.values[previous_rows, channels[index]]
                is_at_old_high = (current == old_high[index]) & (current < highs[-1, index])
                is_at_old_low = (current == old_low[index]) & (current > lows[-1, index])
                is_blocked |= (is_at_old_high | is_at_old_low) & (
                    current == rows.values[next_rows, channels[index]]
                )
            is_valid = (next_rows >= start + row) | ~is_blocked
            return start + int(row), next_rows[is_valid] if is_valid.any() else next_rows
    return 0, next_rows


def find_latest_time_split(rows: BufferView, trees: TreeSet, min_conflict_count: int) -> int:
    """Return the row of the latest time split after which enough repeated pairs changed their outcome, or 0."""
    batch = trees.batch
    latest_row = 0
    for spec, tree, _ in trees.targets:
        for node in tree.nodes[tree.nodes["kind"] == TIME_SPLIT]:
            later = tree.row_order[node["start"] : tree.nodes[node["left_child"]]["stop"]]
            pair_hashes = hash_states(rows, batch.rows, trees.layout.features) + batch.actions
            previous = find_previous_occurrences(pair_hashes)[later]
            if (
                (previous >= 0) & (spec.targets[later] != spec.targets[previous])
            ).sum() >= min_conflict_count:
                latest_row = max(latest_row, int(batch.next_rows[node["threshold"]]))
    return latest_row

"""Choosing the rows that leave a full buffer.

A *fragment* is a run of steps of one episode. One that has recurred or been rewarded may be retained beyond its
turn. Fragments are ranked by the fraction of their transitions that no older fragment holds.
"""

from collections.abc import Callable

import numpy as np

from predictive_agent._utils.arrays import BoolArray, FloatArray, IntArray, RecordArray
from predictive_agent._utils.repeats import find_previous_occurrences, index_unique
from predictive_agent.buffer.replay_buffer import EVICTION_DIVISOR, select_oldest
from predictive_agent.buffer.rows import INBORN_PRIORITY, PINNED_PRIORITY, BufferView, pack_episode_step
from predictive_agent.config.buffer import RetentionConfig
from predictive_agent.config.settings import Settings


def select_evictions(
    rows: BufferView, hash_rows: Callable[[BufferView], IntArray], settings: Settings, config: RetentionConfig
) -> IntArray:
    """Return the rows to evict. Updates the retention priorities, and unlinks contradicted transitions.

    `hash_rows` returns a hash of each row's observation.
    """
    metadata = rows.metadata
    batch = rows.get_batch(rows.find_transitions())
    if not (settings.frozen or settings.twins) or not batch.size:
        return select_oldest(rows)
    row_hashes = hash_rows(rows)
    pair_hashes = row_hashes[batch.rows] + batch.actions
    is_rewarded = batch.rewards > np.median(batch.rewards)
    transition_hashes = pair_hashes ^ ((row_hashes[batch.next_rows] >> 2) * 2 + is_rewarded)
    recurs_later = find_previous_occurrences(transition_hashes[::-1])[::-1] >= 0

    fragment_numbers = np.maximum(metadata["episode_step"] - 1, 0) // config.fragment_length
    row_fragments = index_unique(pack_episode_step(metadata["episode"], fragment_numbers))
    fragments = _Fragments(metadata, row_fragments, batch.next_rows)
    scores = fragments.compute_scores(transition_hashes, is_rewarded, recurs_later, config)
    priorities = fragments.compute_priorities(scores, settings.frozen * len(metadata))
    metadata["retention_priority"] = priorities[row_fragments]

    has_unique_transition = np.zeros(len(metadata), bool)
    if settings.twins:
        has_unique_transition = fragments.compute_fractions(~recurs_later)[row_fragments] > 0
    retained_rows = np.flatnonzero(metadata["retention_priority"])
    linked_rows = [metadata[link][retained_rows] for link in ("previous_row", "first_row")]
    is_kept = np.isin(np.arange(len(metadata)), np.concatenate([retained_rows, *linked_rows]))

    is_contradicted = _find_contradicted(pair_hashes, transition_hashes, config.min_contradiction_count)
    invalid_rows = batch.next_rows[is_contradicted & (metadata["retention_priority"][batch.next_rows] > 0)]
    metadata["previous_row"][invalid_rows[invalid_rows < len(metadata) // 2]] = -1

    eviction_count = len(metadata) // EVICTION_DIVISOR
    return np.lexsort((has_unique_transition[:-eviction_count], is_kept[:-eviction_count]))[:eviction_count]


class _Fragments:
    """Methods take arrays by transition, and return arrays by fragment."""

    def __init__(self, metadata: RecordArray, row_fragments: IntArray, next_rows: IntArray) -> None:
        self._sizes = np.bincount(row_fragments)
        self._transition_fragments = row_fragments[next_rows]
        self._priorities = np.zeros(len(self._sizes), np.uint8)
        np.maximum.at(self._priorities, row_fragments, metadata["retention_priority"])

    def compute_fractions(self, flags: BoolArray) -> FloatArray:
        return np.bincount(self._transition_fragments, flags, len(self._sizes)) / self._sizes

    def compute_scores(
        self,
        transition_hashes: IntArray,
        is_rewarded: BoolArray,
        recurs_later: BoolArray,
        config: RetentionConfig,
    ) -> FloatArray:
        """Return the fraction of transitions that no older eligible fragment holds, doubled if it has a reward."""
        has_reward = self.compute_fractions(is_rewarded) > 0
        is_repeated = self.compute_fractions(recurs_later) >= config.min_repeated_fraction
        is_eligible = ((self._priorities > 0) | has_reward | is_repeated)[self._transition_fragments]
        is_first = np.zeros(len(transition_hashes), bool)
        is_first[is_eligible] = find_previous_occurrences(transition_hashes[is_eligible]) < 0
        return self.compute_fractions(is_first) * np.where(has_reward, 2, 1)

    def compute_priorities(self, scores: FloatArray, row_budget: float) -> IntArray:
        """Retain pinned fragments and then the best. Those in the first half of `row_budget` gain priority."""
        order = np.lexsort((-scores, self._priorities < PINNED_PRIORITY))
        order = order[scores[order] > 0]
        used_rows = np.cumsum(self._sizes[order])
        is_retained = used_rows <= row_budget
        priorities = np.zeros_like(self._priorities)
        priorities[order[is_retained]] = np.minimum(self._priorities[order[is_retained]] + 1, PINNED_PRIORITY)
        priorities[(priorities > 0) & (self._priorities == INBORN_PRIORITY)] = INBORN_PRIORITY
        is_marginal = is_retained & (used_rows > row_budget / 2) & (self._priorities[order] < PINNED_PRIORITY)
        priorities[order[is_marginal]] = 1
        return priorities


def _find_contradicted(pair_hashes: IntArray, transition_hashes: IntArray, min_count: int) -> BoolArray:
    """Return whether each transition's state-action pair has had only one other outcome in the newer half."""
    pairs = index_unique(pair_hashes)
    recent = slice(len(pairs) // 2, None)
    latest_hashes = np.zeros(pairs.max() + 1, transition_hashes.dtype)
    latest_hashes[pairs] = transition_hashes
    matches_latest = transition_hashes == latest_hashes[pairs]
    retry_counts = np.bincount(pairs[recent], minlength=len(latest_hashes))
    match_counts = np.bincount(pairs[recent], matches_latest[recent], len(latest_hashes))
    is_unanimous = (retry_counts >= min_count) & (match_counts == retry_counts)
    return ~matches_latest & is_unanimous[pairs]

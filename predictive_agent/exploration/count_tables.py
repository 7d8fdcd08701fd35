"""Hashed visit counts of state-action pairs, over single features, pairs, triples and the whole state.

A first visit in a small table is more novel, since it generalises to more states.
"""

import itertools
from typing import NamedTuple

import numpy as np

from predictive_agent._utils.arrays import FloatArray, IntArray, RecordArray
from predictive_agent._utils.jit import disable_unrolling, jit, jit_forceinline, release_gil
from predictive_agent._utils.rng import combine_hash
from predictive_agent.buffer.rows import ACTION_COLUMN, BufferView
from predictive_agent.config.exploration import CountBonusConfig
from predictive_agent.features.extraction import read_state
from predictive_agent.models.fitting import ModelFitResult

KEY_SIZE = 3  # codes that are summed into a table's key
MAX_COUNT = 255  # counts are bytes
MAX_ENTRY_COUNT = 1 << 22  # slots times actions, before the slots are rounded up to a power of two
STATE_CODE, ZERO_PATTERN_CODE, PADDING_CODE = range(3)
"""The codes after the features': hashes of the whole state and of which features are zero, and a constant."""


class CountTables(NamedTuple):
    features: RecordArray  # (feature_count,)
    keys: IntArray  # (table_count, KEY_SIZE): indices into `codes`
    sizes: FloatArray  # (table_count,): distinct keys seen
    counts: (
        IntArray  # (slot_count, action_count + 1), shared by all tables; the last column marks a used slot
    )
    count_novelties: FloatArray  # (MAX_COUNT + 1,): the novelty that is left at each count
    codes: IntArray  # (feature_count + 3,): scratch space
    bin_width: float


def create_count_tables(
    fit: ModelFitResult, row_count: int, config: CountBonusConfig, seed: int
) -> CountTables:
    """Return empty tables for about `row_count` transitions."""
    features = fit.model.features
    action_count = len(fit.model.action_inputs)
    keys = _select_keys(fit, config.max_table_count, np.random.default_rng(seed))
    slot_count = 1 << min(8 * len(keys) * (row_count + 64), MAX_ENTRY_COUNT // action_count).bit_length()
    if fit.is_discrete:
        count_novelties = np.eye(1, MAX_COUNT + 1)[0]
    else:
        count_novelties = np.arange(1.0, MAX_COUNT + 2) ** -config.continuous_decay_exponent
    return CountTables(
        features=features,
        keys=keys,
        sizes=np.zeros(len(keys)),
        counts=np.zeros((slot_count, action_count + 1), np.uint8),
        count_novelties=count_novelties,
        codes=np.zeros(len(features) + 3, np.int64),
        bin_width=config.bin_width,
    )


def _select_keys(fit: ModelFitResult, max_table_count: int, rng: np.random.Generator) -> IntArray:
    features = fit.model.features
    feature_count = len(features)
    keys = [[feature] for feature in range(feature_count)]
    if fit.model.is_low_dimensional:
        for size in range(2, min(KEY_SIZE + 1, feature_count)):
            keys += map(list, itertools.combinations(range(feature_count), size))
    if len(keys) > max_table_count:
        keys = [keys[index] for index in rng.choice(len(keys), max_table_count, replace=False)]
    if feature_count != 1:
        keys.append([feature_count + STATE_CODE])
    # Until a reward is found, also count which offsets are zero, since objects interact where they meet.
    has_offsets = fit.is_discrete and (features["high"] - features["low"] > 2).any()
    if fit.rewards.is_constant and has_offsets and feature_count > 1 and fit.model.is_low_dimensional:
        keys.append([feature_count + ZERO_PATTERN_CODE])
    return np.array([key + [feature_count + PADDING_CODE] * (KEY_SIZE - len(key)) for key in keys], np.int32)


@jit_forceinline
def _fill_codes(tables: CountTables, state: FloatArray) -> int:
    """Fill `tables.codes` from `state`. Return a hash of its features at lag 0."""
    features = tables.features
    state_code = 0
    zero_pattern_code = 1
    observation_hash = 0
    for index in range(features.size):
        level = np.int64(np.rint(state[index] / (1.0 if features[index].is_discrete else tables.bin_width)))
        code = combine_hash(index << 40, level)
        tables.codes[index] = code
        state_code += code * 3
        if features[index].lag == 0:
            observation_hash ^= code
            if level == 0:
                zero_pattern_code += code * 5
    tables.codes[features.size + STATE_CODE] = state_code
    tables.codes[features.size + ZERO_PATTERN_CODE] = zero_pattern_code
    return observation_hash


@jit_forceinline
def _get_slot(tables: CountTables, table: int) -> int:
    codes = tables.codes
    key = codes[tables.keys[table, 0]] + codes[tables.keys[table, 1]] + codes[tables.keys[table, 2]]
    return key & (len(tables.counts) - 1)


@jit
def update_counts(tables: CountTables, rows: BufferView, row: int, state: FloatArray) -> None:
    """Count the transition that arrives at `row`. `state` is scratch space."""
    action = int(rows.values[row, ACTION_COLUMN])
    read_state(rows, rows.metadata[row].previous_row, tables.features, state)
    _fill_codes(tables, state)
    for table in range(len(tables.keys)):
        counts = tables.counts[_get_slot(tables, table)]
        if not counts[-1]:
            counts[-1] = 1
            tables.sizes[table] += 1
        counts[action] = min(counts[action] + 1, MAX_COUNT)


@release_gil
@disable_unrolling
@jit
def count_transitions(tables: CountTables, rows: BufferView, next_rows: IntArray, state: FloatArray) -> None:
    for row in next_rows:
        update_counts(tables, rows, row, state)


@jit_forceinline
def fill_novelties(tables: CountTables, state: FloatArray, novelties: FloatArray) -> int:
    """Set each action's novelty in `state`, in [0, 1]. Return a hash of the state's features at lag 0."""
    observation_hash = _fill_codes(tables, state)
    min_size = np.inf
    for size in tables.sizes:
        min_size = min(min_size, max(size, 1.0))
    novelties[:] = 0
    for table in range(len(tables.keys)):
        slot = _get_slot(tables, table)
        weight = min_size / max(tables.sizes[table], 1.0)
        for action in range(novelties.size):
            novelties[action] = max(
                novelties[action], weight * tables.count_novelties[tables.counts[slot, action]]
            )
    return observation_hash

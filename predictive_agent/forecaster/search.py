"""Approximate nearest-neighbour search: the strategies that select the rows to compare exactly."""

from typing import NamedTuple

import numpy as np

from predictive_agent._utils.arrays import FloatArray, IntArray
from predictive_agent._utils.jit import jit, jit_forceinline
from predictive_agent._utils.rng import combine_hash
from predictive_agent.buffer.rows import TIMESTEP_COLUMN
from predictive_agent.forecaster.config import ForecasterConfig
from predictive_agent.forecaster.history import (
    MAX_LEVEL,
    QuantizedHistory,
    get_channel_count,
    get_level_index,
    set_probe,
)
from predictive_agent.forecaster.metric import (
    CROSS_CHANNEL_EXPERT,
    DIFFERENCE_FEATURE,
    EPSILON,
    EXTRA_FEATURE_COUNT,
    NEIGHBOR_EXPERT_COUNT,
    RUN_FEATURE,
    Neighbors,
    Query,
    get_lag_count,
    get_predicted_feature,
)
from predictive_agent.forecaster.options import SEARCH_STRATEGIES
from predictive_agent.regression.nearest_neighbors import score_matches, select_top_k

EXHAUSTIVE, SHORTLIST, FILTER, ACTIVE, REUSE, SAMPLE, BITS = range(len(SEARCH_STRATEGIES))


class SearchState(NamedTuple):
    """The ACTIVE and REUSE strategies cache each expert's neighbours from one row to the next."""

    strategy: int
    seed: int
    cached_rows: IntArray  # shape (channel_count, NEIGHBOR_EXPERT_COUNT, shortlist_size)
    cached_channels: IntArray  # same shape
    cached_counts: IntArray  # shape (channel_count, NEIGHBOR_EXPERT_COUNT)
    cached_query_rows: IntArray  # same shape: the query row for which the cache is valid
    scanned_channels: IntArray  # workspace, of shape (channel_count,)


def create_search_state(
    strategy_name: str, seed: int, channel_count: int, shortlist_size: int
) -> SearchState:
    shape = (channel_count, NEIGHBOR_EXPERT_COUNT)
    return SearchState(
        strategy=SEARCH_STRATEGIES.index(strategy_name),
        seed=seed,
        cached_rows=np.zeros((*shape, shortlist_size), np.int64),
        cached_channels=np.zeros((*shape, shortlist_size), np.int64),
        cached_counts=np.zeros(shape, np.int64),
        cached_query_rows=np.zeros(shape, np.int64),
        scanned_channels=np.zeros(channel_count, np.int64),
    )


@jit
def find_neighbors(
    history: QuantizedHistory,
    search: SearchState,
    query: Query,
    weights: FloatArray,
    neighbors: Neighbors,
    config: ForecasterConfig,
) -> tuple[int, bool]:
    """Write `neighbors.rows` and `neighbors.channels`. Returns their number, and whether they were cached."""
    key = (query.channel, query.expert)
    count = int(search.cached_counts[key])
    min_cached_count = 2 if search.strategy == ACTIVE else 1
    is_cached = search.cached_query_rows[key] == query.row and count >= min_cached_count
    if is_cached:
        for index in range(count):
            neighbors.rows[index] = search.cached_rows[query.channel, query.expert, index]
            neighbors.channels[index] = search.cached_channels[query.channel, query.expert, index]
    elif query.expert != CROSS_CHANNEL_EXPERT and (
        search.strategy == EXHAUSTIVE or search.strategy == SAMPLE
    ):
        count = query.row if search.strategy == EXHAUSTIVE else int(np.sqrt(query.row))
        _sample_stratified(query, count, search.seed, neighbors)
    else:
        count = _select_shortlist(history, search, query, weights, neighbors, config)

    kept_count = 0
    for index in range(count):
        has_successor = history.values[neighbors.rows[index] + 1, TIMESTEP_COLUMN] != 0
        if has_successor:
            neighbors.rows[kept_count] = neighbors.rows[index]
            neighbors.channels[kept_count] = neighbors.channels[index]
            kept_count += 1
    return kept_count, is_cached


@jit_forceinline
def _sample_stratified(query: Query, count: int, seed: int, neighbors: Neighbors) -> None:
    """Draw one row from each of `count` equal intervals before the query's, so that none is drawn twice."""
    for index in range(count):
        start_row = index * query.row // count
        stop_row = (index + 1) * query.row // count
        random_bits = combine_hash(combine_hash(seed, query.row), index)
        neighbors.rows[index] = start_row + random_bits % (stop_row - start_row)
        neighbors.channels[index] = query.channel


@jit_forceinline
def _select_shortlist(
    history: QuantizedHistory,
    search: SearchState,
    query: Query,
    weights: FloatArray,
    neighbors: Neighbors,
    config: ForecasterConfig,
) -> int:
    """Score every past row in byte arithmetic, with the weights rounded down, and keep the best."""
    channel_count = get_channel_count(history)
    features_per_lag = channel_count + EXTRA_FEATURE_COUNT
    lag_count = get_lag_count(history, weights)
    trace_weights = weights[lag_count * features_per_lag :]
    is_cross_channel = query.expert == CROSS_CHANNEL_EXPERT
    scanned_lag_count = min(lag_count, int(history.values[query.row, TIMESTEP_COLUMN]) + 1, query.row + 1)
    if search.strategy == FILTER:
        scanned_lag_count = min(scanned_lag_count, config.filter_row_count)
    scale_count = 0 if search.strategy == FILTER or is_cross_channel else history.log2_scales.size

    total_weight = EPSILON
    for feature in range(scanned_lag_count * features_per_lag):
        total_weight += weights[feature]
    for scale in range(scale_count):
        total_weight += trace_weights[scale]

    scanned_count = 0
    for source_channel in range(channel_count):
        if is_cross_channel:
            is_same_group = history.columns[source_channel].group == history.columns[query.channel].group
            is_scanned = is_same_group and source_channel != query.channel
        else:
            is_scanned = source_channel == query.channel
        if not is_scanned:
            continue
        scores = history.scores[scanned_count * query.row : (scanned_count + 1) * query.row]
        probe_count = _set_probes(
            history, query, source_channel, weights, scanned_lag_count, total_weight, config
        )
        score_matches(history.levels, history.probes, probe_count, scores)
        for scale in range(scale_count):
            byte_weight = np.uint16(trace_weights[scale] * (MAX_LEVEL / total_weight))
            if byte_weight > 1:  # a weight of 1 would round down to 0 for every trace
                trace = history.traces[scale, len(history.values) - query.row :]
                for row in range(scores.size):
                    scores[row] += (np.uint32(trace[row]) * np.uint32(byte_weight)) >> np.uint32(16)
        search.scanned_channels[scanned_count] = source_channel
        scanned_count += 1

    count = select_top_k(history.scores[: scanned_count * query.row], neighbors.rows[: config.shortlist_size])
    for index in range(count):
        neighbors.channels[index] = search.scanned_channels[neighbors.rows[index] // query.row]
        neighbors.rows[index] %= query.row
    return count


@jit_forceinline
def _set_probes(
    history: QuantizedHistory,
    query: Query,
    source_channel: int,
    weights: FloatArray,
    lag_count: int,
    total_weight: float,
    config: ForecasterConfig,
) -> int:
    """Write the probes that approximate the lag features, and return their number.

    `source_channel` is scanned in place of the query's channel. The byte weights sum to at most `MAX_LEVEL`.
    """
    channel_count = get_channel_count(history)
    difference_feature = channel_count + DIFFERENCE_FEATURE
    weight_scale = MAX_LEVEL / total_weight
    min_weight = config.min_probe_weight_ratio * (total_weight / lag_count)
    probe_count = 0
    for lag in range(lag_count):
        lag_weights = weights[lag * (channel_count + EXTRA_FEATURE_COUNT) :]
        for feature in range(difference_feature + 1):
            weight = lag_weights[feature]
            if feature == get_predicted_feature(query, channel_count):  # the run has no probe of its own
                weight += lag_weights[channel_count + RUN_FEATURE]
            query_column = scanned_column = feature
            if feature == difference_feature:
                query_column = channel_count + query.channel
                scanned_column = channel_count + source_channel
            elif feature == query.channel:
                scanned_column = source_channel
            is_categorical = history.columns[query_column].symbol_count > 0
            radius_count = 1 if is_categorical else len(config.probe_radii)
            if not (weight * weight_scale >= radius_count and weight > min_weight):
                continue
            query_index = get_level_index(history, query_column, query.row - lag)
            scan_offset = get_level_index(history, scanned_column, -lag)
            byte_weight = int(weight * weight_scale / radius_count)
            for radius_index in range(radius_count):
                radius = 0 if is_categorical else config.probe_radii[radius_index]
                set_probe(history, probe_count, query_index, scan_offset, radius, byte_weight)
                probe_count += 1
    return probe_count


@jit_forceinline
def find_argmax(values: FloatArray) -> int:
    """Return the index of the first maximum, or 0 if `values` is empty."""
    best_index = 0
    for index in range(values.size):
        if values[index] > values[best_index]:
            best_index = index
    return best_index


@jit
def cache_neighbors(
    search: SearchState,
    query: Query,
    neighbors: Neighbors,
    likelihood_ratios: FloatArray,
    neighbor_weights: FloatArray,
) -> None:
    """Cache the successors of the neighbours that beat the marginal expert; under REUSE, only the nearest's."""
    nearest_index = find_argmax(neighbor_weights)
    count = 0
    for index in range(neighbor_weights.size):
        if likelihood_ratios[index] > 1 and (search.strategy == ACTIVE or index == nearest_index):
            search.cached_rows[query.channel, query.expert, count] = neighbors.rows[index] + 1
            search.cached_channels[query.channel, query.expert, count] = neighbors.channels[index]
            count += 1
    search.cached_counts[query.channel, query.expert] = count
    search.cached_query_rows[query.channel, query.expert] = query.row + 1

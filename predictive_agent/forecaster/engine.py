"""The forecaster's loop: for each row and channel, query the experts, predict from their mixture, and learn."""

from typing import Any, NamedTuple

import numpy as np

from predictive_agent._utils.arrays import FloatArray, IntArray, RecordArray
from predictive_agent._utils.jit import jit, jit_inline
from predictive_agent.buffer.rows import TIMESTEP_COLUMN
from predictive_agent.forecaster.calibration import CALIBRATOR_DTYPE, calibrate_probability, update_calibrator
from predictive_agent.forecaster.config import ForecasterConfig
from predictive_agent.forecaster.gate import compute_gate_weights, update_gate
from predictive_agent.forecaster.history import (
    QuantizedHistory,
    add_difference,
    create_history,
    get_channel_count,
    is_spike,
    update_history,
)
from predictive_agent.forecaster.marginal import (
    Marginals,
    compute_symbol_probability,
    create_marginals,
    update_marginal,
)
from predictive_agent.forecaster.metric import (
    CROSS_CHANNEL_EXPERT,
    DIFFERENCE_EXPERT,
    NEIGHBOR_EXPERT_COUNT,
    WEIGHT,
    Neighbors,
    Query,
    compute_neighbor_weights,
    create_metrics,
    create_neighbors,
    get_lag_count,
    update_metric,
)
from predictive_agent.forecaster.mixture import (
    BEST_MATCH,
    EXPERT_COUNT,
    IS_CACHED,
    MARGINAL_EXPERT,
    TREE_EXPERT,
    MixtureWorkspace,
    compute_mixture_mass,
    compute_tolerance,
    create_experts,
    create_mixture_workspace,
    evaluate_expert,
    find_median,
    find_mode,
    get_confidence_index,
    predict_bitwise,
)
from predictive_agent.forecaster.options import Options
from predictive_agent.forecaster.search import (
    ACTIVE,
    BITS,
    REUSE,
    SearchState,
    cache_neighbors,
    create_search_state,
    find_neighbors,
)
from predictive_agent.spaces.observations import MAX_FLOAT32

OUTPUT_COUNT = 3
PREDICTION, PROBABILITY, ACTUAL_PROBABILITY = range(OUTPUT_COUNT)
"""The first axis of the outputs of `forecast_rows`."""

MIN_RELATIVE_BANDWIDTH = 1e-6  # of the channel's range


class Engine(NamedTuple):
    """All that the kernels read and write."""

    history: QuantizedHistory
    search: SearchState
    neighbor_expert_count: int  # how many are enabled
    metrics: FloatArray  # shape (channel_count, NEIGHBOR_EXPERT_COUNT, METRIC_ROW_COUNT, feature_count)
    experts: RecordArray  # shape (channel_count, EXPERT_COUNT), of EXPERT_DTYPE
    marginals: Marginals
    calibrators: RecordArray  # shape (channel_count,), of CALIBRATOR_DTYPE
    comparison_count: IntArray  # shape (1,): the neighbours compared exactly
    neighbors: Neighbors
    mixture: MixtureWorkspace


def create_engine(
    values: FloatArray, columns: RecordArray, options: Options, config: ForecasterConfig
) -> Engine:
    """Create an engine over a buffer's `values`, whose `columns` are as `create_columns` gives them."""
    channel_count = len(columns) // 2
    lag_count = int(options.history)
    scales: tuple[int, ...] = ()
    neighbor_expert_count = 0
    if options.scan:
        scales = tuple(options.scales)
        neighbor_expert_count = NEIGHBOR_EXPERT_COUNT if options.substitution else CROSS_CHANNEL_EXPERT
    max_sample_count = max(config.shortlist_size, config.marginal_sample_count)
    if options.short_cut == "none":
        max_sample_count = max(max_sample_count, len(values))
    elif options.short_cut == "sample":
        max_sample_count = max(max_sample_count, int(np.sqrt(len(values))))
    metric_config = config if options.learn_weights else config._replace(metric_learning_rate=0.0)
    metrics = create_metrics(channel_count, lag_count, scales, metric_config)
    return Engine(
        history=create_history(values, columns, lag_count, scales, config),
        search=create_search_state(
            options.short_cut, int(options.seed), channel_count, config.shortlist_size
        ),
        neighbor_expert_count=neighbor_expert_count,
        metrics=metrics,
        experts=create_experts(channel_count, config),
        marginals=create_marginals(columns[:channel_count], config.symbol_prior_count),
        calibrators=np.zeros(channel_count, CALIBRATOR_DTYPE),
        comparison_count=np.zeros(1, np.int64),
        neighbors=create_neighbors(max_sample_count, metrics.shape[-1]),
        mixture=create_mixture_workspace(max_sample_count, columns["symbol_count"].max()),
    )


@jit
def forecast_rows(
    engine: Engine,
    config_values: tuple[Any, ...],
    first_row: int,
    tree_predictions: FloatArray,
    is_observed: bool,
    outputs: FloatArray,
) -> None:
    """Forecast each row from `first_row` on from those before it. If `is_observed`, learn from it afterwards.

    `tree_predictions` has shape (row_count, channel_count), with NaN where there is none, and `outputs` has shape
    (OUTPUT_COUNT, row_count, channel_count). `config_values` is the config as a plain tuple: numba reads every
    field name of a named tuple on each call, which adds microseconds to a single row.
    """
    config = ForecasterConfig(*config_values)
    history = engine.history
    for index in range(len(tree_predictions)):
        row = first_row + index
        should_learn = (
            is_observed and history.values[row, TIMESTEP_COLUMN] > 0
        )  # an episode's first row is no transition
        for channel in range(get_channel_count(history)):
            actual = np.float64(history.values[row, channel]) if is_observed else history.columns[channel].low
            _reset_mixture(engine, channel)
            _sample_marginal_expert(engine, row, channel, config.marginal_sample_count)
            if not _has_recent_spike(engine, config, row, channel):
                _sample_tree_expert(engine, channel, tree_predictions[index, channel])
            if should_learn:
                _evaluate_other_experts(engine, channel, actual)
            if row > 1:
                for expert in range(engine.neighbor_expert_count):
                    query = Query(row - 1, channel, expert)
                    _sample_neighbor_expert(engine, config, query)
                    if should_learn:  # now, because the next query overwrites `engine.neighbors`
                        _train_neighbor_expert(engine, config, query, actual)

            prediction, probability, actual_probability = _predict_channel(engine, config, channel, actual)
            outputs[PREDICTION, index, channel] = prediction
            outputs[PROBABILITY, index, channel] = probability
            outputs[ACTUAL_PROBABILITY, index, channel] = actual_probability
            if history.columns[channel].symbol_count == 0:
                outputs[PROBABILITY, index, channel] = calibrate_probability(
                    engine.calibrators[channel], probability
                )

            if should_learn:
                _train_mixture(engine, config, channel, abs(prediction - actual), probability)
            if is_observed:
                update_marginal(engine.marginals, channel, actual)
        if is_observed:
            update_history(history, row, config.match_tolerance)


@jit_inline
def _reset_mixture(engine: Engine, channel: int) -> None:
    """Make every expert abstain, and clip its bandwidth to the channel's current range."""
    value_range = engine.history.columns[channel].value_range
    for index in range(EXPERT_COUNT):
        expert = engine.experts[channel, index]
        expert.bandwidth = min(max(expert.bandwidth, MIN_RELATIVE_BANDWIDTH * value_range), value_range)
        engine.mixture.sample_counts[index] = 0
        engine.mixture.likelihoods[index] = 0
        engine.mixture.bandwidth_gradients[index] = 0


@jit_inline
def _set_single_sample(mixture: MixtureWorkspace, expert: int, sample: float) -> None:
    mixture.sample_counts[expert] = 1
    mixture.samples[expert, 0] = sample
    mixture.sample_weights[expert, 0] = 1


@jit_inline
def _sample_marginal_expert(engine: Engine, row: int, channel: int, max_sample_count: int) -> None:
    """Its samples are the mode of a categorical channel, or evenly spaced past values of a continuous one."""
    mixture = engine.mixture
    if engine.history.columns[channel].symbol_count > 0 or row == 0:
        _set_single_sample(mixture, MARGINAL_EXPERT, engine.marginals.modes[channel])
    else:
        sample_count = min(row, max_sample_count)
        mixture.sample_counts[MARGINAL_EXPERT] = sample_count
        for index in range(sample_count):
            mixture.samples[MARGINAL_EXPERT, index] = engine.history.values[
                index * row // sample_count, channel
            ]
            mixture.sample_weights[MARGINAL_EXPERT, index] = 1 / sample_count


@jit_inline
def _has_recent_spike(engine: Engine, config: ForecasterConfig, row: int, channel: int) -> bool:
    """Return whether one of the lags before `row` is a spike, from which the trees would extrapolate."""
    lag_count = max(get_lag_count(engine.history, engine.metrics[channel, 0, WEIGHT]), 1)
    for past_row in range(max(row - lag_count, 0), row):
        if is_spike(engine.history, past_row, channel, config.min_spike_ratio):
            return True
    return False


@jit_inline
def _sample_tree_expert(engine: Engine, channel: int, prediction: float) -> None:
    if np.isfinite(prediction):
        column = engine.history.columns[channel]
        rounded_prediction = np.rint(prediction) if column.symbol_count > 0 else prediction
        # Adding 0 wraps a categorical prediction into the channel's symbols.
        _set_single_sample(engine.mixture, TREE_EXPERT, add_difference(column, rounded_prediction, 0.0))


@jit_inline
def _evaluate_other_experts(engine: Engine, channel: int, actual: float) -> None:
    """Write the likelihood of `actual` under the tree expert and the marginal expert."""
    mixture = engine.mixture
    column = engine.history.columns[channel]
    for expert in range(NEIGHBOR_EXPERT_COUNT, EXPERT_COUNT):
        evaluate_expert(mixture, expert, column, engine.experts[channel, expert].bandwidth, actual)
    if column.symbol_count > 0:
        mixture.likelihoods[MARGINAL_EXPERT] = compute_symbol_probability(engine.marginals, channel, actual)


@jit_inline
def _sample_neighbor_expert(engine: Engine, config: ForecasterConfig, query: Query) -> None:
    """Find and weight the query's neighbours. The expert's samples are what followed them."""
    history = engine.history
    mixture = engine.mixture
    neighbors = engine.neighbors
    row, channel, expert = query
    weights = engine.metrics[channel, expert, WEIGHT]
    neighbor_count, is_cached = find_neighbors(history, engine.search, query, weights, neighbors, config)
    neighbor_weights = mixture.sample_weights[expert, :neighbor_count]
    best_match = compute_neighbor_weights(
        history, query, weights, neighbors, config.recency_log_scale, neighbor_weights
    )
    engine.comparison_count[0] += neighbor_count
    mixture.sample_counts[expert] = neighbor_count
    mixture.gate_features[get_confidence_index(expert, BEST_MATCH)] = 2 * best_match - 1
    mixture.gate_features[get_confidence_index(expert, IS_CACHED)] = is_cached
    values = history.values
    # After a spike, differences are taken from the row before it.
    base_lag = int(is_spike(history, row, channel, config.min_spike_ratio))
    for index in range(neighbor_count):
        neighbor_row = neighbors.rows[index]
        sample: float = np.float64(values[neighbor_row + 1, neighbors.channels[index]])
        if expert == DIFFERENCE_EXPERT:
            difference = sample - values[max(neighbor_row - base_lag, 0), channel]
            sample = add_difference(history.columns[channel], values[row - base_lag, channel], difference)
        mixture.samples[expert, index] = sample


@jit_inline
def _train_neighbor_expert(engine: Engine, config: ForecasterConfig, query: Query, actual: float) -> None:
    """Evaluate the expert on `actual`, and update its neighbour cache and its metric."""
    mixture = engine.mixture
    _, channel, expert = query
    bandwidth = engine.experts[channel, expert].bandwidth
    evaluate_expert(mixture, expert, engine.history.columns[channel], bandwidth, actual)
    likelihood = mixture.likelihoods[expert]
    marginal_likelihood = mixture.likelihoods[MARGINAL_EXPERT]
    neighbor_weights = mixture.sample_weights[expert, : mixture.sample_counts[expert]]

    likelihood_ratios = mixture.sample_likelihoods  # computed in place
    for index in range(neighbor_weights.size):
        likelihood_ratios[index] /= marginal_likelihood
    if engine.search.strategy == ACTIVE or engine.search.strategy == REUSE:
        cache_neighbors(engine.search, query, engine.neighbors, likelihood_ratios, neighbor_weights)

    posterior_weights = likelihood_ratios  # computed in place
    for index in range(neighbor_weights.size):
        posterior_weights[index] *= neighbor_weights[index] * marginal_likelihood / likelihood
    responsibility = likelihood / (likelihood + config.marginal_mixing_weight * marginal_likelihood)
    metric = engine.metrics[channel, expert]
    update_metric(metric, engine.neighbors, neighbor_weights, posterior_weights, responsibility, config)


@jit_inline
def _predict_channel(
    engine: Engine, config: ForecasterConfig, channel: int, actual: float
) -> tuple[float, float, float]:
    """Return the mixture's mode or median, its uncalibrated probability, and the probability of `actual`."""
    mixture = engine.mixture
    marginals = engine.marginals
    experts = engine.experts[channel]
    column = engine.history.columns[channel]
    tolerance = compute_tolerance(column, config.match_tolerance)
    compute_gate_weights(mixture, experts, column, tolerance, config.min_marginal_weight)
    if column.symbol_count > 0 and engine.search.strategy == BITS:
        return predict_bitwise(mixture, column, actual)
    prediction = (
        find_mode(mixture, marginals, channel, column) if column.symbol_count > 0 else find_median(mixture)
    )
    if column.is_integer:
        prediction = np.rint(prediction)
    prediction = min(max(prediction, -MAX_FLOAT32), MAX_FLOAT32)
    probability = compute_mixture_mass(mixture, experts, marginals, channel, column, prediction, tolerance)
    actual_probability = compute_mixture_mass(mixture, experts, marginals, channel, column, actual, tolerance)
    return prediction, probability, actual_probability


@jit_inline
def _train_mixture(
    engine: Engine, config: ForecasterConfig, channel: int, absolute_error: float, probability: float
) -> None:
    """Update the gate and, on a continuous channel, the calibrator and the bandwidths."""
    experts = engine.experts[channel]
    column = engine.history.columns[channel]
    update_gate(engine.mixture, experts, config)
    if column.symbol_count == 0:
        is_correct = absolute_error <= compute_tolerance(column, config.match_tolerance)
        update_calibrator(
            engine.calibrators[channel], probability, is_correct, config.calibration_learning_rate
        )
        warmup_rows = config.bandwidth_warmup_rows
        step_size = config.bandwidth_learning_rate + warmup_rows / (
            engine.marginals.row_counts[channel] + warmup_rows
        )
        for expert in range(EXPERT_COUNT):
            experts[expert].bandwidth *= np.exp(step_size * engine.mixture.bandwidth_gradients[expert])

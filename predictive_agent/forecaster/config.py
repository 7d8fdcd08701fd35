"""The forecaster's tuning constants."""

from typing import Annotated, NamedTuple

from predictive_agent._utils.config import Fraction, NonNegative, Positive, PositiveCount, Range
from predictive_agent.config.features import OutlierConfig


class ForecasterConfig(NamedTuple):
    """The `config` of a `Forecaster`. The choices that a stream commonly calls for are in `Options`."""

    match_tolerance: Fraction = 1 / 32
    """A continuous value matches another, or its forecast, within this fraction of its channel's range."""

    refit_growth_ratio: Annotated[float, Range(0, 1_000)] = 0.25
    """The growth of the buffer between refits of the channel ranges and the trees."""

    outliers: OutlierConfig = OutlierConfig()
    """Which values are sentinels or wild, and so are left out of a channel's range, the trees and the laws."""

    min_spike_ratio: Positive = 3.0
    """A jump out of a channel's range by this many times that range is not extrapolated from, unless it lasts."""

    # Neighbour search
    shortlist_size: Annotated[int, Range(1, 4_096)] = 64
    """The neighbours that a byte scan passes on to the exact comparison."""

    filter_row_count: PositiveCount = 3
    """The latest rows that the "filter" strategy scans."""

    probe_radii: tuple[Annotated[int, Range(0, 255)], ...] = (2, 12, 40)
    """Nested intervals, in quantisation levels, whose sum approximates a continuous feature's similarity."""

    min_probe_weight_ratio: NonNegative = 1 / 64
    """The scan skips a feature unless its weight is above this fraction of the mean total weight per lag."""

    # Similarity metric
    similarity_slope: Positive = 4.0
    """A continuous feature's similarity falls from 1 to 0 over its channel's range divided by this."""

    recency_log_scale: Positive = 8.0
    """The recency feature is 1 - ln(age in rows) / this."""

    initial_run_weight: NonNegative = 0.5
    """The initial weight of each run feature, where the channel's own latest value has 1."""

    metric_learning_rate: NonNegative = 0.5
    """The change of a weight per standard deviation of its gradient sum beyond `gradient_threshold`."""

    gradient_threshold: NonNegative = 2.0
    """Standard deviations of a gradient sum that move no weight, so that noise features gain none."""

    marginal_mixing_weight: NonNegative = 0.1
    """A metric is trained in a mixture with this much of the marginal expert, which damps outliers."""

    initial_squared_gradient: Positive = 0.01
    """The initial value of the AdaGrad accumulators of the metric and the gate."""

    # Experts
    marginal_sample_count: Annotated[int, Range(1, 4_096)] = 64
    """Evenly spaced past values that represent a continuous channel's marginal distribution."""

    symbol_prior_count: Positive = 2.0
    """The total pseudo-count of the uniform prior over a categorical channel's symbols."""

    bandwidth_learning_rate: Fraction = 0.05
    """The final step size of gradient ascent on each expert's log bandwidth."""

    bandwidth_warmup_rows: Positive = 4.0
    """The step size is higher by this / (row count + this)."""

    min_tree_transitions: PositiveCount = 16
    """The trees are not fitted to fewer transitions than this."""

    max_tree_transitions: PositiveCount = 20_000
    """The trees are fitted to at most this many of the latest transitions."""

    # Gate and calibration
    gate_learning_rate: NonNegative = 0.2
    """The AdaGrad step size of the gate."""

    initial_recent_gain_weight: NonNegative = 2.0
    """The gate's initial coefficient on each expert's own recent gain."""

    recent_gain_rate: Fraction = 0.2
    """The rate of the moving average of an expert's log likelihood ratio to the mixture: its recent gain."""

    min_likelihood_ratio: Positive = 0.1
    """The lower clip of that ratio."""

    max_likelihood_ratio: Positive = 20.0
    """The upper clip of that ratio."""

    min_marginal_weight: Positive = 1e-6
    """Added to the marginal expert's gate weight, where the largest is 1, so that no value has probability 0."""

    calibration_learning_rate: NonNegative = 0.2
    """The AdaGrad step size of the Platt scaling of continuous channels' probabilities."""

    # Forecaster.significance
    importance_smoothing: Annotated[float, Range(1e-12, 1)] = 0.1
    """An expert's total gain is that of its mixture with this much of the marginal expert."""

    importance_base_fraction: NonNegative = 1e-3
    """The fraction of each weight that counts besides its increase, and so decides where none has increased."""

    # Forecaster.laws
    min_law_rows: Annotated[int, Range(2, 10**9)] = 30
    """No law is sought in fewer rows than this."""

    max_law_degree: Annotated[int, Range(2, 64)] = 7
    """The most factors in a law."""

    law_beam_width: PositiveCount = 200
    """The monomials that the beam search extends to the next degree."""

    max_law_deviation_ratio: Fraction = 0.25
    """A law's log has a standard deviation below this fraction of that of its least variable factor."""

    law_degree_penalty: Annotated[float, Range(1, 1_000)] = 1.5
    """In the ranking, variance is multiplied by this for each degree, since more factors fit by chance more often."""

    max_law_zero_fraction: Fraction = 0.1
    """A channel that is zero in at least this fraction of rows is in no law."""

    min_law_sign_consistency: Fraction = 0.9
    """The absolute mean of a law's sign is above this."""


DEFAULT_CONFIG = ForecasterConfig()

"""Configs of feature extraction and selection. Gains are description lengths in nats."""

from typing import Annotated, NamedTuple

from predictive_agent._utils.config import Count, Fraction, NonNegative, Positive, PositiveCount, Range

CONTINUOUS_RANGE = 64
"""A continuous feature is scaled to run from 0 to this over the values in the buffer."""


class OutlierConfig(NamedTuple):
    min_gap_ratio: Positive = 3.0
    """Values are outliers if a gap of this many times the range of the others separates them."""
    max_outlier_fraction: Fraction = 0.1
    """On each side they must be one repeated value, a sentinel, or at most this fraction of the rows."""
    max_spread_ratio: Positive = 200.0
    """Without a gap, a range of this many times the central spread also shows outliers."""
    tail_fraction: Annotated[float, Range(0, 0.4)] = 0.05
    """The fraction of the distinct values on each side that the central spread leaves out."""
    sample_size: PositiveCount = 4_096
    """Values from which the centre of a channel is estimated."""
    max_transient_persistence: Fraction = 0.5
    """Outliers are sensor faults if at most this fraction last another step, or follow a repeat of their cause."""
    min_reward_gap_ratio: Positive = 10.0
    """A reward is an outlier if it has occurred once, this many times the range of the others away from them."""
    max_spurious_position: Fraction = 0.5
    """A non-terminal reward that has occurred once, in this first fraction of the transitions, is spurious."""
    min_spurious_age: Count = 1_000
    """If it is the only reward so far, the search for rewards resumes after this many transitions as well."""
    reward_clip_ratio: NonNegative = 2.0
    """It is clipped to this many ranges beyond the others, for each step of the horizon if it is terminal."""


class CandidateConfig(NamedTuple):
    max_candidate_count: PositiveCount = 384
    """Wide observations get a smaller maximum lag, to keep within this many candidate features."""
    max_level_count: Annotated[int, Range(1, 1_024)] = 256
    """A `Box` channel whose values need a grid with more steps than this is continuous."""
    max_subdivision_count: Annotated[int, Range(1, 64)] = 8
    """The grid step may be the smallest gap between values, divided by up to this."""
    max_subdivided_value_count: Count = 16
    """Gaps are subdivided only for a channel with at most this many distinct values."""
    max_uneven_value_count: Count = 64
    """Unevenly spaced values are discrete if there are at most this many."""
    min_uneven_repeat_count: PositiveCount = 8
    """They must also have occurred this often on average."""
    max_uneven_level_count: Annotated[int, Range(1, 8_192)] = 2_048
    """Steps in the grid that separates them."""


class ScreeningConfig(NamedTuple):
    min_constant_fraction: Fraction = 0.9
    """A feature is informative if it keeps its value in more than this fraction of the transitions."""
    min_lagged_correlation: Fraction = 0.8
    """It is also informative if it correlates this strongly with a feature of the next or previous row."""
    discrete_bin_count: Annotated[int, Range(2, 256)] = 7
    """Discrete values are taken modulo this for the independence tests."""
    quantile_count: Annotated[int, Range(2, 256)] = 4
    """Bins of continuous values and of returns."""
    return_discount: Fraction = 0.9
    """The discount of the returns that features are tested against."""
    std_count: NonNegative = 6.0
    """The significance threshold in standard deviations. It is high, as every channel is tested."""
    chi_square_margin: NonNegative = 8.0
    """Added to the threshold, for tables with few degrees of freedom."""
    min_velocity_fraction: Fraction = 0.75
    """A channel has a velocity if it keeps its difference across this fraction of action changes. 1 means never."""
    velocity_prior_count: PositiveCount = 5
    """Pseudo-counts against a velocity."""


class ScoringConfig(NamedTuple):
    min_leaf_gain: NonNegative = 8.0
    """The gain that a candidate needs within one leaf."""
    max_disagreement_ratio: NonNegative = 0.3
    """Repeats of a state-action pair agree if their errors differ less than this fraction of the chance rate."""
    min_expected_disagreements: NonNegative = 2.0
    """With fewer expected by chance, that ratio is undefined."""
    quantile_count: Annotated[int, Range(2, 256)] = 8
    """Bins of a continuous candidate."""
    clip_quantile: Fraction = 0.97
    """Continuous residuals are clipped at this quantile, since rare jumps need a split and not a feature."""
    min_residual_fraction: Fraction = 0.03
    """Residuals below this fraction of the target's variance are not scored."""
    small_residual_fraction: Fraction = 0.2
    """Residuals below this fraction count as small. They always correlate a little with the past."""
    min_explained_small_residual: Fraction = 0.2
    """The fraction of the variance of small residuals that a candidate must explain."""
    min_explained_residual: Fraction = 0.08
    """The same for larger residuals."""


class SelectionConfig(NamedTuple):
    max_round_count: Annotated[int, Range(0, 100)] = 5
    """Rounds of forward selection in one refit."""
    min_gain: NonNegative = 12.0
    """The gain that a candidate needs."""
    min_reward_entropy_fraction: Fraction = 0.0005
    """The fraction of a discrete reward's entropy that it must explain."""
    high_dimensional_factor: NonNegative = 20.0
    """Multiplies that fraction where the state is high-dimensional or would become so."""
    min_deeper_lag_fraction: Fraction = 0.3
    """With a candidate come the deeper lags of its channel that have this fraction of its score."""
    action_lag_weight: Fraction = 0.25
    """A past action's score is multiplied by this for each lag: a good policy mirrors the environment's state."""
    min_action_weight: Fraction = 0.1
    """The lower bound of that weight."""
    lag_decay: Fraction = 0.93
    """For next-state targets, any candidate's score is multiplied by this for each lag."""
    shortlist_size: PositiveCount = 4
    """The best candidates for next-state targets that are checked against the states they add."""
    small_state_count: Count = 400
    """A state space is small if it has fewer states than this, and `rows_per_small_state` rows for each."""
    rows_per_small_state: PositiveCount = 10
    """See `small_state_count`."""
    states_per_nat: NonNegative = 12.0
    """States that a candidate for the reward may add to a small state space, for each nat of gain."""
    min_reward_leaf_fraction: Fraction = 0.2
    """The fraction of a leaf's entropy that it must then explain."""
    min_discrete_leaf_fraction: Fraction = 0.3
    """The same for other targets, where all features are discrete."""
    min_continuous_leaf_fraction: Fraction = 0.7
    """The same where some are continuous."""
    state_bin_width: Positive = CONTINUOUS_RANGE / 8
    """The resolution at which continuous states are counted."""
    max_action_column_count: Annotated[int, Range(0, 64)] = 4
    """Action-dependent columns that a candidate is tested for equality with."""
    revert_if_stochastic: bool = True
    """Drop the lags that were added for next-state targets if the transitions stay stochastic."""
    use_warm_start: bool = True
    """Start from the significant features of the previous fit."""
    scoring_budget: Count = 8_000
    """Rows times features on which next-state residuals are scored."""
    min_scoring_row_count: PositiveCount = 300
    """The lower bound of those rows."""
    max_scoring_row_count: PositiveCount = 4_000
    """Their upper bound."""
    reward_scoring_budget: PositiveCount = 2_000_000
    """Rows times candidates on which reward residuals are scored."""

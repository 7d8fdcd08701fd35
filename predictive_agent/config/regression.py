"""Configs of the regressors. Gains and costs are description lengths in nats."""

from typing import Annotated, NamedTuple

from predictive_agent._utils.config import Count, Fraction, NonNegative, Positive, PositiveCount, Range


class TreeConfig(NamedTuple):
    max_node_count: PositiveCount = 4_096
    """Nodes in one model tree."""
    ridge: Positive = 16.0
    """The L2 penalty on the difference between a node's slopes and its parent's."""
    default_base_cost: NonNegative = 1.0
    """The cost of switching a node to predicting a value or a difference."""
    copy_base_cost: NonNegative = 4.0
    """The cost of switching it to copying another column."""
    subset_member_cost: NonNegative = 0.6
    """The cost of a subset split, for each group in the node."""
    slope_split_cost: NonNegative = 4.0
    """The cost of a split at which a slope changes."""
    min_slope_residual_fraction: Annotated[float, Range(1e-9, 1)] = 0.1
    """Such a split is credited with reducing the squared error at most to this fraction."""
    min_split_error: NonNegative = 0.004
    """The RMS error, in tolerances, below which a continuous node is not split."""
    time_split_cost: NonNegative = 12.0
    """The cost of a split on the row index, which marks a change point."""
    min_time_split_gain_fraction: Fraction = 0.85
    """The fraction of a discrete node's entropy that a time split must explain."""
    min_time_split_error_fraction: Fraction = 0.5
    """The fraction of a continuous node's squared error that a time split must explain."""
    min_time_split_error: NonNegative = 0.05
    """The RMS error, in tolerances, below which a continuous node gets no time split."""
    min_time_split_size_fraction: Fraction = 0.25
    """The fraction of all rows that a continuous node needs for a time split."""
    min_rows_before_time_split: Count = 100
    """Rows that must precede the time split of a continuous node."""
    min_rows_after_time_split: PositiveCount = 16
    """Rows that must follow it."""


class PolynomialConfig(NamedTuple):
    max_term_count: Annotated[int, Range(0, 5_000)] = 300
    """Terms in the polynomial. 0 turns it off."""
    max_degree: Annotated[int, Range(1, 8)] = 4
    """The highest degree that is tried."""
    rows_per_term: PositiveCount = 8
    """Training rows that each term needs."""
    max_row_count: Annotated[int, Range(100, 10**9)] = 4_000
    """Larger training sets are subsampled to this."""
    ridge: Positive = 1.0
    """The L2 penalty."""
    min_linear_error_fraction: Fraction = 0.01
    """A target gets no polynomial if a linear fit leaves less than this fraction of its variance."""
    max_error_ratio: Fraction = 0.3
    """A polynomial is kept if it leaves less than this fraction of a linear fit's squared error."""
    invariant_tolerance: Positive = 0.2
    """By how much a point may violate an invariant, with each input scaled to [-2, 2]."""
    invariant_std_count: Positive = 20.0
    """A direction is invariant if this many of its standard deviations fit in the tolerance."""


class ForestConfig(NamedTuple):
    min_leaf_size: PositiveCount = 4
    """Rows in a leaf."""
    split_candidate_count: PositiveCount = 12
    """Random splits that are tried at each node."""
    one_sided_split_probability: Annotated[float, Range(0, 0.5)] = 0.4
    """The probability of `x >= pivot`, and that of `x <= pivot`. The remaining splits test equality."""
    parent_prior_count: Positive = 1.5
    """Rows that the parent's estimate counts for in a node's mean."""

"""Configs of the dynamics model, its diagnostics, and change detection."""

from typing import Annotated, NamedTuple

from predictive_agent._utils.config import Count, Fraction, NonNegative, Positive, PositiveCount, Range
from predictive_agent.config.features import CONTINUOUS_RANGE


class ModelConfig(NamedTuple):
    max_low_dimensional_count: Annotated[int, Range(0, 64)] = 16
    """Up to this many features, splits may compare two or read the next state, and leaves may copy or be linear."""
    use_difference_splits: bool = True
    """Allow splits on the difference of two columns."""
    base_split_cost: NonNegative = 1.0
    """Nats that a split costs, beyond the logarithm of the number of columns."""
    action_component_split_cost: NonNegative = 1.0
    """Further nats for a split on one component of the action."""
    difference_split_cost: NonNegative = 2.0
    """Further nats for a split on the difference of two columns."""
    max_one_hot_action_count: Annotated[int, Range(0, 64)] = 4
    """Up to this many actions enter linear leaves one-hot, and more by their components."""
    action_input_scale: Positive = CONTINUOUS_RANGE / 8
    """Multiplies those inputs."""
    tolerance: Positive = CONTINUOUS_RANGE / 12
    """A prediction of a continuous feature is correct within this distance."""
    max_reward_level_count: PositiveCount = 8
    """A reward with more distinct values is continuous."""
    reward_tolerance: Annotated[float, Range(1e-6, 1)] = 1 / 32
    """A prediction of a continuous reward is correct within this fraction of the range."""
    max_simple_node_count: Count = 16
    """A larger transition tree is refitted without the action, to test whether its feature is exogenous."""
    max_exogenous_cost_ratio: NonNegative = 1.2
    """It is exogenous if nodes plus errors grow by no more than this factor."""
    transition_fit_budget: NonNegative = 2e6
    """Rows times squared features for the transition trees, of which there is one for each feature."""
    reward_fit_budget: NonNegative = 4e5
    """Rows times features for the reward and termination trees."""
    min_row_count: PositiveCount = 1_200
    """The lower bound of the rows that either budget gives."""
    max_row_count: PositiveCount = 50_000
    """Their upper bound."""
    mask_fit_budget: NonNegative = 4e5
    """Rows times features times masked actions for the trees that predict action masks."""
    min_mask_row_count: PositiveCount = 200
    """The lower bound of the rows that this budget gives."""
    recent_row_count: PositiveCount = 2_000
    """The latest transitions, on which features are screened and the behaviour policy is fitted."""
    max_terminal_reward_error: Fraction = 0.01
    """A reward that comes at termination is predictable if at most this fraction of its variance is left."""
    max_reward_error: Fraction = 0.1
    """The same for other rewards."""
    min_action_match_gain_fraction: Fraction = 0.1
    """A reward is also predictable if this fraction of its tree's gain is from the action equalling a feature."""


class DiagnosticsConfig(NamedTuple):
    max_row_count: PositiveCount = 100_000
    """The latest transitions, on which stochasticity is measured and change points are sought."""
    accuracy_row_count: PositiveCount = 1_000
    """The latest transitions, on which accuracy is measured."""
    median_row_count: PositiveCount = 10_000
    """The latest transitions, over which the median reward is taken."""
    deterministic_threshold: Fraction = 0.005
    """An environment with less stochasticity is deterministic."""
    stochastic_threshold: Fraction = 0.15
    """An environment with more is stochastic."""
    min_max_reward_fraction: Fraction = 0.02
    """Rewards are sparse if none is positive, and more than this fraction of them equal the maximum."""


class ChangeConfig(NamedTuple):
    cusum_threshold: Positive = 30.0
    """The log-likelihood ratio, in nats, that raises an alarm."""
    changed_rare_probability: Annotated[float, Range(1e-6, 0.999)] = 0.15
    """The probability of a rare outcome after a change."""
    max_rare_fraction: Fraction = 0.05
    """An outcome is rare if it has followed its state-action pair in at most this fraction of the visits."""
    new_outcome_prior_count: Positive = 0.01
    """The pseudo-count of new outcomes."""
    min_revisited_pair_count: PositiveCount = 4
    """State-action pairs that must have been visited on both sides of an alarm."""
    min_changed_fraction: Fraction = 0.15
    """The fraction of their outcomes that must be new. Fewer are corrected one at a time."""
    missing_mass_factor: NonNegative = 3.0
    """That fraction rises by this multiple of the Good-Turing probability of a new outcome."""
    range_row_count: PositiveCount = 200_000
    """The latest rows, in which a range expansion is sought."""
    max_range_value_count: PositiveCount = 10_000_000
    """With many channels there are fewer, to keep within this many values."""
    min_stable_row_count: Count = 1_000
    """Rows for which the ranges must have held before it."""
    stable_row_divisor: PositiveCount = 10
    """They must also have held for the number of earlier rows divided by this."""
    min_outside_fraction: Fraction = 0.2
    """The fraction of later rows that must lie outside the old ranges."""
    min_transition_conflict_count: PositiveCount = 3
    """Repeats with another outcome that confirm a time split in a transition tree."""
    min_reward_conflict_count: PositiveCount = 1
    """The same in the reward and termination trees."""

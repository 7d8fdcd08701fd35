"""Configs of the exploration bonuses."""

from typing import Annotated, NamedTuple

from predictive_agent._utils.config import Count, Fraction, NonNegative, Positive, PositiveCount, Range
from predictive_agent.config.features import CONTINUOUS_RANGE


class ScheduleConfig(NamedTuple):
    """Bonuses cycle through phases, as no one scale suits all rewards. Each tuple has an entry for each phase."""

    novelty_scales: tuple[NonNegative, ...] = (8.0, 0.25, 2.0, 0.03)
    """The planners' bonus for a wholly new state-action pair, in reward ranges."""
    visit_count_scales: tuple[NonNegative, ...] = (1.0, 0.036, 0.25, 0.0036)
    """Multiplies `RiskProfile.count_bonus_scale`."""
    ensemble_std_scales: tuple[NonNegative, ...] = (1.0, 0.3, 0.6, 0.1)
    """The forest's bonus, in standard deviations between its trees."""
    peak_scales: tuple[NonNegative, ...] = (1.0, 0.0, 0.0, 0.0)
    """Multiplies the minimum-visit, reward-range and terminal-action bonuses."""
    min_phase_length: PositiveCount = 100
    """Rows that a phase lasts at least."""
    states_per_phase_row: PositiveCount = 100
    """A phase lasts one row for this many planner states, since each phase solves for all their bonuses."""
    sparse_reward_multiplier: NonNegative = 100.0
    """Multiplies bonuses while no reward has beaten doing nothing."""


class CountBonusConfig(NamedTuple):
    max_table_count: Annotated[int, Range(1, 1_024)] = 32
    """Count tables over subsets of the features."""
    bin_width: Positive = CONTINUOUS_RANGE / 12
    """The resolution at which continuous features are counted."""
    continuous_decay_exponent: NonNegative = 2.0
    """With continuous features, novelty is (count + 1) ** -this. Otherwise it ends with the first visit."""
    intrinsic_discount: Annotated[float, Range(0, 0.9999)] = 0.95
    """Lower than the reward's discount, so that the nearest novelty comes first."""
    noise_scale: Fraction = 0.3
    """Each phase perturbs the bonus of stochastic actions by this fraction, so that one is repeated for a while."""
    untrusted_model_weight: NonNegative = 0.04
    """The novelty of any unvisited edge if the model is not trusted."""
    base_action_weight: Positive = 0.15
    """Added to an action's no-op rate to weight its novelty. A frequent no-op probably works in a rare state."""
    no_op_row_count: PositiveCount = 5_000
    """The latest transitions, on which no-op rates are measured."""
    min_visit_bonus: NonNegative = 30.0
    """The bonus of an edge below the minimum visit count, in reward ranges. It outweighs a certain small reward."""
    min_visit_divisor: Positive = 2.25
    """That minimum is the square root of the mean visit count divided by this."""
    tolerance: NonNegative = 3e-3
    """Value iteration on the bonuses stops when no value changes by more than this fraction of their scale."""
    discrete_sweep_count: Count = 30
    """Sweeps of that iteration over a tabular MDP."""
    continuous_sweep_count: Count = 12
    """Sweeps over support states."""
    local_sweep_count: Count = 12
    """Sweeps over a neighbourhood."""


class EnsembleBonusConfig(NamedTuple):
    max_undersampled_count: Count = 24
    """A terminal action with fewer visits can be undersampled."""
    max_undersampled_fraction: Fraction = 0.25
    """It is, if it also has less than this fraction of the mean action's visits."""

"""Configs of the value estimators that do not plan."""

from typing import Annotated, NamedTuple

from predictive_agent._utils.config import Count, Fraction, NonNegative, PositiveCount, Range


class RiskProfile(NamedTuple):
    shrinkage_exponent: NonNegative
    """The advantage shrinkage is raised to this power. Below 1 it overestimates advantages."""
    count_bonus_scale: NonNegative
    """The bonus of an unvisited action, in mean absolute TD errors."""
    reward_range_bonus: NonNegative
    """A further bonus in reward ranges, since an accurate Q may still be that of a poor policy."""
    pessimism_coefficient: NonNegative
    """The penalty of an unvisited action in evaluation, in mean absolute TD errors."""


class FittedQConfig(NamedTuple):
    max_row_count: PositiveCount = 200_000
    """The latest transitions, on which the forest is fitted."""
    max_value_count: Annotated[int, Range(10**5, 10**10)] = 50_000_000
    """With many features or actions there are fewer, to keep each table within this many values."""
    td_lambda: Fraction = 0.9
    """Lambda for short episodes. One-step targets are biased by states that resemble better ones."""
    short_episode_length: NonNegative = 10.0
    """The mean episode length from which lambda falls."""
    long_episode_length: NonNegative = 24.0
    """The length at which it reaches 0, as such returns are mostly noise."""
    backup_count: PositiveCount = 2
    """Backups on each forest."""
    first_forest_divisor: PositiveCount = 4
    """The first forest, which only improves the targets, has `Settings.trees` divided by this."""
    shrinkage_std_count: NonNegative = 2.0
    """Standard errors that are subtracted from the advantage shrinkage."""
    min_shrinkage: Fraction = 0.01
    """The lower bound of the advantage shrinkage."""
    action_history_length: Count = 6
    """Lags of the action, and of each channel with a selected lag, if a past action is a selected feature."""
    default_profile: RiskProfile = RiskProfile(1.0, 0.56, 0.1, 4.0)
    """Used unless one of the next two applies."""
    predictable_reward_profile: RiskProfile = RiskProfile(1.0, 0.56, 0.3, 0.1)
    """Used if the model supplies the reward, also for unvisited actions, so that the trees do not show its error."""
    terminal_choice_profile: RiskProfile = RiskProfile(0.5, 0.056, 0.01, 1.0)
    """Used if a few actions terminate. Guessing among them is a local optimum, which a steady policy escapes."""
    max_terminal_action_count: Count = 3
    """The number of terminal actions up to which that profile applies. 0 means never."""
    terminal_choice_transition_count: Count = 5_000
    """Transitions of wide exploration before it applies."""


class NearestNeighborConfig(NamedTuple):
    match_tolerance: Fraction = 1 / 32
    """Continuous values match within this fraction of their channel's range."""
    tie_tolerance: Annotated[float, Range(0, 1)] = 1e-3
    """Match weights that differ by less are equal."""

"""Configs of eviction from the replay buffer, and of the refit schedule."""

from typing import Annotated, NamedTuple

from predictive_agent._utils.config import Count, Fraction, NonNegative, Positive, PositiveCount, Range
from predictive_agent.config.features import CONTINUOUS_RANGE


class RetentionConfig(NamedTuple):
    max_default_bytes: Annotated[int, Range(2**22, 2**50)] = 2**30
    """With the default `Settings.capacity`, a buffer of wide rows holds fewer, to keep within this memory."""
    fragment_length: PositiveCount = 64
    """Transitions of one episode that are retained or evicted together."""
    min_repeated_fraction: Fraction = 0.25
    """The fraction of an unrewarded fragment that must recur for it to be retained."""
    min_contradiction_count: PositiveCount = 5
    """Recent retries that must all agree on another outcome to invalidate a retained transition."""
    bin_width: Positive = CONTINUOUS_RANGE / 12
    """The resolution at which continuous observations count as duplicates."""


class RefitConfig(NamedTuple):
    first_transition_count: PositiveCount = 24
    """Transitions before the first fit."""
    base_row_count: Count = 100
    """Added to the buffer's size before `Settings.review` is applied, which spaces out the early refits."""
    min_size_fraction: Fraction = 0.25
    """After a change point, the buffer's size counts as at least this fraction of its rows."""
    novel_event_factor: Positive = 8.0
    """A record reward, or a constant channel that changes, brings the refit this many times sooner."""
    record_reward_margin: NonNegative = 0.1
    """By how much a record must exceed the maximum reward, in reward ranges."""
    stale_factor: Positive = 16.0
    """`learn` ends with a refit once the interval to the next one, divided by this, has passed."""

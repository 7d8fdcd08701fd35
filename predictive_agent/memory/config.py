"""The tuning constants of motif discovery."""

from typing import Annotated, NamedTuple

from predictive_agent._utils.config import Fraction, Positive, PositiveCount, Range
from predictive_agent.config.features import OutlierConfig


class MemoryConfig(NamedTuple):
    """The `config` of a `Dictionary`, and of the analysers that use it."""

    min_stable_count: PositiveCount = 8
    """Occurrences from which a motif is stable, so that an analyser tracks it without a search."""

    recheck_interval: PositiveCount = 8
    """A stable motif is searched for on every this many occurrences, which corrects one that was cut short."""

    max_value_distance: Positive = 2.0
    """The most that one differing or missing value adds to the distance between motifs, in tolerances."""

    min_match_count: PositiveCount = 6
    """Earlier occurrences that make a segment recurring, and so worth a code."""

    max_match_count: Annotated[int, Range(1, 4_096)] = 64
    """How many of a segment's latest occurrences are used to estimate the agreement on the next row."""

    boundary_agreement_ratio: Fraction = 0.6
    """A segment may end when its agreement falls below this fraction of its maximum so far."""

    ambiguous_agreement: Fraction = 0.6
    """Below this agreement, the next row is tested for whether it begins a new segment."""

    rare_successor_fraction: Fraction = 0.1
    """A next row is rare if it followed less than this fraction of the segment's occurrences."""

    boundary_rare_fraction: Fraction = 0.2
    """A rare next row begins a new segment if more than this fraction of the earlier next rows are rare."""

    outliers: OutlierConfig = OutlierConfig()
    """Which values are sentinels or wild, and so are left out of the range that sets a channel's tolerance."""


DEFAULT_CONFIG = MemoryConfig()

"""The config of rule extraction."""

from typing import Annotated, NamedTuple

from predictive_agent._utils.config import Count, Fraction, PositiveCount, Range


class RuleConfig(NamedTuple):
    max_row_count: PositiveCount = 20_000
    """The latest transitions, on which rules are counted."""
    max_leaf_count: Count = 40
    """The largest leaves of each tree, from which rules are derived."""
    max_rules_per_leaf: PositiveCount = 6
    """Rules that may be used to cover one leaf."""
    min_confidence: Fraction = 0.8
    """The fraction of its cases in which a rule must hold."""
    max_chain_length: Annotated[int, Range(1, 64)] = 6
    """Actions in a chain."""
    max_chain_count: Count = 12
    """Chains that are returned."""
    min_chain_frequency: Fraction = 0.02
    """The fraction of the transitions at which a chain must end."""
    min_chain_support: PositiveCount = 10
    """Their minimum number."""
    min_chain_confidence: Fraction = 0.9
    """The fraction of its cases in which a chain must hold."""

"""The tuning constants of a network."""

from typing import Annotated, NamedTuple

from predictive_agent._utils.config import NonNegative, PositiveCount, Range

MIN_LOG_CAPACITY = 256
MAX_LOG_CAPACITY = 100_000_000


class NetworkConfig(NamedTuple):
    """The `config` argument of `Network`. Each node's own hyperparameters are arguments of its spec."""

    statistics_window: PositiveCount = 4_096
    """The number of most recent timesteps from which `survey` and `rewire` compute their statistics."""

    code_count_margin: Annotated[float, Range(1, 1e30)] = 8.0
    """The factor by which a node's code count may differ from √S, either way, before `rewire` acts."""

    min_input_z_score: NonNegative = 6.0
    """The z-score above which `rewire` adds an input. Lower values admit more irrelevant inputs."""

    quantile_bin_count: Annotated[int, Range(1, 1_024)] = 8
    """The number of quantile bins into which `rewire` discretizes a continuous candidate input."""

    override_cost_fraction: NonNegative = 0.5
    """The default `toll` of an inserted node, as a fraction of the range of its logged cost.

    Lower values let it override its source sooner, but also on errors in its Q-values.
    """

    log_eviction_fraction: Annotated[float, Range(1 / MIN_LOG_CAPACITY, 1)] = 0.125
    """The fraction of a full signal log that is evicted at once. Lower values keep more, and copy more often."""

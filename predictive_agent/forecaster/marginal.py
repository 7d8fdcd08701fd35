"""The marginal distribution of a categorical channel: symbol counts under a uniform Dirichlet prior."""

from typing import NamedTuple

import numpy as np

from predictive_agent._utils.arrays import FloatArray, IntArray, RecordArray
from predictive_agent._utils.jit import jit_forceinline


class Marginals(NamedTuple):
    """Every array but `symbol_counts` has shape (channel_count,)."""

    row_counts: FloatArray  # the rows observed
    modes: FloatArray  # the most frequent symbol; 0 for a continuous channel
    offsets: IntArray  # where the channel's symbols begin in `symbol_counts`
    symbol_counts: FloatArray  # shape (total_symbol_count,)
    columns: RecordArray  # of COLUMN_DTYPE, as created; only the categorical ones are read
    prior_count: float


def create_marginals(columns: RecordArray, prior_count: float) -> Marginals:
    sizes = columns["symbol_count"]
    return Marginals(
        row_counts=np.zeros(len(columns)),
        modes=columns["low"].copy(),
        offsets=np.cumsum(sizes) - sizes,
        symbol_counts=np.zeros(sizes.sum()),
        columns=columns.copy(),
        prior_count=prior_count,
    )


@jit_forceinline
def _get_symbol_index(marginals: Marginals, channel: int, symbol: float) -> int:
    return marginals.offsets[channel] + int(symbol - marginals.columns[channel].low)


@jit_forceinline
def compute_symbol_probability(marginals: Marginals, channel: int, symbol: float) -> float:
    count = marginals.symbol_counts[_get_symbol_index(marginals, channel, symbol)]
    pseudo_count = marginals.prior_count / marginals.columns[channel].symbol_count
    return (count + pseudo_count) / (marginals.row_counts[channel] + marginals.prior_count)


@jit_forceinline
def update_marginal(marginals: Marginals, channel: int, value: float) -> None:
    marginals.row_counts[channel] += 1
    if marginals.columns[channel].symbol_count == 0:
        return
    index = _get_symbol_index(marginals, channel, value)
    marginals.symbol_counts[index] += 1
    mode_index = _get_symbol_index(marginals, channel, marginals.modes[channel])
    if marginals.symbol_counts[index] > marginals.symbol_counts[mode_index]:
        marginals.modes[channel] = value

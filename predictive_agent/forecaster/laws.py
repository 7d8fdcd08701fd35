"""The discovery of invariants in the manner of BACON, by beam search over monomials of the continuous channels.

A monomial is divided by a channel with which it is positively correlated, and otherwise multiplied by it, until it
is constant. In logarithms a monomial is linear, so the search needs only the covariance matrix.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from predictive_agent._utils.arrays import BoolArray, FloatArray, IntArray
from predictive_agent.features.stream_range import find_stream_range
from predictive_agent.forecaster.config import ForecasterConfig


class Law(NamedTuple):
    """An invariant: a product of powers of channels that stays constant."""

    formula: str
    powers: tuple[int, ...]  # the exponent of every channel
    constant: float
    spread: float  # the relative standard deviation about the constant

    def derive(self, rows: ArrayLike) -> FloatArray:
        """Evaluate the product on `rows` of shape (..., channel_count)."""
        return np.prod(np.asarray(rows, np.float64) ** np.array(self.powers), axis=-1)

    def __str__(self) -> str:
        return f"{self.formula} = {self.constant:.4g} ± {self.spread:.1%}"


def find_laws(
    rows: FloatArray, is_continuous: BoolArray, names: Sequence[str], config: ForecasterConfig
) -> list[Law]:
    """Return independent invariants of `rows`, of shape (row_count, channel_count), best first."""
    is_rarely_zero = (rows == 0).sum(axis=0) < config.max_law_zero_fraction * len(rows)
    channels = np.flatnonzero(is_continuous & is_rarely_zero)
    rows = rows[(rows[:, channels] != 0).all(axis=1)]
    if len(rows) < config.min_law_rows:
        return []
    rows = rows[_find_inlier_rows(rows[:, channels], config)]
    if len(rows) < config.min_law_rows:
        return []
    log_values = np.log(np.abs(rows[:, channels]))
    is_varying = log_values.std(axis=0) > 1e-6
    channels = channels[is_varying]
    log_values = log_values[:, is_varying]
    if len(channels) < 2:
        return []
    laws: list[Law] = []
    for monomial in _find_constant_monomials(np.cov(log_values.T), config):
        powers = np.zeros(len(names), np.int64)
        powers[channels] = monomial
        mean_sign = np.prod(np.sign(rows[:, powers % 2 == 1]), axis=1).mean()
        if abs(mean_sign) > config.min_law_sign_consistency and not _is_redundant(powers, laws):
            log_products = log_values @ monomial
            constant = float(np.sign(mean_sign) * np.exp(np.median(log_products)))
            formula = _format_monomial(powers, names)
            laws.append(Law(formula, tuple(powers.tolist()), constant, float(log_products.std())))
    return laws


def _find_inlier_rows(rows: FloatArray, config: ForecasterConfig) -> BoolArray:
    is_inlier = np.ones(len(rows), bool)
    for values in rows.T:
        low, high = find_stream_range(values, config.outliers)
        is_inlier &= (low <= values) & (values <= high)
    return is_inlier


def _is_redundant(powers: IntArray, laws: list[Law]) -> bool:
    """Return whether the monomial follows from `laws`, or has a subset or superset of the channels of one."""
    channels = set(np.flatnonzero(powers))
    for law in laws:
        law_channels = set(np.flatnonzero(law.powers))
        if channels <= law_channels or channels >= law_channels:
            return True
    all_powers = np.array([*(law.powers for law in laws), powers])
    return bool(np.linalg.matrix_rank(all_powers) < len(all_powers))


def _find_constant_monomials(covariance: FloatArray, config: ForecasterConfig) -> list[IntArray]:
    """Return the exponents of the nearly constant monomials, best first, given the covariance of the logs."""
    monomials: IntArray = np.eye(len(covariance), dtype=np.int64)
    candidates = []
    for degree in range(2, config.max_law_degree + 1):
        monomials = _extend_monomials(monomials, covariance, degree)
        variances = ((monomials @ covariance) * monomials).sum(axis=1)
        factor_variances = monomials**2 * covariance.diagonal()
        variance_ratios = variances / np.where(monomials != 0, factor_variances, np.inf).min(axis=1)
        costs = np.maximum(variance_ratios, 1e-9) * config.law_degree_penalty**degree
        for index in np.flatnonzero(variance_ratios < config.max_law_deviation_ratio**2):
            candidates.append((costs[index], monomials[index]))
        ranking = np.argsort(variances / factor_variances.sum(axis=1))
        monomials = monomials[ranking[: config.law_beam_width]]
    return [monomial for _, monomial in sorted(candidates, key=lambda candidate: candidate[0])]


def _extend_monomials(monomials: IntArray, covariance: FloatArray, degree: int) -> IntArray:
    """Return the distinct monomials of `degree` that have one more factor, each with a positive first exponent."""
    channel_count = len(covariance)
    correlation_signs = np.where(monomials @ covariance > 0, 1, -1)
    factors = correlation_signs[:, :, None] * np.eye(channel_count, dtype=np.int64)
    extended = (monomials[:, None] - factors).reshape(-1, channel_count)
    extended = extended[np.abs(extended).sum(axis=1) == degree]
    first_exponents = extended[np.arange(len(extended)), (extended != 0).argmax(axis=1)]
    return np.unique(extended * np.sign(first_exponents)[:, None], axis=0)


def _format_monomial(powers: IntArray, names: Sequence[str]) -> str:
    numerator = []
    denominator = []
    for name, power in zip(names, powers.tolist(), strict=True):
        factor = f"{name}^{abs(power)}" if abs(power) > 1 else name
        if power > 0:
            numerator.append(factor)
        elif power < 0:
            denominator.append(factor)
    return "/".join(["·".join(numerator), *denominator])

"""Polynomial ridge regression, for smooth targets that a tree would need hundreds of leaves to approximate.

The regressor holds only what a linear fit leaves over. A model tree predicts the linear part, and any jumps.
"""

import itertools
import math
from typing import NamedTuple

import numpy as np

from predictive_agent._utils.arrays import BoolArray, FloatArray, IntArray
from predictive_agent._utils.jit import jit, jit_fastmath, jit_forceinline, release_gil
from predictive_agent.config.features import CONTINUOUS_RANGE
from predictive_agent.config.regression import PolynomialConfig


class PolynomialRegressor(NamedTuple):
    columns: IntArray  # (linear_term_count,): the inputs that are the first terms
    factors: IntArray  # (product_count, 2): each further term is the product of two earlier ones
    weights: FloatArray  # (target_count, term_count)


def create_empty_polynomial(target_count: int) -> PolynomialRegressor:
    weights = np.zeros((target_count, 0), np.float32)
    return PolynomialRegressor(np.zeros(0, np.int32), np.zeros((0, 2), np.uint32), weights)


@jit_forceinline
def fill_terms(regressor: PolynomialRegressor, inputs: FloatArray, terms: FloatArray) -> None:
    """Fill `terms`, of shape (term_count,). Inputs are clipped to their training range, and scaled to [-2, 2]."""
    linear_count = regressor.columns.size
    for index in range(linear_count):
        clipped = min(max(inputs[regressor.columns[index]], 0), CONTINUOUS_RANGE)
        terms[index] = clipped * (4 / CONTINUOUS_RANGE) - 2
    for index in range(len(regressor.factors)):
        terms[linear_count + index] = terms[regressor.factors[index, 0]] * terms[regressor.factors[index, 1]]


@jit_fastmath
def predict_polynomial(weights: FloatArray, terms: FloatArray) -> float:
    total = np.float32(0)
    for index in range(weights.size):
        total += weights[index] * terms[index]
    return float(total)


@release_gil
@jit
def _fill_term_rows(regressor: PolynomialRegressor, inputs: FloatArray, terms: FloatArray) -> None:
    for row in range(len(inputs)):
        fill_terms(regressor, inputs[row], terms[row])


def _compute_terms(regressor: PolynomialRegressor, inputs: FloatArray) -> FloatArray:
    """Return an array of shape (row_count, term_count)."""
    terms = np.empty((len(inputs), len(regressor.columns) + len(regressor.factors)), np.float32)
    _fill_term_rows(regressor, np.ascontiguousarray(inputs), terms)
    return terms


def _enumerate_factors(
    indicator_count: int, variable_count: int, max_term_count: int, max_degree: int
) -> IntArray:
    """Return all monomials of the highest degree that fits, and each indicator times up to two variables."""
    for degree in range(max_degree, 1, -1):
        interaction_degree = min(degree - 1, 2)
        interaction_count = indicator_count * math.comb(
            variable_count + interaction_degree, interaction_degree
        )
        if math.comb(variable_count + degree, degree) + interaction_count > max_term_count:
            continue
        linear_terms = range(indicator_count + variable_count)
        term_indices: dict[tuple[int, ...], int] = {(term,): term for term in linear_terms}
        for size in range(2, degree + 1):
            for product in itertools.combinations_with_replacement(linear_terms, size):
                has_indicator = product[0] < indicator_count
                has_two_indicators = product[1] < indicator_count
                if not has_two_indicators and (not has_indicator or size <= interaction_degree + 1):
                    term_indices[product] = len(term_indices)
        factors = [(term_indices[product[:-1]], product[-1]) for product in term_indices if len(product) > 1]
        return np.array(factors, np.uint32)
    return np.zeros((0, 2), np.uint32)


def fit_polynomial(
    inputs: FloatArray, columns: IntArray, indicator_count: int, targets: FloatArray, config: PolynomialConfig
) -> tuple[PolynomialRegressor, FloatArray]:
    """Fit `targets`, of shape (row_count, target_count), on `columns`, whose first `indicator_count` are indicators.

    Also returns the predictions. They are zero for a target that is linear or not smooth.
    """
    target_count = targets.shape[1]
    max_term_count = min(config.max_term_count, len(inputs) // config.rows_per_term)
    factors = _enumerate_factors(
        indicator_count, len(columns) - indicator_count, max_term_count, config.max_degree
    )
    if not len(factors):
        return create_empty_polynomial(target_count), np.zeros_like(targets)
    linear_count = len(columns)
    term_count = linear_count + len(factors)
    regressor = PolynomialRegressor(columns, factors, np.zeros((target_count, term_count), np.float32))
    terms = _compute_terms(regressor, inputs)

    stride = len(inputs) // config.max_row_count + 1
    table = np.hstack([terms[::stride], targets[::stride]], dtype=np.float64)
    table -= table.mean(axis=0)
    gram = table.T @ table
    linear_weights, linear_errors = _solve_ridge(gram, linear_count, term_count, len(table), config.ridge)
    weights, errors = _solve_ridge(gram, term_count, term_count, len(table), config.ridge)
    weights[:linear_count] -= linear_weights
    is_nonlinear = linear_errors > config.min_linear_error_fraction * gram.diagonal()[term_count:]
    is_smooth = errors < config.max_error_ratio * linear_errors
    regressor.weights[:] = np.where(is_nonlinear & is_smooth, weights, 0).T
    if not regressor.weights.any():
        return create_empty_polynomial(target_count), np.zeros_like(targets)
    return regressor, terms @ regressor.weights.T


def check_invariants(observed: FloatArray, points: FloatArray, config: PolynomialConfig) -> BoolArray:
    """Return which `points` satisfy the quadratic invariants of all `observed` ones, such as sin² + cos² = 1."""
    dimension = observed.shape[1]
    factors = _enumerate_factors(0, dimension, math.comb(dimension + 2, 2), max_degree=2)
    if len(observed) < config.rows_per_term * len(factors):
        return np.ones(len(points), bool)
    regressor = create_empty_polynomial(0)._replace(
        columns=np.arange(dimension, dtype=np.int32), factors=factors
    )
    terms = _compute_terms(regressor, observed[:: len(observed) // config.max_row_count + 1])
    variances, directions = np.linalg.eigh(np.cov(terms.T))
    invariants = directions[:, variances < (config.invariant_tolerance / config.invariant_std_count) ** 2]
    violations = np.abs((_compute_terms(regressor, points) - terms.mean(axis=0)) @ invariants)
    return (violations < config.invariant_tolerance).all(axis=1)


def _solve_ridge(
    gram: FloatArray, used_count: int, term_count: int, row_count: int, ridge: float
) -> tuple[FloatArray, FloatArray]:
    """Return the weights of the first `used_count` terms, and squared errors by generalised cross-validation.

    `gram` covers `term_count` terms and then the targets.
    """
    covariances = gram[:used_count, term_count:]
    weights = np.linalg.solve(gram[:used_count, :used_count] + ridge * np.eye(used_count), covariances)
    squared_errors = gram.diagonal()[term_count:] - (weights * covariances).sum(axis=0)
    return weights, squared_errors / (1 - used_count / row_count) ** 2

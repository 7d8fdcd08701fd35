import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from predictive_agent.config import PolynomialConfig
from predictive_agent.regression.polynomial import (
    check_invariants,
    fill_terms,
    fit_polynomial,
    predict_polynomial,
)


def get_circle_points(angles):
    return (32 + 32 * np.column_stack([np.cos(angles), np.sin(angles)])).astype(np.float32)


@settings(derandomize=True, deadline=None, max_examples=10)
@given(st.integers(0, 999))
def test_polynomial_fits_the_nonlinear_part_of_smooth_targets_only(seed):
    inputs = np.random.default_rng(seed).uniform(0, 64, (800, 3)).astype(np.float32)
    x, y, z = inputs.T / 32 - 1
    targets = np.column_stack([x * y * z + x**2 + z, np.sign(np.sin(20 * x))])
    regressor, predictions = fit_polynomial(
        inputs, np.arange(3, dtype=np.int32), 0, targets, PolynomialConfig()
    )
    residuals = targets[:, 0] - predictions[:, 0]
    design_matrix = np.column_stack([inputs, np.ones(800)])
    assert np.abs(residuals - design_matrix @ np.linalg.lstsq(design_matrix, residuals)[0]).max() < 0.02
    assert not predictions[:, 1].any()

    expected_terms = list(inputs[0] / 16 - 2)
    for first, second in regressor.factors:
        expected_terms.append(expected_terms[first] * expected_terms[second])
    weights = regressor.weights[0]
    terms = np.zeros_like(weights)
    fill_terms(regressor, inputs[0], terms)
    assert np.allclose(
        [predict_polynomial(weights, terms), weights @ expected_terms], predictions[0, 0], atol=1e-4
    )


def test_points_must_satisfy_the_invariants_of_the_observed_ones():
    observed = get_circle_points(np.linspace(0, 4, 200))
    on_circle = get_circle_points(np.array([5.0, 5.5]))
    points = np.vstack([on_circle, 0.8 * on_circle + 6.4])
    assert check_invariants(observed, points, PolynomialConfig()).tolist() == [True, True, False, False]

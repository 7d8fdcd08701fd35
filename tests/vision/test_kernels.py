"""Each kernel against a reference implementation."""

import numpy as np
import pytest

from predictive_agent.vision import Sketch, VisionConfig
from predictive_agent.vision.poses import (
    TILT,
    VIEW_SIZE,
    compute_cosine_similarity,
    optimize_pose,
    sample_view,
)
from predictive_agent.vision.sketch import PATCHES


def add_glimpse_reference(sketch, intensity, finest_cell_side, position, cells):
    measurements = [cells[:8].mean(axis=0), *cells[8:]]
    for (x, y, side), (lower_bound, estimate, upper_bound) in zip(PATCHES, measurements, strict=True):
        x_offsets = (sketch.x - position[0]) / 3 - x
        y_offsets = (sketch.y[:, None] - position[1]) / 3 - y
        mask = (abs(x_offsets) < side / 2) & (abs(y_offsets) < side / 2)
        if not mask.any():
            continue
        mean = intensity[mask].sum() / side**2
        uncertainty = finest_cell_side[mask] ** sketch.config.uncertainty_exponent
        uses_estimate = side == 1 or finest_cell_side[mask].max() > side
        target_mean = estimate if uses_estimate else np.clip(mean, lower_bound, upper_bound)
        correction = (target_mean - mean) * side**2 * uncertainty / uncertainty.sum()
        intensity[mask] = (intensity[mask] + correction).clip(0, 1)
        finest_cell_side[mask] = np.minimum(finest_cell_side[mask], side)


def sample_view_reference(image, pose):
    center_x, center_y, scale, tilt = pose
    axis = (2 * np.arange(VIEW_SIZE) + 1) / VIEW_SIZE - 1
    points = center_x + 1j * center_y + scale * np.exp(1j * tilt) * (axis + 1j * axis[:, None])
    x_weights = (1 - abs(points.real[..., None] - np.arange(image.shape[1]))).clip(0)
    y_weights = (1 - abs(points.imag[..., None] - np.arange(image.shape[0]))).clip(0)
    return np.einsum("ijy,ijx,yx->ij", y_weights, x_weights, image)


def compute_similarity_reference(view, template):
    return (view * template).sum() / np.linalg.norm(view) / np.linalg.norm(template)


def optimize_pose_reference(image, template, pose, max_tilt, initial_step, step_count):
    best_similarity = compute_similarity_reference(sample_view_reference(image, pose), template)
    for step in initial_step / 2 ** np.arange(step_count):
        previous_similarity = -1
        while best_similarity > previous_similarity:
            previous_similarity = best_similarity
            for direction in (sign * unit for unit in np.eye(4) for sign in (-1, 1)):
                candidate = pose + step * direction * (pose[2], pose[2], pose[2], 1)
                similarity = compute_similarity_reference(sample_view_reference(image, candidate), template)
                if similarity > best_similarity + 1e-6 and abs(candidate[TILT]) <= max_tilt:
                    pose = candidate
                    best_similarity = similarity
    return best_similarity, pose


@pytest.mark.parametrize("uncertainty_exponent", [1, 3])
def test_add_glimpse_matches_reference_even_out_of_bounds(uncertainty_exponent):
    rng = np.random.default_rng(0)
    sketch = Sketch(60, 45, config=VisionConfig(uncertainty_exponent=uncertainty_exponent))
    expected_intensity = sketch.intensity.copy()
    expected_cell_side = sketch.finest_cell_side.copy()
    for _ in range(60):
        position = tuple(3.0 * rng.integers(-25, 26, 2))
        cells = np.sort(rng.random((32, 3)))
        sketch.add_glimpse(position, cells)
        add_glimpse_reference(sketch, expected_intensity, expected_cell_side, position, cells)
        assert np.allclose(sketch.intensity, expected_intensity)
        assert np.array_equal(sketch.finest_cell_side, expected_cell_side)


def test_view_and_similarity_match_reference():
    rng = np.random.default_rng(0)
    for _ in range(20):
        image = rng.random((15, 20))
        template = rng.random((VIEW_SIZE, VIEW_SIZE))
        pose = rng.uniform((0, 0, 2, -3), (20, 15, 20, 3))
        view = sample_view(image, pose)
        assert np.allclose(view, sample_view_reference(image, pose))
        expected_similarity = compute_similarity_reference(view, template)
        assert compute_cosine_similarity(view, template) == pytest.approx(expected_similarity)


@pytest.mark.parametrize("max_tilt", [0.05, 1.0])
def test_optimize_pose_matches_reference_and_respects_max_tilt(max_tilt):
    image = np.zeros((20, 20))
    image[4:16, 5:8] = image[13:16, 5:15] = 1
    true_pose = np.array([9.0, 11.0, 11.0, 0.25])
    initial_pose = np.array([10.0, 10.0, 10.0, 0.0])
    config = VisionConfig()
    template = sample_view(image, true_pose)
    arguments = (image, template, initial_pose, max_tilt, config.initial_pose_step, config.pose_step_count)
    similarity, pose = optimize_pose(*arguments)
    expected_similarity, expected_pose = optimize_pose_reference(*arguments)
    assert similarity == pytest.approx(expected_similarity)
    assert np.allclose(pose, expected_pose)
    assert abs(pose[TILT]) <= max_tilt
    assert np.allclose(pose, true_pose, atol=(0.3, 0.3, 0.3, 0.05)) == (max_tilt > true_pose[TILT])

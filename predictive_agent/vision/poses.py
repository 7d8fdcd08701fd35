"""Resampling an image under a similarity transform, and the search for the transform that best fits a template.

An `image` has shape (height, width). Views and templates have shape (VIEW_SIZE, VIEW_SIZE).
"""

import math

import numpy as np

from predictive_agent._utils.arrays import FloatArray
from predictive_agent._utils.jit import jit, jit_allocating

POSE_SIZE = 4
CENTER_X, CENTER_Y, SCALE, TILT = range(POSE_SIZE)
"""The entries of a pose: the view's centre and half its side, in pixels, and its clockwise tilt in radians."""

VIEW_SIZE = 24  # samples along each side; part of a saved gallery's format
SIMILARITY_TOLERANCE = 1e-6  # a smaller gain does not count as an improvement


def estimate_upright_pose(image: FloatArray, view_radius_ratio: float) -> FloatArray:
    """Return the pose without tilt that has the image's centroid, and a scale from its second moment."""
    weights = image + 1e-9  # a blank image has a pose too
    rows, columns = np.indices(image.shape)
    center_x = np.average(columns, weights=weights)
    center_y = np.average(rows, weights=weights)
    radius = math.sqrt(np.average((columns - center_x) ** 2 + (rows - center_y) ** 2, weights=weights))
    return np.array([center_x, center_y, view_radius_ratio * max(radius, 0.5), 0.0])


@jit
def _get_pixel(image: FloatArray, row: int, column: int) -> float:
    return image[row, column] if 0 <= row < image.shape[0] and 0 <= column < image.shape[1] else 0.0


@jit_allocating
def sample_view(image: FloatArray, pose: FloatArray) -> FloatArray:
    """Resample `image` at `pose`, by bilinear interpolation with zero padding."""
    view = np.empty((VIEW_SIZE, VIEW_SIZE))
    scaled_cos = pose[SCALE] * math.cos(pose[TILT])
    scaled_sin = pose[SCALE] * math.sin(pose[TILT])
    for view_row in range(VIEW_SIZE):
        for view_column in range(VIEW_SIZE):
            view_x = (2 * view_column + 1) / VIEW_SIZE - 1
            view_y = (2 * view_row + 1) / VIEW_SIZE - 1
            x = pose[CENTER_X] + view_x * scaled_cos - view_y * scaled_sin
            y = pose[CENTER_Y] + view_x * scaled_sin + view_y * scaled_cos
            column = math.floor(x)
            row = math.floor(y)
            x_fraction = x - column
            y_fraction = y - row
            upper = (1 - x_fraction) * _get_pixel(image, row, column)
            upper += x_fraction * _get_pixel(image, row, column + 1)
            lower = (1 - x_fraction) * _get_pixel(image, row + 1, column)
            lower += x_fraction * _get_pixel(image, row + 1, column + 1)
            view[view_row, view_column] = (1 - y_fraction) * upper + y_fraction * lower
    return view


@jit
def compute_cosine_similarity(view: FloatArray, template: FloatArray) -> float:
    """Return 1 if the two differ only by a factor, and 0 if their foregrounds do not overlap."""
    dot_product = view_squared_norm = template_squared_norm = 0.0
    for row in range(VIEW_SIZE):
        for column in range(VIEW_SIZE):
            dot_product += view[row, column] * template[row, column]
            view_squared_norm += view[row, column] ** 2
            template_squared_norm += template[row, column] ** 2
    return dot_product / math.sqrt(view_squared_norm * template_squared_norm) if dot_product > 0 else 0.0


@jit_allocating
def optimize_pose(
    image: FloatArray,
    template: FloatArray,
    initial_pose: FloatArray,
    max_tilt: float,
    initial_step: float,
    step_count: int,
) -> tuple[float, FloatArray]:
    """Maximise the similarity to `template` by compass search. Returns the similarity and the pose."""
    pose = initial_pose.copy()
    best_similarity = compute_cosine_similarity(sample_view(image, pose), template)
    step = initial_step
    for _ in range(step_count):
        has_improved = True
        while has_improved:
            has_improved = False
            for entry in range(POSE_SIZE):
                for sign in (-1, 1):
                    candidate = pose.copy()
                    candidate[entry] += sign * step * (1.0 if entry == TILT else pose[SCALE])
                    similarity = compute_cosine_similarity(sample_view(image, candidate), template)
                    if (
                        similarity > best_similarity + SIMILARITY_TOLERANCE
                        and abs(candidate[TILT]) <= max_tilt
                    ):
                        pose = candidate
                        best_similarity = similarity
                        has_improved = True
        step /= 2
    return best_similarity, pose

"""A static image of several shapes, for testing scanners."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from predictive_agent._utils.arrays import Array, BoolArray
from predictive_agent._utils.checks import check_integer

VERTEX_COUNTS = (3, 4, 32)  # triangles, squares and circles
AREA_RANGE = (100, 250)  # pixels
INTENSITY_RANGE = (128, 256)
EDGE_MARGIN = 14  # pixels from a centre to the edge, so that no shape is clipped
MIN_CENTER_DISTANCE = 28  # pixels, so that no shapes overlap


class Scene(gym.Env[Array, Any]):
    """`count` regular polygons of random type, position, tilt, area and intensity, on a black square of `size` pixels.

    It has one action and no reward, and never terminates. `shapes` holds each polygon's mask, for scoring.
    """

    def __init__(self, count: int = 5, size: int = 135) -> None:
        self.size = check_integer("size", size, 2 * EDGE_MARGIN + 1, 1_024)
        # Each centre excludes a disc, and rejection sampling ends as long as the discs cannot cover the square.
        max_count = 1 + int((self.size - 2 * EDGE_MARGIN) ** 2 / (np.pi * MIN_CENTER_DISTANCE**2))
        self.count = check_integer(f"count, at a size of {size},", count, 1, max_count)
        self.observation_space = spaces.Box(0, 255, (self.size, self.size), np.uint8)
        self.action_space = spaces.Discrete(1)
        self.shapes: list[BoolArray] = []
        self._image = np.zeros((self.size, self.size), np.uint8)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        centers: list[complex] = []
        while len(centers) < self.count:
            center = complex(*self.np_random.uniform(EDGE_MARGIN, self.size - EDGE_MARGIN, 2))
            if all(abs(center - other) >= MIN_CENTER_DISTANCE for other in centers):
                centers.append(center)
        self.shapes = [self._sample_polygon(center) for center in centers]
        self._image[:] = 0
        for mask in self.shapes:
            self._image[mask] = self.np_random.integers(*INTENSITY_RANGE)
        return self._image.copy(), {}

    def step(self, action: int) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        return self._image.copy(), 0.0, False, False, {}

    def _sample_polygon(self, center: complex) -> BoolArray:
        """Return the mask of a random regular polygon around `center`, x + iy, of shape (size, size)."""
        vertex_count = self.np_random.choice(VERTEX_COUNTS)
        sector_angle = 2 * np.pi / vertex_count
        area = self.np_random.uniform(*AREA_RANGE)
        rotation = self.np_random.uniform(0, sector_angle)
        inradius = np.sqrt(area / (vertex_count * np.tan(sector_angle / 2)))
        pixel_centers = np.arange(self.size) + 0.5
        offsets = pixel_centers + 1j * pixel_centers[:, None] - center
        angles_to_edge_normal = (np.angle(offsets) + rotation) % sector_angle - sector_angle / 2
        return np.abs(offsets) * np.cos(angles_to_edge_normal) <= inradius

"""The interface of a scanner, and the scanners that follow a fixed scan path."""

import math
from typing import Protocol

import numpy as np

from predictive_agent._utils.arrays import FloatArray
from predictive_agent._utils.checks import check_integer
from predictive_agent.vision.gaze import GazePosition
from predictive_agent.vision.sketch import SAMPLE_SPACING


class Scanner(Protocol):
    """A gaze policy. Any object with these two methods can drive `Scanning`."""

    def reset(self) -> None: ...

    def aim(self, place: GazePosition, cells: FloatArray) -> GazePosition:
        """Select the gaze target, given the position `place` and its glimpse `cells`, of shape (32, 3)."""


class Route:
    """A scanner that cycles through the waypoints `places`, whatever it observes."""

    def __init__(self, places: list[GazePosition]) -> None:
        if np.shape(places)[1:] != (2,) or len(places) == 0 or not np.isfinite(places).all():
            raise ValueError(
                f"places must have at least one position, each a pair of finite numbers, not {places!r}"
            )
        self.places = places
        self._target_index = 0

    def reset(self) -> None:
        self._target_index = 0

    def aim(self, place: GazePosition, cells: FloatArray) -> GazePosition:
        if np.abs(np.subtract(place, self.places[self._target_index])).max() <= SAMPLE_SPACING / 2:
            self._target_index = (self._target_index + 1) % len(self.places)
        return self.places[self._target_index]


def _check_stride(name: str, stride: int, max_stride: int) -> int:
    stride = check_integer(name, stride, SAMPLE_SPACING, max_stride)
    if stride % SAMPLE_SPACING != 0:
        raise ValueError(
            f"{name}={stride} is not valid: the eye moves by multiples of {SAMPLE_SPACING} pixels"
        )
    return stride


def _compute_window_centers(extent: int, window: int, stride: int) -> list[float]:
    """Return the centres of windows that cover `extent` pixels along one axis."""
    window_count = math.ceil(max(extent - window, 0) / stride) + 1
    first_center = -SAMPLE_SPACING * ((window_count - 1) * stride // (2 * SAMPLE_SPACING))
    max_offset = SAMPLE_SPACING * (extent // (2 * SAMPLE_SPACING))  # the gaze cannot leave the image
    centers = first_center + stride * np.arange(window_count, dtype=float)
    return centers.clip(-max_offset, max_offset).tolist()


def _create_serpentine_path(width: int, height: int, window: int, stride: int) -> list[GazePosition]:
    """Return the centres of windows that cover the image, row by row in alternating directions."""
    x_centers = _compute_window_centers(check_integer("width", width, 1, 4_096), window, stride)
    y_centers = _compute_window_centers(check_integer("height", height, 1, 4_096), window, stride)
    path = []
    for y in y_centers:
        path += [(x, y) for x in x_centers]
        x_centers.reverse()
    return path


class FixedSegments(Route):
    """A grid scan: it tiles the image with squares of `side` pixels, and visits the centre of each."""

    def __init__(self, width: int, height: int, side: int = 27) -> None:
        side = _check_stride("side", side, 4_096)
        super().__init__(_create_serpentine_path(width, height, side, side))


class SlidingWindow(Route):
    """Visits the centres of overlapping squares of `window` pixels, which are `stride` pixels apart."""

    def __init__(self, width: int, height: int, window: int = 27, stride: int = 9) -> None:
        window = check_integer("window", window, SAMPLE_SPACING, 4_096)
        stride = _check_stride("stride", stride, window)
        super().__init__(_create_serpentine_path(width, height, window, stride))

"""The frame layout that all tasks share: the state on the left, and the observation on the right."""

from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from predictive_agent._utils.arrays import Array
from predictive_agent._utils.extras import import_extra
from predictive_agent.envs.rendering.window import load_pygame

Color = tuple[int, ...]
Point = tuple[float, float]

BACKGROUND = (22, 26, 35)
PANEL_BACKGROUND = (33, 39, 52)
DARK_GRAY = (52, 60, 78)
GRAY = (140, 151, 173)
WHITE = (232, 236, 244)
BLUE = (96, 176, 255)
AMBER = (255, 190, 84)
GREEN = (104, 211, 145)
RED = (248, 113, 113)

# In pixels. Both sides of the frame are multiples of 16, as video codecs prefer.
_PANEL_SIZE = 288
_MARGIN = 16
_HEADER_HEIGHT = 48
_FRAME_SIZE = (2 * _PANEL_SIZE + 4 * _MARGIN, _HEADER_HEIGHT + _PANEL_SIZE + _MARGIN)
_SUPERSAMPLING = 2  # Pillow does not antialias shapes


def _import_pillow(module_name: str) -> Any:
    return import_extra(f"PIL.{module_name}", "render")


@cache
def _load_font(pixel_height: int) -> Any:
    # Pillow's own font has only Latin letters. The one in pygame adds Greek and Cyrillic.
    path = Path(load_pygame().__file__).with_name("freesansbold.ttf")
    return _import_pillow("ImageFont").truetype(path, pixel_height)


class Panel:
    """A square drawing surface, `extent` units wide, with (0, 0) at the top left.

    Positions and sizes are in those units, except line widths, which are in pixels. (x, y) is a shape's center.
    """

    def __init__(self, extent: float) -> None:
        pixel_width = _PANEL_SIZE * _SUPERSAMPLING
        self.image = _import_pillow("Image").new("RGB", (pixel_width, pixel_width), PANEL_BACKGROUND)
        self._draw = _import_pillow("ImageDraw").Draw(self.image)
        self._pixels_per_unit = pixel_width / extent

    def _to_pixels(self, points: Iterable[Point]) -> list[Point]:
        return [(float(x) * self._pixels_per_unit, float(y) * self._pixels_per_unit) for x, y in points]

    def _get_bounding_box(self, x: float, y: float, radius: float) -> list[Point]:
        return self._to_pixels([(x - radius, y - radius), (x + radius, y + radius)])

    def fill(self, color: Color) -> None:
        self.image.paste(color, (0, 0, *self.image.size))

    def draw_square(self, x: float, y: float, side: float, color: Color, *, hollow: bool = False) -> None:
        box = self._get_bounding_box(x, y, side / 2)
        corner_radius = side * self._pixels_per_unit / 6
        self._draw.rounded_rectangle(box, corner_radius, None if hollow else color, color, 2 * _SUPERSAMPLING)

    def draw_circle(self, x: float, y: float, radius: float, color: Color, *, hollow: bool = False) -> None:
        box = self._get_bounding_box(x, y, radius)
        self._draw.ellipse(box, None if hollow else color, color, 3 * _SUPERSAMPLING)

    def draw_polygon(self, points: Iterable[Point], fill: Color | None, outline: Color | None = None) -> None:
        self._draw.polygon(self._to_pixels(points), fill, outline, _SUPERSAMPLING)

    def draw_line(self, points: Iterable[Point], color: Color, width: int = 1) -> None:
        self._draw.line(self._to_pixels(points), color, width * _SUPERSAMPLING, joint="curve")

    def draw_text(
        self, x: float, y: float, text: str, height: float, color: Color, anchor: str = "mm"
    ) -> None:
        font = _load_font(max(1, round(height * self._pixels_per_unit)))
        self._draw.text(self._to_pixels([(x, y)])[0], text, color, font, anchor)

    def draw_gripper(self, x: float, y: float, *, closed: bool) -> None:
        """Draw a gripper that is about one unit wide."""
        tip_x = 0.3 if closed else 0.44
        outline = np.array([(-tip_x, 0.3), (-0.4, -0.2), (0, -0.42), (0.4, -0.2), (tip_x, 0.3)])
        self.draw_line(outline + (x, y), BLUE, 3)

    def draw_image(self, x: float, y: float, rgb: Array, angle: float) -> None:
        """Replace the panel with `rgb` on black, one unit to a pixel, rotated clockwise by `angle` radians.

        `rgb` is `uint8`, of shape (height, width, 3).
        """
        pillow = _import_pillow("Image")
        rotation = np.array([(np.cos(angle), np.sin(angle)), (-np.sin(angle), np.cos(angle))])
        translation = np.array([rgb.shape[1], rgb.shape[0]]) / 2 - rotation @ (x, y)
        panel_to_source = np.column_stack([rotation / self._pixels_per_unit, translation]).ravel().tolist()
        source = pillow.fromarray(np.ascontiguousarray(rgb))
        self.image.paste(source.transform(self.image.size, pillow.Transform.AFFINE, panel_to_source))


def create_grid_panel(size: int) -> Panel:
    """Return a panel of `size` by `size` cells. The center of cell (x, y) is at (x + 0.5, y + 0.5)."""
    panel = Panel(size)
    for position in range(1, size):
        panel.draw_line([(position, 0), (position, size)], DARK_GRAY)
        panel.draw_line([(0, position), (size, position)], DARK_GRAY)
    return panel


def create_table_panel(names: Sequence[str], values: Iterable[object]) -> Panel:
    """Return a panel with one row for each name and its value."""
    extent = max(len(names), 7)
    panel = Panel(extent)
    top = (extent - len(names)) / 2
    for row, (name, value) in enumerate(zip(names, values, strict=True)):
        if row > 0:
            panel.draw_line([(0.4, top + row), (extent - 0.4, top + row)], DARK_GRAY)
        panel.draw_text(0.4, top + row + 0.5, name, 0.36, GRAY, "lm")
        panel.draw_text(extent - 0.4, top + row + 0.5, str(value), 0.48, WHITE, "rm")
    return panel


def get_status_color(is_good: bool) -> Color:
    return GREEN if is_good else RED


class Canvas:
    """One frame: the state's panel under `caption`, and the observation's panel."""

    def __init__(self, caption: str, state_panel: Panel, observation_panel: Panel) -> None:
        self._columns = ((caption, WHITE, state_panel), ("what the agent perceives", GRAY, observation_panel))

    def to_array(self) -> Array:
        """Return the frame as `uint8`, of shape (352, 640, 3)."""
        image = _import_pillow("Image").new("RGB", _FRAME_SIZE, BACKGROUND)
        draw = _import_pillow("ImageDraw").Draw(image)
        for column, (heading, color, panel) in enumerate(self._columns):
            left = _MARGIN + column * (_PANEL_SIZE + 2 * _MARGIN)
            draw.text((left, _HEADER_HEIGHT // 2 + 2), heading, color, _load_font(15), "lm")
            image.paste(panel.image.reduce(_SUPERSAMPLING), (left, _HEADER_HEIGHT))
        return np.array(image)

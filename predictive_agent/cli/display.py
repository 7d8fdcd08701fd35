"""The window of `play` and `watch`."""

import os

from predictive_agent.baselines.errors import UsageError
from predictive_agent.envs.rendering.window import Window, load_pygame


def open_window(error_hint: str) -> Window:
    """Return a window. With no display, raise: SDL would silently render offscreen, and the command seem to hang."""
    display = load_pygame().display
    display.init()
    if display.get_driver() in ("offscreen", "dummy") and "SDL_VIDEODRIVER" not in os.environ:
        raise UsageError(f"There is no display to open a window on. {error_hint}")
    return Window()

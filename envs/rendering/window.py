"""The pygame window of the `human` render mode."""

import os
from typing import Any

from predictive_agent._utils.arrays import Array
from predictive_agent._utils.extras import import_extra

KEY_REPEAT_DELAY_MILLISECONDS = 250
KEY_REPEAT_INTERVAL_MILLISECONDS = 100


def load_pygame() -> Any:
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")  # or importing it prints a banner to stdout
    return import_extra("pygame", "render")


class Window:
    """A window that opens when the first frame is shown."""

    def __init__(self) -> None:
        self._clock: Any = None

    def __reduce__(self) -> tuple[Any, ...]:
        # A copied or pickled environment starts with an unopened window.
        return Window, ()

    def show_frame(self, frame: Array, title: str, fps: int) -> None:
        """Display `frame`, of shape (height, width, 3), and sleep as needed to limit the rate to `fps`."""
        pygame = load_pygame()
        surface = pygame.surfarray.make_surface(frame.swapaxes(0, 1))
        # A process has one display, which another environment may have resized or closed.
        screen = pygame.display.get_surface()
        if screen is None or screen.get_size() != surface.get_size():
            pygame.display.init()
            screen = pygame.display.set_mode(surface.get_size())
        pygame.display.set_caption(title)
        screen.blit(surface, (0, 0))
        pygame.event.pump()
        pygame.display.flip()
        self._clock = self._clock or pygame.time.Clock()
        self._clock.tick(fps)

    def poll_keys(self) -> list[str] | None:
        """Return the keys pressed since the last call, or None if the user closed the window or pressed Esc.

        A key is the character that it types, or else its name, such as "left".
        """
        pygame = load_pygame()
        if not any(pygame.key.get_repeat()):
            pygame.key.set_repeat(KEY_REPEAT_DELAY_MILLISECONDS, KEY_REPEAT_INTERVAL_MILLISECONDS)
        keys = []
        for event in pygame.event.get():
            if event.type == pygame.QUIT or (event.type == pygame.KEYDOWN and event.key == pygame.K_ESCAPE):
                return None
            if event.type == pygame.KEYDOWN:
                is_printable = event.unicode and event.unicode.isprintable()
                keys.append(event.unicode.lower() if is_printable else pygame.key.name(event.key))
        return keys

    def close(self) -> None:
        if self._clock is not None:
            load_pygame().display.quit()
            self._clock = None

"""Drawing frames, showing them in a window, and encoding them as GIFs. It needs the `render` extra."""

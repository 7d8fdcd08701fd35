"""Deferring Ctrl-C to a point at which stopping does no harm."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, current_thread, main_thread


@contextmanager
def capture_interrupt() -> Iterator[Event]:
    """Turn the first Ctrl-C into an event. A second one acts at once."""
    interrupted = Event()
    previous_handler = signal.getsignal(signal.SIGINT)
    if not callable(previous_handler) or current_thread() is not main_thread():  # SIGINT raises nothing here
        yield interrupted
        return

    def handle_signal(*details: object) -> None:
        interrupted.set()
        signal.signal(signal.SIGINT, previous_handler)

    try:
        signal.signal(signal.SIGINT, handle_signal)
        yield interrupted
    finally:
        signal.signal(signal.SIGINT, previous_handler)


@contextmanager
def defer_interrupt() -> Iterator[None]:
    """Finish the block before Ctrl-C acts, for an update that must be atomic."""
    with capture_interrupt() as interrupted:
        yield
    if interrupted.is_set():
        signal.raise_signal(signal.SIGINT)

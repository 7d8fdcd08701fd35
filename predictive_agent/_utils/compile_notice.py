"""Logging one notice when compiling kernels causes a long pause."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from time import perf_counter

NOTICE_DELAY_SECONDS = 5.0
NOTICE = "predictive-agent is compiling the kernels that this task needs. Later runs reuse them."


class CompileTimer:
    """Sums the time spent compiling. Numba's compiler lock serialises all calls."""

    def __init__(self) -> None:
        self._total_seconds = 0.0
        self._last_time = 0.0
        self._depth = 0
        self._has_logged = False

    def _advance_clock(self) -> None:
        now = perf_counter()
        if self._depth:
            self._total_seconds += now - self._last_time
        self._last_time = now

    @contextmanager
    def measure_compilation(self) -> Iterator[None]:
        """Time one compilation, which may nest others. Log first if `NOTICE_DELAY_SECONDS` are already spent."""
        self._advance_clock()
        if self._total_seconds >= NOTICE_DELAY_SECONDS and not self._has_logged:
            self._has_logged = True
            logging.getLogger("predictive_agent").warning(NOTICE)
        self._depth += 1
        try:
            yield
        finally:
            self._advance_clock()
            self._depth -= 1


compile_timer = CompileTimer()

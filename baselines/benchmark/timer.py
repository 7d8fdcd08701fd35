"""Wall-clock time of a run, split into training, evaluation and compilation."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from numba.core import event


class RunTimer:
    """Measures seconds since its creation. Compilation is told apart only within `measure_compilation`."""

    def __init__(self) -> None:
        self.evaluation_seconds = 0.0
        self._compiler_listener = event.TimingListener()
        self._start_time = time.perf_counter()

    @property
    def compile_seconds(self) -> float:
        """The time that numba spent compiling kernels or loading them from its cache."""
        return self._compiler_listener.duration if self._compiler_listener.done else 0.0

    @property
    def training_seconds(self) -> float:
        """All the time that was neither evaluation nor compilation."""
        return time.perf_counter() - self._start_time - self.evaluation_seconds - self.compile_seconds

    @contextmanager
    def measure_compilation(self) -> Iterator[None]:
        with event.install_listener("numba:compiler_lock", self._compiler_listener):
            yield

    @contextmanager
    def measure_evaluation(self) -> Iterator[None]:
        """Count the block's time as evaluation, except for any compilation in it."""
        start_seconds = self.training_seconds
        yield
        self.evaluation_seconds += self.training_seconds - start_seconds

"""How kernels are compiled with numba: lazily, and cached under a key that covers all the source they use."""

import inspect
import re
import sys
import zlib
from collections.abc import Callable
from functools import cache, wraps
from pathlib import Path
from typing import Any, cast

import numba

from predictive_agent._utils.linking import Kernel

IMPORT_PATTERN = re.compile(r"^from (predictive_agent\.[\w.]+) import (\([^)]*\)|.*)", re.MULTILINE)


@cache
def _read_module(name: str) -> tuple[int, frozenset[str]]:
    """Return the checksum of a module's source, and the modules of this package that it imports."""
    source = Path(inspect.getfile(sys.modules[name])).read_text(encoding="utf-8")
    imported = set()
    for module, members in IMPORT_PATTERN.findall(source):
        for member in re.findall(r"\w+", members):
            submodule = f"{module}.{member}"
            imported.add(submodule if submodule in sys.modules else module)
    return zlib.crc32(source.encode()), frozenset(imported & sys.modules.keys())


@cache
def compute_cache_key(*module_names: str) -> str:
    """Return a checksum of these modules, and of all that they import from this package at any depth."""
    visited: set[str] = set()
    pending = set(module_names)
    while pending:
        visited.add(name := pending.pop())
        pending |= _read_module(name)[1] - visited
    checksums = [_read_module(name)[0] for name in sorted(visited)]
    return f"{zlib.crc32(str(checksums).encode()):08x}"


def compile_cached[**P, R](function: Callable[P, R], *module_names: str, **options: Any) -> Callable[P, R]:
    """Return numba's dispatcher for `function`, which is recompiled after an edit to any source that it uses.

    Numba watches only the file that defines a function, and names its cache files after `__qualname__`, so the
    key goes there. `module_names` are further modules that a closure takes functions from.
    """
    function.__qualname__ += f"_{compute_cache_key(function.__module__, *module_names)}"
    return cast(Callable[P, R], numba.njit(cache=True, **options)(function))


def _compile_kernel[**P, R](function: Callable[P, R], **options: Any) -> Callable[P, R]:
    """Return a function through which Python calls the dispatcher, and other kernels link to the IR."""

    # This copies `__qualname__` before the cache key is appended, so that pickle finds the kernel by its name.
    @wraps(function)
    def call(*arguments: P.args, **keywords: P.kwargs) -> R:
        return dispatcher(*arguments, **keywords)

    kernel = Kernel(function, options)
    dispatcher = compile_cached(function, pipeline_class=kernel.create_pipeline_class())
    vars(call).update(dispatcher=dispatcher, kernel=kernel)
    kernel.register_callee(call)
    return call


class DirectCall[**P, R]:
    """Calls a kernel without numba's type dispatch, which for nested tuples of arrays costs more than a step's work.

    Only the first call is dispatched, so all later ones must have the same array dtypes and memory layouts.
    """

    def __init__(self, kernel: Callable[P, R]) -> None:
        self._kernel = kernel
        self._dispatcher = vars(kernel)["dispatcher"]
        self._entry_point: Callable[P, R] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        """Copy and pickle the kernel by name, since compiled code cannot be serialised."""
        return DirectCall, (self._kernel,)

    def __call__(self, *arguments: P.args, **keywords: P.kwargs) -> R:
        if self._entry_point:
            return self._entry_point(*arguments, **keywords)
        result = self._dispatcher(*arguments, **keywords)
        signatures = getattr(self._dispatcher, "signatures", [])  # a plain function with NUMBA_DISABLE_JIT
        if len(signatures) == 1:
            self._entry_point = self._dispatcher.get_overload(signatures[0])
        return result


def jit[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """Compile a function that allocates nothing, so that it need not count references to its arrays."""
    return _compile_kernel(function)


def jit_forceinline[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """Like `jit`, for inner loops, where passing a tuple of arrays would cost more than the work."""
    return _compile_kernel(function, forceinline=True)


def jit_fastmath[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """Like `jit`, but sums may be reordered, so that they vectorise."""
    return _compile_kernel(function, fastmath={"reassoc", "contract"})


def jit_allocating[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """Compile a function that allocates arrays."""
    return _compile_kernel(function, _nrt=True)


def release_gil[**P, R](kernel: Callable[P, R]) -> Callable[P, R]:
    """Above a `jit` decorator: release the GIL while Python calls this kernel, so that a refit blocks no thread.

    Per-step kernels keep the GIL, since regaining it from a busy thread takes longer than they do.
    """
    vars(kernel)["kernel"].entry_options.releases_gil = True
    return kernel


def disable_unrolling[**P, R](kernel: Callable[P, R]) -> Callable[P, R]:
    """Above a `jit` decorator, for a kernel that Python calls: do not unroll loops of unknown length.

    Where loops are short or branch often, unrolling gains nothing and adds a quarter to the compile time.
    """
    vars(kernel)["kernel"].entry_options.unrolls_loops = False
    return kernel


def jit_inline[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """Inline a function into its caller's numba IR: it may then return an array view, and is optimised once."""
    return compile_cached(function, inline="always")

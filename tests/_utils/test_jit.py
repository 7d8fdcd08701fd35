"""Kernels compile once for each signature, survive the cache, and leave other numba functions unchanged."""

import copy
import importlib.util
import pickle
import sys
import threading
import time

import numba
import numpy as np
import pytest
from numba.core import event

from predictive_agent._utils import compile_notice, linking
from predictive_agent._utils.jit import DirectCall

SOURCE = """
import numpy as np
from predictive_agent._utils.jit import jit, jit_allocating, jit_fastmath, release_gil

@jit
def scale_value(value, factor=2):
    if factor < 0:
        raise ValueError("factor is negative")
    return value * factor

@jit
def sum_scaled(values, factor):
    return scale_value(1, 3) + scale_value(values[0], factor=factor) + scale_value(values[1], values[0])

@jit_allocating
def create_doubled(values):
    doubled = np.empty(values.size, np.int64)
    for index in range(values.size):
        doubled[index] = scale_value(values[index])
    return doubled

@jit
def add_and_subtract(small, large):
    return (small + large) - large

@jit_fastmath
def call_with_fastmath(small, large):
    return add_and_subtract(small, large)

@release_gil
@jit
def count_collatz_steps(limit):
    step_count = 0
    for value in range(1, limit):
        while value > 1:
            value = 3 * value + 1 if value % 2 else value // 2
            step_count += 1
    return step_count
"""
VALUES = np.array([5, 7], np.int32)


@pytest.fixture
def import_kernels(tmp_path, monkeypatch):
    """Return a function that imports `SOURCE` anew. Its cache is empty at first."""
    path = tmp_path / "sample_kernels.py"
    path.write_text(SOURCE)

    def import_module():
        spec = importlib.util.spec_from_file_location(path.stem, path)
        module = importlib.util.module_from_spec(spec)
        monkeypatch.setitem(sys.modules, path.stem, module)
        spec.loader.exec_module(module)
        return module

    return import_module


def count_lowerings(recorder, function_name):
    passes = [record.data for _, record in recorder.buffer if record.is_start]
    return sum("native_lowering" in data["name"] and function_name in data["qualname"] for data in passes)


def test_literal_int32_and_python_callers_share_one_signature(import_kernels):
    kernels = import_kernels()
    with event.install_recorder("numba:run_pass") as recorder:
        assert kernels.sum_scaled(VALUES, 10) == 3 + 50 + 35
        assert kernels.scale_value(4, 5) == 20
    assert count_lowerings(recorder, "scale_value") == 1


def test_python_may_pass_integers_of_either_width(import_kernels):
    scale_value = import_kernels().scale_value
    assert [scale_value(dtype(4), 5) for dtype in (np.int32, np.int64) * 2] == [20] * 4
    assert len(scale_value.dispatcher.signatures) == 2
    assert not scale_value.dispatcher.stats.cache_hits


def test_cached_kernels_allocate_and_raise_without_compiling(import_kernels):
    def check_kernels(kernels):
        assert kernels.create_doubled(VALUES).tolist() == [10, 14]
        with pytest.raises(ValueError, match="factor is negative"):
            kernels.sum_scaled(VALUES, -1)

    check_kernels(import_kernels())
    with event.install_recorder("numba:run_pass") as recorder:
        check_kernels(import_kernels())
    assert not recorder.buffer


def test_callee_does_not_inherit_fastmath(import_kernels):
    kernels = import_kernels()
    kernels.call_with_fastmath(1.0, 1e20)
    assert kernels.add_and_subtract(1.0, 1e20) == 0


def test_other_numba_functions_keep_the_default_pipeline(import_kernels):
    scale_value = import_kernels().scale_value
    assert scale_value(4, 5) == 20
    divide = numba.njit(lambda value, divisor: scale_value(value, 5) // divisor)
    assert divide(4, 2) == 10
    with pytest.raises(ZeroDivisionError):
        divide(4, 0)
    assert type(divide.overloads[divide.signatures[0]].library).__module__.startswith("numba.")


def test_release_gil_lets_another_thread_run(import_kernels):
    count_collatz_steps = import_kernels().count_collatz_steps
    assert count_collatz_steps(4) == 1 + 7
    thread = threading.Thread(target=count_collatz_steps, args=(1_000_000,))
    thread.start()
    wakeup_count = 0
    while thread.is_alive():
        time.sleep(0.001)
        wakeup_count += 1
    assert wakeup_count > 5


def test_only_uncached_kernels_log_the_notice(import_kernels, monkeypatch, caplog):
    monkeypatch.setattr(compile_notice, "NOTICE_DELAY_SECONDS", 0)
    for _ in range(2):
        monkeypatch.setattr(linking, "compile_timer", compile_notice.CompileTimer())
        import_kernels().scale_value(4, 5)
        assert caplog.messages == [compile_notice.NOTICE]


def test_compiled_direct_call_can_be_copied_and_pickled(import_kernels):
    direct_call = DirectCall(import_kernels().sum_scaled)
    expected = direct_call(VALUES, 10)
    for replica in (copy.deepcopy(direct_call), pickle.loads(pickle.dumps(direct_call))):
        assert replica(VALUES, 10) == expected

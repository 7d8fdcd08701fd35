from types import SimpleNamespace

import numba

from predictive_agent.baselines.benchmark import timer


def test_timer_separates_training_evaluation_and_compilation(monkeypatch):
    current_time = [0.0]
    monkeypatch.setattr(timer, "time", SimpleNamespace(perf_counter=lambda: current_time[0]))
    monkeypatch.setattr(numba.core.event, "timer", lambda: current_time[0])
    run_timer = timer.RunTimer()
    with run_timer.measure_compilation():
        current_time[0] += 1
        with run_timer.measure_evaluation():
            current_time[0] += 10
            with numba.core.compiler_lock.global_compiler_lock:
                current_time[0] += 100
        current_time[0] += 2
    assert run_timer.training_seconds == 3
    assert run_timer.evaluation_seconds == 10
    assert run_timer.compile_seconds == 100

"""The notice appears once, and only during a long compilation."""

import pytest

from predictive_agent._utils import compile_notice
from predictive_agent._utils.compile_notice import NOTICE, NOTICE_DELAY_SECONDS, CompileTimer


@pytest.fixture
def clock(monkeypatch):
    """A list that holds the time in seconds."""
    seconds = [0.0]
    monkeypatch.setattr(compile_notice, "perf_counter", lambda: seconds[0])
    return seconds


def test_short_compilations_and_the_time_between_them_log_nothing(clock, caplog):
    timer = CompileTimer()
    for _ in range(4):
        clock[0] += 100
        with timer.measure_compilation(), timer.measure_compilation():
            clock[0] += NOTICE_DELAY_SECONDS / 4
    assert not caplog.messages


def test_long_compilation_logs_once_before_it_ends(clock, caplog):
    timer = CompileTimer()
    with timer.measure_compilation():
        for _ in range(3):
            clock[0] += NOTICE_DELAY_SECONDS
            with timer.measure_compilation():
                assert caplog.messages == [NOTICE]


def test_failed_compilation_stops_the_clock(clock, caplog):
    timer = CompileTimer()
    with pytest.raises(KeyboardInterrupt), timer.measure_compilation():
        raise KeyboardInterrupt
    clock[0] += 100
    with timer.measure_compilation():
        assert not caplog.messages

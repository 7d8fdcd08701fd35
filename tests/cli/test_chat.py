import io
import re
from pathlib import Path

import pytest

from predictive_agent import PredictiveAgent


@pytest.fixture
def run_chat(run_command, monkeypatch):
    """A function that enters its arguments as input, and returns stdout and the parrot's answers."""

    def enter_lines(*lines):
        monkeypatch.setattr("sys.stdin", io.StringIO("".join(f"{text}\n" for text in lines)))
        output = run_command("chat parrot")
        assert output.status == 0, output.err
        return output.out, re.findall("parrot: (.*)", output.out)

    return enter_lines


def test_word_is_learned_saved_and_changed_by_negative_feedback(run_chat):
    _, answers = run_chat(*["Кот"] * 4)
    assert answers[0] != answers[-1] == "кот"
    _, answers = run_chat("кот", "-", "-", "-", "кот")
    assert answers[0] == "кот" != answers[1]


def test_positive_feedback_keeps_a_reply_that_is_not_an_echo(run_chat):
    _, answers = run_chat("ab", "+", "+", "ab", "ab")
    assert answers[0] == answers[-1] != "ab"


def test_larger_alphabet_enlarges_the_action_space(run_chat):
    letters = [chr(0x4E00 + index) for index in range(32)]
    _, answers = run_chat("ab", " ".join(letters), "ab", "ab")
    assert PredictiveAgent.load("parrot/agent.zip").action_space.n == 64
    assert answers[-1] == "ab"


def test_invalid_input_gets_a_message(run_chat):
    out, answers = run_chat("+", "", "unpronounceable", "\x1b[A")
    assert ("not said anything" in out, "too long" in out, "control codes" in out) == (True, True, True)
    assert answers == []


def test_nonempty_directory_is_not_overwritten(run_command):
    Path("agent.zip").write_text("mine")
    assert "already in use" in run_command("chat .").err
    assert Path("agent.zip").read_text() == "mine"

from pathlib import Path

import numpy as np
import pygame
import pytest
from PIL import Image

from predictive_agent import PredictiveAgent
from predictive_agent.envs.rendering.window import Window


@pytest.fixture
def queue_keys(monkeypatch):
    """A function that queues keys. The window gets one after each frame, and Esc once none is left."""
    keys = []
    show = Window.show_frame

    def show_and_press(window, frame, title, fps):
        show(window, frame, title, 0)
        key = keys.pop(0) if keys else "escape"
        key_code, character = (0, key) if len(key) == 1 else (pygame.key.key_code(key), "")
        pygame.event.post(pygame.event.Event(pygame.KEYDOWN, key=key_code, unicode=character))

    monkeypatch.setattr(Window, "show_frame", show_and_press)
    return keys.extend


def test_each_key_is_one_step_in_any_alphabet(run_command, queue_keys):
    queue_keys([*"  ?ДА", "д", "return", *"  дд"])
    out = run_command('play TextParrot-v0 --env-args words=["да"]').out
    assert "[д] д" in out
    assert out.splitlines()[-2:] == ["return 1.00", "return 0.50"]


def test_finished_episodes_are_stored_as_pinned_memory(run_command, queue_keys):
    for episode_count in (1, 2):
        queue_keys([*"  да", "return", " "])
        run_command('play TextParrot-v0 --env-args words=["да"] --teach student.zip')
        metadata = PredictiveAgent.load("student.zip").learner.buffer.get_rows().metadata
        assert metadata["reward"].sum() == episode_count
        assert np.count_nonzero(metadata["retention_priority"]) == 4 * episode_count
    assert "Cannot use --teach" in run_command("play Pursuit-v0 --teach student.zip").err


def test_external_task_uses_digit_keys(run_command, queue_keys):
    queue_keys("0" * 30)
    out = run_command("play CartPole-v1 --seed 0").out
    assert "[1] action 1" in out
    assert out.count("return ") == 1


def test_reference_policy_is_shown_until_escape(run_command, queue_keys):
    queue_keys("x" * 20)
    output = run_command("watch TextParrot-v0 --episodes 5")
    assert output.out == "episode 1: return 1.00\nepisode 2: return 1.00\n"


def test_gif_of_a_saved_agent_overwrites_no_file(run_command):
    run_command("train Pursuit-v0 --agent rmax --steps 10 --env-args max_episode_steps=5 --out run")
    assert run_command("watch run --episodes 2 --gif clip.gif").status == 0
    with Image.open("clip.gif") as clip:
        assert (clip.size, clip.n_frames) == ((640, 352), 12)
    content = Path("clip.gif").read_bytes()
    assert "exists already" in run_command("watch Pursuit-v0 --gif clip.gif").err
    assert Path("clip.gif").read_bytes() == content

import sys

import pytest


def test_rendering_without_its_extra_gives_the_install_command(make_env, monkeypatch):
    monkeypatch.setitem(sys.modules, "PIL.Image", None)
    env = make_env("Pursuit", render_mode="rgb_array")
    env.reset()
    with pytest.raises(ImportError, match=r"pip install.*\[render\]"):
        env.render()

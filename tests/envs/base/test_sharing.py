import gc
import weakref
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest


def write_words(path, version):
    path.write_text(["cat dog", "cat hog"][version])


def write_dataset(path, version):
    np.savez(path, images=np.full((2, 4, 4), 10 + version, np.uint8), labels=[0, 1])


@pytest.fixture(
    params=[("TextParrot", "words", write_words), ("FoveaShapes", "dataset", write_dataset)],
    ids=lambda parameters: parameters[1],
)
def file_task(request, tmp_path, monkeypatch):
    """A function that makes an environment from a path, and one that writes a version of its file."""
    name, argument, write_file = request.param
    monkeypatch.chdir(tmp_path)
    write_file(Path("data.npz"), 0)
    return lambda path: gym.make(f"PredictiveAgent/{name}-v0", **{argument: path}).unwrapped, write_file


def test_environments_share_one_table_by_any_path(file_task, tmp_path, monkeypatch):
    make_from_path, _ = file_task
    monkeypatch.setenv("HOME", str(tmp_path))
    envs = [
        make_from_path(path) for path in ("data.npz", Path("data.npz"), tmp_path / "data.npz", "~/data.npz")
    ]
    assert all(env.task.table is envs[0].task.table for env in envs)


def test_a_changed_file_is_read_again(file_task):
    make_from_path, write_file = file_task
    first_env = make_from_path("data.npz")
    expected = first_env.task.table.copy()
    write_file(Path("data.npz"), 1)
    assert not np.array_equal(make_from_path("data.npz").task.table, expected)
    assert np.array_equal(first_env.task.table, expected)


def test_a_relative_path_follows_the_working_directory(file_task, tmp_path, monkeypatch):
    make_from_path, write_file = file_task
    first_env = make_from_path("data.npz")
    (tmp_path / "other").mkdir()
    monkeypatch.chdir("other")
    with pytest.raises(ValueError, match="other.data.npz is not a file"):
        make_from_path("data.npz")
    write_file(Path("data.npz"), 1)
    assert not np.array_equal(make_from_path("data.npz").task.table, first_env.task.table)


def test_the_table_is_released_with_the_last_environment(file_task):
    make_from_path, _ = file_task
    env = make_from_path("data.npz")
    env.reset(seed=0)
    table_reference = weakref.ref(env.task.table)
    del env
    gc.collect()
    assert table_reference() is None


def test_a_word_list_is_shared_only_under_equal_arguments(make_env):
    words = ["ab", "cd", "ef", "gh", "ijk"]
    arguments = [
        {},
        {},
        {"split": "train"},
        {"length": 2},
        {"babble": True},
        {"babble": True, "rule_seed": 1},
    ]
    tasks = [make_env("TextParrot", words=list(words), **kwargs).unwrapped.task for kwargs in arguments]
    assert tasks[0].table is tasks[1].table
    assert len({task.table.tobytes() for task in tasks}) == len(tasks) - 1

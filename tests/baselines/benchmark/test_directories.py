import pytest

from predictive_agent.baselines.benchmark.directories import open_output_directory
from predictive_agent.baselines.errors import UsageError


def create_output_directory(path, label):
    with open_output_directory(path, label) as directory:
        (directory / "work").touch()
        return directory


def test_default_directories_are_distinct_and_inside_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    directories = {create_output_directory(None, "../ALE/Pong-v5").resolve() for _ in range(3)}
    assert len(directories) == 3
    assert directories == set((tmp_path / "runs").iterdir())


def test_default_directory_is_removed_if_it_stays_empty(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with open_output_directory(None, "label") as directory:
        assert directory.exists()
    assert not directory.exists()


def test_explicit_directory_must_be_empty(tmp_path):
    assert create_output_directory(tmp_path, "label") == tmp_path
    (tmp_path / "work").write_text("mine")
    for used_path in (tmp_path, tmp_path / "work"):
        with pytest.raises(UsageError, match="already in use"):
            create_output_directory(used_path, "label")

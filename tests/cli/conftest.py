import importlib
import shutil
import sys
from concurrent.futures import Future
from pathlib import Path
from types import SimpleNamespace

import pytest

from predictive_agent.baselines.errors import UsageError
from predictive_agent.cli import main
from predictive_agent.cli.benchmark_options import BenchmarkOptions
from predictive_agent.cli.run_directory import RunDirectory


@pytest.fixture
def executed_jobs(monkeypatch):
    """Executes jobs in this process, to save starting a worker. Its value is the list of jobs executed so far."""
    jobs_run = []

    def map_jobs(function, jobs):
        for job in jobs:
            future = Future()
            try:
                future.set_result(function(job))
            except UsageError as error:
                future.set_exception(error)
            jobs_run.append(job)
            yield job, future

    monkeypatch.setattr(BenchmarkOptions, "create_job_mapper", lambda *_: map_jobs)
    return jobs_run


@pytest.fixture
def run_command(tmp_path, monkeypatch, capsys, request):
    """A function that runs the command in an empty directory, and returns its status and output."""
    if "curve" not in request.node.name:  # plotting takes longer than most of these runs
        monkeypatch.setattr(RunDirectory, "write_curve", lambda *_: None)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))

    def run_main(command_line):
        status = main(command_line.split())
        out, err = capsys.readouterr()
        return SimpleNamespace(status=status, out=out, err=err)

    return run_main


@pytest.fixture
def user_envs(run_command, tmp_path):
    """The module `user_envs`, imported afresh from the working directory."""
    shutil.copy(Path(__file__).with_name("user_envs.py"), tmp_path)
    sys.path.append(str(tmp_path))
    yield importlib.import_module("user_envs")
    del sys.modules["user_envs"]

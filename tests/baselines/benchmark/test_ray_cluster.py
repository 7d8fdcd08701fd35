import os
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

import pytest

from predictive_agent.baselines.benchmark.store import read_comparison
from predictive_agent.cli import main

# Ending the process namespace ends every process of the cluster with it.
UNSHARE_COMMAND = ["unshare", "--map-root-user", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
CRASHING_AGENT_SOURCE = """
import os, pathlib, signal, time
from predictive_agent.baselines.agents.rmax import RMax
from predictive_agent.baselines.tasks import BenchmarkSpec

class CrashingAgent(RMax):
    def __init__(self, env, seed):
        super().__init__(BenchmarkSpec(env.spec.id), seed, visits=4)
        self.seed = seed

    def learn(self, steps, callback):
        super().learn(steps // 2, callback=callback)
        if marker_directory := os.environ.get("MARKER_DIRECTORY"):
            pathlib.Path(marker_directory, "node-" + os.environ["RAY_RAYLET_PID"]).touch()
            while len(list(pathlib.Path(marker_directory).glob("node-*"))) < 2:
                time.sleep(0.05)
            if self.seed == 1 and not pathlib.Path(marker_directory, "killed").exists():
                pathlib.Path(marker_directory, "killed").touch()
                os.kill(os.getpid(), signal.SIGKILL)
        super().learn(steps // 2, callback=callback)
"""


@pytest.mark.skipif(not find_spec("ray"), reason="Ray is not installed")
@pytest.mark.skipif(sys.platform != "linux", reason="namespaces need Linux")
def test_two_nodes_reproduce_local_returns_after_a_worker_is_killed(tmp_path, monkeypatch):
    (tmp_path / "crashing_agent.py").write_text(CRASHING_AGENT_SOURCE)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    command_line = "compare FrozenLake-v1 --agents crashing_agent:CrashingAgent random --seeds 2 --steps 300"
    arguments = command_line.split()
    with tempfile.TemporaryDirectory() as socket_directory:  # pytest's own paths are too long for a socket
        variables = {
            "MARKER_DIRECTORY": str(tmp_path),
            "PYTHONPATH": os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")])),
            "RAY_TMPDIR": socket_directory,
        }
        script = Path(__file__).with_name("start_ray_cluster.py")
        cluster = subprocess.run(
            [*UNSHARE_COMMAND, sys.executable, script, *arguments, "--out", "remote"],
            env=os.environ | variables,
            timeout=240,
        )
    assert cluster.returncode == 0
    assert (tmp_path / "killed").exists()
    assert main([*arguments, "--jobs", "1", "--out", "local"]) == 0
    remote, local = (
        [
            (result.run, [checkpoint.mean_return for checkpoint in result.curve], result.final_return)
            for result in results
        ]
        for results, _ in (read_comparison(tmp_path / "remote"), read_comparison(tmp_path / "local"))
    )
    assert len(remote) == 4
    assert remote == local
    assert list(Path("remote/clips").iterdir())
    assert not [*Path("head").iterdir(), *Path("second").iterdir()]

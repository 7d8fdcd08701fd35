"""Starts two Ray nodes on loopback and runs a command on them. test_ray_cluster.py isolates it in namespaces."""

import os
import socket
import subprocess
import sys
from pathlib import Path

from predictive_agent.cli import main

assert [name for _, name in socket.if_nameindex()] == ["lo"], "this needs a network namespace of its own"
HOST = "127.0.0.2"  # for 127.0.0.1, Ray would look for the machine's external address
ADDRESS = f"{HOST}:6379"
RAY_EXECUTABLE = Path(sys.executable).with_name("ray")
NODE_OPTIONS = {
    "head": ["--head", "--port=6379", "--include-dashboard=false"],
    "second": [f"--address={ADDRESS}"],
}
COMMON_OPTIONS = [f"--node-ip-address={HOST}", "--num-cpus=1", "--object-store-memory=100000000"]

# Even with statistics off, a head reports that they are off, and without this file asks which cloud it is in.
Path("ray_bootstrap_config.yaml").write_text("{}")
os.environ.update(
    HOME=str(Path.cwd()), RAY_USAGE_STATS_ENABLED="0", RAY_USAGE_STATS_REPORT_URL="http://127.0.0.1:9"
)
subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
subprocess.run([RAY_EXECUTABLE, "get-auth-token", "--generate"], stdout=subprocess.DEVNULL, check=True)
for name, options in NODE_OPTIONS.items():
    Path(name).mkdir()
    subprocess.run([RAY_EXECUTABLE, "start", *options, *COMMON_OPTIONS], cwd=name, check=True)
sys.exit(main([*sys.argv[1:], "--ray", ADDRESS]))

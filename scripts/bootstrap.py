"""Install the project into .venv, then run the comparison or the tests. Needs only Python 3.14 or newer."""

import argparse
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
# The extra that each job needs, and the module that it runs, with its arguments.
JOBS = {
    "compare": ("all", ["predictive_agent", "compare"]),
    "test": ("dev", ["pytest", "--numprocesses=2", "--dist=worksteal"]),
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=JOBS)
    parser.add_argument("arguments", nargs=argparse.REMAINDER, help="passed on to the job")
    options = parser.parse_args()
    if sys.version_info < (3, 14):  # noqa: UP036 (this script runs before pip can check)
        parser.error(f"Python 3.14 or newer is needed, and this is {sys.version.split()[0]}")
    extra, job_command = JOBS[options.job]
    if not PYTHON.with_stem("pip").exists():
        venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
    install_command = [
        "pip",
        "install",
        "--no-compile",
        "--constraint=constraints.txt",
        "--editable",
        f".[{extra}]",
    ]
    if install_status := run_module(install_command):
        return install_status
    return run_module([*job_command, *options.arguments])


def run_module(command: list[str]) -> int:
    """Run a module with the Python of .venv, in the project's root directory, and return its exit status."""
    # Pip was told to compile nothing, so imports must be free to cache their bytecode.
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    return subprocess.call([PYTHON, "-m", *command], cwd=ROOT, env=environment)


if __name__ == "__main__":
    sys.exit(main())

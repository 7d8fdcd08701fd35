"""Run mypy on the source, laid out as it installs: mypy does not follow setuptools' `package-dir`."""

import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def main() -> int:
    config_path = ROOT / "pyproject.toml"
    config = tomllib.loads(config_path.read_text(encoding="utf-8"))
    package_directories = config["tool"]["setuptools"]["package-dir"]
    with tempfile.TemporaryDirectory() as staging_directory:
        for package, directory in (package_directories | {"scripts": "scripts"}).items():
            shutil.copytree(ROOT / directory, Path(staging_directory, *package.split(".")))
        options = [
            f"--config-file={config_path}",
            f"--cache-dir={ROOT / '.mypy_cache'}",
            "--explicit-package-bases",
        ]
        return subprocess.call([sys.executable, "-m", "mypy", *options, "."], cwd=staging_directory)


if __name__ == "__main__":
    sys.exit(main())

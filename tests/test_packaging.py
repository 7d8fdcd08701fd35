"""The wheel, the kernel cache, and the order of imports."""

import ast
import os
import shutil
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
INSTALL_DIRECTORIES = {
    "predictive_agent": "predictive_agent",
    "envs": "predictive_agent/envs",
    "baselines": "predictive_agent/baselines",
}

LEARNER_PARTS = [
    "config",
    "spaces",
    "buffer",
    "regression",
    "features",
    "models",
    "interfaces",
    "planning",
    "exploration",
    "values",
    "algorithms",
    "refitting",
    "learner",
    "policy",
    "rollout",
    "explanations",
    "serialization",
    "agent",
]
EXTENSION_PARTS = ["forecaster", "memory", "network", "vision"]
IMPORT_ORDER = [
    "_utils",
    "envs",
    *LEARNER_PARTS,
    *EXTENSION_PARTS,
    "__init__",
    "baselines",
    "cli",
    "__main__",
]
"""The top-level modules and subpackages. Each may import only earlier ones."""

RUN_WITHOUT_EXTRAS = """
import runpy, sys

class ImportBlocker:
    def find_spec(self, name, *_):
        if name in {"torch", "stable_baselines3", "matplotlib", "PIL", "pygame", "filelock", "ray", "optuna"}:
            raise ModuleNotFoundError(name, name=name)

sys.meta_path.insert(0, ImportBlocker())
runpy.run_module("predictive_agent", run_name="__main__")
"""
PRINT_COMPILED_KERNELS = """
from numba.core.event import install_recorder
from predictive_agent import PredictiveAgent

with install_recorder("numba:compile") as recorder:
    for env_id in ("PickAndBasket-v0", "FoveaShapesEasy-v0", "CartPole-v1"):
        agent = PredictiveAgent(env_id, seed=0).learn(300)
        agent.explain(agent.predict(agent.env.reset(seed=0)[0])[1])
        agent.save("agent.zip")
        PredictiveAgent.load("agent.zip")
print({event.data["dispatcher"].__name__ for _, event in recorder.buffer})
"""
PRINT_CACHE_NAMES = """
from predictive_agent._utils.rng import combine_hash
from predictive_agent.features.extraction import read_state
from predictive_agent.planning.solver import run_policy_iteration

for kernel in (read_state, run_policy_iteration, combine_hash):
    print(kernel.__wrapped__.__qualname__)
"""


def run_python(*arguments, cwd, **variables):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, env=os.environ | variables, capture_output=True, text=True)


def list_files(directory):
    return {path.relative_to(directory) for path in directory.rglob("*.*") if "__pycache__" not in path.parts}


def copy_sources(source, destination):
    return shutil.copytree(source, destination, ignore=shutil.ignore_patterns("__pycache__"))


def find_imported_parts(source, package):
    """Return the top-level parts that `source`, a module of the dotted `package`, imports at any depth of its code.

    A name from the top-level package that is not a part, such as `PredictiveAgent`, counts as `__init__`.
    """
    names = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            names += [f"{module}.{alias.name}" for alias in node.names]
    parts = set()
    for name in names:
        root, part, *_ = *name.split("."), "__init__"
        if root == "predictive_agent":
            parts.add(part if part in IMPORT_ORDER else "__init__")
    return parts


@pytest.fixture(scope="module")
def importers():
    """Maps each top-level part, and each other part that it imports, to the files that do so."""
    importers = {}
    for source_directory, install_directory in INSTALL_DIRECTORIES.items():
        for path in (ROOT / source_directory).rglob("*.py"):
            installed_path = Path(install_directory, path.relative_to(ROOT / source_directory))
            part = installed_path.with_suffix("").parts[1]
            files_by_import = importers.setdefault(part, {})
            for imported in find_imported_parts(path.read_bytes(), ".".join(installed_path.parent.parts)):
                if imported != part:
                    files_by_import.setdefault(imported, []).append(path.relative_to(ROOT).as_posix())
    return importers


@pytest.fixture(scope="module")
def site_directory(tmp_path_factory):
    """A directory in which the wheel is installed. The wheel is built from the source distribution."""
    source_directory = tmp_path_factory.mktemp("source")
    site_directory = tmp_path_factory.mktemp("site")
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source_directory)
    for name in INSTALL_DIRECTORIES:
        copy_sources(ROOT / name, source_directory / name)
    result = run_python("-m", "build", "--no-isolation", cwd=source_directory)
    assert result.returncode == 0, result.stdout + result.stderr
    shutil.unpack_archive(next(source_directory.glob("dist/*.whl")), site_directory, "zip")
    return site_directory


def test_wheel_contains_exactly_the_source_files(site_directory):
    expected = {
        Path(install_directory, file)
        for source_directory, install_directory in INSTALL_DIRECTORIES.items()
        for file in list_files(ROOT / source_directory)
    }
    assert {
        file for file in list_files(site_directory) if not file.parts[0].endswith(".dist-info")
    } == expected
    assert Path("predictive_agent/py.typed") in expected


def test_wheel_declares_the_command_and_the_license(site_directory):
    (dist_info,) = site_directory.glob("*.dist-info")
    assert "predictive-agent = predictive_agent.cli:main" in (dist_info / "entry_points.txt").read_text()
    assert (dist_info / "licenses/LICENSE").read_text().startswith("MIT License")


def test_wheel_does_not_conflict_with_user_packages_named_envs_and_baselines(site_directory, tmp_path):
    for name in ("envs", "baselines"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "__init__.py").touch()
    names = "envs, baselines, predictive_agent.envs, predictive_agent.baselines"
    code = f"import {names}\nfor module in ({names}): print(module.__path__[0])"
    paths = run_python("-c", code, cwd=tmp_path, PYTHONPATH=str(site_directory)).stdout.splitlines()
    package_directory = site_directory / "predictive_agent"
    assert [Path(path).parent for path in paths] == [tmp_path, tmp_path, package_directory, package_directory]


def test_read_only_install_uses_the_user_cache(site_directory, tmp_path):
    """A file named `__pycache__` prevents even root from creating that directory."""
    install_directory = copy_sources(site_directory, tmp_path / "site")
    for init_file in install_directory.rglob("__init__.py"):
        init_file.with_name("__pycache__").touch()
    code = "from predictive_agent import PredictiveAgent as P; print(P.diary('FrozenLake-v1').learn(9).steps)"
    original_files = list_files(install_directory)
    result = run_python(
        "-c", code, cwd=tmp_path, PYTHONPATH=str(install_directory), XDG_CACHE_HOME=str(tmp_path / "cache")
    )
    assert result.stdout == "9\n", result.stderr
    assert list_files(install_directory) == original_files
    assert list((tmp_path / "cache").rglob("policy.select_action*"))


def test_second_run_compiles_nothing(tmp_path):
    _, second_run = (run_python("-c", PRINT_COMPILED_KERNELS, cwd=tmp_path) for _ in range(2))
    assert (second_run.stdout, second_run.stderr) == ("set()\n", "")


def test_editing_an_imported_constant_changes_the_cache_key(site_directory, tmp_path):
    """Numba names cache files after `__qualname__`, which ends with the key."""
    install_directory = copy_sources(site_directory, tmp_path / "site")

    def get_cache_names():
        result = run_python("-c", PRINT_CACHE_NAMES, cwd=tmp_path, PYTHONPATH=str(install_directory))
        assert result.returncode == 0, result.stderr
        return result.stdout.split()

    direct_importer, transitive_importer, unrelated = get_cache_names()
    with (install_directory / "predictive_agent/buffer/rows.py").open("a") as file:
        file.write("TIMESTEP_COLUMN += 0\n")
    edited_names = get_cache_names()
    assert edited_names[0] != direct_importer
    assert edited_names[1] != transitive_importer
    assert edited_names[2] == unrelated


def test_importing_baselines_as_a_top_level_package_fails():
    assert "as 'predictive_agent.baselines'" in run_python("-c", "import baselines", cwd=ROOT).stderr


@pytest.mark.parametrize(
    ("arguments", "expected_output"), [("--help", "compare"), ("train TextParrot-v0 --steps 50", "Saved in")]
)
def test_help_and_training_need_no_extras(tmp_path, arguments, expected_output):
    result = run_python("-c", RUN_WITHOUT_EXTRAS, *arguments.split(), cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    assert expected_output in result.stdout


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("from predictive_agent.envs.base import single_env", {"envs"}),
        ("from predictive_agent import envs, memory", {"envs", "memory"}),
        ("from predictive_agent import PredictiveAgent", {"__init__"}),
        ("import predictive_agent", {"__init__"}),
        ("def load():\n    import numpy, predictive_agent.vision.gaze as gaze", {"vision"}),
        ("from .. import network", {"network"}),
    ],
)
def test_every_form_of_import_is_detected(source, expected):
    assert find_imported_parts(source, "predictive_agent.values") == expected


def test_each_part_imports_only_earlier_parts(importers):
    assert set(importers) == set(IMPORT_ORDER), "IMPORT_ORDER must list every top-level part"
    for index, part in enumerate(IMPORT_ORDER):
        later_imports = {
            name: files for name, files in importers[part].items() if name in IMPORT_ORDER[index:]
        }
        assert not later_imports


def test_learner_imports_nothing_from_envs(importers):
    assert not [file for part in LEARNER_PARTS for file in importers[part].get("envs", [])]


@pytest.mark.parametrize("part", ["_utils", "envs", *LEARNER_PARTS])
def test_lower_parts_import_no_extension(importers, part):
    assert importers[part].keys().isdisjoint([*EXTENSION_PARTS, "__init__"])  # which imports the forecaster


def test_envs_imports_only_utils(importers):
    assert importers["envs"].keys() == {"_utils"}

import ast
from pathlib import Path

import pytest

from predictive_agent import baselines

ROOT = Path(baselines.__file__).parent
IMPORT_ORDER = [
    "errors",
    "batches",
    "imports",
    "action_components",
    "checked_env",
    "env_factory",
    "env_pool",
    "tasks",
    "agents",
    "benchmark",
    "reporting",
]


def find_imported_parts(path):
    nodes = (node for node in ast.walk(ast.parse(path.read_bytes())) if isinstance(node, ast.ImportFrom))
    names = (f"{node.module}.{alias.name}" for node in nodes for alias in node.names)
    return {name.split(".")[2] for name in names if name.startswith("predictive_agent.baselines.")}


def test_import_order_lists_every_part():
    parts = {path.relative_to(ROOT).with_suffix("").parts[0] for path in ROOT.rglob("*.py")}
    assert parts == {"__init__", *IMPORT_ORDER}


@pytest.mark.parametrize("part", IMPORT_ORDER)
def test_part_imports_only_earlier_parts(part):
    allowed_parts = set(IMPORT_ORDER[: IMPORT_ORDER.index(part) + 1])
    for path in [*ROOT.glob(f"{part}.py"), *ROOT.glob(f"{part}/**/*.py")]:
        assert find_imported_parts(path) <= allowed_parts, path

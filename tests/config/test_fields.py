"""Every field of every config is documented and used. The configs are found in the source's config modules."""

import ast
import itertools
from functools import cache
from pathlib import Path
from typing import get_type_hints

import pytest

from predictive_agent import Config

PACKAGE_DIRECTORY = Path(__file__).parents[2] / "predictive_agent"
CONFIG_PATHS = sorted([*PACKAGE_DIRECTORY.glob("config/*.py"), *PACKAGE_DIRECTORY.glob("*/config.py")])
CONFIG_PATHS.remove(PACKAGE_DIRECTORY / "_utils/config.py")
CONFIG_CLASSES = {
    node.name: (path, node)
    for path in CONFIG_PATHS
    for node in ast.parse(path.read_bytes()).body
    if isinstance(node, ast.ClassDef)
}
ATTRIBUTE_NAMES = {part.__name__: field for field, part in get_type_hints(Config).items()} | {
    "Config": "config",
    "Settings": "settings",
}
"""The attribute through which the learner reaches each of its configs."""


def list_fields(class_node):
    return [node.target.id for node in class_node.body if isinstance(node, ast.AnnAssign)]


@cache
def find_names(path):
    """Return the variables and the attributes that a module reads, and the attributes that it unpacks."""
    variables, attributes, unpacked = set(), set(), set()
    for node in ast.walk(ast.parse(path.read_bytes())):
        match node:
            case ast.Name(id=name, ctx=ast.Load()):
                variables.add(name)
            case ast.Attribute(attr=name, ctx=ast.Load()):
                attributes.add(name)
            case ast.Assign(targets=[ast.Tuple()], value=ast.Attribute(attr=name)):
                unpacked.add(name)
    return variables, attributes, unpacked


def test_configs_of_all_parts_are_found():
    assert {*ATTRIBUTE_NAMES, "RiskProfile", "ForecasterConfig", "NetworkConfig"} <= CONFIG_CLASSES.keys()


# The fields of `Config` are the other configs, and are documented there.
@pytest.mark.parametrize("class_name", [name for name in CONFIG_CLASSES if name != "Config"])
def test_every_field_has_a_docstring(class_name):
    _, class_node = CONFIG_CLASSES[class_name]
    documented = []
    for statements in itertools.pairwise(class_node.body):
        match statements:
            case ast.AnnAssign(target=target), ast.Expr(value=ast.Constant(value=str(text))) if text.strip():
                documented.append(target.id)
    assert documented == list_fields(class_node)


@pytest.mark.parametrize("class_name", CONFIG_CLASSES)
def test_every_field_is_read(class_name):
    """Configs share field names, so a read counts only in the config's subpackage or in a module that names it."""
    config_path, class_node = CONFIG_CLASSES[class_name]
    attribute_name = ATTRIBUTE_NAMES.get(class_name)
    unread = set(list_fields(class_node))
    for path in set(PACKAGE_DIRECTORY.rglob("*.py")) - set(CONFIG_PATHS):
        variables, attributes, unpacked = find_names(path)
        if attribute_name in unpacked:
            unread.clear()
        if path.parent == config_path.parent or {class_name, attribute_name} & (variables | attributes):
            unread -= attributes
    assert not unread

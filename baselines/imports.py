"""Importing the modules that users name in `module:id` and `module:callable`."""

import importlib
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from predictive_agent.baselines.errors import UsageError


def import_user_module(qualified_name: str) -> ModuleType:
    """Import the module of `module:name`. It may be in the working directory, or be the path of a .py file."""
    module_name = qualified_name.rpartition(":")[0]
    path = Path(module_name).resolve() if module_name.endswith(".py") else None
    if path and not path.is_file():
        raise UsageError(f"{path}, the file named in {qualified_name!r}, does not exist.")
    search_directory = str(path.parent if path else Path.cwd())
    if search_directory not in sys.path:
        sys.path.append(search_directory)
    try:
        module = importlib.import_module(path.stem if path else module_name)
    except (ImportError, SyntaxError, TypeError, ValueError) as error:
        raise UsageError(
            f"Cannot import {module_name!r}, the module named in {qualified_name!r}: {error}"
        ) from error
    if path and Path(getattr(module, "__file__", None) or "").resolve() != path:
        raise UsageError(f"Cannot import {path}: its name is that of {module}. Rename the file.")
    return module


def import_user_callable(qualified_name: str) -> Callable[..., Any]:
    """Return the class or function that `module:callable` names."""
    module = import_user_module(qualified_name)
    attribute_name = qualified_name.rpartition(":")[2]
    attribute = getattr(module, attribute_name, None)
    if not callable(attribute):
        raise UsageError(f"{module} has no callable {attribute_name!r}.")
    return attribute

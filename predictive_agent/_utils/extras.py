"""Imports of the libraries that come as optional extras."""

import importlib
from types import ModuleType


class MissingExtraError(ImportError):
    """An optional library is needed and is not installed."""


def import_extra(module: str, extra: str) -> ModuleType:
    """Import and return `module`, or say how to install the `extra` that provides it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"{error.name} is not installed. It comes with the '{extra}' extra: "
            f'in your clone of predictive-agent, run  pip install ".[{extra}]"',
            name=error.name,
        ) from error

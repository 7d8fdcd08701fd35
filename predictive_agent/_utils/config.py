"""Typed configs: named tuples, which kernels take as arguments, with each field's range in its annotation."""

from collections.abc import Callable
from functools import cache, partial
from typing import Annotated, Any, NamedTuple, get_args, get_origin, get_type_hints

from predictive_agent._utils.checks import check_bool, check_integer, check_items, check_number


class Range(NamedTuple):
    """The inclusive bounds of a field, as in `Annotated[int, Range(1, 8)]`."""

    low: float
    high: float


Count = Annotated[int, Range(0, 10**9)]
PositiveCount = Annotated[int, Range(1, 10**9)]
Fraction = Annotated[float, Range(0, 1)]
NonNegative = Annotated[float, Range(0, 1e30)]
Positive = Annotated[float, Range(1e-30, 1e30)]

_get_annotations: Callable[[type], dict[str, Any]] = cache(partial(get_type_hints, include_extras=True))


def check_config[T](name: str, config: Any, config_class: type[T]) -> T:
    """Validate `config` and any configs in it. Return it with each value converted to its declared type."""
    if not isinstance(config, config_class):
        raise TypeError(f"{name} must be a {config_class.__name__}, not {config!r}")
    values = {
        field: _check_value(f"{name}.{field}", getattr(config, field), annotation)
        for field, annotation in _get_annotations(config_class).items()
    }
    return config_class(**values)


def _check_value(name: str, value: Any, annotation: Any) -> Any:
    if annotation is bool:
        return check_bool(name, value)
    if get_origin(annotation) is Annotated:
        value_type, bounds = get_args(annotation)
        return (check_integer if value_type is int else check_number)(name, value, *bounds)
    if get_origin(annotation) is tuple:
        if not (items := check_items(name, value)):
            raise ValueError(f"{name} must not be empty")
        item_annotation = get_args(annotation)[0]
        return tuple(
            _check_value(f"{name}[{index}]", item, item_annotation) for index, item in enumerate(items)
        )
    return check_config(name, value, annotation)


def get_overrides(config: Any, default: Any) -> dict[str, Any]:
    """Return the fields of `config` that differ from `default`, as nested dictionaries for JSON."""
    return {
        field: get_overrides(value, default_value) if hasattr(value, "_fields") else value
        for field, value, default_value in zip(config._fields, config, default, strict=True)
        if value != default_value
    }


def apply_overrides(default: Any, overrides: dict[str, Any]) -> Any:
    """The inverse of `get_overrides`. The values of the result are not validated."""
    if not isinstance(overrides, dict) or not overrides.keys() <= set(default._fields):
        raise ValueError(f"{overrides!r} is not a mapping from fields of {type(default).__name__} to values")
    values = {}
    for field, value in overrides.items():
        default_value = getattr(default, field)
        values[field] = apply_overrides(default_value, value) if hasattr(default_value, "_fields") else value
    return default._replace(**values)

"""Plain values: those that JSON can hold and give back with their type."""

import math
from collections.abc import Mapping
from typing import Any

_SCALARS = (type(None), bool, int, float, str)
_NUMBERS = (int, float)


def unwrap(value: Any) -> Any:
    """A NumPy scalar, a 0-d array or a 0-d tensor as its Python value (None where masked); anything else as it is."""
    if type(value) in _SCALARS:
        return value
    if type(value) is tuple:
        return tuple(map(unwrap, value))
    if getattr(value, "ndim", None) != 0:
        return value
    return value.tolist() if hasattr(value, "tolist") else value.item()  # item() would make 0.0 of a masked value


def is_plain(value: object) -> bool:
    if type(value) is tuple:
        return all(map(is_plain, value))
    return type(value) in _SCALARS and (type(value) is not float or math.isfinite(value))


def is_number(value: object) -> bool:
    return type(value) is float or (isinstance(value, _NUMBERS) and not isinstance(value, bool))


def thaw(value: Any) -> Any:
    """Undoes what JSON does to a plain value: its lists were tuples."""
    return tuple(map(thaw, value)) if type(value) is list else value


def thaw_point(point: Mapping[str, Any]) -> dict[str, Any]:
    return {name: thaw(value) if type(value) is list else value for name, value in point.items()}


def identity(value: Any) -> tuple[Any, ...]:
    """A key under which 1, 1.0 and True differ."""
    return tuple(map(identity, value)) if type(value) is tuple else (type(value), value)

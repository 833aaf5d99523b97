"""Frozen dataclasses from the plain data of a YAML or JSON file."""

import math
from contextlib import suppress
from dataclasses import fields, is_dataclass, replace
from typing import Any

from ..core.errors import FacecastError

_KINDS = {bool: "true or false", int: "a whole number from 0", float: "a number from 0", str: "text"}


def updated[Settings](defaults: Settings, data: Any, where: str = "") -> Settings:
    """`defaults` with what `data` names replaced, at any depth. Each value must be of its default's kind."""
    assert is_dataclass(defaults) and not isinstance(defaults, type)
    names = [field.name for field in fields(defaults)]
    if not isinstance(data, dict):
        raise FacecastError(f"{where.rstrip('.') or 'The file'} must hold settings such as {names[0]}")
    for name in data:
        if name not in names:
            raise FacecastError(f"There is no setting {where}{name}: choose from {', '.join(names)}")
    changes = {name: _value(getattr(defaults, name), value, where + name) for name, value in data.items()}
    return replace(defaults, **changes)


def _value(default: Any, value: Any, name: str) -> Any:
    if is_dataclass(default):
        return updated(default, value, f"{name}.")
    kind = type(default)
    if kind is float and type(value) in (int, str):  # YAML reads 2e-4 as text
        with suppress(ValueError):
            value = float(value)
    if type(value) is not kind or (kind in (int, float) and not 0 <= value < math.inf):
        raise FacecastError(f"{name} must be {_KINDS[kind]}, not {value!r}")
    return value

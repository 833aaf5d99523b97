"""Describing and copying Blender's settings without naming each one, so that new versions need no change."""

import hashlib
import json
from collections.abc import Container, Iterator
from contextlib import contextmanager
from typing import Any

import bpy

_INTERFACE = (
    *("rna_type", "select", "show_", "open_", "active", "is_active"),
    *("lock", "color_tag", "tag", "use_proxy", "proxy", "connections", "facecast"),
)
"""Properties that start like this are Facecast's own, or change only how Blender's editors look."""


def settings_of(struct: Any, skip: Container[str] = ()) -> Iterator[Any]:
    """The definitions of the properties that can be set, or that lead to more of them."""
    for prop in struct.bl_rna.properties:
        wanted = not prop.identifier.startswith(_INTERFACE) and prop.identifier not in skip
        wanted = wanted and not getattr(prop, "is_deprecated", False)
        if wanted and (prop.type in ("POINTER", "COLLECTION") or not prop.is_readonly):
            yield prop


def owner_of(struct: Any, path: str) -> tuple[Any, str]:
    """The struct that holds the property at a dotted path, and the property's name."""
    owner, _, name = path.rpartition(".")
    return struct.path_resolve(owner) if owner else struct, name


def plain(value: Any) -> Any:
    """A property's value, or an array of them, as JSON holds it."""
    if value is None or isinstance(value, bool | int | float | str):
        return value
    return sorted(value) if isinstance(value, set) else [plain(item) for item in value]


def describe(struct: Any, skip: Container[str] = (), path: str = "") -> dict[str, Any]:
    """The struct's settings and those of its parts. What it only points at appears by name.

    `skip` holds dotted paths, such as those of animated values.
    """
    found = {"type": struct.bl_rna.identifier}
    for prop in settings_of(struct):
        name = path + prop.identifier
        if name in skip or (value := getattr(struct, prop.identifier)) is None:
            continue
        if prop.type == "COLLECTION":
            found[name] = [describe(item) for item in value]
        elif prop.type == "POINTER":
            found[name] = describe(value, skip, f"{name}.") if prop.is_readonly else value.name
        else:
            found[name] = plain(value)
    return found


@contextmanager
def changed(struct: Any, values: dict[str, Any]) -> Iterator[None]:
    """Give the struct these values for the length of the block."""
    before = {name: getattr(struct, name) for name in values}
    try:
        for name, value in values.items():
            setattr(struct, name, value)
        yield
    finally:
        for name, value in before.items():
            setattr(struct, name, value)


def digest(data: Any) -> str:
    return hashlib.sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()[:16]


def copy(source: Any, target: Any, skip: Container[str] = ()) -> None:
    for prop in settings_of(source, skip):
        value = getattr(source, prop.identifier)
        if prop.type == "COLLECTION":
            _copy_items(value, getattr(target, prop.identifier))
        elif not prop.is_readonly:
            setattr(target, prop.identifier, value)
        elif value is not None:
            copy(value, getattr(target, prop.identifier))
    if isinstance(target, bpy.types.CurveMapping):
        target.update()


def _copy_items(source: Any, target: Any) -> None:
    if len(source) and isinstance(source[0], bpy.types.CurveMapPoint):
        while len(target) > len(source):
            target.remove(target[1])
        while len(target) < len(source):
            target.new(0.5, 0.5)
    elif hasattr(target, "clear"):
        target.clear()
        for _ in source:
            target.add()
    for item, twin in zip(source, target, strict=False):
        copy(item, twin)

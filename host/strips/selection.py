"""What Blender offers only as an operator on the selected strips of the open meta."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import bpy

from .. import compat
from ..compat import Scene, Strip


def open_level(scene: Scene) -> Any:
    """The meta that the editor has opened, or else the sequence editor."""
    editor = scene.sequence_editor
    return editor.meta_stack[-1] if editor.meta_stack else editor


def is_at_open_level(strip: Strip) -> bool:
    return compat.container_of(strip) == open_level(strip.id_data)


def disconnect(strip: Strip) -> list[Strip]:
    """Part the strip from those that are selected with it, such as a movie's sound, and return them."""
    if not (compat.CONNECTS_STRIPS and is_at_open_level(strip)):
        return []
    others = compat.connected_to(strip)
    with _selected([strip]):
        bpy.ops.sequencer.disconnect()
    return others


def connect(strip: Strip, others: Sequence[Strip]) -> None:
    if others:
        with _selected([strip, *others]):
            bpy.ops.sequencer.connect(toggle=False)


def unmeta(meta: Strip) -> None:
    meta.id_data.sequence_editor.active_strip = meta
    with compat.editing(meta.id_data):
        bpy.ops.sequencer.meta_separate()


@contextmanager
def _selected(strips: Sequence[Strip]) -> Iterator[None]:
    scene = strips[0].id_data
    before = {strip: strip.select for strip in compat.strips_in(open_level(scene))}
    for strip in before:
        strip.select = strip in strips
    with compat.editing(scene):
        yield
    for strip, was_selected in before.items():
        strip.select = was_selected

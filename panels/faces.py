"""Portraits, and which of the shot's faces each one goes on."""

from pathlib import Path
from typing import Any

import bpy

from ..engine.core.spec.parameters import AUTO
from ..host import compat
from ..host.compat import Context
from ..host.process import runtime, tasks
from ..host.settings import faces
from ..host.strips import shots
from . import common
from .common import Layout


def portrait(layout: Layout, entry: Any, placeholder: str = "Portrait") -> None:
    row = layout.row(align=True)
    row.prop(entry, "portrait", text="", placeholder=placeholder)
    row.context_pointer_set("facecast_face", entry)
    row.menu("FACECAST_MT_portrait", text="", icon="DOWNARROW_HLT")


class FACECAST_MT_portrait(bpy.types.Menu):
    """Take the portrait from an image, or from a frame of another strip"""

    bl_label = "Take Portrait From"

    def draw(self, context: Context) -> None:
        layout: Any = self.layout
        source: Any = shots.active_source(context)
        index = [source.facecast, *source.facecast.more_faces].index(context.facecast_face)
        strips = [strip for strip in compat.all_strips(source.id_data) if not shots.obstacle(strip, False)]
        images = [image for image in bpy.data.images if image.type in ("IMAGE", "UV_TEST")]
        layout.enabled = runtime.is_ready()
        for kind, title, icon, items in (
            ("strip", "A Strip, at the Current Frame", "SEQUENCE", strips),
            ("image", "An Image", "IMAGE_DATA", images),
        ):
            if items:
                layout.label(text=title)
            for item in items:
                operator = layout.operator(
                    "facecast.take_portrait", text=item.name, icon=icon, translate=False
                )
                operator.index = index
                setattr(operator, kind, item.name)


class FACECAST_PT_faces(common.ShotSection):
    bl_label = "Faces"

    def draw(self, context: Context) -> None:
        layout: Any = self.layout
        strip: Any = shots.active_source(context)
        index = common.face_index(strip)
        face = shots.faces_of(strip)[index]
        common.face_tabs(layout, strip)
        row = layout.row(align=True)
        row.operator("facecast.find_faces", icon="VIEWZOOM")
        row.operator("facecast.add_face", icon="ADD")
        if index:
            row.operator("facecast.remove_face", text="", icon="X").index = index
        if not shots.is_own_portrait(strip):
            _choices(layout, face, index, "face", faces.tracks.get(strip.facecast.link.shot, []))
        if path := shots.portrait_of(strip, face):
            _choices(layout, face, index, "portrait_face", faces.sitters.get(path, []))
            _angles(layout, context, path, face.portrait_face)
        layout.operator("facecast.cast_on_same_file", icon="COPYDOWN")


def _angles(layout: Layout, context: Context, path: Path, face: int) -> None:
    if not (path.exists() and runtime.is_ready()):
        return
    tasks.request_refresh(faces.angles_refresh(path, face, path.stat().st_mtime_ns))
    shown, notes = faces.angles.get((path, face), ({}, []))
    grid = layout.grid_flow(columns=2, even_columns=True, row_major=True, align=True)
    for index, (label, is_shown) in enumerate(shown.items()):
        cell = grid.row()
        cell.active = is_shown
        cell.label(text=label, icon="CHECKMARK" if is_shown else "DOT")
        if index == 0:  # The front stands alone, and the rest come in pairs.
            grid.label(text="")
    for note in notes:
        common.paragraph(layout, context, note)


def _choices(layout: Layout, entry: Any, index: int, name: str, choices: list[faces.Choice]) -> None:
    def pick(layout: Layout, number: int, **look: Any) -> None:
        operator = layout.operator("facecast.pick_face", **look)
        operator.index, operator.number, operator.in_portrait = index, number, name != "face"

    chosen, same = getattr(entry, name), entry.same_faces.replace(",", " ").split()
    row = common.labelled(layout, "In the Shot" if name == "face" else "In the Portrait")
    pick(row, 1 if chosen == AUTO else AUTO, text="Auto", depress=chosen == AUTO)
    if chosen != AUTO:
        row.prop(entry, name, text="")
    if name == "face" and same:
        common.labelled(layout, "Also").prop(entry, "same_faces", text="")
    grid = layout.grid_flow(columns=3, even_columns=True, row_major=True)
    for choice in choices:
        cell = grid.column(align=True)
        cell.template_icon(icon_value=faces.icon(Path(choice.thumbnail)), scale=3)
        text = f"{choice.number}: {choice.frames} frames" if name == "face" else str(choice.number)
        pick(cell, choice.number, text=text, depress=chosen == choice.number)
        if name == "face" and choice.number != (chosen or 1):
            operator = cell.operator(
                "facecast.same_person", text="Same Person", depress=str(choice.number) in same
            )
            operator.index, operator.number = index, choice.number


CLASSES = (FACECAST_MT_portrait, FACECAST_PT_faces)

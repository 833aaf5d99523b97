"""Portraits, and which of the shot's faces each one goes on."""

from pathlib import Path
from typing import Any

import bpy

from ..engine.spec.modes import MODES
from ..host import compat
from ..host.compat import Context
from ..host.process import runtime
from ..host.settings import faces
from ..host.strips import shots
from . import common
from .common import Layout


def portrait(layout: Layout, entry: Any, thumbnail: bool = False) -> None:
    path = shots.absolute(entry.portrait)
    if thumbnail and path.is_file():
        layout.box().template_icon(icon_value=faces.icon(path), scale=4)
    row = layout.row(align=True)
    row.prop(entry, "portrait", text="", placeholder="Portrait")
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
        settings = strip.facecast
        row = layout.row(align=True)
        row.operator("facecast.find_faces", icon="VIEWZOOM")
        adding = row.row(align=True)
        adding.enabled = MODES[settings.mode].in_plate
        adding.operator("facecast.add_face", icon="ADD")
        for index, entry in enumerate((settings, *settings.more_faces)):
            box = layout.box()
            if index:
                row = box.row()
                portrait(row, entry)
                row.operator("facecast.remove_face", text="", icon="X", emboss=False).index = index
            _choices(box, entry, index, "face", faces.tracks.get(settings.link.shot, []))
            _choices(
                box, entry, index, "portrait_face", faces.sitters.get(shots.absolute(entry.portrait), [])
            )


def _choices(layout: Layout, entry: Any, index: int, name: str, choices: list[faces.Choice]) -> None:
    column = common.form(layout)
    column.prop(entry, name, text="In the Shot" if name == "face" else "In the Portrait")
    grid = layout.grid_flow(columns=3, even_columns=True, row_major=True)
    for choice in choices:
        cell = grid.column(align=True)
        cell.template_icon(icon_value=faces.icon(Path(choice.thumbnail)), scale=3)
        text = f"{choice.number}: {choice.frames} frames" if name == "face" else str(choice.number)
        operator = cell.operator(
            "facecast.pick_face", text=text, depress=getattr(entry, name) == choice.number
        )
        operator.index, operator.number, operator.in_portrait = index, choice.number, name != "face"


CLASSES = (FACECAST_MT_portrait, FACECAST_PT_faces)

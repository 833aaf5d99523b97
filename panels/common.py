"""Pieces that several panels draw."""

import textwrap
from collections.abc import Iterable
from typing import Any

import bpy

from ..engine.core.catalogue import SPEECH
from ..engine.core.setup import installer
from ..engine.core.spec.parameters import Parameter
from ..host.compat import Context, Strip
from ..host.process import runtime, tasks
from ..host.settings.properties import session, slot
from ..host.strips import shots

Layout = Any
WIDE_TABS = 4
"""So many tabs fit the sidebar with their whole names."""


class Sidebar(bpy.types.Panel):
    bl_space_type = "SEQUENCE_EDITOR"
    bl_region_type = "UI"
    bl_category = "Facecast"


class ShotSection(Sidebar):
    """A folded panel that shows once the active strip is a shot."""

    bl_options = {"DEFAULT_CLOSED"}  # noqa: RUF012

    @classmethod
    def poll(cls, context: Context) -> bool:
        strip = shots.active_source(context)
        return strip is not None and shots.is_shot(strip)


class Advanced(Sidebar):
    """A folded part of the Advanced panel."""

    bl_parent_id = "FACECAST_PT_advanced"
    bl_options = {"DEFAULT_CLOSED"}  # noqa: RUF012


def face_index(strip: Strip) -> int:
    """Which of the shot's faces the sidebar shows."""
    return min(session().face_index, len(strip.facecast.more_faces))


def face_tabs(layout: Layout, strip: Strip) -> None:
    """Draws nothing for a shot with one face."""
    if (count := len(shots.faces_of(strip))) == 1:
        return
    row = layout.row(align=True)
    for index in range(count):
        text = f"Face {index + 1}" if count <= WIDE_TABS else str(index + 1)
        row.operator("facecast.show_face", text=text, depress=index == face_index(strip)).index = index


def parameters(layout: Layout, strip: Strip, rows: Iterable[Parameter]) -> None:
    """The fields of those that apply to the face in view."""
    index = face_index(strip)
    for parameter in (each for each in rows if shots.applies(strip, each, index)):
        layout.prop(*slot(strip, parameter.name, index), text=parameter.label, slider=parameter.keyable)


def form(layout: Layout, keyable: bool = False) -> Layout:
    column = layout.column()
    column.use_property_split, column.use_property_decorate = True, keyable
    return column


def labelled(layout: Layout, text: str) -> Layout:
    """A row for buttons, lined up with the fields of a `form`."""
    split = layout.split(factor=0.4)
    title = split.row()
    title.alignment = "RIGHT"
    title.label(text=text)
    row = split.row(align=True)
    row.use_property_split = False
    return row


def paragraph(layout: Layout, context: Context, text: str, icon: str = "INFO", alert: bool = False) -> None:
    """Wrapped text, since Blender's labels do not wrap."""
    column = layout.column(align=True)
    column.alert, column.scale_y = alert, 0.85
    letters = int(context.region.width / (context.preferences.system.ui_scale or 1) - 80) // 6
    for index, line in enumerate(textwrap.wrap(text, max(letters, 16))):
        column.label(text=line, icon="BLANK1" if index else icon)


def progress(layout: Layout) -> None:
    """The running task, and how many wait for it."""
    task, *waiting = tasks.queue
    row = layout.row(align=True)
    row.progress(factor=task.fraction, type="BAR", text=str(task))
    row.operator("facecast.cancel", text="", icon="X")
    if waiting:
        layout.label(text=f"{len(waiting)} more in the queue", icon="SORTTIME")


def set_up(layout: Layout, context: Context) -> None:
    source = "from this extension's own files" if installer.has_wheels() else "a download of 0.3 to 3 GB"
    paragraph(layout, context, f"Facecast needs its engine: {source}, kept apart from Blender's Python.")
    if not runtime.can_install():
        paragraph(layout, context, "Online access is off.", "ERROR")
        allow_online(layout, context)
    row = layout.row()
    row.scale_y, row.enabled = 1.4, runtime.can_install()
    row.operator("facecast.setup", text="Set Up", icon="IMPORT")


def allow_online(layout: Layout, context: Context) -> None:
    row = layout.row()
    row.enabled = not bpy.app.online_access_override
    row.prop(context.preferences.system, "use_online_access")


def download_model(layout: Layout, context: Context) -> None:
    """Offer FOMM's weights, if the machine has none."""
    tasks.request_refresh(runtime.check_models)
    if not runtime.lacks_fomm:
        return
    row = layout.row()
    row.enabled = bpy.app.online_access
    row.operator(
        "facecast.download_model", text=f"Download FOMM ({runtime.FOMM.megabytes} MB)", icon="IMPORT"
    )
    row.operator_menu_enum("facecast.download_model", "checkpoint", text="Other")
    if runtime.unverified:
        paragraph(
            layout, context, "A download holds FOMM's tensors, but its hash is not a known one.", "ERROR"
        )
        layout.operator("facecast.accept_model")
    paragraph(layout, context, runtime.FOMM.licence)
    if not bpy.app.online_access:
        allow_online(layout, context)


def download_speech_model(layout: Layout, context: Context) -> None:
    """Offer the speech model, if the machine lacks it."""
    tasks.request_refresh(runtime.check_models)
    if not runtime.lacks_speech_model:
        return
    row = layout.row()
    row.enabled = bpy.app.online_access
    row.operator(
        "facecast.download_speech_model", text=f"Download Speech Model ({SPEECH.megabytes} MB)", icon="IMPORT"
    )
    if not bpy.app.online_access:
        allow_online(layout, context)

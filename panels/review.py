"""The one list of what needs attention in the scene, and the folders' upkeep."""

from typing import Any

import bpy

from ..engine.core.spec.ranges import in_words
from ..host import compat
from ..host.compat import Context
from ..host.process import runtime, tasks
from ..host.results import review, storage
from ..host.strips import shots
from . import common
from .common import Layout

MOST_RANGES = 6


class FACECAST_PT_review(common.Sidebar):
    bl_label = "All Shots"
    bl_options = {"DEFAULT_CLOSED"}  # noqa: RUF012

    @classmethod
    def poll(cls, context: Context) -> bool:
        return runtime.is_ready() and bool(shots.shots_in(compat.edit_scene(context)))

    def draw_header_preset(self, context: Context) -> None:
        due = sum(found.is_due for _, found in review.of_scene(compat.edit_scene(context)))
        layout: Any = self.layout
        row = layout.row()
        row.enabled, row.emboss = bool(due), "NORMAL"
        row.operator("facecast.render_all", text=f"Render All ({due})" if due else "Render All")

    def draw(self, context: Context) -> None:
        layout: Any = self.layout
        listed = [
            (strip, found)
            for strip, found in review.of_scene(compat.edit_scene(context))
            if found.state != review.UP_TO_DATE
            or found.exposed
            or found.blurred
            or found.others
            or found.painted
        ]
        if not listed:
            layout.label(text="Every shot is up to date", icon="CHECKMARK")
        for strip, found in listed:
            column = layout.column(align=True)
            row = column.row()
            row.alert, row.alignment = found.state != review.UP_TO_DATE, "LEFT"
            text, icon = f"{strip.name}: {found.state}", "ERROR" if row.alert else "CHECKMARK"
            row.operator(
                "facecast.go_to_frame", text=text, icon=icon, emboss=False, translate=False
            ).frame = found.start
            if found.reason:
                common.paragraph(column, context, found.reason, "BLANK1")
            _ranges(column, "Real face", found.exposed, alert=True)
            _ranges(column, "Blurred", found.blurred, alert=True)
            _ranges(column, "Other faces", found.others)
            _ranges(column, "Painted", found.painted)


def _ranges(layout: Layout, title: str, ranges: list[range], alert: bool = False) -> None:
    if not ranges:
        return
    split = layout.split(factor=0.35, align=True)
    split.label(text=title)
    grid = split.grid_flow(columns=2, align=True, row_major=True)
    grid.alert = alert
    for frames in ranges[:MOST_RANGES]:
        grid.operator("facecast.go_to_frame", text=in_words(frames)).frame = frames.start
    if ranges[MOST_RANGES:]:
        grid.label(text=f"{len(ranges) - MOST_RANGES} more")


class FACECAST_PT_storage(common.Advanced):
    bl_label = "Disk Space"

    @classmethod
    def poll(cls, context: Context) -> bool:
        return runtime.is_ready() and bool(bpy.data.filepath)

    def draw(self, context: Context) -> None:
        layout: Any = self.layout
        tasks.request_refresh(storage.measure)
        if unused := storage.unused:
            layout.label(text=f"{unused.versions} unused render(s): {unused.room}")
        layout.operator("facecast.clean_up", icon="TRASH")
        if unused and unused.spared:
            layout.label(text=f"{len(unused.spared)} more: unfinished, or in a missing file")
            layout.operator("facecast.clean_up", text="Delete These Too").everything = True

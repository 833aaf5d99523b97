"""The main panel: portrait, model and mode, preview and render."""

from typing import Any

import bpy

from ..engine.spec.models import NETWORKS
from ..host.compat import Context, Strip
from ..host.process import runtime, tasks
from ..host.results import preview, result_strips
from ..host.settings import presets, properties
from ..host.strips import shots
from . import common, faces
from .common import Layout

MOST_LOST_RANGES = 6


class FACECAST_MT_presets(bpy.types.Menu):
    """Presets of the Motion, Mask and Blend settings"""

    bl_label = "Presets"

    def draw(self, context: Context) -> None:
        layout: Any = self.layout
        saved = presets.saved()
        for name in presets.BUILT_IN | saved:
            layout.operator("facecast.apply_preset", text=name, translate=False).name = name
        layout.separator()
        layout.operator("facecast.save_preset", text="Save Preset...", icon="ADD")
        for name in saved:
            layout.operator("facecast.remove_preset", text=f"Remove {name}", icon="REMOVE").name = name


class FACECAST_PT_shot(common.Sidebar):
    bl_label = "Facecast"

    def draw(self, context: Context) -> None:
        layout: Any = self.layout
        if not runtime.is_ready():
            if tasks.queue:
                common.progress(layout)
            else:
                common.set_up(layout, context)
            layout.separator()
        strip = shots.active_source(context)
        reason = shots.obstacle(strip, needs_portrait=False) if strip else shots.WRONG_STRIP
        if reason:
            common.paragraph(layout, context, reason)
        else:
            _settings(layout, context, strip)
            _actions(layout, context, strip)
            _result(layout, context, strip)
        if tasks.queue and reason and runtime.is_ready():
            common.progress(layout)


def _settings(layout: Layout, context: Context, strip: Strip) -> None:
    settings = strip.facecast
    layout.label(text=strip.name, icon="SEQUENCE", translate=False)
    faces.portrait(layout, settings, thumbnail=True)
    if not settings.portrait:
        return
    column = common.form(layout)
    column.prop(settings, "mode")
    column.prop(settings, "model")
    if settings.model in NETWORKS:
        column.prop(settings, "checkpoint")
    if settings.model == runtime.FOMM.model and not settings.checkpoint and runtime.is_ready():
        common.download_model(layout, context)
    row = layout.row(align=True)
    row.menu("FACECAST_MT_presets", icon="PRESET")
    row.operator("facecast.copy_to_selected", icon="COPYDOWN")


def _actions(layout: Layout, context: Context, strip: Strip) -> None:
    reason = shots.obstacle(strip)
    previewing = preview.following is not None and preview.following.shot == strip.facecast.link.shot
    count = sum(map(shots.is_shot, shots.selected_sources(context)))
    row = layout.row(align=True)
    row.scale_y, row.enabled = 1.4, runtime.is_ready() and not reason
    toggle = "facecast.end_preview" if previewing else "facecast.preview"
    row.operator(toggle, text="Preview", icon="HIDE_OFF", depress=previewing)
    row.operator(
        "facecast.render", text=f"Render {count} Shots" if count > 1 else "Render", icon="RENDER_ANIMATION"
    )
    if previewing:
        common.form(layout).prop(properties.session(), "overlay")
    if tasks.queue and runtime.is_ready():
        common.progress(layout)
    elif previewing:  # The sliders below must not move each time that one of them starts a preview.
        layout.progress(factor=0, type="BAR", text="Following the playhead")
    if reason:
        common.paragraph(layout, context, reason, alert=bool(strip.facecast.portrait))
    elif previewing and preview.error:
        common.paragraph(layout, context, preview.error, "ERROR", alert=True)


def _result(layout: Layout, context: Context, strip: Strip) -> None:
    for composite in shots.results_of(strip, shots.COMPOSITE)[:1]:
        row = layout.row()
        row.alert = result_strips.is_stale(strip, composite)
        state, icon = ("out of date", "ERROR") if row.alert else ("up to date", "CHECKMARK")
        row.label(text=f"The result is {state}", icon=icon)
        if lost := result_strips.lost_frames(strip, composite):
            common.paragraph(
                layout, context, f"The face was lost on {sum(map(len, lost))} frames:", "GHOST_ENABLED"
            )
            grid = layout.grid_flow(columns=3, align=True, row_major=True)
            for frames in lost[:MOST_LOST_RANGES]:
                text = f"{frames[0]}-{frames[-1]}" if len(frames) > 1 else str(frames[0])
                grid.operator("facecast.go_to_frame", text=text).frame = frames[0]
            if len(lost) > MOST_LOST_RANGES:
                layout.label(text=f"and {len(lost) - MOST_LOST_RANGES} more ranges, listed in shot.json")


CLASSES = (FACECAST_MT_presets, FACECAST_PT_shot)

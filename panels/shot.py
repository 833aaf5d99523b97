"""The main panel. It is a few rows high, since the stock Video Editing layout has room for no more."""

from typing import Any

from ..engine.core.spec.modes import MODES
from ..host.compat import Context, Strip
from ..host.process import runtime, tasks
from ..host.results import preview, rendered, result_strips, review
from ..host.settings import properties
from ..host.settings.faces import icon
from ..host.strips import links, shots
from . import common, direct, faces
from .common import Layout


class FACECAST_PT_shot(common.Sidebar):
    bl_label = "Facecast"
    bl_options = {"HIDE_HEADER"}  # noqa: RUF012

    def draw(self, context: Context) -> None:
        layout: Any = self.layout
        if not runtime.is_ready():
            if tasks.queue:
                common.progress(layout)
            else:
                common.set_up(layout, context)
            layout.separator()
        strip = shots.active_source(context) or shots.active_strip(context)
        reason = shots.obstacle(strip, needs_portrait=False) if strip else shots.WRONG_STRIP
        if reason:
            common.paragraph(layout, context, reason)
        else:
            _settings(layout, context, strip)
            _actions(layout, context, strip)
            _result(layout, context, strip)
            for note in _notes(strip):
                common.paragraph(layout, context, note)
        if tasks.queue and reason and runtime.is_ready():
            common.progress(layout)


def draw_in_header(header: Any, context: Context) -> None:
    """Preview and Render, which stay in reach here however far the sidebar is scrolled."""
    strip = shots.active_source(context)
    if strip and shots.is_shot(strip) and context.space_data.view_type != "PREVIEW":
        _buttons(header.layout.row(align=True), context, strip)


def _settings(layout: Layout, context: Context, strip: Strip) -> None:
    settings = strip.facecast
    mode, face = MODES[settings.mode], shots.faces_of(strip)[common.face_index(strip)]
    common.face_tabs(layout, strip)
    row = layout.row()
    if (path := shots.portrait_of(strip, face)) and path.is_file():
        row.template_icon(icon_value=icon(path), scale=3)
    column = row.column(align=True)
    column.prop(settings, "mode", text="")
    if mode.has_portrait:
        placeholder = "Its own face" if shots.has_own_face(strip) else "Portrait"
        faces.portrait(column, face if mode.in_plate else settings, placeholder)
    direct.performance_field(column, strip)
    direct.performance_details(layout, context, strip)


def _notes(strip: Strip) -> list[str]:
    if preview.follows(strip):
        return preview.notes
    results = filter(None, map(rendered.of, links.results_of(strip, links.COMPOSITE)))
    return next((made.notes for made in results), [])


def _buttons(row: Layout, context: Context, strip: Strip) -> None:
    previewing, count = preview.follows(strip), sum(map(shots.is_shot, shots.selected_sources(context)))
    row.enabled = runtime.is_ready() and not shots.obstacle(strip)
    toggle = "facecast.end_preview" if previewing else "facecast.preview"
    row.operator(toggle, text="Preview", icon="HIDE_OFF", depress=previewing)
    text = f"Render {count} Shots" if count > 1 else "Render"
    row.operator("facecast.render", text=text, icon="RENDER_ANIMATION")


def _actions(layout: Layout, context: Context, strip: Strip) -> None:
    row, previewing = layout.row(align=True), preview.follows(strip)
    row.scale_y = 1.2
    _buttons(row, context, strip)
    if previewing:
        _preview(layout, strip)
    elif tasks.queue and runtime.is_ready():
        common.progress(layout)
    if reason := shots.obstacle(strip):
        common.paragraph(layout, context, reason, alert=shots.is_shot(strip))
    elif previewing and preview.error:
        common.paragraph(layout, context, preview.error, "ERROR", alert=True)


def _preview(layout: Layout, strip: Strip) -> None:
    """Two rows whatever it is doing, so that the sliders below stay still."""
    column, (ready, whole) = layout.column(align=True), preview.progress(strip)
    row = column.row(align=True)
    row.operator("facecast.loop", text="", icon="PAUSE" if tasks.is_playing() else "PLAY")
    if tasks.queue and tasks.queue[0].status.total:
        row.progress(factor=tasks.queue[0].fraction, type="BAR", text=str(tasks.queue[0]))
    else:
        row.progress(factor=ready / whole, type="BAR", text=f"{ready} of {whole} frames ready")
    row = column.row(align=True)
    row.prop(properties.session(), "wipe", slider=True)
    row.prop(properties.session(), "overlay", text="", icon="OVERLAY")


def _result(layout: Layout, context: Context, strip: Strip) -> None:
    found = review.of(strip)
    if found.state == review.ORIGINAL:
        layout.prop(strip.facecast, "use_original", text="Export the original")
    if found.state in (review.NOT_RENDERED, review.ORIGINAL):
        return
    row = layout.row(align=True)
    state = row.row()
    state.alert = found.state != review.UP_TO_DATE
    state.label(text=found.state.capitalize(), icon="ERROR" if state.alert else "CHECKMARK")
    if links.shot_strip(strip):
        row.operator("facecast.show_keyframes", text="", icon="GRAPH")
        row.operator("facecast.show_source", text="", icon="USER", depress=result_strips.is_uncovered(strip))
        row.operator("facecast.restore", text="", icon="RECOVER_LAST")
        row.operator("facecast.revert", text="Original", icon="LOOP_BACK")
    if found.reason:
        common.paragraph(layout, context, found.reason, "BLANK1")


CLASSES = (FACECAST_PT_shot,)

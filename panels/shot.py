"""The main panel. It is a few rows high, since the stock Video Editing layout has room for no more."""

from typing import Any

from ..engine.core.spec.modes import MODES
from ..host.compat import Context, Strip
from ..host.process import runtime, tasks
from ..host.results import preview, rendered, review
from ..host.settings import properties
from ..host.settings.faces import icon
from ..host.strips import hiding, links, shots
from . import common, faces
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
            _settings(layout, strip)
            _actions(layout, context, strip)
            _result(layout, strip)
            for note in _notes(strip):
                common.paragraph(layout, context, note)
        if tasks.queue and reason and runtime.is_ready():
            common.progress(layout)


def _settings(layout: Layout, strip: Strip) -> None:
    settings = strip.facecast
    row = layout.row()
    if (path := shots.portrait_of(strip, settings)) and path.is_file():
        row.template_icon(icon_value=icon(path), scale=2)
    column = row.column(align=True)
    field = column.row(align=True)
    field.active = MODES[settings.mode].has_portrait
    faces.portrait(field, settings, "Its own face" if shots.has_own_face(strip) else "Portrait")
    column.prop(settings, "mode", text="")


def _is_previewing(strip: Strip) -> bool:
    return preview.following is not None and preview.following.pair == strip.facecast.link.pair


def _notes(strip: Strip) -> list[str]:
    if _is_previewing(strip):
        return preview.notes
    results = filter(None, map(rendered.of, links.results_of(strip, links.COMPOSITE)))
    return next((made.notes for made in results), [])


def _actions(layout: Layout, context: Context, strip: Strip) -> None:
    reason = shots.obstacle(strip)
    previewing = _is_previewing(strip)
    count = sum(map(shots.is_shot, shots.selected_sources(context)))
    row = layout.row(align=True)
    row.scale_y, row.enabled = 1.2, runtime.is_ready() and not reason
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
        common.paragraph(layout, context, reason, alert=shots.is_shot(strip))
    elif previewing and preview.error:
        common.paragraph(layout, context, preview.error, "ERROR", alert=True)


def _result(layout: Layout, strip: Strip) -> None:
    found, is_hidden = review.of(strip), hiding.is_hidden(strip)
    if not links.results_of(strip, links.COMPOSITE) and hiding.BLACK not in strip.modifiers:
        return
    row = layout.row(align=True)
    state = row.row()
    state.alert = found.state != review.UP_TO_DATE
    state.label(text=f"The result is {found.state}", icon="ERROR" if state.alert else "CHECKMARK")
    row.operator("facecast.show_source", text="", icon="USER", depress=not is_hidden)
    row.operator("facecast.restore", text="", icon="RECOVER_LAST")


CLASSES = (FACECAST_PT_shot,)

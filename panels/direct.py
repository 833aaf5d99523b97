"""The controls, the voice or other take, and the bake."""

from typing import Any

from ..engine.core.spec.parameters import AUTO, DIRECT
from ..host.compat import Context, Strip
from ..host.process import runtime
from ..host.settings import baking, presets
from ..host.strips import performance, shots, sound
from . import common
from .common import Layout


class FACECAST_PT_direct(common.ShotSection):
    bl_label = "Direct"

    def draw(self, context: Context) -> None:
        layout: Any = self.layout
        strip: Any = shots.active_source(context)
        if not shots.takes_direction(strip):
            common.paragraph(layout, context, shots.UNDIRECTED)
        column = common.form(layout, keyable=True)
        column.active = shots.takes_direction(strip)
        _performance(column, context, strip)
        sliders = column.column(align=True)
        for parameter in (parameter for parameter in DIRECT if parameter.keyable):
            row = sliders.row(align=True)
            row.active = shots.applies(strip, parameter)
            row.prop(*presets.slot(strip, parameter.name), slider=True)
        _bake(layout, context, strip)


def _performance(layout: Layout, context: Context, strip: Strip) -> None:
    settings, performer = strip.facecast, shots.performer(strip)
    layout.prop(settings, "performance", placeholder="Sound or other take")
    if performer is None:
        return
    if not performance.is_beside(strip):
        common.paragraph(layout, context, f"Move {performer.name} over or under this strip.", "ERROR")
    if not sound.is_sound(performer):
        layout.prop(settings, "performance_parts")
        row, is_auto = common.labelled(layout, "Take's Face"), settings.performance_face == AUTO
        operator = row.operator("facecast.pick_face", text="Auto", depress=is_auto)
        operator.number, operator.in_take = 1 if is_auto else AUTO, True
        if not is_auto:
            row.prop(settings, "performance_face", text="")
    elif runtime.is_ready():
        common.download_speech_model(layout, context)


def _bake(layout: Layout, context: Context, strip: Strip) -> None:
    is_baked, is_whole = strip.facecast.baked, baking.is_whole(strip)
    if is_baked and not is_whole:
        common.paragraph(
            layout, context, "The cut has grown, and its new frames hold still.", "ERROR", alert=True
        )
    row = layout.row(align=True)
    row.enabled = runtime.is_ready() and shots.takes_direction(strip) and not shots.obstacle(strip)
    if not is_whole:
        row.operator(
            "facecast.bake", text="Bake the Rest" if is_baked else "Bake Performance", icon="KEYINGSET"
        )
    if is_baked:
        row.operator("facecast.unbake", icon="LOOP_BACK")

"""The controls, the voice or other take, and the bake."""

from typing import Any

from ..engine.core.spec.parameters import AUTO, DIRECT, PARAMETERS
from ..host.compat import Context, Strip
from ..host.process import runtime
from ..host.settings import baking
from ..host.settings.properties import MOST_FACES
from ..host.strips import performance, shots, sound
from . import common
from .common import Layout


class FACECAST_PT_direct(common.ShotSection):
    bl_label = "Direct"

    def draw(self, context: Context) -> None:
        layout: Any = self.layout
        strip: Any = shots.active_source(context)
        index = common.face_index(strip)
        common.face_tabs(layout, strip)
        if not shots.takes_direction(strip):
            common.paragraph(layout, context, shots.UNDIRECTED)
        elif index >= MOST_FACES:
            common.paragraph(layout, context, f"Only the first {MOST_FACES} faces have sliders.")
        else:
            sliders = common.form(layout, keyable=True).column(align=True)
            common.parameters(sliders, strip, (parameter for parameter in DIRECT if parameter.keyable))
            _bake(layout, strip, index)


def performance_field(layout: Layout, strip: Strip) -> None:
    face = shots.faces_of(strip)[common.face_index(strip)]
    if shots.takes_direction(strip):
        layout.prop(face, "performance", text="", icon="SPEAKER", placeholder="Voice or other take")


def performance_details(layout: Layout, context: Context, strip: Strip) -> None:
    index = common.face_index(strip)
    face = shots.faces_of(strip)[index]
    if (performer := shots.performer(strip, face)) is None:
        return
    if not performance.is_beside(strip, performer):
        common.paragraph(layout, context, f"Move {performer.name} over or under this strip.", "ERROR")
    if not sound.is_sound(performer):
        common.parameters(common.form(layout), strip, [PARAMETERS["performance_parts"]])
        row, is_auto = common.labelled(layout, "Take's Face"), face.performance_face == AUTO
        operator = row.operator("facecast.pick_face", text="Auto", depress=is_auto)
        operator.index, operator.number, operator.in_take = index, 1 if is_auto else AUTO, True
        if not is_auto:
            row.prop(face, "performance_face", text="")
    elif runtime.is_ready():
        common.download_speech_model(layout, context)


def _bake(layout: Layout, strip: Strip, index: int) -> None:
    row = layout.row(align=True)
    row.enabled = runtime.is_ready() and not shots.obstacle(strip)
    row.operator("facecast.ask_bake", text="Bake to Keyframes...", icon="KEYINGSET").index = index
    if baking.baked_controls(strip, index):
        row.operator("facecast.unbake", icon="LOOP_BACK").index = index
    row.operator("facecast.show_keyframes", text="", icon="GRAPH")

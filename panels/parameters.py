"""The few settings that most shots need, and the presets."""

from typing import Any

import bpy

from ..engine.core.spec.modes import MODES
from ..engine.core.spec.parameters import PARAMETERS
from ..host.compat import Context
from ..host.settings import presets
from ..host.settings.properties import MOST_FACES
from ..host.strips import shots
from . import common

COMMON = ("opacity", "expression", "likeness", "shape", "hull_shrink", "feather", "keep_occluders", "holdout")
"""The rest are under Advanced."""


class FACECAST_MT_presets(bpy.types.Menu):
    """Presets of the Motion, Mask and Blend settings"""

    bl_label = "Presets"

    def draw(self, context: Context) -> None:
        layout: Any = self.layout
        saved, index = presets.saved(), common.face_index(shots.active_source(context))
        for name in presets.BUILT_IN | saved:
            operator = layout.operator("facecast.apply_preset", text=name, translate=False)
            operator.name, operator.index = name, index
        layout.separator()
        layout.operator("facecast.save_preset", text="Save Preset...", icon="ADD").index = index
        for name in saved:
            layout.operator("facecast.remove_preset", text=f"Remove {name}", icon="REMOVE").name = name


class FACECAST_PT_adjust(common.ShotSection):
    bl_label = "Adjust"

    def draw(self, context: Context) -> None:
        layout: Any = self.layout
        strip: Any = shots.active_source(context)
        common.face_tabs(layout, strip)
        if 0 < (index := common.face_index(strip)) < MOST_FACES:
            icon = "CHECKBOX_HLT" if shots.faces_of(strip)[index].own_settings else "CHECKBOX_DEHLT"
            layout.operator("facecast.own_settings", icon=icon).index = index
        common.parameters(common.form(layout, keyable=True), strip, map(PARAMETERS.__getitem__, COMMON))
        row = layout.row(align=True)
        if MODES[strip.facecast.mode].has_portrait:
            row.menu("FACECAST_MT_presets", icon="PRESET")
        row.operator("facecast.copy_to_selected", icon="COPYDOWN")


CLASSES = (FACECAST_MT_presets, FACECAST_PT_adjust)

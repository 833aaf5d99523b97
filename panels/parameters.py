"""The folded panels: one for each group of the parameter table, and Output."""

from typing import Any

import bpy

from ..engine.spec.parameters import TABLE
from ..host.compat import Context
from ..host.results import result_strips
from ..host.settings import presets
from ..host.strips import shots
from . import common


class Group(common.ShotSection):
    def draw(self, context: Context) -> None:
        strip: Any = shots.active_source(context)
        settings, column = strip.facecast, common.form(self.layout, keyable=True)
        for parameter in (parameter for parameter in TABLE if parameter.group == self.bl_label):
            row = column.row(align=True)
            row.active = parameter.applies(settings.mode, settings.model)
            row.prop(*presets.slot(strip, parameter.name))
            if parameter.name == "reference":
                column.operator("facecast.set_reference", icon="TIME")


class FACECAST_PT_motion(Group):
    bl_label = "Motion"


class FACECAST_PT_mask(Group):
    bl_label = "Mask"


class FACECAST_PT_blend(Group):
    bl_label = "Blend"


class FACECAST_PT_output(common.ShotSection):
    bl_label = "Output"

    def draw(self, context: Context) -> None:
        layout: Any = self.layout
        strip: Any = shots.active_source(context)
        column = common.form(layout)
        column.prop(strip.facecast, "output")
        column.prop(strip.facecast, "handles")
        if not bpy.data.filepath and strip.facecast.output.startswith("//"):
            common.paragraph(layout, context, "Until the file is saved, frames go in Facecast's own folder.")
        composites = shots.results_of(strip, shots.COMPOSITE)
        column = layout.column()
        column.enabled = bool(composites)
        column.label(text="Mask the Selected Strips With")
        row = column.row(align=True)
        for role in result_strips.MATTES:
            row.operator("facecast.use_mask", text=role.title()).role = role
        opener = column.operator("wm.path_open", text="Open Folder", icon="FILE_FOLDER")
        opener.filepath = str(result_strips.folder_of(composites[0])) if composites else ""


CLASSES = (FACECAST_PT_motion, FACECAST_PT_mask, FACECAST_PT_blend, FACECAST_PT_output)

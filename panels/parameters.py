"""The folded panels: one for each group of the parameter table, and Output."""

from typing import Any

import bpy

from ..engine.core.spec.models import NETWORKS
from ..engine.core.spec.modes import MODES
from ..engine.core.spec.parameters import AUTO, TABLE
from ..host.compat import Context
from ..host.process import runtime
from ..host.results import rendered, result_strips
from ..host.settings import presets
from ..host.strips import links, shots
from . import common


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


class FACECAST_PT_model(common.ShotSection):
    bl_label = "Model and Presets"

    def draw(self, context: Context) -> None:
        layout: Any = self.layout
        strip: Any = shots.active_source(context)
        settings, column = strip.facecast, common.form(layout)
        column.active = MODES[settings.mode].has_portrait
        column.prop(settings, "model")
        if settings.model in NETWORKS:
            column.prop(settings, "checkpoint")
        if shots.model_of(strip) == runtime.FOMM.model and not settings.checkpoint and runtime.is_ready():
            common.download_model(layout, context)
        row = layout.row(align=True)
        row.menu("FACECAST_MT_presets", icon="PRESET")
        row.operator("facecast.copy_to_selected", icon="COPYDOWN")


class Group(common.ShotSection):
    def draw(self, context: Context) -> None:
        strip: Any = shots.active_source(context)
        settings, column = strip.facecast, common.form(self.layout, keyable=True)
        for parameter in (parameter for parameter in TABLE if parameter.group == self.bl_label):
            if parameter.name == "reference":
                row = common.labelled(column, parameter.label)
                row.operator(
                    "facecast.set_reference", text="Auto", depress=settings.reference == AUTO
                ).auto = True
                if settings.reference != AUTO:
                    row.prop(settings, "reference", text="")
                row.operator("facecast.set_reference", text="", icon="TIME")
                continue
            row = column.row(align=True)
            row.active = shots.applies(strip, parameter)
            row.prop(*presets.slot(strip, parameter.name))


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
        icon = "CHECKBOX_HLT" if strip.facecast.mask_strips else "CHECKBOX_DEHLT"
        common.labelled(layout, "").operator("facecast.mask_strips", icon=icon)
        if not bpy.data.filepath and strip.facecast.output.startswith("//"):
            common.paragraph(layout, context, "Until the file is saved, frames go in Facecast's own folder.")
        composites = links.results_of(strip, links.COMPOSITE)
        column = layout.column()
        column.enabled = bool(composites)
        column.label(text="Mask the Selected Strips With")
        row = column.row(align=True)
        for role in result_strips.MATTES:
            row.operator("facecast.use_mask", text=role.title()).role = role
        opener = column.operator("wm.path_open", text="Open Folder", icon="FILE_FOLDER")
        opener.filepath = str(rendered.version_folder(composites[0])) if composites else ""


CLASSES = (
    FACECAST_MT_presets,
    FACECAST_PT_model,
    FACECAST_PT_motion,
    FACECAST_PT_mask,
    FACECAST_PT_blend,
    FACECAST_PT_output,
)

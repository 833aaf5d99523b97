"""What few shots need: the model, the rest of the parameter table, and the output."""

from typing import Any

import bpy

from ..engine.core.spec.models import NETWORKS
from ..engine.core.spec.modes import MODES
from ..engine.core.spec.parameters import AUTO, TABLE, Parameter
from ..host.compat import Context, Strip
from ..host.process import runtime
from ..host.results import rendered
from ..host.settings.properties import MATTE_ITEMS
from ..host.strips import links, shots
from . import common
from .parameters import COMMON


class FACECAST_PT_advanced(common.Sidebar):
    bl_label = "Advanced"
    bl_options = {"DEFAULT_CLOSED"}  # noqa: RUF012

    @classmethod
    def poll(cls, context: Context) -> bool:
        return runtime.is_ready() or common.ShotSection.poll(context)

    def draw(self, context: Context) -> None:
        if common.ShotSection.poll(context):
            common.face_tabs(self.layout, shots.active_source(context))


class FACECAST_PT_model(common.Advanced):
    bl_label = "Model"

    @classmethod
    def poll(cls, context: Context) -> bool:
        strip: Any = shots.active_source(context)
        return common.ShotSection.poll(context) and MODES[strip.facecast.mode].has_portrait

    def draw(self, context: Context) -> None:
        layout: Any = self.layout
        strip: Any = shots.active_source(context)
        settings, column = strip.facecast, common.form(layout)
        column.prop(settings, "model")
        if settings.model in NETWORKS:
            column.prop(settings, "checkpoint")
        if settings.model == runtime.FOMM.model and not settings.checkpoint and runtime.is_ready():
            common.download_model(layout, context)


def _rows(strip: Strip, group: str) -> list[Parameter]:
    return [
        row for row in TABLE if row.group == group and row.name not in COMMON and shots.applies(strip, row)
    ]


class Group(common.Advanced):
    """The parameters of the group that it is named after."""

    @classmethod
    def poll(cls, context: Context) -> bool:
        return common.ShotSection.poll(context) and bool(_rows(shots.active_source(context), cls.bl_label))

    def draw(self, context: Context) -> None:
        strip: Any = shots.active_source(context)
        settings, column = strip.facecast, common.form(self.layout, keyable=True)
        for parameter in _rows(strip, self.bl_label):
            if parameter.name != "reference":
                common.parameters(column, strip, [parameter])
            elif common.face_index(strip) == 0 and not shots.is_own_portrait(strip):
                row, is_auto = common.labelled(column, parameter.label), settings.reference == AUTO
                row.operator("facecast.set_reference", text="Auto", depress=is_auto).auto = True
                if not is_auto:
                    row.prop(settings, "reference", text="")
                row.operator("facecast.set_reference", text="", icon="TIME")


class FACECAST_PT_motion(Group):
    bl_label = "Motion"


class FACECAST_PT_mask(Group):
    bl_label = "Mask"


class FACECAST_PT_blend(Group):
    bl_label = "Blend"


class FACECAST_PT_output(common.Advanced):
    bl_label = "Output"

    @classmethod
    def poll(cls, context: Context) -> bool:
        return common.ShotSection.poll(context)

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
        for composite in links.results_of(strip, links.COMPOSITE)[:1]:
            layout.label(text="Mask the Selected Strips With")
            row = layout.row(align=True)
            for role, label, _ in MATTE_ITEMS:
                row.operator("facecast.use_mask", text=label).role = role
            opener = layout.operator("wm.path_open", text="Open Folder", icon="FILE_FOLDER")
            opener.filepath = str(rendered.version_folder(composite))


CLASSES = (
    FACECAST_PT_advanced,
    FACECAST_PT_model,
    FACECAST_PT_motion,
    FACECAST_PT_mask,
    FACECAST_PT_blend,
    FACECAST_PT_output,
)

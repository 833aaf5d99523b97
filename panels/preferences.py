# mypy: disable-error-code="valid-type"
"""The extension's preferences."""

import textwrap
from typing import Any

import bpy
from bpy.props import EnumProperty, StringProperty

from ..engine.core.spec.parameters import DEVICES
from ..host.compat import Context
from ..host.process import runtime, tasks
from ..host.settings.properties import MODEL_ITEMS
from . import common

LINE_LETTERS = 70


class Preferences(bpy.types.AddonPreferences):
    bl_idname = runtime.PACKAGE

    device: EnumProperty(
        name="Device",
        description="Where the engine computes. Auto takes the GPU if it gives the CPU's picture, and sooner",
        items=[(device, device.title() if device == "auto" else device.upper(), "") for device in DEVICES],
    )
    model: EnumProperty(name="Model for New Shots", items=MODEL_ITEMS)
    python: StringProperty(
        name="Own Python",
        description="An interpreter that already has the engine's dependencies, to use in place of Set Up's. "
        "FACECAST_PYTHON overrides it",
        subtype="FILE_PATH",
    )

    def draw(self, context: Context) -> None:
        layout: Any = self.layout
        column = common.form(layout)
        for name in ("device", "model", "python"):
            column.prop(self, name)
        box = layout.box()
        if tasks.queue:
            common.progress(box)
        elif not runtime.is_ready():
            common.set_up(box, context)
        else:
            tasks.request_refresh(runtime.refresh)
            lines = box.column(align=True)
            for name, fact in runtime.facts.items():
                split = lines.split(factor=0.25)
                split.label(text=name)
                column = split.column(align=True)
                for line in textwrap.wrap(fact, LINE_LETTERS):
                    column.label(text=line, translate=False)
            row = box.row()
            row.operator("facecast.check", icon="FILE_REFRESH")
            if not runtime.own_python():
                row.operator("facecast.setup", text="Set Up Again", icon="IMPORT")
            common.download_model(box, context)
            common.download_speech_model(box, context)
        if runtime.environment_folder().exists() and not tasks.queue:
            box.operator("facecast.remove_runtime", icon="TRASH")

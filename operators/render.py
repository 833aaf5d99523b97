# mypy: disable-error-code="valid-type"
"""Rendering and previewing."""

from typing import Any

import bpy
from bpy.props import IntProperty, StringProperty

from ..host import compat
from ..host.compat import Context
from ..host.process.tasks import Steps
from ..host.results import preview, rendering
from ..host.strips import shots
from .base import ShotOperator, TaskOperator, chosen

STRIP = StringProperty(name="Strip", description="The source strip's name", options={"SKIP_SAVE"})


class Render(TaskOperator):
    """Render the selected shots and add the results above them. Frames that are up to date are kept"""

    bl_idname = "facecast.render"
    bl_label = "Facecast Render"
    bl_options = {"UNDO"}  # noqa: RUF012
    strip: STRIP

    def steps(self, context: Context) -> Steps[str]:
        names = [self.strip] if self.strip else _selected(context) or [""]
        return _render([shots.claim(chosen(context, name)) for name in names])

    def invoke(self, context: Context, event: Any) -> Any:
        selected = _selected(context)
        if self.strip or len(selected) < 2:
            return super().invoke(context, event)
        # Each shot queues by itself, so that each is one undo step and one failure spares the rest.
        operators: Any = bpy.ops
        for name in selected:
            try:
                operators.facecast.render("INVOKE_DEFAULT", strip=name)
            except RuntimeError as error:
                self.report({"ERROR"}, str(error).removeprefix("Error: ").strip())
        return {"CANCELLED"}


def _selected(context: Context) -> list[str]:
    return [strip.name for strip in shots.selected_sources(context) if shots.is_shot(strip)]


def _render(handles: list[shots.Handle]) -> Steps[str]:
    lines = []
    for handle in handles:
        lines.append((yield from rendering.render(handle)))
    return "; ".join(lines)


class Preview(TaskOperator):
    """Show the current frame's result, and keep it up to date as you move the playhead or a setting"""

    bl_idname = "facecast.preview"
    bl_label = "Facecast Preview"
    strip: STRIP

    def steps(self, context: Context) -> Steps[None]:
        return preview.show(shots.claim(chosen(context, self.strip)))


class EndPreview(bpy.types.Operator):
    """Stop previewing"""

    bl_idname = "facecast.end_preview"
    bl_label = "End Preview"

    def execute(self, context: Context) -> Any:
        preview.end()
        return {"FINISHED"}


class SetReference(ShotOperator):
    """Make the current frame the reference: the one in which the actor looks most like the portrait"""

    bl_idname = "facecast.set_reference"
    bl_label = "Use Current Frame as Reference"

    def execute(self, context: Context) -> Any:
        strip = chosen(context)
        time, frame = compat.timing(strip), strip.id_data.frame_current
        if frame not in time.shown:
            self.report({"ERROR"}, f"{strip.name} is not at the current frame: move the playhead onto it")
            return {"CANCELLED"}
        strip.facecast.reference = max(frame - time.origin, 0) + 1
        return {"FINISHED"}


class GoToFrame(bpy.types.Operator):
    """Move the playhead to these frames"""

    bl_idname = "facecast.go_to_frame"
    bl_label = "Go to Frame"
    frame: IntProperty()

    def execute(self, context: Context) -> Any:
        compat.edit_scene(context).frame_current = self.frame
        return {"FINISHED"}


CLASSES = (Render, Preview, EndPreview, SetReference, GoToFrame)

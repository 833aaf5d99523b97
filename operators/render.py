# mypy: disable-error-code="valid-type"
"""Rendering and previewing."""

from typing import Any

import bpy
from bpy.props import BoolProperty, IntProperty, StringProperty

from ..engine.core.errors import FacecastError
from ..engine.core.spec.parameters import AUTO
from ..host import compat
from ..host.compat import Context, Strip
from ..host.process.tasks import Steps
from ..host.results import following, preview, rendering, review
from ..host.strips import hiding, links, shots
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
        return rendering.render_each([shots.claim(chosen(context, name)) for name in names])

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


class RenderAll(TaskOperator):
    """Render every shot of the scene that is out of date or has no result. Frames already made are kept"""

    bl_idname = "facecast.render_all"
    bl_label = "Render All"
    bl_options = {"UNDO"}  # noqa: RUF012

    def steps(self, context: Context) -> Steps[str]:
        scene = compat.edit_scene(context)
        following.catch_up(scene)
        review.refresh(scene)
        handles, faults = [], []
        for strip in (strip for strip, found in review.of_scene(scene) if found.is_due):
            try:
                handles.append(shots.claim(strip))
            except FacecastError as fault:
                faults.append(str(fault))
        return rendering.render_each(handles, faults)


class ShowSource(ShotOperator):
    """Switch between the result and the untouched footage, in the preview and in what you export"""

    bl_idname = "facecast.show_source"
    bl_label = "Show Source"

    def act(self, context: Context, source: Strip) -> None:
        showing = hiding.is_hidden(source)
        (hiding.show if showing else hiding.hide)(source)
        for composite in links.results_of(source, links.COMPOSITE):
            composite.mute = showing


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
    auto: BoolProperty(description="Let Facecast choose the frame again", options={"SKIP_SAVE"})

    def act(self, context: Context, source: Strip) -> None:
        time, frame = compat.timing(source), source.id_data.frame_current
        if not self.auto and frame not in time.shown:
            raise FacecastError(f"{source.name} is not at the current frame: move the playhead onto it")
        source.facecast.reference = AUTO if self.auto else max(frame - time.origin, 0) + 1


class GoToFrame(bpy.types.Operator):
    """Move the playhead to these frames"""

    bl_idname = "facecast.go_to_frame"
    bl_label = "Go to Frame"
    frame: IntProperty()

    def execute(self, context: Context) -> Any:
        compat.edit_scene(context).frame_current = self.frame
        return {"FINISHED"}


CLASSES = (Render, RenderAll, ShowSource, Preview, EndPreview, SetReference, GoToFrame)

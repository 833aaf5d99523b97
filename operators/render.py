# mypy: disable-error-code="valid-type"
"""Rendering, and going back to the original."""

from typing import Any

import bpy
from bpy.props import BoolProperty, IntProperty

from ..engine.core.errors import FacecastError
from ..engine.core.spec.parameters import AUTO
from ..host import compat
from ..host.compat import Context, Strip
from ..host.process.tasks import Steps
from ..host.results import gathering, preview, rendering, result_strips, review
from ..host.strips import links, shot_strip, shots
from .base import STRIP, ShotOperator, TaskOperator, chosen, queue


class Render(TaskOperator):
    """Render the selected shots and put each in its strip's place. Frames that are up to date are kept"""

    bl_idname = "facecast.render"
    bl_label = "Facecast Render"
    bl_options = {"UNDO"}  # noqa: RUF012
    strip: STRIP

    def steps(self, context: Context) -> Steps[str]:
        names = [self.strip] if self.strip else _selected(context) or [""]
        return rendering.render_each([gathering.claim(chosen(context, name)) for name in names])

    def invoke(self, context: Context, event: Any) -> Any:
        selected = _selected(context)
        if self.strip or len(selected) < 2:
            return super().invoke(context, event)
        # Each shot queues by itself, so that each is one undo step and one failure spares the rest.
        for name in selected:
            queue(self, "render", strip=name)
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
        review.refresh(scene)
        handles, faults = [], []
        for strip in (strip for strip, found in review.of_scene(scene) if found.is_due):
            try:
                handles.append(gathering.claim(strip))
            except FacecastError as fault:
                faults.append(str(fault))
        return rendering.render_each(handles, faults)


class ShowSource(ShotOperator):
    """Look at the untouched footage, or at the result again. An export always has the result"""

    bl_idname = "facecast.show_source"
    bl_label = "Show Source"

    def act(self, context: Context, source: Strip) -> None:
        _check_rendered(source)
        preview.end()
        (result_strips.cover if result_strips.is_uncovered(source) else result_strips.uncover)(source)


class Revert(ShotOperator):
    """Put the original strip back in the shot's place, with your cut, grade and settings"""

    bl_idname = "facecast.revert"
    bl_label = "Back to Original"

    def act(self, context: Context, source: Strip) -> None:
        _check_rendered(source)
        preview.end()
        shot_strip.unwrap(source)
        source.facecast.use_original = True
        review.refresh(source.id_data)


def _check_rendered(source: Strip) -> None:
    if not links.shot_strip(source):
        raise FacecastError(f"{source.name} is the original: it has no result yet")


class SetReference(ShotOperator):
    """Make the current frame the reference: the one in which the actor looks most like the portrait"""

    bl_idname = "facecast.set_reference"
    bl_label = "Use Current Frame as Reference"
    auto: BoolProperty(description="Let Facecast choose the frame again", options={"SKIP_SAVE"})

    def act(self, context: Context, source: Strip) -> None:
        time, frame = compat.timing(source), source.id_data.frame_current
        if not self.auto and frame not in links.cut(source):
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


CLASSES = (Render, RenderAll, ShowSource, Revert, SetReference, GoToFrame)

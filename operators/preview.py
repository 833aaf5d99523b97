# mypy: disable-error-code="valid-type"
"""Previewing."""

from typing import Any

import bpy

from ..host.compat import Context, Strip
from ..host.process import tasks
from ..host.process.tasks import Steps
from ..host.results import gathering, preview
from ..host.strips import links
from .base import STRIP, ShotOperator, TaskOperator, chosen


class Preview(TaskOperator):
    """Show the result at the playhead, make the frames after it ready to play, and follow your changes"""

    bl_idname = "facecast.preview"
    bl_label = "Facecast Preview"
    strip: STRIP

    def steps(self, context: Context) -> Steps[None]:
        return preview.start(gathering.claim(chosen(context, self.strip)))


class EndPreview(bpy.types.Operator):
    """Stop previewing"""

    bl_idname = "facecast.end_preview"
    bl_label = "End Preview"

    def execute(self, context: Context) -> Any:
        preview.end()
        return {"FINISHED"}


class Loop(ShotOperator):
    """Play the shot over and over with its sound, or the scene's preview range if it has one"""

    bl_idname = "facecast.loop"
    bl_label = "Loop"
    bl_options = {"INTERNAL"}  # noqa: RUF012

    def act(self, context: Context, source: Strip) -> None:
        if not tasks.is_playing():
            preview.set_range(source.id_data, links.cut(source))
        bpy.ops.screen.animation_play(sync=True)


CLASSES = (Preview, EndPreview, Loop)

# mypy: disable-error-code="valid-type"
"""A shot's keyframes: showing them, and baking a performance into them."""

from typing import Any

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatProperty, IntProperty

from ..engine.core.errors import FacecastError
from ..host.compat import Context, Strip
from ..host.process.tasks import Steps
from ..host.results import gathering
from ..host.settings import baking
from ..host.strips import links, shots
from .base import INDEX, STRIP, ShotOperator, TaskOperator, chosen, face_of, queue


class ShowKeyframes(ShotOperator):
    """Show this shot's keyframes in the Graph Editor"""

    bl_idname = "facecast.show_keyframes"
    bl_label = "Show Keyframes"
    bl_options = {"INTERNAL"}  # noqa: RUF012

    def act(self, context: Context, source: Strip) -> None:
        windows = context.window_manager.windows
        areas = [area for window in windows for area in window.screen.areas if area.ui_type == "FCURVES"]
        if not areas:
            bpy.ops.wm.window_new()
            areas = list(windows[-1].screen.areas)
            areas[0].ui_type = "FCURVES"
        # Blender takes no strip inside a closed meta for selected, so the curves are found by name.
        shown = areas[0].spaces.active.dopesheet
        shown.show_only_selected, shown.filter_text = False, source.name


class _BakeOptions:
    strip: STRIP
    index: INDEX
    channels: EnumProperty(
        name="Channels",
        items=[(name, name, ", ".join(controls)) for name, controls in baking.CHANNELS.items()],
        default=set(baking.CHANNELS),
        options={"ENUM_FLAG", "SKIP_SAVE"},
    )
    use_range: BoolProperty(name="Only These Frames", options={"SKIP_SAVE"})
    frame_start: IntProperty(name="First", options={"SKIP_SAVE"})
    frame_end: IntProperty(name="Last", options={"SKIP_SAVE"})
    tolerance: FloatProperty(
        name="Thinning",
        description="How far a curve may stray from the performance. 0 keys every frame that changes",
        default=baking.TOLERANCE,
        min=0,
        max=0.25,
        options={"SKIP_SAVE"},
    )


class Bake(_BakeOptions, TaskOperator):
    """Write the performance as keyframes of the controls"""

    bl_idname = "facecast.bake"
    bl_label = "Bake Performance"
    bl_options = {"UNDO"}  # noqa: RUF012

    def steps(self, context: Context) -> Steps[str]:
        source = chosen(context, self.strip)
        face_of(source, self.index)
        frames = range(self.frame_start, self.frame_end + 1) if self.use_range else None
        if self.use_range and not frames:
            raise FacecastError("The last frame lies before the first: swap them")
        channels = [name for name in baking.CHANNELS if name in self.channels]
        return baking.bake(gathering.claim(source), self.index, channels, frames, self.tolerance)


class AskBake(_BakeOptions, bpy.types.Operator):
    """Write the performance as keyframes of the controls, to edit it in the Graph Editor"""

    bl_idname = "facecast.ask_bake"
    bl_label = "Bake Performance"
    bl_options = {"INTERNAL"}  # noqa: RUF012

    @classmethod
    def poll(cls, context: Context) -> bool:
        return shots.active_source(context) is not None

    def invoke(self, context: Context, event: Any) -> Any:
        cut = links.cut(chosen(context))
        self.frame_start, self.frame_end = cut[0], cut[-1]
        return context.window_manager.invoke_props_dialog(self, confirm_text="Bake")

    def draw(self, context: Context) -> None:
        layout: Any = self.layout
        layout.row().prop(self, "channels")
        layout.prop(self, "use_range")
        row = layout.row(align=True)
        row.enabled = self.use_range
        row.prop(self, "frame_start")
        row.prop(self, "frame_end")
        layout.prop(self, "tolerance", slider=True)

    def execute(self, context: Context) -> Any:
        # A dialog ends in `execute`, where the bake itself would block.
        queue(self, "bake", **self.as_keywords())
        return {"FINISHED"}


class Unbake(TaskOperator):
    """Take the performance out of the keyframes again. Your changes to them stay, and add to it"""

    bl_idname = "facecast.unbake"
    bl_label = "Unbake"
    bl_options = {"UNDO"}  # noqa: RUF012
    strip: STRIP
    index: INDEX

    def steps(self, context: Context) -> Steps[str]:
        return baking.unbake(gathering.claim(chosen(context, self.strip)), self.index)


CLASSES = (ShowKeyframes, Bake, AskBake, Unbake)

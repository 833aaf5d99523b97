# mypy: disable-error-code="valid-type"
"""Presets, copying settings, and using a result's masks."""

from typing import Any

import bpy
from bpy.props import EnumProperty, StringProperty

from ..engine.core.errors import FacecastError
from ..host import compat
from ..host.compat import Context, Strip
from ..host.results import result_strips
from ..host.settings import presets
from ..host.settings.properties import MATTE_ITEMS
from ..host.strips import links, shots
from .base import INDEX, ShotOperator, face_of


class ApplyPreset(ShotOperator):
    """Set the Motion, Mask and Blend settings to this preset's"""

    bl_idname = "facecast.apply_preset"
    bl_label = "Apply Preset"
    name: StringProperty(name="Name")
    index: INDEX

    def act(self, context: Context, source: Strip) -> None:
        face_of(source, self.index)
        presets.apply(source, self.name, self.index)


class SavePreset(ShotOperator):
    """Keep this shot's Motion, Mask and Blend settings for use in any file"""

    bl_idname = "facecast.save_preset"
    bl_label = "Save Preset"
    name: StringProperty(name="Name", default="My Preset")
    index: INDEX

    def invoke(self, context: Context, event: Any) -> Any:
        return context.window_manager.invoke_props_dialog(self)

    def act(self, context: Context, source: Strip) -> None:
        face_of(source, self.index)
        presets.save(source, self.name, self.index)


class RemovePreset(bpy.types.Operator):
    """Delete this preset"""

    bl_idname = "facecast.remove_preset"
    bl_label = "Remove Preset"
    name: StringProperty(name="Name")

    def execute(self, context: Context) -> Any:
        presets.remove(self.name)
        return {"FINISHED"}


class CopyToSelected(ShotOperator):
    """Give the other selected strips this shot's portrait, settings and keyframes"""

    bl_idname = "facecast.copy_to_selected"
    bl_label = "Copy to Selected"

    def act(self, context: Context, source: Strip) -> str:
        targets = [strip for strip in shots.selected_sources(context) if strip != source]
        for target in targets:
            presets.copy(source, target)
        return f"Copied to {len(targets)} strip{'s' * (len(targets) != 1)}"


class UseMask(ShotOperator):
    """Add a Mask modifier with this mask to the other selected strips, or else to the result"""

    bl_idname = "facecast.use_mask"
    bl_label = "Use as Mask"
    role: EnumProperty(name="Mask", items=MATTE_ITEMS)

    def act(self, context: Context, source: Strip) -> None:
        masks = links.results_of(source, self.role)
        if not masks:
            raise FacecastError(f"{source.name} has no {self.role} strip: render it with Mask Strips on")
        meta = links.outermost(source)
        level = compat.strips_in(compat.container_of(meta))
        others = [strip for strip in level if strip.select and strip != meta and strip.type != "SOUND"]
        for target in others or links.results_of(source, links.COMPOSITE):
            modifier = target.modifiers.new(masks[0].name, "MASK")
            modifier.input_mask_type, modifier.input_mask_strip = "STRIP", masks[0]
            modifier.mask_time = "ABSOLUTE"  # The default leaves the target unmasked beyond the mask's ends.


class MaskStrips(ShotOperator):
    """Show or leave out this shot's three mask strips. One that a modifier uses stays"""

    bl_idname = "facecast.mask_strips"
    bl_label = "Mask Strips"

    def act(self, context: Context, source: Strip) -> None:
        source.facecast.mask_strips = not source.facecast.mask_strips
        result_strips.update_masks(source)


CLASSES = (ApplyPreset, SavePreset, RemovePreset, CopyToSelected, UseMask, MaskStrips)

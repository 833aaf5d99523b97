"""Keeping a rendered source's own picture off the timeline.

It is done with Blender's own settings, so it holds where the extension is not installed.
"""

import bpy

from .. import compat
from ..compat import Strip

BLACK = "Hidden by Facecast"
"""A transition reads a strip even when it is muted, so this modifier takes its picture away."""
CLEAR = "Replaced by Facecast"
"""A strip that carries sound cannot be muted, so this modifier lets what lies below show through it."""
MODIFIERS = (BLACK, CLEAR)


def hide(strip: Strip) -> None:
    if BLACK not in strip.modifiers:
        strip.modifiers.new(BLACK, "COLOR_BALANCE").color_multiply = 0
    if not _may_sound(strip):
        strip.mute = True
    elif CLEAR not in strip.modifiers:
        modifier = strip.modifiers.new(CLEAR, "MASK")
        modifier.input_mask_type = "ID"
        modifier.input_mask_id = bpy.data.masks.get(CLEAR) or bpy.data.masks.new(CLEAR)


def show(strip: Strip) -> None:
    for name in (name for name in MODIFIERS if name in strip.modifiers):
        strip.modifiers.remove(strip.modifiers[name])
    strip.mute = False


def is_hidden(strip: Strip) -> bool:
    return strip.mute or any(not each.mute for each in strip.modifiers if each.name == CLEAR)


def follow_mute(strip: Strip) -> None:
    """An editor who unmutes the source has asked to see it."""
    if _may_sound(strip) or strip.mute == (BLACK in strip.modifiers):
        return
    (hide if strip.mute else show)(strip)


def _may_sound(strip: Strip) -> bool:
    inner = compat.strips_in(strip) if strip.type == "META" else ()
    return strip.type in ("SOUND", "SCENE") or any(map(_may_sound, inner))

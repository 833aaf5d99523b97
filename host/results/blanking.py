"""Turning black, in an export or a saved file, each shot that would show an actor who has a portrait.

A saved file is blanked too, since it may be exported by a Blender that lacks the extension.
"""

import bpy

from .. import compat
from ..compat import Strip
from ..strips import effects, links, muting, shots
from . import digests, rendered, result_strips

MODIFIER = "Facecast: black until rendered"
"""A modifier, since a transition reads a strip even when it is muted."""


def blank() -> list[Strip]:
    """Returns the sources of the shots that it blanks."""
    blanked = []
    for source in [source for scene in bpy.data.scenes for source in shots.shots_in(scene)]:
        result_strips.cover(source)
        if shots.hides_actor(source) and (strips := _showing_actor(source)):
            blanked.append(source)
            for strip in (strip for strip in strips if MODIFIER not in strip.modifiers):
                strip.modifiers.new(MODIFIER, "COLOR_BALANCE").color_multiply = 0
    return blanked


def unblank() -> None:
    for strip in (strip for scene in bpy.data.scenes for strip in compat.all_strips(scene)):
        if MODIFIER in getattr(strip, "modifiers", ()):
            strip.modifiers.remove(strip.modifiers[MODIFIER])


def _showing_actor(source: Strip) -> list[Strip]:
    if not (links.shot_strip(source) and muting.is_muted(source)):
        return [source, *effects.inputs_of(source).values()]
    composites = links.results_of(source, links.COMPOSITE)
    return [
        each for each in composites if (made := rendered.of(each)) and digests.is_recast(source, made.digest)
    ]

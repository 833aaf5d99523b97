"""Muting a source's picture inside its shot strip, and leaving it its sound.

It is done once, with Blender's own settings, so it holds where the extension is not installed.
"""

from collections.abc import Iterator

from .. import compat
from ..compat import Strip
from . import effects, keyframes

MARK = "facecast_muted"
"""A custom property, which a Blender without the extension can read too, on each strip that is muted here."""


def mute(source: Strip) -> None:
    """The source's opacity belongs to its shot strip by now, so that serves where a mute would silence it."""
    for strip in (source, *effects.inputs_of(source).values()):
        if strip == source or _may_sound(strip):
            strip.blend_type, strip.blend_alpha = "ALPHA_OVER", 0
    for strip in _silent_parts(source):
        if not (strip.mute or "mute" in keyframes.animated(strip)):
            strip.mute = strip[MARK] = True


def unmute(source: Strip) -> None:
    for strip in (source, *effects.inputs_of(source).values()):
        if strip.blend_alpha == 0:
            strip.blend_alpha = 1
    for strip in (strip for strip in _silent_parts(source) if MARK in strip):
        strip.mute = False
        del strip[MARK]


def is_muted(source: Strip) -> bool:
    """Whether no frame can show its picture."""
    moving = keyframes.animated(source)
    return (source.mute and "mute" not in moving) or (source.blend_alpha == 0 and "blend_alpha" not in moving)


def is_muted_by_editor(strip: Strip) -> bool:
    return strip.mute and MARK not in strip


def _silent_parts(strip: Strip) -> Iterator[Strip]:
    """A meta that has sound is muted strip by strip, which also outlasts an UnMeta."""
    if not _may_sound(strip):
        yield strip
    elif strip.type == "META":
        for inner in compat.strips_in(strip):
            yield from _silent_parts(inner)
    for used in effects.inputs_of(strip).values():
        yield from _silent_parts(used)


def _may_sound(strip: Strip) -> bool:
    inner = compat.strips_in(strip) if strip.type == "META" else ()
    return strip.type in ("SOUND", "SCENE") or any(map(_may_sound, inner))

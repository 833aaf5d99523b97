"""Putting a source into its shot strip, and taking it out. In between, Blender alone edits that strip."""

import math
from collections.abc import Sequence

from ...engine.core.errors import FacecastError
from ...engine.core.spec.ranges import overlap, spanning, widened
from .. import compat
from ..compat import Strip
from . import channels, effects, framing, keyframes, links, muting, selection, styling

HEADROOM = 8
"""The channels that a source needs above it, for its results and a preview."""


def wrap(source: Strip, cut: range, channel: int, results: Sequence[Strip] = ()) -> Strip:
    """Put a shot strip in the source's place, with its sound, its transitions and any `results` it has."""
    editor, sounds = source.id_data.sequence_editor, selection.disconnect(source)
    meta = compat.strips_in(compat.container_of(source)).new_meta(
        links.name_for(source, links.SHOT), compat.TOP_CHANNEL, cut.start
    )
    links.join(meta, source, links.SHOT)
    meta.color_tag, meta.lock = source.color_tag, source.lock
    meta.select = any(strip.select for strip in (source, *results))
    compat.trim(meta, cut)
    for strip in (source, *results):
        effects.hand_over(strip, meta)
        if editor.active_strip == strip:
            editor.active_strip = meta
    source.move_to_meta(meta)
    source.channel = min(source.channel, compat.TOP_CHANNEL - HEADROOM)
    source.select = True  # So that its keyframes show as soon as the editor opens the meta.
    for result in results:
        result.channel, result.select = compat.TOP_CHANNEL - 1, False
        result.move_to_meta(meta)
        result.channel = channels.above_all(meta, ignoring=result)
    effects.refit(source)
    compat.trim(meta, cut)
    extend_source(source)
    meta.channel = channel
    selection.connect(meta, sounds)
    return meta


def take_look(source: Strip) -> None:
    """Move the source's grade, fade and mute out to its shot strip, where the editor can reach them."""
    muting.unmute(source)
    styling.move_look(source, links.outermost(source))
    muting.mute(source)


def extend_source(source: Strip) -> None:
    """Pull the source's handles out, so that the shot strip can be lengthened over all of the take."""
    if source.type != "SPEED" and (meta := links.shot_strip(source)):
        cut = compat.timing(meta).shown
        wanted = spanning(compat.timing(source).reach, _inner_frames(meta, cut))
        if wanted != compat.timing(source).shown:
            compat.trim(source, wanted)
            compat.note_cut(source)
            compat.trim(meta, cut)


def unwrap(source: Strip) -> None:
    """Leave the source alone in the shot strip's place, with all that was done to that strip."""
    meta = links.outermost(source)
    time, channel = compat.timing(meta), meta.channel
    if not selection.is_at_open_level(meta):
        raise FacecastError(f"{meta.name} is not on the timeline in view: press Tab until it is")
    if _frames_gained(meta) or meta.use_reverse_frames or meta.strobe > 1:
        raise FacecastError(f"The original cannot take on the retiming of {meta.name}: reset that first")
    strangers = [each for each in compat.strips_in(meta) if not each.facecast.link.role and each != source]
    framing.move_inwards(meta, source, time.shown)
    for composite in links.results_of(source, links.COMPOSITE)[:1]:
        styling.copy_modifiers(composite, source)
    styling.move_modifiers(meta, source)
    for result in links.results_of(source):
        keyframes.clear(result, "")
        compat.remove(result)
    muting.unmute(source)
    styling.move_look(meta, source)
    sounds = selection.disconnect(meta)
    if source.type != "SPEED":
        compat.trim(source, time.shown)
        compat.note_cut(source)
    meta.channel = compat.TOP_CHANNEL
    if not strangers:
        source.channel = channel
    effects.hand_over(meta, source)
    selection.unmeta(meta)
    effects.refit(source)
    selection.connect(source, sounds)
    source.select, source.id_data.sequence_editor.active_strip = True, source


def frames_playing(source: Strip) -> range:
    """The frames on which the source's picture is used: those of the cut and of its transitions."""
    outer, reach = links.outermost(source), compat.timing(source).reach
    cut, users = compat.timing(outer).shown, [effect for effect, _ in effects.on(outer)]
    beyond = spanning(*(_frames_read(effect, outer) for effect in users))
    if outer != source:
        cut, beyond = _inner_frames(outer, cut), beyond and _inner_frames(outer, beyond)
    return spanning(overlap(cut, reach) if source.type == "SPEED" else cut, overlap(beyond, reach)) or reach


def _frames_gained(meta: Strip) -> int:
    """How much longer it is for being retimed. Python is shown no retiming keys of a meta."""
    whole, time = len(_content(meta)), compat.timing(meta)
    # After a hard split, Blender is slow to take the hold offsets off a meta's length.
    return 0 if time.length == whole else time.length - (whole - time.skipped - compat.skipped_at_end(meta))


def _content(meta: Strip) -> range:
    return spanning(*(compat.timing(inner).shown for inner in compat.strips_in(meta)))


def _inner_frames(meta: Strip, frames: range) -> range:
    """Frames of what the meta holds, among which are all that it shows during `frames`."""
    time = compat.timing(meta)
    if keyframes.animated(meta) & {"use_reverse_frames", "strobe"}:
        return _content(meta)
    if meta.use_reverse_frames:
        mirror = 2 * time.origin + time.length
        frames = overlap(range(mirror - frames.stop, mirror - frames.start), _content(meta)) or _content(meta)
    if gained := _frames_gained(meta):
        # No frame is further out than that, unless a ramp goes both ways. The margin is for such a ramp.
        around = widened(range(frames.start - max(gained, 0), frames.stop - min(gained, 0)), len(frames))
        frames = overlap(around, _content(meta)) or _content(meta)
    if meta.strobe > 1:
        return range(max(frames.start - math.ceil(meta.strobe), min(frames.start, time.origin)), frames.stop)
    return frames


def _frames_read(effect: Strip, strip: Strip) -> range:
    """The frames at which an effect asks for the strip's picture. Speed Control may ask for any."""
    during, time = compat.timing(effect).shown, compat.timing(strip)
    if effect.type != "SPEED":
        return during
    if effect.speed_control == "MULTIPLY" and "speed_factor" not in keyframes.animated(effect):
        return range(during.start, during.start + math.ceil(len(during) * max(effect.speed_factor, 0)) + 1)
    return range(time.left, time.reach.stop) if effect.speed_control == "STRETCH" else time.reach

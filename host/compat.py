"""Every difference between the Blender versions from 4.2 on."""

from pathlib import Path
from typing import Any, NamedTuple

import bpy
from bpy_extras import anim_utils

Strip = Any
"""The class was `Sequence` until 4.4, and gains the add-on's properties at run time."""
Scene = Any
Context = Any

STRIP_CLASS: Any = getattr(bpy.types, "Strip" if bpy.app.version >= (4, 4) else "Sequence")
RELATIVE_PATHS: Any = {"PATH_SUPPORTS_BLEND_RELATIVE"} if bpy.app.version >= (4, 5) else set()
"""The options of a property that may hold a path relative to the .blend."""
DECODES_LIKE_THE_ENGINE = bpy.app.version >= (4, 4)
"""Older versions round a movie's colours differently, and ignore its rotation tag."""
TOP_CHANNEL = 128
CONNECTS_STRIPS = bpy.app.version >= (4, 3)

_STRIPS = "strips" if bpy.app.version >= (4, 4) else "sequences"
_OLD_TIMING = (
    "frame_start",
    "frame_duration",
    "frame_final_start",
    "frame_final_end",
    "animation_offset_start",
)
_NEW_TIMING = ("content_start", "content_duration", "left_handle", "right_handle", "content_trim_start")
_TIMING = _NEW_TIMING if "left_handle" in STRIP_CLASS.bl_rna.properties else _OLD_TIMING
TIMING_PROPERTIES = frozenset(
    (
        *_OLD_TIMING,
        *_NEW_TIMING,
        *("frame_final_duration", "frame_offset_start", "frame_offset_end", "animation_offset_end"),
        *("duration", "content_end", "left_handle_offset", "right_handle_offset", "content_trim_end"),
    )
)


class Timing(NamedTuple):
    """Where a strip lies, in timeline frames."""

    start: float
    length: int
    left: int
    right: int
    """One past the last frame shown."""
    skipped: int
    """The hold offset: how many of the media's frames come before the content."""

    @property
    def origin(self) -> int:
        return int(self.start)

    @property
    def media_start(self) -> int:
        """Where the media's first frame falls. No trim or split changes it."""
        return self.origin - self.skipped

    @property
    def shown(self) -> range:
        return range(self.left, self.right)

    @property
    def reach(self) -> range:
        """The frames that show now, or would with the handles pulled out to the content's ends."""
        return range(min(self.origin, self.left), max(self.origin + self.length, self.right))


def timing(strip: Strip) -> Timing:
    time = Timing._make(getattr(strip, name, 0) for name in _TIMING)
    if time.length != 1 or strip.type != "IMAGE" or not hasattr(strip, "facecast"):
        return time
    # Blender moves a still's start with its left handle, so a trim is told from a move by the length.
    left, duration, skipped = strip.facecast.link.still
    is_trimmed = duration not in (0, len(time.shown))
    return time._replace(skipped=skipped + is_trimmed * (time.left - left))


def note_cut(strip: Strip) -> None:
    """Call after each trim of a source, so that `timing` can give a still a hold offset."""
    if (time := timing(strip)).length == 1 and strip.type == "IMAGE":
        link, cut = strip.facecast.link, (time.left, len(time.shown), time.skipped)
        if tuple(link.still) != cut:
            link.still = cut


def move(strip: Strip, start: float) -> None:
    setattr(strip, _TIMING[0], start)


def trim(strip: Strip, shown: range) -> None:
    # Neither handle may pass the other on the way.
    setattr(strip, _TIMING[3], max(shown.stop, timing(strip).right))
    setattr(strip, _TIMING[2], shown.start)
    setattr(strip, _TIMING[3], shown.stop)


def skipped_at_end(strip: Strip) -> int:
    """The hold offset at the other end."""
    return strip.content_trim_end if _TIMING is _NEW_TIMING else strip.animation_offset_end


def connected_to(strip: Strip) -> list[Strip]:
    """Older versions keep connections from Python, so a movie's is taken to be with its own sound."""
    if hasattr(strip, "connections"):
        return list(strip.connections)
    movies = [each for each in (strip, *getattr(strip, _STRIPS, ())) if each.type == "MOVIE"]
    files = {bpy.path.abspath(each.filepath) for each in movies}
    sounds = (each for each in strips_in(container_of(strip)) if each.type == "SOUND" and each.sound)
    return [
        each
        for each in sounds
        if bpy.path.abspath(each.sound.filepath) in files and timing(each).shown == timing(strip).shown
    ]


def retiming_keys(strip: Strip) -> Any:
    """Which kinds of strip show theirs to Python differs from version to version."""
    return getattr(strip, "retiming_keys", ())


def clip_of(strip: Strip) -> Any:
    """A Movie Clip strip's clip, which older versions keep from Python."""
    return getattr(strip, "clip", None)


def edit_scene(context: Context) -> Scene:
    return getattr(context, "sequencer_scene", None) or context.scene


def editing(scene: Scene) -> Any:
    """The context in which the sequencer's operators act on this scene."""
    context: Any = bpy.context
    return context.temp_override(scene=scene, sequencer_scene=scene)


def strips_in(container: Any) -> Any:
    """The strips directly in a sequence editor or a meta strip."""
    return getattr(container, _STRIPS)


def all_strips(scene: Scene) -> Any:
    return getattr(scene.sequence_editor, f"{_STRIPS}_all") if scene.sequence_editor else ()


def container_of(strip: Strip) -> Any:
    return strip.parent_meta() or strip.id_data.sequence_editor


def remove(strip: Strip) -> None:
    strips_in(container_of(strip)).remove(strip)


def set_frames(strip: Strip, directory: Path, names: list[str]) -> None:
    """Give an image strip these files.

    `elements.append` leaves each element's size uninitialised, and Blender then skips some of those frames
    as hidden behind a smaller strip.
    """
    scene, editor = strip.id_data, strip.id_data.sequence_editor
    active, editor.active_strip = editor.active_strip, strip
    with editing(scene):
        files: Any = [{"name": f"{number}.png"} for number in range(len(names))]
        bpy.ops.sequencer.change_path(directory=f"{directory}/", files=files, relative_path=False)
    editor.active_strip = active
    # The operator may sort its files, so they get their names only now.
    for element, name in zip(strip.elements, names, strict=True):
        element.filename = name


def action_curves(owner: Any) -> Any:
    """The collection of F-curves that animate a data-block, or an empty tuple."""
    bag = _curves_holder(owner)
    return bag.fcurves if bag else ()


def curve_groups(owner: Any) -> Any:
    """The groups of a data-block that has F-curves."""
    return _curves_holder(owner).groups


def _curves_holder(owner: Any) -> Any:
    animation = getattr(owner, "animation_data", None)
    if not animation or not animation.action:
        return None
    if bpy.app.version < (4, 4):
        return animation.action
    return anim_utils.action_get_channelbag_for_slot(animation.action, animation.action_slot)


def every_curve(action: Any) -> list:
    """An action's F-curves, whichever data-blocks they are for."""
    if bpy.app.version < (4, 4):
        return list(action.fcurves)
    bags = [bag for layer in action.layers for part in layer.strips for bag in part.channelbags]
    return [curve for bag in bags for curve in bag.fcurves]


def set_image_format(settings: Any, file_format: str) -> None:
    if bpy.app.version >= (5, 0):
        settings.media_type = "IMAGE"
    settings.file_format = file_format

"""What a strip's picture is made of, as plain data that stays the same when the strip is only moved."""

import array
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import bpy

from .. import compat, rna
from ..compat import Strip
from . import keyframes, muting, styling
from .effects import inputs_of
from .shots import absolute

_NOT_PICTURE = {
    *compat.TIMING_PROPERTIES,
    *styling.STYLING,
    *("name", "channel", "mute", "filepath", "directory", "elements", "retiming_keys"),
    *("strips", "sequences", "channels", "volume"),
}
_NOT_SCENERY = {
    *("name", "use_fake_user", "use_extra_user", "sequence_editor", "tool_settings", "cursor", "original"),
    *("frame_current", "frame_float", "frame_subframe", "preview", "pixels", "dimensions", "library"),
    *("matrix", "matrix_world", "matrix_local", "matrix_basis", "filepath", "filepath_raw"),
    *("ffmpeg", "image_settings"),
}


def members(strip: Strip) -> Iterator[Strip]:
    """The strip and, at any depth, the picture strips that it holds or takes."""
    yield strip
    for child in _children(strip):
        yield from members(child)


def _children(strip: Strip) -> list[Strip]:
    editor = strip.type == "SCENE" and strip.scene_input == "SEQUENCER" and strip.scene
    container = strip if strip.type == "META" else editor and editor.sequence_editor
    inner = compat.strips_in(container) if container else inputs_of(strip).values()
    return [child for child in inner if child.type != "SOUND"]


def is_camera(strip: Strip) -> bool:
    return strip.type == "SCENE" and strip.scene_input == "CAMERA" and strip.scene is not None


def files(strip: Strip) -> list[Path]:
    """The media that this one strip reads."""
    if strip.type == "IMAGE":
        directory = absolute(strip.directory)
        return [directory / name for name in dict.fromkeys(element.filename for element in strip.elements)]
    owner = strip if strip.type == "MOVIE" else compat.clip_of(strip)
    return [absolute(owner.filepath)] if owner else []


def stamp(file: Path) -> tuple:
    """Changes when the file does, but not when its folder moves."""
    return (file.name, file.stat().st_size, int(file.stat().st_mtime)) if file.is_file() else (file.name,)


def describe(strip: Strip) -> dict[str, Any]:
    """All but the strip's styling and handles, the content of its files, and what a scene's camera sees."""
    time, scene = compat.timing(strip), strip.id_data
    own = {prop.identifier for prop in rna.settings_of(strip) if prop.is_runtime}
    found = rna.describe(strip, _NOT_PICTURE | own | keyframes.animated(strip))
    found["length"] = time.length, time.skipped, round(time.start % 1, 3)
    found["strobe"] = max(1.0, found.get("strobe", 1.0))  # Blender 4.2 turns 0 into 1 on first use.
    found["rate"] = scene.render.fps, scene.render.fps_base
    found["space"] = scene.sequencer_colorspace_settings.name
    found["retiming"] = [key.timeline_frame - time.origin for key in compat.retiming_keys(strip)]
    found["names"] = [element.filename for element in getattr(strip, "elements", ())]
    found["curves"] = [
        curve
        for curve in keyframes.describe_all(strip)
        if not curve[0].startswith((*styling.STYLING, "facecast", "mute"))
    ]
    if strip.type not in ("MOVIE", "IMAGE"):
        found["size"] = scene.render.resolution_x, scene.render.resolution_y
    origin = 0 if strip.type == "SCENE" else time.origin
    found["children"] = [describe_placed(child, origin, not inputs_of(strip)) for child in _children(strip)]
    return found


def describe_placed(strip: Strip, origin: int, is_layered: bool = True) -> list:
    """The picture with its styling, and where it lies from the frame `origin`. An effect layers no input."""
    time = compat.timing(strip)
    place = [time.start - origin, time.left - origin, time.right - origin]
    paths = tuple(path for path in styling.STYLING if is_layered or path not in styling.BLENDING)
    muted = keyframes.describe_all(strip, "mute") or muting.is_muted_by_editor(strip)
    layering = [strip.channel, muted, compat.container_of(strip).channels[strip.channel].mute]
    return [describe(strip), styling.digests(strip, paths), place, is_layered and layering]


def describe_scenery(root: Any) -> list:
    """A scene or a mask, and every data-block that it leads to. This is slow for a large scene."""
    seen: set[tuple[str, int]] = set()
    moving: set[tuple[int, str]] = set()
    pending = [root]
    found: list[Any] = []
    while pending:
        struct = pending.pop()
        if struct is None or (key := (struct.bl_rna.identifier, struct.as_pointer())) in seen:
            continue
        seen.add(key)
        if isinstance(struct, bpy.types.ID):
            moving.update(_animated_in(struct))
            if path := getattr(struct, "filepath", ""):
                found.append(stamp(absolute(path)))
        for prop in rna.settings_of(struct, _NOT_SCENERY):
            value = getattr(struct, prop.identifier)
            if prop.type == "POINTER":
                pending.append(value)
            elif prop.type != "COLLECTION":
                found.append(None if (key[1], prop.identifier) in moving else rna.plain(value))
            elif isinstance(struct, bpy.types.Mesh | bpy.types.Attribute) and _holds_numbers(prop, value):
                found.append(_checksum(value))
            else:
                pending.extend(value)
    return found


def _animated_in(block: Any) -> Iterator[tuple[int, str]]:
    """The address and name of each value that depends on the current frame. Its curve stands for it."""
    for curve in (*compat.action_curves(block), *keyframes.drivers_of(block)):
        path, _, name = curve.data_path.rpartition(".")
        try:
            yield (block.path_resolve(path) if path else block).as_pointer(), name
        except ValueError:
            continue


def _holds_numbers(prop: Any, items: Any) -> bool:
    return len(items) > 0 and "name" not in prop.fixed_type.properties


def _checksum(items: Any) -> int:
    """Geometry is read in bulk."""
    checksum = 0
    for prop in rna.settings_of(items[0]):
        if prop.type in ("FLOAT", "INT"):
            numbers = array.array(prop.type[0].lower(), [0]) * (len(items) * max(1, prop.array_length))
            items.foreach_get(prop.identifier, numbers)
            checksum = zlib.crc32(numbers, checksum)
    return checksum

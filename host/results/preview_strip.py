"""The strip that shows a preview's frames, over the source or inside its shot strip."""

from pathlib import Path
from typing import NamedTuple

import bpy

from .. import compat
from ..compat import Strip
from ..settings.properties import session
from ..strips import channels, keyframes, links, styling
from ..strips.links import PREVIEW
from . import restyling, result_strips


class Picture(NamedTuple):
    """A previewed frame. For `direct` and `in_plate`, see `Rendered`."""

    file: Path
    direct: bool
    in_plate: bool
    size: list[int]


def everywhere() -> list[Strip]:
    strips = (strip for scene in bpy.data.scenes for strip in compat.all_strips(scene))
    return [strip for strip in strips if strip.facecast.link.role == PREVIEW]


def remove_all() -> None:
    for strip in everywhere():
        if links.shot_strip(strip) and (source := links.source_of(strip)):
            result_strips.cover(source)
        keyframes.clear(strip, "")
        compat.remove(strip)


def show(source: Strip, frames: range, pictures: dict[int, Picture], is_new: bool) -> None:
    """A frame that is not ready holds the one before, so that playback never shows the untouched picture."""
    if not pictures:
        return
    held = first = pictures[min(pictures, key=lambda frame: (frame not in frames, frame))]
    names = [(held := pictures.get(frame, held)).file.name for frame in frames]
    if is_new or len(strips := everywhere()) != 1 or len(strips[0].elements) != len(names):
        remove_all()
        _add(source, frames, first, names)
        return
    for element, name in zip(strips[0].elements, names, strict=True):
        if element.filename != name:
            element.filename = name
    strips[0].invalidate_cache("RAW")


def _add(source: Strip, frames: range, picture: Picture, names: list[str]) -> None:
    meta, wipe = links.shot_strip(source), session().wipe
    channel = (
        channels.above_all(meta)
        if meta
        else channels.free(compat.container_of(source), frames, source.channel + 1)
    )
    strip = result_strips.new_strip(source, PREVIEW, picture.file, channel, frames.start)
    compat.set_frames(strip, picture.file.parent, names)
    compat.trim(strip, frames)
    restyling.stand_in(strip, source, picture.direct, picture.in_plate, picture.size)
    if not meta:
        styling.copy_look(source, strip)
    for graded in (*links.results_of(source, links.COMPOSITE)[:1], source):
        styling.copy_modifiers(graded, strip)
    if wipe:
        keyframes.clear(strip, "crop.min_x")
        strip.crop.min_x = max(strip.crop.min_x, round(wipe * picture.size[0]))
        if meta:
            result_strips.uncover(source)

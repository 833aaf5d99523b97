"""Portraits and tracks to choose from, with their thumbnails."""

import array
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import bpy
import bpy.utils.previews

from ...engine.core.errors import FacecastError
from ...engine.core.spec.job import Face, Job
from .. import compat, rna
from ..compat import Strip
from ..process import runtime
from ..process.tasks import Steps
from ..results import gathering, plan, storage
from ..strips import footage, links, picture, shots
from ..strips.shots import Handle
from . import presets
from .properties import PER_FACE


class Choice(NamedTuple):
    number: int
    thumbnail: str
    frames: int


tracks: dict[str, list[Choice]] = {}
"""The faces last found in each shot."""
sitters: dict[Path, list[Choice]] = {}
"""The faces last found in each portrait."""
angles: dict[tuple[Path, int], tuple[dict[str, bool], list[str]]] = {}
"""For each portrait and its chosen face: whether it shows each angle, and notes for the editor."""
_icons: Any = None


def icon(path: Path) -> int:
    global _icons
    _icons = _icons if _icons is not None else bpy.utils.previews.new()
    key = f"{path} {path.stat().st_mtime_ns}"
    kind = "MOVIE" if path.suffix.lower() in bpy.path.extensions_movie else "IMAGE"  # type: ignore[attr-defined]
    return (_icons[key] if key in _icons else _icons.load(key, str(path), kind)).icon_id


@cache
def angles_refresh(path: Path, face: int, _modified: int) -> Callable[[], Steps[None]]:
    """What fetches a portrait's `angles`. It is one function for as long as the portrait is unchanged."""

    def refresh() -> Steps[None]:
        try:
            angles[path, face] = tuple(
                (yield from runtime.request("portrait_angles", path=str(path), face=face))
            )
        except FacecastError as error:
            angles[path, face] = {}, [str(error)]

    return refresh


def forget() -> None:
    global _icons
    if _icons is not None:
        bpy.utils.previews.remove(_icons)
    _icons = None
    tracks.clear()
    sitters.clear()
    angles.clear()


def find(handle: Handle) -> Steps[str]:
    portraits = {shots.portrait_of(handle.get(), face) for face in shots.faces_of(handle.get())}
    for portrait in filter(None, portraits):
        found = yield from runtime.request("portrait_faces", path=str(portrait), folder=bpy.app.tempdir)
        sitters[portrait] = [Choice(*choice) for choice in found]
    if not shots.is_own_portrait(handle.get()):
        made = yield from plan.as_keyed(handle, animated=False)
        # The footage's people do not depend on the portraits, which may not be chosen yet.
        made = replace(
            made, job=replace(made.job, faces=(Face(None),), mode="retouch", model=Job.model, checkpoint=None)
        )
        found = yield from made.request("shot_faces", folder=bpy.app.tempdir)
        tracks[handle.shot] = [Choice(*choice) for choice in found]
    return f"{handle.name}: {len(found)} face{'s' * (len(found) != 1)} found"


def cast_on_same_file(source: Strip) -> list[Strip]:
    """Put the same portraits on the same people in the scene's other strips of this file, and return those.

    They join the source's folder, in which a person has one number however the footage is cut.
    """
    shot, file = gathering.claim(source).shot, _footage(source)
    strips = (strip for strip in compat.all_strips(source.id_data) if strip != source)
    targets = [s for s in strips if file and not shots.obstacle(s, False) and _footage(s) == file]
    for target in targets:
        if not shots.is_shot(target):
            presets.copy(source, target)
        gathering.claim(target, needs_portrait=False)
        casting = {"portrait", "more_faces", "output", *PER_FACE}
        rna.copy(source.facecast, target.facecast, skip={*source.facecast.bl_rna.properties.keys()} - casting)
        for face in target.facecast.more_faces:
            face.performance, face.own_settings = "", False
        target.facecast.link.shot = shot
    return targets


def _footage(strip: Strip) -> list[Path]:
    """A movie or a still, or the folder of a sequence."""
    files = picture.files(strip)
    return [files[0].parent] if len(files) > 1 else files


def portrait_from_strip(handle: Handle, other: str) -> Steps[Path]:
    """Save the picture that another strip shows at the current frame, or at its nearest end."""
    folder = yield from storage.folder(handle)
    scene = handle.get().id_data
    strip = shots.named(scene, other)
    cut = links.cut(strip)
    offset = min(max(scene.frame_current, cut[0]), cut[-1]) - compat.timing(strip).origin
    driving = footage.through_blender(strip, [offset], folder)
    return (yield from _kept(driving.path, driving.numbers[0], folder))


def portrait_from_image(handle: Handle, name: str) -> Steps[Path]:
    """The image's own file or, if it is packed, painted or generated, a copy of its pixels."""
    folder = yield from storage.folder(handle)
    image = bpy.data.images[name]
    if image.source == "FILE" and not (image.packed_file or image.is_dirty):
        return shots.absolute(bpy.path.abspath(image.filepath, library=image.library))
    copy = Path(bpy.app.tempdir, "facecast-portrait.exr" if image.is_float else "facecast-portrait.png")
    _save_copy(image, copy)
    return (yield from _kept(copy, 1, folder))


def _kept(path: Path, frame: int, shot_folder: Path) -> Steps[Path]:
    """A frame of a file, stored as a portrait beside the shot's folder."""
    folder = str(shot_folder.parent / "portraits")
    return Path((yield from runtime.request("keep_still", path=str(path), frame=frame, folder=folder)))


def _save_copy(image: Any, path: Path) -> None:
    """Write an image's pixels as they are, and leave the image as it was."""
    twin: Any = bpy.data.images.new(
        "copy", image.size[0], image.size[1], alpha=True, float_buffer=image.is_float
    )
    pixels = array.array("f", [0]) * len(image.pixels)
    image.pixels.foreach_get(pixels)
    twin.pixels.foreach_set(pixels)
    twin.file_format = "OPEN_EXR" if image.is_float else "PNG"
    twin.save(filepath=str(path))
    bpy.data.images.remove(twin)

"""Portraits and tracks to choose from, with their thumbnails."""

import array
from pathlib import Path
from typing import Any, NamedTuple

import bpy
import bpy.utils.previews

from .. import compat
from ..process import runtime
from ..process.tasks import Steps
from ..results import plan
from ..strips import footage, shots
from ..strips.shots import Handle


class Choice(NamedTuple):
    number: int
    thumbnail: str
    frames: int


tracks: dict[str, list[Choice]] = {}
"""The faces last found in each shot."""
sitters: dict[Path, list[Choice]] = {}
"""The faces last found in each portrait."""
_icons: Any = None


def icon(path: Path) -> int:
    global _icons
    _icons = _icons if _icons is not None else bpy.utils.previews.new()
    key = f"{path} {path.stat().st_mtime_ns}"
    return (_icons[key] if key in _icons else _icons.load(key, str(path), "IMAGE")).icon_id


def forget() -> None:
    global _icons
    if _icons is not None:
        bpy.utils.previews.remove(_icons)
    _icons = None
    tracks.clear()
    sitters.clear()


def find(handle: Handle) -> Steps[str]:
    settings = handle.get().facecast
    portraits = {shots.absolute(face.portrait) for face in (settings, *settings.more_faces) if face.portrait}
    for portrait in portraits:
        found = yield from runtime.request("portrait_faces", path=str(portrait), folder=bpy.app.tempdir)
        sitters[portrait] = [Choice(*choice) for choice in found]
    made = yield from plan.make(handle, animated=False)
    found = yield from made.request("shot_faces", folder=bpy.app.tempdir)
    tracks[handle.shot] = [Choice(*choice) for choice in found]
    return f"{handle.name}: {len(found)} face{'s' * (len(found) != 1)} found"


def portrait_from_strip(handle: Handle, other: str) -> Steps[Path]:
    """Save the picture that another strip shows at the current frame, or at its nearest end."""
    folder = yield from shots.folder(handle)
    scene = handle.get().id_data
    strip = shots.named(scene, other)
    time = compat.timing(strip)
    offset = min(max(scene.frame_current, time.left), time.right - 1) - time.origin
    driving = footage.through_blender(strip, [offset], folder)
    arguments = {"path": str(driving.path), "frame": driving.numbers[0], "folder": _portraits(folder)}
    return Path((yield from runtime.request("keep_still", **arguments)))


def portrait_from_image(handle: Handle, name: str) -> Steps[Path]:
    """The image's own file or, if it is packed, painted or generated, a copy of its pixels."""
    folder = yield from shots.folder(handle)
    image = bpy.data.images[name]
    if image.source == "FILE" and not (image.packed_file or image.is_dirty):
        return shots.absolute(bpy.path.abspath(image.filepath, library=image.library))
    copy = Path(bpy.app.tempdir, "facecast-portrait.exr" if image.is_float else "facecast-portrait.png")
    _save_copy(image, copy)
    return Path(
        (yield from runtime.request("keep_still", path=str(copy), frame=1, folder=_portraits(folder)))
    )


def _portraits(shot_folder: Path) -> str:
    return str(shot_folder.parent / "portraits")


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

"""A strip as footage for the engine: its own file where the frame mapping is certain, and else a .blend."""

import json
import math
import os
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

import bpy

from ...engine.core.errors import FacecastError
from ...engine.core.files import retried
from .. import compat, rna
from ..compat import Scene, Strip
from ..process import runtime
from ..process.tasks import Steps
from . import colour, framing, keyframes, picture
from .shots import Handle, absolute

SCRATCH_LIFE = 24 * 3600
"""The seconds for which a scratch file outlasts its last use, since another Blender may be reading it."""
FASTEST = 6
"""Past this speed, rendering the frames that a strip passes over costs more than a background Blender."""

_asked: dict[str, list[int]] = {}
"""What a background Blender has said of each timing."""


@dataclass(frozen=True)
class Driving:
    path: Path
    numbers: list[int]
    """The footage's frame, counted from 1, for each of the frames that were asked for."""


def scene_rate(scene: Scene) -> Fraction:
    return Fraction(scene.render.fps / scene.render.fps_base).limit_denominator(1001)


def direct(handle: Handle, offsets: Sequence[int]) -> Steps[Driving | None]:
    """The strip's own file, if it is certain which of its frames shows at each offset into the content."""
    strip = handle.get()
    for file in picture.files(strip)[:1]:
        if not file.is_file():
            raise FacecastError(f"{strip.name}: {file} is missing: restore it, or use Find Missing Files")
    if strip.type not in ("MOVIE", "IMAGE") or strip.use_deinterlace or strip.use_multiview:
        return None
    found = _image_numbers if strip.type == "IMAGE" else _movie_numbers
    driving = yield from found(handle, offsets)
    span = driving and max(driving.numbers) - min(driving.numbers)
    return None if span and span > FASTEST * len(offsets) else driving


def _image_numbers(handle: Handle, offsets: Sequence[int]) -> Steps[Driving | None]:
    if _is_retimed(handle.get()):
        indices = yield from _asked_indices(handle, offsets)
        elements = [handle.get().elements[index] for index in indices]
    else:
        strip = handle.get()
        elements = [strip.strip_elem_from_frame(compat.timing(strip).origin + offset) for offset in offsets]
    names, files = [element.filename for element in elements], picture.files(handle.get())
    path = files[0] if len(files) == 1 else files[0].parent
    facts = yield from runtime.request("probe", path=str(path))
    numbers = {name: number for number, name in enumerate(facts.get("files", ()), 1)}
    if not set(names) <= numbers.keys():
        return None
    return Driving(path, [numbers[name] for name in names])


def _movie_numbers(handle: Handle, offsets: Sequence[int]) -> Steps[Driving | None]:
    if not compat.DECODES_LIKE_THE_ENGINE:
        return None
    path = picture.files(handle.get())[0]
    facts = yield from runtime.request("probe", path=str(path))
    strip = handle.get()
    element = strip.elements[0]
    if not (
        "fps" in facts
        and math.isclose(facts["fps"], element.orig_fps, rel_tol=1e-6)
        and facts["size"] == [element.orig_width, element.orig_height]
        and facts["stream"] == strip.stream_index
    ):
        return None
    # Blender shows an HDR still half as bright as the same values in a movie.
    if facts["deep"] and colour.SCALES_HDR_MOVIES and strip.colorspace_settings.name != colour.byte_space():
        return None
    if not (indices := _plain_indices(strip, offsets)):
        if strip.stream_index:  # A script can measure only a movie's first stream.
            return None
        indices = yield from _asked_indices(handle, offsets)
    numbers = (yield from runtime.request("probe", path=str(path), indices=indices))["numbers"]
    return Driving(path, numbers) if all(numbers) else None


def _is_retimed(strip: Strip) -> bool:
    return bool(
        len(compat.retiming_keys(strip)) or keyframes.animated(strip) & {"use_reverse_frames", "strobe"}
    )


def _plain_indices(strip: Strip, offsets: Sequence[int]) -> list[int] | None:
    """Which of the movie's frames Blender asks for, counted from 0, if it plays them one by one."""
    time = compat.timing(strip)
    if (
        not math.isclose(strip.elements[0].orig_fps, scene_rate(strip.id_data), rel_tol=1e-6)
        or _is_retimed(strip)
        or strip.strobe % 1
        or time.start % 1
    ):
        return None
    indices = (time.length - 1 - offset if strip.use_reverse_frames else offset for offset in offsets)
    held = (min(max(index, 0), time.length - 1) for index in indices)
    return [index - index % max(1, int(strip.strobe)) + time.skipped for index in held]


def _asked_indices(handle: Handle, offsets: Sequence[int]) -> Steps[list[int]]:
    """No property tells how a strip is retimed, or whether it follows the scene's rate, and versions round
    differently. So a background Blender plays the strip with numbered frames in the place of its own.
    """
    strip, first, count = handle.get(), min(offsets), max(offsets) - min(offsets) + 1
    content = [picture.describe(strip), picture.stamp(picture.files(strip)[0]), first, count]
    if (key := rna.digest(content)) not in _asked:
        recipe = {"kind": "indices", "name": strip.name, "size": [32, 4], "alpha": False, "count": count}
        recipe |= {"first": compat.timing(strip).origin + first, "media": [], "deep": False}
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            path = _write(strip.id_data, strip, recipe, content, Path(folder))
            _asked[key] = (yield from runtime.request("probe", path=str(path)))["indices"]
    return [_asked[key][offset - first] for offset in offsets]


def held(path: Path, frames: Sequence[int]) -> Driving:
    """A still as footage that can change from frame to frame. `frames` count from the media's start."""
    first = min(0, *frames)
    return Driving(path, [frame - first + 1 for frame in frames])


def through_blender(strip: Strip, offsets: Sequence[int], folder: Path) -> Driving:
    """A .blend from which a background Blender renders the strip's picture, with timing and all."""
    time = compat.timing(strip)
    first = min(0, *offsets)
    count = max(time.length, max(offsets) + 1) - first
    recipe = {"kind": "picture", "name": strip.name, "first": time.origin + first, "count": count}
    recipe |= {"size": framing.size_of(strip), "alpha": strip.type not in ("MOVIE", "IMAGE")}
    path = _write(strip.id_data, strip, recipe, [picture.describe(strip), first], folder)
    return Driving(path, [offset - first + 1 for offset in offsets])


def holdout_owner(strip: Strip) -> Any:
    """The strip or mask that the holdout names, or None if it names a file or nothing."""
    name = strip.facecast.holdout
    owner = name and (compat.all_strips(strip.id_data).get(name) or bpy.data.masks.get(name))
    if name and not owner and not absolute(name).exists():
        raise FacecastError(
            f'{strip.name}: no strip, mask or file is called "{name}": choose the holdout again'
        )
    return owner or None


def holdout(
    strip: Strip, driving: Driving, frames: range, placed: Sequence[Sequence[float]], folder: Path
) -> Path:
    """A .blend that shows the holdout in the plate's own pixels, numbered like `driving`.

    `placed` holds the values of `styling.PLACEMENT` on each of the timeline's `frames`.
    """
    owner, scene = holdout_owner(strip), strip.id_data
    is_mask = isinstance(owner, bpy.types.Mask)
    first = frames[0] - driving.numbers[0] + 1
    recipe = {"kind": "mask" if is_mask else "strip", "name": owner.name, "first": first, "alpha": True}
    recipe["size"] = [scene.render.resolution_x, scene.render.resolution_y]
    recipe["count"] = driving.numbers[-1]
    placement = {"from": driving.numbers[0], "values": placed, "origin": list(strip.transform.origin)}
    recipe["plate"] = {"path": str(driving.path), **placement}
    content = [picture.describe_scenery(owner), first] if is_mask else picture.describe_placed(owner, first)
    return _write(scene, owner, recipe, [content, placement], folder)


def _write(scene: Scene, subject: Any, recipe: dict[str, Any], content: list, folder: Path) -> Path:
    """Save the scene, and beside it the recipe that `engine.media.blend` reads."""
    is_mask = isinstance(subject, bpy.types.Mask)
    members = [] if is_mask else list(picture.members(subject))
    cameras = [member.scene for member in members if picture.is_camera(member)]
    spaces = {member.colorspace_settings.name for member in members if member.type in ("MOVIE", "IMAGE")}
    context: Any = bpy.context
    recipe = {
        "scene": scene.name,
        "fps": str(scene_rate(scene)),
        "media": [[str(file) for file in files] for files in map(picture.files, members) if files],
        "deep": bool(cameras) or spaces | {scene.sequencer_colorspace_settings.name} != {colour.byte_space()},
        "space": colour.float_space(),
        "scripts": context.preferences.filepaths.use_scripts_auto_execute,
        "digest": rna.digest(
            [content, recipe["size"], colour.float_space(), *map(picture.describe_scenery, cameras)]
        ),
    } | recipe
    path = scratch_file(folder, f"{rna.digest(recipe)}.blend")
    if not path.exists():
        # Another Blender may be writing the same pair. The .blend comes last, so that it marks a whole one.
        partial = path.with_suffix(f".{os.urandom(4).hex()}")
        partial.write_text(json.dumps(recipe))
        retried(partial.replace, path.with_suffix(".json"))
        bpy.data.libraries.write(
            str(partial), {scene, subject.id_data}, path_remap="ABSOLUTE", fake_user=True
        )
        retried(partial.replace, path)
    return path


def scratch_file(folder: Path, name: str) -> Path:
    """A place for a shot's .blend or .wav, outside its `folder`, which may be handed over. Old ones go."""
    path = runtime.user_folder("scratch") / rna.digest([str(folder)]) / name
    path.parent.mkdir(parents=True, exist_ok=True)
    with suppress(FileNotFoundError):
        os.utime(path)
    for old in path.parent.glob(f"*{path.suffix}"):
        with suppress(OSError):  # It is in use, or another Blender has just deleted it.
            if old.stat().st_mtime < time.time() - SCRATCH_LIFE:
                old.unlink()
                old.with_suffix(".json").unlink()
    return path

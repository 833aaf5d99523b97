"""A strip as footage for the engine: its own file where the frame mapping is certain, and else a .blend."""

import json
import math
import os
import time
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

import bpy

from ...engine.errors import FacecastError
from .. import compat, rna
from ..compat import Scene, Strip
from ..process import runtime
from ..process.tasks import Steps
from . import keyframes, picture
from .shots import Handle, absolute

SCRATCH_LIFE = 24 * 3600
"""The seconds for which a .blend is kept after its last use, since another machine may be reading it."""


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
    if len(compat.retiming_keys(strip)) or keyframes.animated(strip) & {"use_reverse_frames", "strobe"}:
        return None
    found = _image_numbers if strip.type == "IMAGE" else _movie_numbers
    return (yield from found(handle, offsets))


def _image_numbers(handle: Handle, offsets: Sequence[int]) -> Steps[Driving | None]:
    strip = handle.get()
    origin, files = compat.timing(strip).origin, picture.files(strip)
    names = [strip.strip_elem_from_frame(origin + offset).filename for offset in offsets]
    path = files[0] if len(files) == 1 else files[0].parent
    facts = yield from runtime.request("probe", path=str(path))
    numbers = {name: number for number, name in enumerate(facts.get("files", ()), 1)}
    if not set(names) <= numbers.keys():
        return None
    return Driving(path, [numbers[name] for name in names])


def _movie_numbers(handle: Handle, offsets: Sequence[int]) -> Steps[Driving | None]:
    strip = handle.get()
    if strip.stream_index or strip.strobe % 1 or compat.timing(strip).start % 1:
        return None
    # Blender shows an HDR still half as bright as the same values in a movie.
    hdr = strip.colorspace_settings.name.startswith("Rec.2100")
    if hdr or not compat.DECODES_LIKE_THE_ENGINE or _follows_scene_rate(strip):
        return None
    path = picture.files(strip)[0]
    facts = yield from runtime.request("probe", path=str(path))
    strip = handle.get()
    element, time = strip.elements[0], compat.timing(strip)
    if not (
        facts
        and math.isclose(facts["fps"], element.orig_fps, rel_tol=1e-6)
        and facts["size"] == [element.orig_width, element.orig_height]
    ):
        return None
    indices = (time.length - 1 - offset if strip.use_reverse_frames else offset for offset in offsets)
    held = (min(max(index, 0), time.length - 1) for index in indices)
    numbers = [index - index % max(1, int(strip.strobe)) + time.skipped + 1 for index in held]
    return Driving(path, numbers) if max(numbers) <= facts["count"] else None


def _follows_scene_rate(strip: Strip) -> bool:
    """Whether Blender drops or repeats the movie's frames to suit the scene's rate.

    Strips from the Add menu do and those from `new_movie` do not. No property says which, but only the first
    kind changes its length with the rate.
    """
    render = strip.id_data.render
    if math.isclose(strip.elements[0].orig_fps, render.fps / render.fps_base, rel_tol=1e-6):
        return False
    fps, length = render.fps, compat.timing(strip).length
    render.fps = 4 * fps
    follows = compat.timing(strip).length != length
    render.fps = fps
    return follows


def through_blender(strip: Strip, offsets: Sequence[int], folder: Path) -> Driving:
    """A .blend from which a background Blender renders the strip's picture, with timing and all."""
    time = compat.timing(strip)
    first = min(0, *offsets)
    count = max(time.length, max(offsets) + 1) - first
    element = strip.elements[0] if strip.type in ("MOVIE", "IMAGE") else None
    size = [element.orig_width, element.orig_height] if element else _frame_size(strip)
    recipe = {"kind": "picture", "name": strip.name, "first": time.origin + first, "count": count}
    recipe |= {"size": size, "alpha": element is None}
    path = _write(strip.id_data, strip, recipe, [picture.describe(strip), first], folder)
    return Driving(path, [offset - first + 1 for offset in offsets])


def _frame_size(strip: Strip) -> list[int]:
    if strip.type == "MOVIECLIP":
        return list(strip.clip.size)
    render = strip.id_data.render
    return [render.resolution_x, render.resolution_y]


def holdout_owner(strip: Strip) -> Any:
    """The strip or mask that the holdout names, or None if it names a file or nothing."""
    name = strip.facecast.holdout
    owner = name and (compat.all_strips(strip.id_data).get(name) or bpy.data.masks.get(name))
    if name and not owner and not absolute(name).exists():
        raise FacecastError(
            f'{strip.name}: no strip, mask or file is called "{name}": choose the holdout again'
        )
    return owner or None


def holdout(strip: Strip, driving: Driving, frames: range, framing: list[list[float]], folder: Path) -> Path:
    """A .blend that shows the holdout in the plate's own pixels, numbered like `driving`.

    `framing` holds the values of `look.PLACEMENT` on each of the timeline's `frames`.
    """
    owner, scene = holdout_owner(strip), strip.id_data
    is_mask = isinstance(owner, bpy.types.Mask)
    first = frames[0] - driving.numbers[0] + 1
    recipe = {"kind": "mask" if is_mask else "strip", "name": owner.name, "first": first, "alpha": True}
    recipe["size"] = [scene.render.resolution_x, scene.render.resolution_y]
    recipe["count"] = driving.numbers[-1]
    placement = {"from": driving.numbers[0], "values": framing, "origin": list(strip.transform.origin)}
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
    recipe |= {
        "scene": scene.name,
        "fps": str(scene_rate(scene)),
        "media": [[str(file) for file in files] for files in map(picture.files, members) if files],
        "deep": bool(cameras) or spaces | {scene.sequencer_colorspace_settings.name} != {"sRGB"},
        "scripts": context.preferences.filepaths.use_scripts_auto_execute,
        "digest": rna.digest([content, recipe["size"], *map(picture.describe_scenery, cameras)]),
    }
    scratch = folder / ".facecast" / "strips"
    scratch.mkdir(parents=True, exist_ok=True)
    path = scratch / f"{rna.digest(recipe)}.blend"
    if not path.exists():
        # Another machine may be writing the same pair. The .blend comes last, so that it marks a whole one.
        partial = path.with_suffix(f".{os.urandom(4).hex()}")
        partial.write_text(json.dumps(recipe))
        partial.replace(path.with_suffix(".json"))
        bpy.data.libraries.write(
            str(partial), {scene, subject.id_data}, path_remap="ABSOLUTE", fake_user=True
        )
        partial.replace(path)
    path.touch()
    for old in scratch.glob("*.blend"):
        if old.stat().st_mtime < time.time() - SCRATCH_LIFE:
            old.unlink(missing_ok=True)
            old.with_suffix(".json").unlink(missing_ok=True)
    return path

"""Telling, quickly and without the engine, whether a render would change a shot, and why."""

from pathlib import Path

import bpy

from ...engine.core.spec.parameters import FIXED, KEYABLE
from .. import compat, rna
from ..compat import Strip
from ..settings import baked
from ..settings.properties import slot
from ..strips import framing, keyframes, links, performance, picture, shots, styling
from ..strips.shots import absolute

REASONS = (
    "Other faces have been chosen",
    "The portrait has changed",
    "The footage has changed",
    "The performance has moved or changed",
    "The holdout has changed",
    "A keyframe has changed",
    "A setting has changed",
)
"""One for each part of a digest."""


def of(strip: Strip) -> str:
    """Changes when a render would change a frame. It is blind to what a scene's camera sees."""
    faces, moving = shots.faces_of(strip), keyframes.animated(strip)
    footage = [file for member in picture.members(strip) for file in picture.files(member)[:1]]
    performers = [shots.performer(strip, face) for face in faces]
    slots = [slot(strip, each.name, index) for index in range(len(faces)) for each in (*KEYABLE, *FIXED)]
    settings = strip.facecast
    parts = (
        _cast(strip),
        [_stamps(face.portrait) for face in faces],
        [picture.describe(strip), [*map(picture.stamp, footage)], settings.link.shot],
        [performer and performance.describe(strip, performer) for performer in performers],
        _holdout(strip),
        [keyframes.describe_all(strip, "facecast_"), str(baked.frames(strip))],
        [
            [None if name in moving else getattr(owner, name) for owner, name in slots],
            [settings.mode, settings.model, _stamps(settings.checkpoint)],
        ],
    )
    return " ".join(map(rna.digest, parts))


def difference(rendered: str, present: str) -> str:
    """Why a render with the one digest does not do for the other. Empty if it does."""
    if len(rendered.split()) != len(REASONS):
        return "An earlier Facecast made it"
    parts = zip(REASONS, rendered.split(), present.split(), strict=True)
    return next((reason for reason, old, new in parts if old != new), "")


def is_recast(strip: Strip, rendered: str) -> bool:
    """Whether someone who is now to be replaced may show in the render with that digest."""
    first, *others = rendered.split()
    return bool(others) and first != rna.digest(_cast(strip))


def _cast(strip: Strip) -> list:
    return [shots.has_own_face(strip), [(face.face, face.same_faces) for face in shots.faces_of(strip)]]


def _holdout(strip: Strip) -> list:
    name = strip.facecast.holdout
    owner = compat.all_strips(strip.id_data).get(name)
    if not (owner or name in bpy.data.masks):
        return _stamps(name)
    framed = (each for each in (strip, links.shot_strip(strip)) if each and framing.is_framed(each))
    placed = [styling.digests(each, styling.PLACEMENT) for each in framed]
    return [placed, owner and picture.describe_placed(owner, compat.timing(strip).origin)]


def _stamps(path: str) -> list:
    """Of a file, or of all that a folder holds."""
    files: list[Path] = [absolute(path)] if path else []
    files += [file for folder in filter(Path.is_dir, files) for file in sorted(folder.iterdir())]
    return [*map(picture.stamp, files)]

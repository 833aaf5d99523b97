"""The sound or other take that performs for a shot, lined up with it by the timeline."""

import math
from pathlib import Path
from typing import NamedTuple

from ...engine.core.spec.job import PerformanceFile
from ...engine.core.spec.ranges import overlap
from .. import compat
from ..compat import Strip
from ..process.tasks import Steps
from . import footage, links, performers, picture, shots, sound
from .footage import Driving
from .shots import Handle


class Clock(NamedTuple):
    """How a file plays on the timeline, if it does so steadily and forwards."""

    first: float
    """The timeline's frame on which it begins."""
    speed: float = 1.0
    """Its frames to each of the timeline's."""

    def number(self, frame: float) -> float:
        return round(1 + (frame - self.first) * self.speed, 4)


def clock(strip: Strip, driving: Driving, offsets: range) -> Clock | None:
    """None unless the file plays in real time. `driving` has a number for each of `offsets`."""
    time, is_movie = compat.timing(strip), strip.type == "MOVIE" and driving.path.suffix != ".blend"
    speed = strip.elements[0].orig_fps / footage.scene_rate(strip.id_data) if is_movie else 1
    if math.isclose(speed, 1, rel_tol=1e-6):
        found, slack = Clock(time.origin + offsets.start + 1 - driving.numbers[0]), 0
    else:
        found, slack = Clock(time.media_start, speed), 1  # Blender rounds to a frame of the file.
    errors = (
        found.number(time.origin + at) - number for at, number in zip(offsets, driving.numbers, strict=True)
    )
    return found if max(map(abs, errors)) <= slack else None


def can_follow(found: Clock | None, performer: Strip) -> bool:
    """Whether the engine can line the performer up with footage that plays so. A take may have no rate."""
    return found is not None and (found.speed == 1 or sound.is_sound(performer))


def describe(strip: Strip, performer: Strip) -> list:
    """Plain data that changes with the performance, and with where it lies against the shot's media."""
    time, origin, frames = compat.timing(performer), compat.timing(strip).media_start, _performing(performer)
    place = [edge - origin for edge in (time.start - time.skipped, frames.start, frames.stop)]
    if sound.is_sound(performer):
        return [sound.describe(performer), place]
    files = [file for member in picture.members(performer) for file in picture.files(member)[:1]]
    return [picture.describe(performer), [*map(picture.stamp, files)], place]


def is_beside(strip: Strip, performer: Strip) -> bool:
    """Whether the performer shares any frame with the shot."""
    return bool(overlap(links.cut(performer), links.cut(strip)))


def _performing(performer: Strip) -> range:
    """A voice that is only split speaks on across the split."""
    return performers.unbroken(performer) if sound.plays_its_file(performer) else links.cut(performer)


def as_file(handle: Handle, index: int, shot: Clock, folder: Path) -> Steps[PerformanceFile | None]:
    """That of the face of this index. None if there is none, or if it ends before the footage begins."""
    strip = handle.get()
    if (performer := shots.performer(strip, shots.faces_of(strip)[index])) is None:
        return None
    frames = _performing(performer)
    span = range(max(round(shot.number(frames.start)), 1), round(shot.number(frames.stop)))
    if not span:
        return None
    if sound.is_sound(performer):
        path, first = sound.as_file(performer, folder)
    else:
        path, first = yield from _take(shots.Named(handle.scene, performer.name, "", ""), folder)
    return PerformanceFile(path, shot.number(first), span)


def _take(handle: Handle, folder: Path) -> Steps[tuple[Path, float]]:
    origin, cut = compat.timing(handle.get()).origin, links.cut(handle.get())
    offsets = range(cut.start - origin, cut.stop - origin)
    driving = yield from footage.direct(handle, offsets)
    if driving is None or not clock(handle.get(), driving, offsets):
        driving = footage.through_blender(handle.get(), offsets, folder)
    found = clock(handle.get(), driving, offsets)
    assert found
    return driving.path, found.first

"""From a strip and its settings to the engine's job."""

import time
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...engine.errors import FacecastError
from ...engine.spec.job import Curve, Face, Job
from ...engine.spec.job_data import job_to_data
from ...engine.spec.models import NETWORKS
from ...engine.spec.parameters import AUTO, FIXED, KEYABLE, PARAMETERS, UNIT, Value
from .. import compat, rna
from ..compat import Strip
from ..process import runtime
from ..process.tasks import SLICE, Status, Steps
from ..settings.properties import PER_FACE, keyable_name
from ..strips import footage, keyframes, picture, shots, styling
from ..strips.shots import Handle, absolute


@dataclass(frozen=True)
class Plan:
    name: str
    job: Job
    offsets: range
    """The frames to make, counted from the start of the strip's content, so that they hold if it moves."""
    numbers: list[int]
    """The job's frame for each of them."""
    direct: bool
    """Whether the engine reads the strip's own file, whose encoding the result then shares."""
    digest: str

    def number(self, offset: int) -> int:
        return self.numbers[offset - self.offsets.start]

    def request(self, command: str, **arguments: Any) -> Steps[Any]:
        """Send the job to the engine. Its errors name the strip, where they would name a scratch file."""
        try:
            return (yield from runtime.request(command, job=job_to_data(self.job), **arguments))
        except FacecastError as error:
            raise FacecastError(str(error).replace(str(self.job.driving), self.name)) from None


def offsets_of(strip: Strip) -> range:
    """The frames that show, and the handles."""
    time, handles = compat.timing(strip), strip.facecast.handles
    first, stop = max(time.left - handles, time.reach.start), min(time.right + handles, time.reach.stop)
    return range(first - time.origin, stop - time.origin)


def digest(strip: Strip) -> str:
    """Changes when a render would change the result. It is quick, and blind to what a scene's camera sees."""
    settings, time, moving = strip.facecast, compat.timing(strip), keyframes.animated(strip)
    names = [keyable_name(parameter.name) for parameter in KEYABLE]
    holdout = compat.all_strips(strip.id_data).get(settings.holdout)
    paths = [
        settings.portrait,
        settings.checkpoint,
        settings.holdout,
        *(f.portrait for f in settings.more_faces),
    ]
    files = [absolute(path) for path in paths if path]
    files += [file for member in picture.members(strip) for file in picture.files(member)[:1]]
    parts = [
        rna.describe(settings, {"link", "output", "portrait", "checkpoint"}),
        [None if name in moving else getattr(strip, name) for name in names],
        keyframes.describe_all(strip, "facecast_"),
        picture.describe(strip),
        styling.digests(strip),
        [time.left - time.origin, time.right - time.origin],
        holdout and picture.describe_placed(holdout, time.origin),
        [*map(picture.stamp, files)],
    ]
    return rna.digest(parts)


def make(handle: Handle, animated: bool = True) -> Steps[Plan]:
    """Without `animated`, each slider's value now stands for every frame."""
    folder = yield from shots.folder(handle)
    strip = handle.get()
    state, offsets = digest(strip), offsets_of(strip)
    reference = strip.facecast.reference
    # The reference frame may lie outside the cut.
    wanted = [*offsets, *([] if reference == AUTO else [reference - 1])]
    analysed = range(min(wanted), max(wanted) + 1)
    keyed = (yield from _keyed(handle, offsets)) if animated else {}
    driving = yield from footage.direct(handle, analysed)
    inside = slice(offsets.start - analysed.start, offsets.stop - analysed.start)
    drawn_holdout = footage.holdout_owner(handle.get()) is not None
    direct = driving is not None and _fits(driving.numbers, inside, keyed.values(), drawn_holdout)
    if driving is None or not direct:
        driving = footage.through_blender(handle.get(), analysed, folder)
    numbers = driving.numbers[inside]

    shared = {name: _curve(numbers, values) for name, values in keyed.items()}
    if drawn_holdout:
        framing = yield from _sampled(handle, styling.PLACEMENT, analysed)
        origin = compat.timing(handle.get()).origin
        frames = range(origin + analysed.start, origin + analysed.stop)
        shared["holdout"] = str(footage.holdout(handle.get(), driving, frames, framing, folder))
    strip = handle.get()
    settings = strip.facecast
    if settings.holdout and not drawn_holdout:
        shared["holdout"] = str(absolute(settings.holdout))
    lead = {"reference": AUTO if reference == AUTO else driving.numbers[analysed.index(reference - 1)]}
    job = Job(
        driving=driving.path,
        output=folder,
        faces=tuple(
            _face(strip, face, shared | (lead if face == settings else {"reference": AUTO}))
            for face in (settings, *settings.more_faces)
        ),
        model=settings.model,
        checkpoint=absolute(settings.checkpoint)
        if settings.checkpoint and settings.model in NETWORKS
        else None,
        mode=settings.mode,
        device=runtime.preferences().device,
        span=covering(driving.numbers),
        frames=covering(numbers),
        fps=footage.scene_rate(strip.id_data),
    )
    return Plan(strip.name, job, offsets, numbers, direct, state)


def covering(numbers: Sequence[int]) -> range:
    return range(min(numbers), max(numbers) + 1)


def _face(strip: Strip, face: Any, given: dict[str, Value | Curve]) -> Face:
    settings: dict[str, Value | Curve] = {p.name: getattr(strip.facecast, p.name) for p in FIXED}
    settings |= {p.name: _rounded(p.name, getattr(strip, keyable_name(p.name))) for p in KEYABLE}
    settings |= {name: getattr(face, name) for name in PER_FACE} | given
    return Face(absolute(face.portrait), {k: v for k, v in settings.items() if v != PARAMETERS[k].default})


def _rounded(name: str, value: float) -> float:
    """Blender's floats are single, and a curve may overshoot the parameter's range."""
    low, high = PARAMETERS[name].limits or UNIT
    return min(max(round(value, 5), low), high)


def _keyed(handle: Handle, offsets: range) -> Steps[dict[str, list[float]]]:
    moving = keyframes.animated(handle.get())
    names = [parameter.name for parameter in KEYABLE if keyable_name(parameter.name) in moving]
    rows = (yield from _sampled(handle, [*map(keyable_name, names)], offsets)) if names else []
    return {name: [_rounded(name, row[column]) for row in rows] for column, name in enumerate(names)}


def _sampled(handle: Handle, paths: Sequence[str], offsets: range) -> Steps[list[list[float]]]:
    rows: list[list[float]] = []
    while True:
        strip, deadline = handle.get(), time.monotonic() + SLICE
        origin = compat.timing(strip).origin
        frames = range(origin + offsets.start + len(rows), origin + offsets.stop)
        with closing(keyframes.sample(strip, paths, frames)) as samples:
            for row in samples:
                rows.append(row)
                if time.monotonic() > deadline:
                    break
        if len(rows) == len(offsets):
            return rows
        yield Status("Reading keyframes", len(rows), len(offsets))


def _fits(numbers: list[int], inside: slice, keyed: Iterable[list[float]], in_step: bool) -> bool:
    """Whether one output frame for each of the file's frames can serve the timeline.

    It cannot if a held frame is keyed to change, nor if a holdout needs the two `in_step` and they are not.
    """
    if in_step and numbers != [*covering(numbers)]:
        return False
    shown = numbers[inside]
    return all(len(set(zip(shown, values, strict=True))) == len(set(shown)) for values in keyed)


def _curve(numbers: list[int], values: list[float]) -> Value | Curve:
    frames, keys = zip(*sorted(set(zip(numbers, values, strict=True))), strict=True)
    return Curve(frames, keys)


def stamp_file(folder: Path) -> Path:
    """Holds the digest of the settings that the folder's frames were last finished for."""
    return folder / ".facecast" / "strip.txt"

"""From a strip and its settings to the engine's job."""

from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from time import monotonic
from typing import Any

import bpy

from ...engine.core.errors import FacecastError
from ...engine.core.spec.checking import PICKING
from ...engine.core.spec.job import Curve, Face, Job
from ...engine.core.spec.job_data import job_to_data
from ...engine.core.spec.models import NETWORKS
from ...engine.core.spec.modes import MODES
from ...engine.core.spec.parameters import AUTO, DIRECT, FIXED, KEYABLE, PARAMETERS, UNIT, Value
from ...engine.core.spec.ranges import covering, overlap, widened
from .. import compat, rna
from ..compat import Strip
from ..process import runtime
from ..process.tasks import SLICE, Status, Steps
from ..settings.properties import PER_FACE, keyable_name
from ..strips import footage, keyframes, links, performance, picture, shots, styling
from ..strips.footage import Driving
from ..strips.shots import Handle, absolute
from . import storage

CONTEXT = 8
"""A keyframe reaches no further than so many frames, so those beyond a cut are sent too."""
_PATHS = {"portrait", "checkpoint"}
_analysed: set[tuple[str, compat.Timing]] = set()


@dataclass(frozen=True)
class Plan:
    name: str
    job: Job
    offsets: range
    """The frames to make, counted from the start of the strip's content, so that they hold if it moves."""
    skipped: int
    """The media's frames before that content."""
    numbers: list[int]
    """The job's frame for each of `offsets`."""
    direct: bool
    """Whether the engine reads the strip's own file, whose encoding the result then shares."""
    in_plate: bool
    """Whether the result is the strip's own picture with changes, and so takes its framing."""
    digest: str

    def number(self, offset: int) -> int:
        return self.numbers[offset - self.offsets.start]

    def request(self, command: str, **arguments: Any) -> Steps[Any]:
        """Send the job to the engine. Its errors name the strip, where they would name a scratch file."""
        try:
            return (yield from runtime.request(command, job=job_to_data(self.job), **arguments))
        except FacecastError as error:
            raise FacecastError(str(error).replace(str(self.job.driving or self.name), self.name)) from None


def frames_playing(strip: Strip) -> range:
    """The timeline's frames on which the strip's picture is used: those of its cut and its transitions."""
    time = compat.timing(strip)
    composites = [each for each in links.results_of(strip, links.COMPOSITE) if "at" in links.memory(each)]
    users = [strip, *(each for each in composites if links.media_start(each) == time.media_start)]
    users += [effect for user in list(users) for effect, _ in shots.effects_on(user)]
    return _spanning(*(compat.timing(user).shown for user in users))


def frames_needed(strip: Strip) -> range:
    """Those that play and the handles, as far as the strip has pictures for them."""
    time = compat.timing(strip)
    return overlap(_spanning(frames_playing(strip), widened(time.shown, strip.facecast.handles)), time.reach)


def _spanning(*ranges: range) -> range:
    return covering(end for frames in ranges if frames for end in (frames[0], frames[-1]))


def digest(strip: Strip) -> str:
    """Changes when a render would change a frame. It is quick, and blind to what a scene's camera sees."""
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
    files += [file for folder in filter(Path.is_dir, files) for file in sorted(folder.iterdir())]
    files += [file for member in picture.members(strip) for file in picture.files(member)[:1]]
    parts = [
        rna.describe(settings, {"link", "output", "handles", "mask_strips", "more_faces", *_PATHS}),
        [rna.describe(face, _PATHS) for face in settings.more_faces],
        settings.link.shot,
        [None if name in moving else getattr(strip, name) for name in names],
        keyframes.describe_all(strip, "facecast_"),
        picture.describe(strip),
        styling.digests(strip, styling.PLACEMENT) if holdout or settings.holdout in bpy.data.masks else None,
        holdout and picture.describe_placed(holdout, time.origin),
        [*map(picture.stamp, files)],
        performance.describe(strip),
    ]
    return rna.digest(parts)


def make(handle: Handle, animated: bool = True, frames: range | None = None) -> Steps[Plan]:
    """Without `animated`, each slider's value now stands for every frame. `frames` are the timeline's."""
    yield from _analyse_pieces(handle)
    return (yield from _make(handle, animated, frames))


def _analyse_pieces(handle: Handle) -> Steps[None]:
    """The most prominent person is chosen over all that a folder has analysed, so no piece may come late."""
    pieces = (piece for piece in shots.pieces_of(handle.get()) if piece.facecast.link.shot == handle.shot)
    for piece in [shots.claim(piece) for piece in pieces if not links.results_of(piece)]:
        if (key := (handle.shot, compat.timing(piece.get()))) not in _analysed:
            made = yield from _make(piece, False, None)
            yield from made.request("shot_faces", folder=bpy.app.tempdir)
            _analysed.add(key)


def _make(handle: Handle, animated: bool, frames: range | None) -> Steps[Plan]:
    folder = yield from storage.folder(handle)
    strip = handle.get()
    state, time = digest(strip), compat.timing(strip)
    needed = overlap(frames, time.reach) if frames else frames_needed(strip)
    offsets = range(needed.start - time.origin, needed.stop - time.origin)
    reference = strip.facecast.reference
    # The reference frame may lie outside the cut.
    span = offsets if reference == AUTO else _spanning(offsets, range(reference - 1, reference))
    is_keyed = animated and bool(_keyed_names(strip))
    context = widened(offsets, CONTEXT * is_keyed)
    sampled, analysed = (
        _spanning(frames, overlap(context, range(time.length))) for frames in (offsets, span)
    )
    keyed = (yield from _keyed(handle, context)) if is_keyed else {}

    def rows(frames: range) -> slice:
        return slice(frames.start - analysed.start, frames.stop - analysed.start)

    inside = slice(sampled.start - context.start, sampled.stop - context.start)
    changing = [values[inside] for values in keyed.values()]
    driving, direct, in_plate = yield from _footage(handle, analysed, rows(sampled), changing, folder)
    numbers, clock = driving.numbers[rows(offsets)], performance.clock(handle.get(), driving, analysed)
    performed = (yield from performance.as_file(handle, clock, folder)) if clock else None
    drawn_holdout = footage.holdout_owner(handle.get()) is not None

    shared = {name: _curve(driving.numbers[rows(sampled)], values, inside) for name, values in keyed.items()}
    if drawn_holdout:
        framing = yield from _sampled(handle, styling.PLACEMENT, analysed)
        origin = compat.timing(handle.get()).origin
        during = range(origin + analysed.start, origin + analysed.stop)
        shared["holdout"] = str(footage.holdout(handle.get(), driving, during, framing, folder))
    strip = handle.get()
    settings = strip.facecast
    if settings.holdout and not drawn_holdout:
        shared["holdout"] = str(absolute(settings.holdout))
    lead = {"reference": AUTO if reference == AUTO else driving.numbers[analysed.index(reference - 1)]}
    first, *others = shots.faces_of(strip)
    model = shots.model_of(strip)
    job = Job(
        driving=None if shots.is_own_portrait(strip) else driving.path,
        output=folder,
        faces=(
            replace(_face(strip, first, shared | lead), performance=performed),
            *(_face(strip, face, shared | {"reference": AUTO}) for face in others),
        ),
        model=model,
        checkpoint=absolute(settings.checkpoint) if settings.checkpoint and model in NETWORKS else None,
        mode=settings.mode,
        device=runtime.preferences().device,
        span=covering(driving.numbers[rows(span)]),
        frames=covering(numbers),
        fps=footage.scene_rate(strip.id_data),
    )
    return Plan(strip.name, job, offsets, time.skipped, numbers, direct, in_plate, state)


def _footage(
    handle: Handle, offsets: range, keyed_rows: slice, keyed: list[list[float]], folder: Path
) -> Steps[tuple[Driving, bool, bool]]:
    """What the engine reads, with the plan's `direct` and `in_plate`."""
    driving = yield from footage.direct(handle, offsets)
    strip = handle.get()
    in_plate, performer = MODES[strip.facecast.mode].in_plate, shots.performer(strip)
    drawn_holdout = footage.holdout_owner(strip) is not None
    if shots.is_still(strip) and (driving or shots.is_own_portrait(strip)):
        (file,) = picture.files(strip)
        changes = keyed or performer or drawn_holdout
        skipped = compat.timing(strip).skipped
        driving = footage.held(file, [offset + skipped if changes else 0 for offset in offsets])
        if not shots.is_own_portrait(strip):
            return driving, True, in_plate
        # The engine turns a portrait upright, and brings linear light and HDR to sRGB. Blender does neither.
        facts = yield from runtime.request("probe", path=str(file))
        return driving, not (facts.get("hdr") or file.suffix.lower() == ".exr"), not facts.get("turned")
    if (
        driving
        and _fits(driving.numbers, keyed_rows, keyed, drawn_holdout)
        and (not performer or performance.can_follow(performance.clock(strip, driving, offsets), performer))
    ):
        return driving, True, in_plate
    return footage.through_blender(strip, offsets, folder), False, in_plate


def _face(strip: Strip, face: Any, given: dict[str, Value | Curve]) -> Face:
    settings: dict[str, Value | Curve] = {p.name: getattr(strip.facecast, p.name) for p in FIXED}
    settings |= {p.name: within_limits(p.name, getattr(strip, keyable_name(p.name))) for p in KEYABLE}
    settings |= {name: getattr(face, name) for name in PER_FACE} | given
    # The engine would refuse what the sidebar greys.
    unused = {p.name for p in DIRECT if face != strip.facecast or not shots.applies(strip, p)}
    unused |= {*PICKING, "reference"} if shots.is_own_portrait(strip) else set()
    used = {k: v for k, v in settings.items() if v != PARAMETERS[k].default and k not in unused}
    return Face(shots.portrait_of(strip, face), used)


def within_limits(name: str, value: float) -> float:
    """Blender's floats are single, and a curve may overshoot the parameter's range."""
    low, high = PARAMETERS[name].limits or UNIT
    return min(max(round(value, 5), low), high)


def _keyed_names(strip: Strip) -> list[str]:
    moving = keyframes.animated(strip)
    return [parameter.name for parameter in KEYABLE if keyable_name(parameter.name) in moving]


def _keyed(handle: Handle, offsets: range) -> Steps[dict[str, list[float]]]:
    names = _keyed_names(handle.get())
    rows = (yield from _sampled(handle, [*map(keyable_name, names)], offsets)) if names else []
    return {name: [within_limits(name, row[column]) for row in rows] for column, name in enumerate(names)}


def _sampled(handle: Handle, paths: Sequence[str], offsets: range) -> Steps[list[list[float]]]:
    rows: list[list[float]] = []
    while True:
        strip, deadline = handle.get(), monotonic() + SLICE
        origin = compat.timing(strip).origin
        frames = range(origin + offsets.start + len(rows), origin + offsets.stop)
        with closing(keyframes.sample(strip, paths, frames)) as samples:
            for row in samples:
                rows.append(row)
                if monotonic() > deadline:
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


def _curve(numbers: list[int], values: list[float], inside: slice) -> Value | Curve:
    """`numbers` go with the values `inside`. The others lie beyond the content, as after a hard cut."""
    if numbers == [*covering(numbers)]:
        numbers = list(range(numbers[0] - inside.start, numbers[0] - inside.start + len(values)))
    else:
        values = values[inside]
    frames, keys = zip(*sorted(set(zip(numbers, values, strict=True))), strict=True)
    return Curve(frames, keys)

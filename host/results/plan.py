"""From a strip and its settings to the engine's job."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import bpy

from ...engine.core import folders
from ...engine.core.errors import FacecastError
from ...engine.core.spec.checking import PICKING
from ...engine.core.spec.job import Curve, Face, Job
from ...engine.core.spec.job_data import job_to_data
from ...engine.core.spec.models import NETWORKS
from ...engine.core.spec.modes import MODES
from ...engine.core.spec.parameters import AUTO, DIRECT, FIXED, KEYABLE, PARAMETERS, Value
from ...engine.core.spec.ranges import covering, overlap, spanning, widened
from .. import compat, rna
from ..compat import Strip
from ..process import runtime
from ..process.tasks import Steps
from ..settings import baked
from ..settings.properties import keyable_name, slot
from ..strips import footage, links, performance, picture, shot_strip, shots
from ..strips.footage import Driving
from ..strips.shots import Handle, absolute
from . import digests, sampling, storage

CONTEXT = 8
"""A keyframe reaches no further than so many frames, so those beyond a cut are sent too."""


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


def frames_to_render(strip: Strip) -> range:
    """Those that play and the handles, as far as the strip has pictures for them."""
    spare = overlap(widened(links.cut(strip), strip.facecast.handles), compat.timing(strip).reach)
    playing = shot_strip.frames_playing(strip)
    # A shot strip that is reversed plays other frames than those of its cut.
    return spanning(playing, spare) if overlap(playing, spare) else playing


def make(handle: Handle, animated: bool = True, frames: range | None = None) -> Steps[Plan]:
    """Without `animated`, each slider's value now stands for every frame. `frames` are the timeline's."""
    made = yield from as_keyed(handle, animated, frames)
    faces = []
    for index in range(len(made.job.faces)):
        faces.append((yield from _adding_to_performance(handle, made, index)))
    return replace(made, job=replace(made.job, faces=tuple(faces)))


def as_keyed(handle: Handle, animated: bool = True, frames: range | None = None) -> Steps[Plan]:
    """As `make`, but a baked control has the values of its curve, which the engine must not render."""
    shot_strip.extend_source(handle.get())
    baked.keep_in_step(handle.get())
    yield from _analyse_pieces(handle)
    return (yield from _make(handle, animated, frames))


def _adding_to_performance(handle: Handle, made: Plan, index: int) -> Steps[Face]:
    """A baked curve states what the face does, and the engine's controls add to that."""
    face, strip = made.job.faces[index], handle.get()
    known = baked.frames(strip)
    controls = (each.name for each in DIRECT if shots.applies(strip, each, index))
    stated = {name: known[path] for name in controls if (path := keyable_name(name, index)) in known}
    if not stated:
        return face
    rows = yield from made.request("performed", face=index, frames=made.numbers)
    frames, settings = list(enumerate(made.numbers, made.offsets.start + made.skipped)), dict(face.settings)
    for name, during in stated.items():
        added = [
            face.value(name, number) - (row.get(name, face.value(name, number)) if frame in during else 0)
            for (frame, number), row in zip(frames, rows, strict=True)
        ]
        settings[name] = sampling.curve(made.numbers, [sampling.within_limits(name, each) for each in added])
    return replace(face, settings=settings)


def _analyse_pieces(handle: Handle) -> Steps[None]:
    """The most prominent person is chosen over all that a folder has analysed, so no piece may come late."""
    pieces = (piece for piece in shots.pieces_of(handle.get()) if piece.facecast.link.shot == handle.shot)
    for piece in [shots.claim(piece) for piece in pieces if not links.results_of(piece)]:
        folder, strip = (yield from storage.folder(piece)), piece.get()
        key = rna.digest(
            [picture.describe(strip), picture.stamp(*picture.files(strip)), compat.timing(strip)]
        )
        # In the folder, so that it goes when the analysis does.
        if not (done := folder / folders.WORKING / f"piece-{key}").exists():
            made = yield from _make(piece, False, None)
            yield from made.request("shot_faces", folder=bpy.app.tempdir)
            done.touch()


def _make(handle: Handle, animated: bool, frames: range | None) -> Steps[Plan]:
    folder = yield from storage.folder(handle)
    strip = handle.get()
    state, time = digests.of(strip), compat.timing(strip)
    needed = overlap(frames, time.reach) if frames else frames_to_render(strip)
    offsets = range(needed.start - time.origin, needed.stop - time.origin)
    reference = strip.facecast.reference
    # The reference frame may lie outside the cut.
    span = offsets if reference == AUTO else spanning(offsets, range(reference - 1, reference))
    is_keyed = animated and bool(sampling.keyed_sliders(strip))
    context = widened(offsets, CONTEXT * is_keyed)
    sampled, analysed = (spanning(frames, overlap(context, range(time.length))) for frames in (offsets, span))
    keyed = (yield from sampling.keyed_values(handle, context)) if is_keyed else {}

    def rows(frames: range) -> slice:
        return slice(frames.start - analysed.start, frames.stop - analysed.start)

    inside = slice(sampled.start - context.start, sampled.stop - context.start)
    changing = [values[inside] for values in keyed.values()]
    driving, direct, in_plate = yield from _footage(handle, analysed, rows(sampled), changing, folder)
    numbers, clock = driving.numbers[rows(offsets)], performance.clock(handle.get(), driving, analysed)
    curves = {path: sampling.curve(driving.numbers[rows(sampled)], keyed[path], inside) for path in keyed}
    holdout = yield from _holdout(handle, driving, analysed, folder)
    faces = []
    for index in range(len(shots.faces_of(handle.get()))):
        is_referred = reference != AUTO and index == 0
        best = driving.numbers[analysed.index(reference - 1)] if is_referred else AUTO
        performed = (yield from performance.as_file(handle, index, clock, folder)) if clock else None
        face = _face(handle.get(), index, curves, {"holdout": holdout, "reference": best})
        faces.append(replace(face, performance=performed))
    strip = handle.get()
    settings, model = strip.facecast, shots.model_of(strip)
    job = Job(
        driving=None if shots.is_own_portrait(strip) else driving.path,
        output=folder,
        faces=tuple(faces),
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
    in_plate = MODES[strip.facecast.mode].in_plate
    performers = [found for face in shots.faces_of(strip) if (found := shots.performer(strip, face))]
    drawn_holdout = footage.holdout_owner(strip) is not None
    if shots.is_still(strip) and (driving or shots.is_own_portrait(strip)):
        (file,) = picture.files(strip)
        changes = keyed or performers or drawn_holdout or baked.frames(strip)
        skipped = compat.timing(strip).skipped
        driving = footage.held(file, [offset + skipped if changes else 0 for offset in offsets])
        if not shots.is_own_portrait(strip):
            return driving, True, in_plate
        # The engine turns a portrait upright, and brings linear light and HDR to sRGB. Blender does neither.
        facts = yield from runtime.request("probe", path=str(file))
        return driving, not (facts.get("hdr") or file.suffix.lower() == ".exr"), not facts.get("turned")
    if (
        driving
        and sampling.fits(driving.numbers, keyed_rows, keyed, drawn_holdout)
        and all(
            performance.can_follow(performance.clock(strip, driving, offsets), each) for each in performers
        )
    ):
        return driving, True, in_plate
    return footage.through_blender(strip, offsets, folder), False, in_plate


def _holdout(handle: Handle, driving: Driving, offsets: range, folder: Path) -> Steps[str]:
    """Its path, if there is one."""
    if footage.holdout_owner(handle.get()) is None:
        name = handle.get().facecast.holdout
        return name and str(absolute(name))
    placed = yield from sampling.placements(handle, offsets)
    origin = compat.timing(handle.get()).origin
    during = range(origin + offsets.start, origin + offsets.stop)
    return str(footage.holdout(handle.get(), driving, during, placed, folder))


def _face(strip: Strip, index: int, curves: dict[str, Curve], given: dict[str, Value]) -> Face:
    settings: dict[str, Value | Curve] = {p.name: getattr(*slot(strip, p.name, index)) for p in FIXED}
    for name in (parameter.name for parameter in KEYABLE):
        _, path = slot(strip, name, index)
        settings[name] = curves.get(path) or sampling.within_limits(name, getattr(strip, path))
    # The engine would refuse what the sidebar leaves out.
    unused = {p.name for p in DIRECT if not shots.applies(strip, p, index)}
    unused |= {*PICKING, "reference"} if shots.is_own_portrait(strip) else set()
    unused |= {"baked"} if index or baked.frames(strip) else set()  # Else a script has set it.
    used = {k: v for k, v in (settings | given).items() if v != PARAMETERS[k].default and k not in unused}
    return Face(shots.portrait_of(strip, shots.faces_of(strip)[index]), used)

"""A job's analysis: what its folder already knows of the footage, and a scan of whatever is new."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

from ..core import folders
from ..core.errors import FacecastError
from ..core.files import retried
from ..core.progress import Progress
from ..core.spec.job import Job
from ..core.spec.ranges import overlap, widened, without
from ..media.anamorphic import as_seen
from ..media.footage import Footage
from ..system import assets
from ..system.cache import cache_file, digest, is_sound, stored
from ..system.prefetch import prefetch
from ..tracking import packing, people
from ..tracking.analysis import LONGEST_SIDE, Analysis
from ..tracking.recognition import Identity
from ..tracking.scan import REVISION, Scan, scan
from . import choices, record
from .choices import Choices

MARGIN = 12
"""Frames scanned beyond each end of a shot. Smoothing, bridging and fades reach no further, so a frame comes
out the same however the shot is cut."""
NEAR = 250
"""A shot within so many frames of an earlier one is joined to it, so that they share a reference."""


def shot_frames(job: Job, footage: Footage) -> range:
    frames = job.span or range(1, footage.count + 1)
    footage.check_frames(frames)
    return frames


def footage_key(fingerprint: str) -> str:
    """Changes whenever the analysis of the same frames may."""
    return digest(fingerprint, REVISION, [model.sha256 for model in assets.TRACKER_MODELS])


def shot_analysis(job: Job, footage: Footage, progress: Progress) -> Analysis:
    """The first to ask makes it, while any others wait."""
    span, seen, output = shot_frames(job, footage), as_seen(footage), job.output
    path = choices.file_for(output, footage.fingerprint)
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        chosen = choices.read(output, footage.fingerprint) or _first_choices(job, seen, span)
        before, scans = chosen.to_data(), list(chosen.scans)
        made_again = not all(cache_file(output, _name(seen.fingerprint, each)).exists() for each in scans)
        found = [_scan(output, seen, frames, progress) for frames in scans]
        if without(span, chosen.spans):
            chosen.spans.append(span)
        for wanted in chosen.spans:
            found += _grow(output, seen, wanted, chosen.scans, progress)
            chosen.scans = [each.frames for each in found]

        def read(frames: range) -> Iterator[np.ndarray]:
            return seen.read(frames, LONGEST_SIDE)

        analysis = Analysis(found, (seen.width, seen.height), chosen.spans, read)
        analysis.people = people.find_people(analysis.tracklets, chosen.people)
        if made_again or chosen.to_data() != before:
            _number(analysis, output)
            # A person whom a new tracker fails to find keeps their number and their sightings.
            earlier = [*chosen.people, *[[]] * len(analysis.people)]
            chosen.people = [
                new or old for new, old in zip(Choices.of(analysis).people, earlier, strict=False)
            ]
        if chosen.to_data() != before or footage.fingerprint not in choices.footage_in(output):
            choices.write(output, footage.fingerprint, chosen)
        for outdated in path.parent.glob(choices.FORMAT_1_ANALYSES):
            retried(outdated.unlink)
    return analysis


def _first_choices(job: Job, footage: Footage, span: range) -> Choices:
    shot = record.read(job.output)
    is_same = shot is None or folders.is_pinned(job.output) or record.is_of(shot, job, footage.fingerprint)
    size = footage.width, footage.height
    return (is_same and choices.from_format_1(job.output, span, footage.count, size)) or Choices()


def _grow(output: Path, footage: Footage, span: range, done: list[range], progress: Progress) -> list[Scan]:
    """Scans of what the span and its margins add to those `done`."""
    wanted = overlap(widened(span, MARGIN), range(1, footage.count + 1))
    if not without(wanted, done):
        return []
    start = max((each.stop for each in done if 0 <= wanted.start - each.stop <= NEAR), default=wanted.start)
    stop = min((each.start for each in done if 0 <= each.start - wanted.stop <= NEAR), default=wanted.stop)
    try:
        return [_scan(output, footage, frames, progress) for frames in without(range(start, stop), done)]
    except FacecastError:  # Damage outside the shot is no fault of the shot's.
        return [_scan(output, footage, frames, progress, span) for frames in without(span, done)]


def _scan(
    output: Path, footage: Footage, frames: range, progress: Progress, bounds: range | None = None
) -> Scan:
    def compute(bounds: range) -> dict[str, Any]:
        read = overlap(widened(frames, 1), bounds)
        images = prefetch(footage.read(read, LONGEST_SIDE), 4)
        return packing.pack(scan(images, read, frames, (footage.width, footage.height), progress))

    whole = bounds or range(1, footage.count + 1)
    return packing.unpack(stored(output, _name(footage.fingerprint, frames), partial(compute, whole)))


def _name(fingerprint: str, frames: range) -> str:
    return f"scan-{digest(footage_key(fingerprint), frames.start, frames.stop)}"


def _number(analysis: Analysis, output: Path) -> None:
    tracklets, cuts = analysis.tracklets, analysis.cuts
    if not analysis.people and folders.is_pinned(output) and (known := _earlier_people(output)):
        # A strip that is retimed is new footage to the engine, but shows the same people.
        carried = people.number_people(tracklets, cuts, analysis.spans[0], [[] for _ in known], known)
        analysis.people = carried if any(carried[: len(known)]) else []
    for span in analysis.spans[-1 if analysis.people else 0 :]:
        analysis.people = people.number_people(tracklets, cuts, span, analysis.people)


def _earlier_people(output: Path) -> list[Identity | None]:
    for fingerprint in choices.footage_in(output):
        chosen = choices.read(output, fingerprint) or Choices()
        files = filter(is_sound, (cache_file(output, _name(fingerprint, frames)) for frames in chosen.scans))
        tracklets = [tracklet for file in files for tracklet in packing.unpack(file).tracklets]
        if any(known := [*map(people.identity_of, people.find_people(tracklets, chosen.people))]):
            return known
    return []

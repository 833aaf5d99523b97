"""The footage of a job, which may be only its portrait."""

from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path

import numpy as np

from ..core.progress import Progress
from ..core.spec.job import Job
from ..media.footage import Footage
from ..media.held import Held
from ..media.limits import check_length
from ..media.opening import open_footage
from ..media.pictures.sequence import ImageSequence
from ..output.analysing import MARGIN, shot_analysis
from ..system.assets import sha256
from ..tracking import still
from ..tracking.analysis import LONGEST_SIDE, Analysis
from ..tracking.portrait import Portrait
from .performances import sync_of


class _PortraitFootage(Footage):
    def __init__(self, path: Path) -> None:
        self.portrait = portrait = Portrait.read(path, keep_gamut=True)
        (self.width, self.height), self.count, self.fingerprint = portrait.size, 1, sha256(path)
        self.colour, self.profile = portrait.tags.colour, portrait.tags.profile

    def read(self, frames: range, longest_side: int | None = None) -> Iterator[np.ndarray]:
        pixels = self.portrait.colours
        return (self.for_analysis(pixels, longest_side) if longest_side else pixels.copy() for _ in frames)


def open_driving(job: Job) -> Footage:
    """A single picture is held for the job's span, or else until its performances end."""
    path = job.subject
    footage = open_footage(path) if job.driving else _PortraitFootage(path)
    if footage.count > 1 or not isinstance(footage, ImageSequence | _PortraitFootage):
        return footage
    rate = frame_rate(job, footage)
    lengths = [job.span] if job.span else [sync_of(each, rate).frames for each in job.performances]
    check_length(path, count := max([1, *(frames.stop - 1 for frames in lengths)]))
    return Held(footage, count)


def frame_rate(job: Job, footage: Footage) -> Fraction:
    return job.fps if job.fps and not footage.timed else footage.fps


def driving_analysis(job: Job, footage: Footage, progress: Progress) -> Analysis:
    if not isinstance(footage, Held):
        return shot_analysis(job, footage, progress)

    def read(frames: range) -> Iterator[np.ndarray]:
        return footage.read(frames, LONGEST_SIDE)

    if isinstance(picture := footage.picture, _PortraitFootage):
        faces = [picture.portrait.face_landmarks(face.option("portrait_face")) for face in job.faces]
        first = still.of_faces(faces, picture.portrait.size, read)
    else:
        first = shot_analysis(Job(job.driving, job.output, ()), picture, progress)
    return still.held(first, footage.count + MARGIN, read)

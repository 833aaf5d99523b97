"""The footage of a job, which may be only its portrait."""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from functools import partial
from pathlib import Path

import numpy as np

from ..core.progress import Progress
from ..core.spec.job import Job
from ..core.spec.ranges import covering
from ..media.anamorphic import as_seen
from ..media.extended import Extended
from ..media.footage import Footage
from ..media.limits import check_length
from ..media.opening import open_footage
from ..media.pictures.sequence import ImageSequence
from ..output.analysing import MARGIN, shot_analysis, shot_frames
from ..tracking import still
from ..tracking.analysis import LONGEST_SIDE, Analysis
from ..tracking.replaying import replayed
from ..tracking.sitting import Sitting, fingerprint
from .performances import sync_of


class _PortraitFootage(Footage):
    def __init__(self, path: Path) -> None:
        self.portrait = portrait = Sitting.read(path, keep_gamut=True).views[0]
        (self.width, self.height), self.count, self.fingerprint = portrait.size, 1, fingerprint(path)
        self.colour, self.profile = portrait.tags.colour, portrait.tags.profile

    def read(self, frames: range, longest_side: int | None = None) -> Iterator[np.ndarray]:
        pixels = self.portrait.colours
        return (self.for_analysis(pixels, longest_side) if longest_side else pixels.copy() for _ in frames)


def open_driving(job: Job) -> Footage:
    """A single picture is held for the job's span, or else until its performances end.

    With `extend`, moving footage lasts for both, so that a span is analysed as the whole is.
    """
    footage = open_footage(job.subject) if job.driving else _PortraitFootage(job.subject)
    is_picture = footage.is_still and isinstance(footage, ImageSequence | _PortraitFootage)
    if not (is_picture or job.extend):
        return footage
    rate, performances = frame_rate(job, footage), [] if is_picture and job.span else job.performances
    lengths = [job.span, *(sync_of(each, rate).frames for each in performances)]
    check_length(job.subject, count := max([1, *(frames[-1] for frames in lengths if frames)]))
    if not is_picture and count <= footage.count:
        return footage
    return Extended(footage, count, min(job.extend, default="hold"))


def in_step(holdout: Footage, footage: Footage) -> Footage:
    """A holdout that was made for all the footage holds or bounces with it."""
    if not (isinstance(footage, Extended) and footage.extension and holdout.count >= footage.stored.count):
        return holdout
    trimmed = Extended(holdout, footage.stored.count, "hold")
    return Extended(trimmed, footage.count + MARGIN, *footage.extension)


def frame_rate(job: Job, footage: Footage) -> Fraction:
    return job.fps if job.fps and not footage.timed else footage.fps


def driving_analysis(job: Job, footage: Footage, progress: Progress) -> Analysis:
    if not isinstance(footage, Extended):
        return shot_analysis(job, footage, progress)
    stored, read = footage.stored, partial(as_seen(footage).read, longest_side=LONGEST_SIDE)
    if isinstance(stored, _PortraitFootage):
        faces = [stored.portrait.face_landmarks(face.option("portrait_face")) for face in job.faces]
        filmed = still.of_faces(faces, stored.portrait.size, read)
    else:
        span = covering(footage.shown(shot_frames(job, footage)).tolist())
        filmed = shot_analysis(replace(job, span=span), stored, progress)
    return replayed(filmed, footage.shown(range(1, footage.count + MARGIN + 1)), read)

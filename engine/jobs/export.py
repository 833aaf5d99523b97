"""A job's finished frames as a video, with the driving sound."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from pathlib import Path

import numpy as np
from filelock import FileLock

from ..errors import FacecastError
from ..files import explained, not_ours, replacing
from ..media.colour import Colour
from ..media.video import mp4
from ..media.video.decoding import Video
from ..progress import Progress, silent
from ..render.prefetch import prefetch
from ..spec.job import Job
from . import record
from .cache import FOLDER
from .output import COMPOSITE, Output


def check_video(job: Job, video: Path) -> None:
    if video.suffix.lower() not in mp4.SUFFIXES:
        raise FacecastError(f"The video will be an MP4, which {video.name} is not: end its name in .mp4")
    if video.resolve() == job.driving.resolve():
        raise FacecastError(f"The video would replace its own footage, {video}: choose another name")
    if video.exists() and not mp4.is_ours(video):
        raise not_ours(video)


def finished_frames(job: Job) -> tuple[record.Record, Sequence[int]]:
    """The record and the frames of a job whose folder holds them all."""
    shot = record.read(job.output)
    if shot is None or shot["settings"] != record.settings(job):
        raise FacecastError(f"{job.output} does not hold this job's frames: resume the job")
    frames = job.frames or list(record.signatures(shot))
    if missing := Output(job.output).missing(frames, shot):
        raise FacecastError(f"{job.output} lacks {len(missing)} frame(s), from {missing[0]}: resume the job")
    return shot, frames


@explained()
def export(job: Job, video: Path, progress: Progress = silent, sound: mp4.Sound | None = None) -> None:
    """`sound` takes the place of the driving footage's."""
    check_video(job, video)
    output, (shot, frames) = Output(job.output), finished_frames(job)
    if sound is None and shot["audio"]:
        sound = _sound(job, shot, frames[0])
    timing = mp4.Timing(len(frames), Fraction(shot["fps"]), sound)

    def images() -> Iterator[np.ndarray]:
        for done, image in enumerate(prefetch(mp4.read_frame(output.file(COMPOSITE, n)) for n in frames), 1):
            yield image
            progress("Encoding", done, len(frames))

    video.parent.mkdir(parents=True, exist_ok=True)
    (job.output / FOLDER).mkdir(exist_ok=True)
    with FileLock(job.output / FOLDER / "video.lock"), replacing(video) as partial:
        mp4.write(partial, images(), timing, Colour(**shot["colour"]), Fraction(shot["pixel_aspect"]))


def _sound(job: Job, shot: record.Record, first: int) -> mp4.Sound:
    footage = Video(job.driving) if job.driving.is_file() else None
    if footage is None or footage.fingerprint != shot["inputs"]["driving"]:
        raise FacecastError(f"The sound comes from {job.driving}, which has gone or changed: put it back")
    return mp4.Sound(job.driving, footage.seconds(first))

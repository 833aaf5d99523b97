"""A job's finished frames as a video."""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import numpy as np

from ..core.errors import FacecastError
from ..core.files import explained, replacing
from ..core.progress import Progress, silent
from ..core.spec.job import Job
from ..core.spec.ranges import covering
from ..media.colour import Colour
from ..media.video import mp4
from ..output import record, videos
from ..output.folder import Output
from ..output.frame_files import COMPOSITE
from ..output.version import Version
from ..render.driving import open_driving
from ..system.cache import digest
from ..system.prefetch import prefetch
from ..tracking import sitting
from . import history
from .history import Result
from .soundtrack import soundtrack


def result_of(shot: record.Record, frames: range) -> Result:
    signatures = [shot["frames"].get(str(number), {}).get("signature") for number in frames]
    return Result(frames[0], frames[-1], digest(signatures))


def finished_frames(job: Job, result: Result | None) -> tuple[Version, record.Record, range]:
    """The version that holds all of a job's frames, its record, and their numbers."""
    fault = f"{job.output} does not hold this job's frames"
    for version in Output(job.output).versions():
        if (shot := version.record) and (frames := _frames_in(shot, job, result)):
            if not (missing := version.inspect(frames)[0]):
                return version, shot, frames
            fault = f"{job.output} lacks {len(missing)} frame(s), from {missing[0]}"
    raise FacecastError(f"{fault}: resume the job")


def _frames_in(shot: record.Record, job: Job, result: Result | None) -> range | None:
    """The job's frames, if the record is of them. Without a `result`, the inputs must still be there."""
    if result:
        frames = range(result.first, result.last + 1)
        return frames if result_of(shot, frames) == result else None
    portraits = [
        face.portrait and face.portrait.exists() and sitting.fingerprint(face.portrait) for face in job.faces
    ]
    if [face["portrait"] for face in shot["inputs"]["faces"]] != portraits or not record.has_settings(
        shot, job
    ):
        return None
    is_file = job.subject.exists() and job.subject.suffix != ".blend"
    if is_file and not record.is_of(shot, job, open_driving(job).fingerprint):
        return None
    return job.frames or job.span or covering(map(int, shot["frames"]))


@explained()
def export_job(
    number: int, video: Path, overwrite: bool, progress: Progress, sound: mp4.Sound | None = None
) -> None:
    """Export a job of the history. `sound` takes the place of its own."""
    entry = history.record(number)
    with videos.reserved(job := replace(entry.job, video=video, overwrite=overwrite)):
        export(job, entry.result, progress, sound)


def export(
    job: Job, result: Result | None, progress: Progress = silent, sound: mp4.Sound | None = None
) -> None:
    """Write the job's video, if it has one, which the caller has reserved."""
    if not job.video:
        return
    version, shot, frames = finished_frames(job, result)
    videos.check(job, job.video, record.sources(shot), frames)
    timing = mp4.Timing(
        len(frames), Fraction(shot["fps"]), [sound] if sound else soundtrack(job, shot, frames)
    )

    def read(number: int) -> np.ndarray:
        try:
            return mp4.read_frame(version.file(COMPOSITE, number))
        except FacecastError as error:
            version.doubt()
            raise FacecastError(f"Frame {number} in {job.output} is damaged: resume the job") from error

    def images() -> Iterator[np.ndarray]:
        for done, image in enumerate(prefetch(map(read, frames)), 1):
            yield image
            progress("Encoding", done, len(frames))

    with replacing(job.video) as partial:
        mp4.write(partial, images(), timing, Colour(**shot["colour"]), Fraction(shot["pixel_aspect"]))
        videos.mark(partial, record.sources(shot), frames)

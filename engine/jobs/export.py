"""A job's finished frames as a video."""

from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path

import numpy as np
from filelock import FileLock

from ..core.errors import FacecastError
from ..core.files import explained, not_ours, replacing
from ..core.folders import WORKING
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
from ..system.assets import sha256
from ..system.cache import digest
from ..system.prefetch import prefetch
from .history import Result
from .soundtrack import soundtrack


def check_video(job: Job, video: Path, fingerprint: str) -> None:
    if video.suffix.lower() not in mp4.SUFFIXES:
        raise FacecastError(f"The video will be an MP4, which {video.name} is not: end its name in .mp4")
    if video.resolve() in map(Path.resolve, job.inputs):
        raise FacecastError(f"The video would replace its own footage, {video}: choose another name")
    if not video.exists():
        return
    if not mp4.is_ours(video):
        raise not_ours(video)
    if (is_same := videos.is_of(video, fingerprint)) is None:
        is_same = any(record.is_of(shot, job, fingerprint) for shot in record.all_in(job.output))
    if not (is_same or job.overwrite):
        raise FacecastError(f"{video} was made from other footage: choose another name, or add --overwrite")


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
    portraits = [face.portrait and face.portrait.is_file() and sha256(face.portrait) for face in job.faces]
    if [face["portrait"] for face in shot["inputs"]["faces"]] != portraits or not record.has_settings(
        shot, job
    ):
        return None
    is_file = job.subject.exists() and job.subject.suffix != ".blend"
    if is_file and not record.is_of(shot, job, open_driving(job).fingerprint):
        return None
    return job.frames or job.span or covering(map(int, shot["frames"]))


@explained()
def export(
    job: Job,
    video: Path,
    progress: Progress = silent,
    sound: mp4.Sound | None = None,
    result: Result | None = None,
) -> None:
    """`sound` takes the place of the job's own. `result` is the job's, if it is known."""
    version, shot, frames = finished_frames(job, result)
    check_video(job, video, shot["inputs"]["driving"])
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

    video.parent.mkdir(parents=True, exist_ok=True)
    (job.output / WORKING).mkdir(exist_ok=True)
    with FileLock(job.output / WORKING / "video.lock"), replacing(video) as partial:
        mp4.write(partial, images(), timing, Colour(**shot["colour"]), Fraction(shot["pixel_aspect"]))
        videos.mark(partial, shot["inputs"]["driving"])

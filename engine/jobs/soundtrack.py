"""The sound that goes with a job's frames in its video."""

from fractions import Fraction
from pathlib import Path

from ..core.errors import FacecastError
from ..core.spec.job import Job
from ..core.spec.ranges import overlap, without
from ..media.audio import Audio
from ..media.opening import open_footage
from ..media.video import mp4
from ..media.video.footage import Video
from ..output import record
from ..render import performances


def soundtrack(job: Job, shot: record.Record, frames: range) -> list[mp4.Sound]:
    """The sound goes with the lips: a performance's while it lasts, and the footage's before and after."""

    def seconds(part: range) -> tuple[float, float]:
        rate = float(Fraction(shot["fps"]))
        return (part.start - frames.start) / rate, (part.stop - frames.start) / rate

    performed = _performed_sound(job, shot, frames)
    parts = [performed] if performed else []
    rest = without(frames, [part for _, part in parts])
    if rest and (own := _footage_sound(job, shot, frames[0])):
        parts += [(own, part) for part in rest]
    return [sound._replace(during=seconds(part)) for sound, part in parts]


def _performed_sound(job: Job, shot: record.Record, frames: range) -> tuple[mp4.Sound, range] | None:
    """That of the first performance to have a sound and move a mouth, with the frames that it reaches."""
    for face, stored in zip(job.faces, shot["inputs"]["faces"], strict=True):
        if not (performance := face.performance) or performance.path.suffix == ".blend":
            continue
        if (
            not (path := performance.path).exists()
            or performances.fingerprint(performance) != stored["performance"]
        ):
            raise _gone(path)
        sync = performances.sync_of(performance, Fraction(shot["fps"]))
        seconds, reached = sync.seconds(frames[0]), overlap(sync.frames, frames)
        if reached and performances.is_voice(path):
            return mp4.Sound(path, Audio(path).start + seconds), reached
        if reached and face.option("performance_parts") != "eyes":
            take = open_footage(path)
            if isinstance(take, Video) and take.has_audio:
                return mp4.Sound(path, take.start + seconds), reached
    return None


def _footage_sound(job: Job, shot: record.Record, first: int) -> mp4.Sound | None:
    if not shot["audio"]:
        return None
    footage = Video(job.subject) if job.subject.is_file() else None
    if footage is None or not record.is_of(shot, job, footage.fingerprint):
        raise _gone(job.subject)
    return mp4.Sound(job.subject, footage.seconds(first))


def _gone(path: Path) -> FacecastError:
    return FacecastError(f"The sound comes from {path}, which has gone or changed: put it back")

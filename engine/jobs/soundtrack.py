"""The sound that goes with a job's frames in its video."""

from collections import defaultdict
from fractions import Fraction
from itertools import chain
from pathlib import Path

from ..core.errors import FacecastError
from ..core.spec.job import Face, Job
from ..core.spec.ranges import joined, overlap, without
from ..media.audio import Audio, is_voice
from ..media.opening import open_footage
from ..media.video import mp4
from ..media.video.footage import Video
from ..output import record
from ..render import performances


def soundtrack(job: Job, shot: record.Record, frames: range) -> list[mp4.Sound]:
    """The sound goes with the lips: each performance's while it lasts, and the footage's where none does."""

    def seconds(part: range) -> tuple[float, float]:
        rate = float(Fraction(shot["fps"]))
        return (part.start - frames.start) / rate, (part.stop - frames.start) / rate

    heard: dict[mp4.Sound, list[range]] = defaultdict(list)
    for face, stored in zip(job.faces, shot["inputs"]["faces"], strict=True):
        if not (performance := face.performance) or (path := performance.path).suffix == ".blend":
            continue
        if not path.exists() or performances.fingerprint(performance) != stored["performance"]:
            raise _gone(path)
        sync = performances.sync_of(performance, Fraction(shot["fps"]))
        if (reached := overlap(sync.frames, frames)) and (start := _sound_start(path, face)) is not None:
            heard[mp4.Sound(path, start + sync.seconds(frames[0]))].append(reached)
    rest = without(frames, chain(*heard.values()))
    if rest and (own := _footage_sound(job, shot, frames[0])):
        heard[own] += rest
    # Faces that share a performance must not double its level.
    return [sound._replace(during=seconds(part)) for sound, parts in heard.items() for part in joined(parts)]


def _sound_start(path: Path, face: Face) -> float | None:
    """When a performance begins, on its file's clock. None unless it has a sound and moves the mouth."""
    if is_voice(path):
        return Audio(path).start
    take, moves_mouth = open_footage(path), face.option("performance_parts") != "eyes"
    return take.start if isinstance(take, Video) and take.has_audio and moves_mouth else None


def _footage_sound(job: Job, shot: record.Record, first: int) -> mp4.Sound | None:
    if not shot["audio"]:
        return None
    footage = Video(job.subject) if job.subject.is_file() else None
    if footage is None or not record.is_of(shot, job, footage.fingerprint):
        raise _gone(job.subject)
    return mp4.Sound(job.subject, footage.seconds(first))


def _gone(path: Path) -> FacecastError:
    return FacecastError(f"The sound comes from {path}, which has gone or changed: put it back")

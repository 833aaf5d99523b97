"""Which shot a video of ours shows, so that nothing but the whole of that shot replaces it by accident."""

import os
import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from ..core import provenance
from ..core.errors import FacecastError
from ..core.files import check_writable, not_ours
from ..core.spec.job import Job
from ..media.video import mp4
from ..media.video.footage import Video
from ..system.cache import digest
from . import record

_KIND = bytes.fromhex("5d1c0b7e8f3a4c62a1d94e07b6f2c835")
"""Names our own box in an MP4. It holds a hash of the sources, and the first and last frame."""
_MARK = re.compile(re.escape(_KIND) + rb"(\w+)(?: (\d+) (\d+))?")


@contextmanager
def reserved(job: Job) -> Iterator[None]:
    """The sole right to write the job's video, if it has one."""
    if not (video := job.video):
        yield
        return
    if video.suffix.lower() not in mp4.SUFFIXES:
        raise FacecastError(f"The video will be an MP4, which {video.name} is not: end its name in .mp4")
    if video.resolve() in map(Path.resolve, job.inputs):
        raise FacecastError(f"The video would replace its own footage, {video}: choose another name")
    check_writable(video)
    lock = video.with_name(f".{video.name}.lock")
    try:
        held = FileLock(lock, blocking=False).acquire()
    except Timeout:
        raise FacecastError(f"Another job is writing {video}: wait for it, or choose another name") from None
    with held:
        try:
            yield
        finally:
            with suppress(OSError):  # Windows deletes it on release.
                lock.unlink()


def check(job: Job, video: Path, sources: list[str], frames: range) -> None:
    """Refuse to replace a video with less than it shows. For `sources`, see `record.sources`."""
    if not video.exists():
        return
    if not mp4.is_ours(video):
        raise not_ours(video)
    if not (job.overwrite or _is_within(video, job, sources, frames)):
        raise FacecastError(
            f"{video} shows other footage, another performance or frames that this job lacks: "
            "choose another name, or add --overwrite"
        )


def mark(video: Path, sources: list[str], frames: range) -> None:
    """The label that marks it as synthetic stays last."""
    box = _KIND + f"{digest(*sources)} {frames[0]} {frames[-1]}".encode()
    with video.open("r+b") as file:
        file.seek(-len(provenance.MP4_BOX), os.SEEK_END)
        file.write(struct.pack(">I4s", 8 + len(box), b"uuid") + box + provenance.MP4_BOX)


def _is_within(video: Path, job: Job, sources: list[str], frames: range) -> bool:
    with video.open("rb") as file:
        file.seek(max(video.stat().st_size - len(provenance.MP4_BOX) - 100, 0))
        found = _MARK.search(file.read())
    if found and found[2]:
        return found[1].decode() == digest(*sources) and int(found[2]) in frames and int(found[3]) in frames
    # Facecast 0.2 noted only the footage, and 0.1 nothing.
    records = (shot for shot in record.all_in(job.output) if record.is_of(shot, job, sources[0]))
    return (
        (not found or found[1].decode() == digest(sources[0]))
        and any(record.sources(shot)[1:] == sources[1:] for shot in records)
        and Video(video).count <= len(frames)
    )

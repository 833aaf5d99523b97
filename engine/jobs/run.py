"""Running a job: its frames, its video and its line in the history."""

from collections import deque
from collections.abc import Generator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from ..files import explained
from ..media.opening import open_footage
from ..media.pictures.stills import read_frame
from ..progress import Progress, silent
from ..render.shot import Shot
from ..spec.job import Job
from . import history, record
from .export import check_video, export
from .output import COMPOSITE, Output

WRITERS = 2
LOST = {"faded", "no-face"}


@dataclass(frozen=True)
class Summary:
    frames: range
    rendered: int
    """The rest of `frames` were already there."""
    removed: int
    """How many of the folder's frames came from other inputs or settings."""
    lost: list[int]
    """The frames on which a face was faded out or not found."""
    size: tuple[int, int]
    first: Path
    """The first composite frame."""

    @property
    def suffix(self) -> str:
        return self.first.suffix

    @property
    def alpha(self) -> bool:
        return read_frame(self.first).shape[2] == 4


def run(job: Job, progress: Progress = silent) -> Summary:
    """Bring `job.output` up to date, keeping every frame that already is."""
    with history.recording(job, progress) as report, explained():
        check(job)
        summary = write_frames(Shot(job, report), report)
        if job.video:
            export(job, job.video, report)
    return summary


def check(job: Job) -> None:
    """Find the faults that need no analysis, so that nobody waits for one to hear of them."""
    Output(job.output).check(job)
    if job.video:
        check_video(job, job.video)
    if job.frames and not job.span:
        open_footage(job.driving).check_frames(job.frames)


def write_frames(shot: Shot, progress: Progress = silent) -> Summary:
    output, frames = Output(shot.job.output), shot.job.frames or shot.frames
    described = record.describe(shot)
    with output.claim(frames, described) as removed:
        missing = output.missing(frames, described)
        progress("Rendering", len(frames) - len(missing), len(frames))
        if missing:
            with closing(_write_behind(shot, missing, output)) as writes:
                for done, _ in enumerate(writes, len(frames) - len(missing) + 1):
                    progress("Rendering", done, len(frames))
    lost = [number for number in frames if LOST.intersection(shot.status(number))]
    return Summary(frames, len(missing), removed, lost, shot.size, output.file(COMPOSITE, frames[0]))


def _write_behind(shot: Shot, numbers: list[int], output: Output) -> Generator[None, None, None]:
    """Write in threads while the next frames render, with a step for each frame on disk."""
    pending: deque[Future[None]] = deque()
    tags = record.colour_tags(shot)
    with ThreadPoolExecutor(WRITERS) as writers:
        for frame in shot.render(numbers):
            pending.append(writers.submit(output.write, frame, shot.signature(frame.number), tags))
            while pending and (pending[0].done() or len(pending) > WRITERS):
                yield pending.popleft().result()
        for write in pending:
            yield write.result()

"""Running a job: its frames, its video and its line in the history."""

import logging
from collections import deque
from collections.abc import Generator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

from ..core.files import explained
from ..core.progress import Progress, silent
from ..core.spec.job import Job
from ..core.spec.ranges import from_pairs, in_words, overlap, runs
from ..media.footage import Footage
from ..output import frame_files, held_out, videos
from ..output.analysing import shot_frames
from ..output.folder import Output
from ..output.record import Record
from ..render.coverage import Coverage
from ..render.driving import frame_rate, open_driving
from ..render.performances import fingerprint, mismatches
from ..render.shot import Shot
from . import describing, history
from .export import export, result_of

WRITERS = 2


@dataclass(frozen=True)
class Summary:
    frames: range
    rendered: int
    """The rest of `frames` were already there."""
    first: Path
    """The first composite frame."""
    size: tuple[int, int]
    people: list[Coverage]
    painted: list[int]
    """The frames that were kept because someone has painted on them."""
    displaced: bool
    """Whether a finished render was put aside for this one."""
    result: history.Result
    notes: list[str]
    """What would make the picture better, and where paint was left."""

    @property
    def folder(self) -> Path:
        """The version that holds the frames."""
        return self.first.parents[1]


def run(job: Job, progress: Progress = silent, shown: str = "") -> Summary:
    """Bring `job.output` up to date, keeping every frame that already is.

    `shown` is the version that a .blend shows, as a path within the output.
    """
    with history.Attempt(job, progress) as attempt, explained(), videos.reserved(job):
        check(job)
        summary = write_frames(Shot(job, attempt), attempt, shown)
        attempt.made(summary.result)
        export(job, summary.result, attempt)
    return summary


def check(job: Job) -> None:
    """Find the faults that need no analysis, so that nobody waits for one to hear of them."""
    footage = open_driving(job)
    Output(job.output).check(job, footage.fingerprint)
    if job.frames and not job.span:
        footage.check_frames(job.frames)
    rate, shot = frame_rate(job, footage), shot_frames(job, footage)
    if job.video:
        sources = [footage.fingerprint, *map(fingerprint, job.performances)]
        videos.check(job, job.video, sources, job.frames or shot)
    for note in [*footage.notes, *mismatches(job, rate, shot)]:
        logging.getLogger("facecast").warning(note)
    if job.fps and footage.timed and job.fps != footage.fps:
        logging.getLogger("facecast").warning(rate_is_its_own(job, footage))


def rate_is_its_own(job: Job, footage: Footage) -> str:
    name, rate = job.subject.name, float(footage.fps)
    return f"{name} has a rate of its own, {rate:g}: fps is only for a folder of frames"


def write_frames(shot: Shot, progress: Progress = silent, shown: str = "") -> Summary:
    job, described = shot.job, describing.describe(shot)
    output, frames = Output(job.output), job.frames or shot.frames
    shown_path = job.output / shown
    with ExitStack() as held:
        path = output.claim(frames, described, shown_path, held, progress)
        before = output.version(shown_path).painted(frames) if path != shown_path else []
        missing, painted = output.version(path).inspect(frames)
        if missing:
            output.gather(path, missing, painted)
            missing, _ = output.version(path).inspect(missing)
        progress("Rendering", len(frames) - len(missing), len(frames))
        if missing:
            with closing(_write_behind(shot, missing, path, painted)) as writes:
                for done, _ in enumerate(writes, len(frames) - len(missing) + 1):
                    progress("Rendering", done, len(frames))
            output.version(path).vouch_for(number for number in missing if number not in painted)
        folder = output.settle(job, shot.frames, path, held)
    first, notes = output.version(folder).file(frame_files.COMPOSITE, frames[0]), [*shot.renderer.notes]
    if left_behind := {int(file.stem) for file in before}.difference(painted):
        listed = ", ".join(map(in_words, runs(left_behind)))
        notes.append(f"The paint on frames {listed} stays with the version that it was painted on")
    people, result = _people(held_out.amended(job.output, described), frames), result_of(described, frames)
    size = shot.renderer.size
    return Summary(frames, len(missing), first, size, people, sorted(painted), folder != path, result, notes)


def _people(shot: Record, frames: range) -> list[Coverage]:
    def within(pairs: list[list[int]]) -> list[range]:
        return [part for each in from_pairs(pairs) if (part := overlap(each, frames))]

    return [
        Coverage(each["face"], each["replaced"], *(within(each[name]) for name in Coverage._fields[2:]))
        for each in shot["people"]
    ]


def _write_behind(
    shot: Shot, numbers: list[int], folder: Path, painted: Mapping[int, list[str]]
) -> Generator[None]:
    """Write in threads while the next frames render, with a step for each frame on disk."""
    pending: deque[Future[None]] = deque()
    with ThreadPoolExecutor(WRITERS) as writers:
        for frame in shot.render(numbers):
            signature, kept = shot.signature(frame.number), painted.get(frame.number, ())
            held_out.note(shot.job.output, signature, shot.renderer.covered(frame))
            pending.append(
                writers.submit(frame_files.write, folder, frame, signature, shot.renderer.tags, kept)
            )
            while pending and (pending[0].done() or len(pending) > WRITERS):
                yield pending.popleft().result()
        for write in pending:
            yield write.result()

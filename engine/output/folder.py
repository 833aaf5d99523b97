"""A job's output: which of its versions the job writes to, and when that comes to the front."""

import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from ..core import folders
from ..core.errors import FacecastError
from ..core.files import not_ours
from ..core.progress import Progress, silent
from ..core.spec.job import Job
from ..core.spec.ranges import overlap
from . import choices, claims, frame_files, front, held_out, record
from .claims import Claim
from .frame_files import SEQUENCES
from .record import Record
from .version import Version

PATIENCE = 0.5
"""The seconds between looks at frames that another job is writing."""


class Output:
    def __init__(self, path: Path) -> None:
        """It finishes whatever a command that died was doing to the folder."""
        self.path, self.is_pinned = path, folders.is_pinned(path)
        if (path / folders.WORKING).is_dir():
            with suppress(OSError), claims.locked(path):  # One that cannot be changed can still be read.
                pass

    def version(self, path: Path | None = None) -> Version:
        return Version(self.path, path or self.path)

    def versions(self) -> list[Version]:
        """The front comes first."""
        return list(map(self.version, folders.versions(self.path)))

    def check_exists(self) -> None:
        if not ((self.path / folders.WORKING).is_dir() or (self.path / folders.RECORD).is_file()):
            raise FacecastError(f"{self.path} is not one of Facecast's output folders: check the path")

    @contextmanager
    def idle(self) -> Iterator[list[Version]]:
        """The versions, with no job at work in them."""
        self.check_exists()
        with claims.locked(self.path) as others:
            for claim in others:
                raise claims.in_the_way(claim, self.path)
            yield self.versions()

    def check(self, job: Job, fingerprint: str) -> None:
        """Refuse at once a folder that `job` could not use without harm. The fingerprint is its footage's."""
        if self.path.exists() and not self.path.is_dir():
            raise FacecastError(f"{self.path} is a file: name a folder for the output")
        sequences = {(self.path / sequence).resolve() for sequence in SEQUENCES}
        for source in job.inputs:
            if sequences & {source.resolve(), source.resolve().parent}:
                raise FacecastError(f"The job would replace its own input, {source}: choose another output")
        own, frames = self.version(), job.frames or job.span
        if own.record:
            is_same = record.is_of(own.record, job, fingerprint)
        else:
            is_same = fingerprint in (choices.footage_in(self.path) or [fingerprint])
        if own.numbers() and not (is_same or job.overwrite or self.is_pinned):
            raise FacecastError(
                f"{self.path} holds frames of other footage: choose another output, or add --overwrite"
            )
        if own.record is None and own.signatures:
            return  # Its record is damaged, so a file that is not ours is a painted frame.
        for sequence in SEQUENCES:
            for number in sorted(own.numbers(sequence) - own.signatures.keys()):
                file = own.file(sequence, number)
                if (frames is None or number in frames) and frame_files.signature(file) is None:
                    raise not_ours(file)

    def claim(
        self, frames: range, shot: Record, shown: Path, held: ExitStack, progress: Progress = silent
    ) -> Path:
        """A version that can take `frames` with no change to any other. They are ours while `held` is open.

        `shown` is the version that the user sees. A new one gets its paint on the frames that are the same.
        """
        while True:
            with claims.locked(self.path) as others:
                version = self._best(shot, shown)
                name = f"v{version.number}"
                alike = [claim for claim in others if claim.version == name]
                rivals = [claim for claim in alike if overlap(claim.frames, frames)]
                # Two strips of a .blend may need the same frames, or other settings. In a shell it is a slip.
                for claim in () if self.is_pinned else others:
                    if claim in rivals or claim not in alike:
                        why = "" if claim in alike else " from other inputs or settings"
                        raise claims.in_the_way(claim, self.path, why)
                if not rivals:
                    held.enter_context(Claim(name, frames).lock(self.path))
                    return self._begin(version, shot, self.version(shown), alone=not others)
            progress("Waiting for another job", 0, 0)
            time.sleep(PATIENCE)

    def gather(self, path: Path, frames: Sequence[int], kept: dict[int, list[str]]) -> None:
        """Give a version those of `frames` that another has already made, but for the sequences `kept`."""
        promised = self.version(path).signatures
        wanted = {number: promised[number] for number in frames}
        for other in (other for other in self.versions() if other.path != path):
            alike = other.alike(wanted)
            missing, painted = other.inspect(alike)
            for number in set(alike) - {*missing, *painted}:
                del wanted[number]
                for sequence in (each for each in reversed(SEQUENCES) if each not in kept.get(number, ())):
                    frame_files.copy(other.file(sequence, number), path)

    def settle(self, job: Job, span: range, path: Path, held: ExitStack) -> Path:
        """Give up the claim. A version that now holds the whole span, and is no trial, comes to the front."""
        with claims.locked(self.path) as claimed:
            held.close()
            held_out.amend(self.path, path)
            version, own = self.version(path), self.version()
            # Of several jobs at work, the last sees to it.
            if self.is_pinned or len(claimed) > 1 or not version.numbers().issuperset(span):
                return path
            if own.outranks(version) and own.numbers() & version.numbers() and not job.overwrite:
                return path
            folders.mark_finished(self._bring(version))
            return self.path

    def restore(self, name: str | None = None) -> int:
        """Bring a version to the front, by default the finished one before, and return its number."""
        if self.is_pinned:
            raise FacecastError(f"{self.path} belongs to a .blend: press Restore in Blender's Facecast tab")
        with self.idle() as versions:
            if name:
                found = [each for each in versions if name in (str(each.number), f"v{each.number}")]
            else:
                finished = [each for each in versions[1:] if each.is_finished]
                found = [each for each in finished if each.number == front.numbers(self.path)[1]]
                found = found or [each for each in finished if not each.is_pending]
            if not found:
                wanted = f"version {name}" if name else "earlier finished version"
                raise FacecastError(f"{self.path} has no {wanted}: `facecast versions` lists those it has")
            self._bring(found[-1])
        return found[-1].number

    def _best(self, shot: Record, shown: Path) -> Version:
        """The version that the shot adds to. If there is none, one whose folder is not there yet."""
        versions, wanted = self.versions(), record.signatures(shot).keys()

        def fit(version: Version) -> tuple[bool, int]:
            return version.path == shown and bool(version.signatures), len(version.signatures.keys() & wanted)

        number = front.free_number(self.path, max(version.number for version in versions) + 1)
        fitting = (version for version in versions if version.takes(shot))
        return max(fitting, key=fit, default=self.version(front.folder(self.path, number)))

    def _begin(self, version: Version, shot: Record, shown: Version, alone: bool) -> Path:
        painted = [] if version.signatures else shown.painted(shown.alike(record.signatures(shot)))
        gives_way = alone and not self.is_pinned and not self.version().is_finished
        self._unshare()
        version.begin(shot)
        for file in painted:
            frame_files.copy(file, version.path)
        return self._bring(version) if gives_way else version.path

    def _bring(self, version: Version) -> Path:
        if version.path != self.path:
            front.bring(self.path, version.number)
        return self.path

    def _unshare(self) -> None:
        """Facecast 0.2 made the frames of two versions hard links, so that paint on one showed on both."""
        if not (done := self.path / folders.WORKING / "unshared").exists():
            for version in self.versions():
                for file in (file for file in version.files() if file.stat().st_nlink > 1):
                    frame_files.copy(file, version.path)
            done.touch()

"""A job's output: which of its versions the job writes to, and when that takes the place of another."""

import filecmp
import time
from contextlib import ExitStack
from pathlib import Path

from ..core import folders
from ..core.errors import FacecastError
from ..core.files import not_ours
from ..core.progress import Progress, silent
from ..core.spec.job import Job
from ..core.spec.ranges import overlap
from . import choices, claims, frame_files, record, switching
from .claims import Claim
from .frame_files import SEQUENCES
from .record import Record
from .version import Version

PATIENCE = 0.5
"""The seconds between looks at frames that another job is writing."""


class Output:
    def __init__(self, path: Path) -> None:
        self.path = path

    def version(self, path: Path | None = None) -> Version:
        return Version(self.path, path or self.path)

    def versions(self) -> list[Version]:
        return list(map(self.version, folders.versions(self.path)))

    def check(self, job: Job) -> None:
        """Refuse at once a folder that `job` could not use without harm."""
        if self.path.exists() and not self.path.is_dir():
            raise FacecastError(f"{self.path} is a file: name a folder for the output")
        sequences = {(self.path / sequence).resolve() for sequence in SEQUENCES}
        for source in job.inputs:
            if sequences & {source.resolve(), source.resolve().parent}:
                raise FacecastError(f"The job would replace its own input, {source}: choose another output")
        own, frames = self.version(), job.frames or job.span
        if own.record is None and own.signatures:
            return  # Its record is damaged, so a file that is not ours is a painted frame.
        for sequence in SEQUENCES:
            for number in sorted(own.numbers(sequence) - own.signatures.keys()):
                file = own.file(sequence, number)
                if (frames is None or number in frames) and frame_files.signature(file) is None:
                    raise not_ours(file)

    def check_footage(self, job: Job, fingerprint: str) -> None:
        own = self.version()
        if job.overwrite or folders.is_pinned(self.path) or not own.numbers():
            return
        if not self._is_of(own, job, fingerprint):
            raise FacecastError(
                f"{self.path} holds frames of other footage: choose another output, or add --overwrite"
            )

    def claim(
        self,
        job: Job,
        frames: range,
        shot: Record,
        held: ExitStack,
        shown: Path | None = None,
        progress: Progress = silent,
    ) -> Path:
        """A version that can take `frames` with no change to any other. They are ours while `held` is open.

        `shown` is the version that a .blend shows now, whose painted frames go on showing.
        """
        while not (version := self._claimed(job, frames, shot, shown, held)):
            progress("Waiting for another job", 0, 0)
            time.sleep(PATIENCE)
        return version

    def gather(self, path: Path, frames: list[int]) -> None:
        """Give a version those of `frames` that another has already made."""
        target, wanted = self.version(path), set(frames)
        for other in (other for other in self.versions() if other.path != path):
            alike = sorted(
                number for number in wanted if other.signatures.get(number) == target.signatures[number]
            )
            missing, painted = other.inspect(alike)
            for number in set(alike) - {*missing, *painted}:
                wanted.remove(number)
                for sequence in reversed(SEQUENCES):
                    if not frame_files.is_painted(target.file(sequence, number)):
                        file = other.file(sequence, number)
                        frame_files.link(file, path / sequence / file.name)

    def settle(self, job: Job, span: range, shot: Record, path: Path, held: ExitStack) -> Path:
        """Give up the claim. If the version now holds the whole span, it becomes the output's own."""
        with claims.locked(self.path) as claimed:
            held.close()
            version = self.version(path)
            if len(claimed) > 1 or not version.holds(span):
                return path  # The last job at work sees to it.
            version.mark_finished()
            if path == self.path or folders.is_pinned(self.path):
                return path
            self._switch_to(path, job, shot)
            return self.path

    def restore(self) -> None:
        """Bring back the finished version that was last put aside. The present one is put aside in turn."""
        if folders.is_pinned(self.path):
            raise FacecastError(f"{self.path} belongs to a .blend: press Restore in Blender's Facecast tab")
        if self.path.is_dir() and len(folders.versions(self.path)) > 1:
            with claims.locked(self.path) as others:
                for claim in others:
                    raise claims.in_the_way(claim, self.path)
                for version in (version for version in self.versions()[:0:-1] if version.is_finished()):
                    return switching.switch(self.path, version.path)
        raise FacecastError(f"{self.path} has no earlier version to restore: check the path")

    def _claimed(
        self, job: Job, frames: range, shot: Record, shown: Path | None, held: ExitStack
    ) -> Path | None:
        """None while a job from Blender must wait: two strips may need the same frames."""
        pinned = folders.is_pinned(self.path)
        with claims.locked(self.path) as others:
            painted = self._painted(self.version(shown), job, shot) if pinned and shown else []
            version = self._best(shot, painted)
            name = version and ("" if version.path == self.path else version.path.name)
            for other in others:
                if other.version != name and not pinned:
                    raise claims.in_the_way(other, self.path, " from other inputs or settings")
                if other.version == name and overlap(other.frames, frames):
                    if pinned:
                        return None
                    raise claims.in_the_way(other, self.path)
            version = version or self.version(folders.new_version(self.path))
            self._promise(version, shot)
            _carry(painted, version.path)
            path = version.path
            if path != self.path and not pinned and not others and not self.version().is_finished():
                self._switch_to(path, job, shot)
                path = self.path
            held.enter_context(Claim("" if path == self.path else path.name, frames).lock(self.path))
            return path

    def _best(self, shot: Record, painted: list[Path]) -> Version | None:
        fitting = [
            version for version in self.versions() if _takes(version, shot) and _shows(version, painted)
        ]
        if fitting and fitting[0].path == self.path and not folders.is_pinned(self.path):
            return fitting[0]
        wanted = record.signatures(shot).keys()
        return max(fitting, key=lambda version: len(version.signatures.keys() & wanted), default=None)

    def _promise(self, version: Version, shot: Record) -> None:
        """Add the shot's frames to the version's record."""
        if not _describes(version, shot):
            if version.is_finished():
                version.mark_finished()
            unlisted = {
                str(number): {"faces": [], "signature": text} for number, text in version.signatures.items()
            }
            frames = (version.record["frames"] if version.record else unlisted) | shot["frames"]
            record.write(
                version.path, shot | {"frames": dict(sorted(frames.items(), key=lambda at: int(at[0])))}
            )
        for sequence in SEQUENCES:
            (version.path / sequence).mkdir(exist_ok=True)

    def _switch_to(self, path: Path, job: Job, shot: Record) -> None:
        _carry(self._painted(self.version(), job, shot), path)
        switching.switch(self.path, path)

    def _painted(self, version: Version, job: Job, shot: Record) -> list[Path]:
        """The version's painted files among the shot's frames, if they are of the same footage."""
        same = self._is_of(version, job, shot["inputs"]["driving"])
        return version.painted(map(int, shot["frames"])) if same else []

    def _is_of(self, version: Version, job: Job, fingerprint: str) -> bool:
        if version.record:
            return record.is_of(version.record, job, fingerprint)
        return fingerprint in (choices.footage_in(self.path) or [fingerprint])


def _describes(version: Version, shot: Record) -> bool:
    return version.record is not None and version.record.get("job") == shot["job"]


def _takes(version: Version, shot: Record) -> bool:
    """Whether the shot's frames can be added to the version's, as part of one render."""
    if _describes(version, shot) or not version.signatures:
        return True
    agreed = [
        version.signatures[number] == signature
        for number, signature in record.signatures(shot).items()
        if number in version.signatures
    ]
    return all(agreed) and (bool(agreed) or (version.record or {}).get("key") == shot["key"])


def _shows(version: Version, painted: list[Path]) -> bool:
    """Whether the version could take these files without a change to what it shows."""
    twins = ((file, version.path / file.parent.name / file.name) for file in painted)
    return all(not twin.exists() or filecmp.cmp(file, twin) for file, twin in twins)


def _carry(painted: list[Path], version: Path) -> None:
    for file in painted:
        twin = version / file.parent.name / file.name
        if not frame_files.is_painted(twin):
            frame_files.link(file, twin)

"""A job's folder. The signature in each frame file says that it is ours, and whether it is current."""

import re
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from ..errors import FacecastError
from ..files import not_ours, replacing
from ..media.pictures import exr, png
from ..render.frame import MATTES, RenderedFrame
from ..spec.job import Job
from ..spec.values import frame_range, range_text
from . import record
from .cache import FOLDER
from .record import Record

COMPOSITE = "composite"
SEQUENCES = (COMPOSITE, *MATTES)
FRAME_NAME = re.compile(r"([0-9]{6}|[1-9][0-9]{6,})\.(png|exr)")


class Output:
    def __init__(self, path: Path) -> None:
        self.path = path

    def check(self, job: Job) -> None:
        """Refuse at once a folder that `job` could not use without harm."""
        if self.path.exists() and not self.path.is_dir():
            raise FacecastError(f"{self.path} is a file: name a folder for the output")
        folders = {(self.path / sequence).resolve() for sequence in SEQUENCES}
        holdouts = (Path(face.option("holdout")) for face in job.faces if face.option("holdout"))
        for source in (job.driving, *(face.portrait for face in job.faces), *holdouts):
            if folders & {source.resolve(), source.resolve().parent}:
                raise FacecastError(f"The job would replace its own input, {source}: choose another output")
        record.read(self.path)
        frames = job.frames or job.span
        for number, path in self._frame_files():
            if frames is None or number in frames:
                _own_stamp(path)

    @contextmanager
    def claim(self, frames: range, shot: Record) -> Iterator[int]:
        """Hold `frames` against other jobs, remove every frame that is not `shot`'s, and give their count."""
        claims = self.path / FOLDER / "writing"
        claims.mkdir(parents=True, exist_ok=True)
        with ExitStack() as held:
            with FileLock(claims.with_suffix(".lock")):
                before = record.read(self.path)
                changed = before is None or record.signatures(before) != record.signatures(shot)
                for other in _claimed(claims):
                    if changed or (other.start < frames.stop and frames.start < other.stop):
                        raise FacecastError(
                            f"Another job is writing frames {range_text(other)} in {self.path}"
                            f"{' from other inputs or settings' if changed else ''}: "
                            "wait for it, or choose another output"
                        )
                held.enter_context(FileLock(claims / range_text(frames)))
                if changed:
                    # Were the removal cut short under the old record, that job could take the rest for whole.
                    (self.path / record.NAME).unlink(missing_ok=True)
                removed = self._remove_stale(record.signatures(shot)) if changed else 0
                record.write(self.path, shot)
            for sequence in SEQUENCES:
                (self.path / sequence).mkdir(exist_ok=True)
            yield removed

    def missing(self, frames: Iterable[int], shot: Record) -> list[int]:
        """Those of `frames` that lack any of their files."""
        signatures = record.signatures(shot)
        return [
            number
            for number in frames
            if {_own_stamp(self.file(sequence, number)) for sequence in SEQUENCES}
            != {signatures.get(number, "?")}
        ]

    def file(self, sequence: str, number: int) -> Path:
        """The composite is an EXR where the plate is of floats."""
        path = self._png(sequence, number)
        return path.with_suffix(".exr") if path.with_suffix(".exr").exists() else path

    def write(self, frame: RenderedFrame, signature: str, tags: png.ColourTags) -> None:
        size = frame.composite.shape[1], frame.composite.shape[0]
        for name, matte in frame.mattes.items():
            with replacing(self._png(name, frame.number)) as partial:
                png.write_matte(partial, matte, frame.box, size, signature, tags.pixel_aspect)
        path = self._png(COMPOSITE, frame.number)
        if frame.composite.dtype.kind == "f":
            with replacing(path.with_suffix(".exr")) as partial:
                exr.write(partial, frame.composite, signature)
        else:
            with replacing(path) as partial:
                png.write(partial, frame.composite, signature, tags)

    def _png(self, sequence: str, number: int) -> Path:
        return self.path / sequence / f"{number:06}.png"

    def _frame_files(self) -> Iterator[tuple[int, Path]]:
        for folder in (self.path / sequence for sequence in SEQUENCES):
            for path in sorted(folder.iterdir()) if folder.exists() else ():
                if FRAME_NAME.fullmatch(path.name):
                    yield int(path.stem), path

    def _remove_stale(self, signatures: dict[int, str]) -> int:
        removed = set()
        for number, path in self._frame_files():
            if _stamp(path) not in (None, signatures.get(number)):
                path.unlink()
                removed.add(number)
        return len(removed)


def _claimed(claims: Path) -> Iterator[range]:
    """The frames that living jobs hold. A lock ends with its process, however that ends."""
    for path in list(claims.glob("[0-9]*-*[0-9]")):
        try:
            with FileLock(path, blocking=False):
                pass
        except Timeout:
            yield frame_range("A claim", path.name)
        else:
            with suppress(OSError):
                path.unlink()


def _stamp(path: Path) -> str | None:
    """A frame's signature: empty if there is no whole frame, and None if the file is someone else's."""
    try:
        if not path.stat().st_size:  # As a power cut can leave it.
            return ""
        return (exr if path.suffix == ".exr" else png).read_stamp(path) if path.is_file() else None
    except FileNotFoundError:
        return ""


def _own_stamp(path: Path) -> str:
    if (stamp := _stamp(path)) is None:
        raise not_ours(path)
    return stamp

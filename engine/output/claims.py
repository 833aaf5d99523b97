"""Who is writing where in an output. A lock ends with its process, however that ends."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from ..core.errors import FacecastError
from ..core.folders import WORKING
from ..core.spec.values import frame_range, range_text
from . import front


class Claim(NamedTuple):
    version: str
    frames: range

    def lock(self, output: Path) -> FileLock:
        return FileLock(output / WORKING / "writing" / f"{self.version}@{range_text(self.frames)}")


@contextmanager
def locked(output: Path) -> Iterator[list[Claim]]:
    """The right to rearrange an output, with the claims of the jobs that are at work in it."""
    folder = output / WORKING / "writing"
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        front.mend(output)
        yield list(_living(folder))


def in_the_way(claim: Claim, output: Path, why: str = "") -> FacecastError:
    return FacecastError(
        f"Another job is writing frames {range_text(claim.frames)} in {output}{why}: wait for it"
    )


def _living(folder: Path) -> Iterator[Claim]:
    for path in list(folder.glob("*@*")):
        try:
            with FileLock(path, blocking=False):
                pass
        except Timeout:
            version, _, frames = path.name.partition("@")
            yield Claim(version, frame_range("A claim", frames))
        else:
            with suppress(OSError):
                path.unlink()

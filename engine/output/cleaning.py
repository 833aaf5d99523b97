"""Deleting what an output no longer needs. Only what Facecast wrote, and nobody has changed, ever goes."""

import filecmp
from collections import Counter
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ..core import folders
from ..core.errors import FacecastError
from ..core.files import retried
from ..core.folders import TAKES, WORKING
from . import claims, frame_files
from .folder import Output
from .version import CHECKED, FINISHED, Version

THUMBNAIL = "thumbnail"
"""The stamp of the pictures that `facecast faces` saves."""
CACHES = ("*.npz", CHECKED, "strips/*", f"{TAKES}/{WORKING}/*.npz")


class Cleaned(NamedTuple):
    versions: int
    size: int
    """The bytes that it frees."""
    painted: list[Path]
    """The files that stay because they are the only copy of someone's work."""


def clean(output: Path, keep: Collection[Path], caches: bool, only_measure: bool = False) -> Cleaned:
    """Delete every version but those to `keep`. If none is kept, nothing of ours is left."""
    if not ((output / WORKING).is_dir() or (output / folders.RECORD).is_file()):
        raise FacecastError(f"{output} is not one of Facecast's output folders: check the path")
    with claims.locked(output) as others:
        for claim in others:
            raise claims.in_the_way(claim, output)
        versions = Output(output).versions()
        kept = [version for version in versions if version.path in keep]
        going = [version for version in versions if version.path not in keep]
        painted = [file for version in going for file in _only_painted_in(version, kept)]
        files = [file for version in going for file in _files(version) if file not in painted]
        if caches or not kept:
            files += [file for pattern in CACHES for file in (output / WORKING).glob(pattern)]
            files += [file for file in output.glob("*.png") if frame_files.signature(file) == THUMBNAIL]
        cleaned = Cleaned(sum(bool(version.numbers()) for version in going), _size(files), painted)
        if only_measure:
            return cleaned
        for file in files:
            retried(file.unlink)
        for version in going:
            _prune(version.path, [*frame_files.SEQUENCES, WORKING, ""])
    if not kept and not painted:
        for file in filter(Path.is_file, list((output / WORKING).rglob("*"))):
            retried(file.unlink)
        _prune(output / WORKING, [f"{TAKES}/{WORKING}", TAKES, "strips", "writing"])
        _prune(output, [WORKING, ""])
    return cleaned


def _files(version: Version) -> list[Path]:
    ours = [
        file
        for file in version.files()
        if int(file.stem) in version.signatures or frame_files.signature(file)
    ]
    marks = filter(Path.exists, (version.path / FINISHED, version.path / folders.RECORD))
    # The marks go first, so that a version half deleted is never restored as a finished one.
    return [*marks, *ours, *version.path.glob("*/.*.partial")]


def _only_painted_in(version: Version, kept: list[Version]) -> Iterable[Path]:
    for file in version.painted({int(file.stem) for file in version.files()}):
        twins = (other.path / file.parent.name / file.name for other in kept)
        if not any(twin.exists() and filecmp.cmp(file, twin) for twin in twins):
            yield file


def _size(files: list[Path]) -> int:
    """A file with several names frees its room only if they all go."""
    stats = [file.stat() for file in files]
    names = Counter((stat.st_dev, stat.st_ino) for stat in stats)
    freed = (stat for stat in stats if names[stat.st_dev, stat.st_ino] >= stat.st_nlink)
    return round(sum(stat.st_size / stat.st_nlink for stat in freed))


def _prune(folder: Path, names: list[str]) -> None:
    for name in names:
        with suppress(OSError):
            (folder / name).rmdir()

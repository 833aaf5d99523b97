"""Deleting what an output no longer needs. Only what Facecast wrote, and nobody has changed, ever goes."""

import filecmp
import os
import shutil
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ..core import folders
from ..core.files import retried
from ..core.folders import BEGUN, FINISHED, RECORD, TAKES, WORKING
from . import frame_files
from .folder import Output
from .version import CHECKED, Version

THUMBNAIL = "thumbnail"
"""The stamp of the pictures that `facecast faces` saves."""
CACHES = ("*.npz", CHECKED, f"{TAKES}/{WORKING}/*.npz")


class Cleaned(NamedTuple):
    versions: int
    size: int
    """The bytes that it frees."""
    painted: list[str]
    """The files that stay because they are the only copy of someone's work."""
    spared: list[str]
    """A line for each version that would go only with `everything`."""


def clean(
    path: Path, shown: Collection[Path] | None, everything: bool, only_measure: bool = False
) -> Cleaned:
    """Delete the versions that are not `shown`. If none stays, nothing of ours is left.

    With None, the caches go too, and the front is what is shown; or all, if a .blend may show them.
    """
    with (output := Output(path)).idle() as versions:
        keep = shown if shown is not None else folders.versions(path) if output.is_pinned else [path]
        unused = {version: version.painted() for version in versions if version.path not in keep}
        frames = {version: _frames(version).difference(painted) for version, painted in unused.items()}
        spared = {
            each: why for each in unused if frames[each] and not everything and (why := _reason(each, output))
        }
        kept = [version for version in versions if version in spared or version not in unused]
        going = {
            each: [file for file in unused[each] if not _has_twin(file, kept)]
            for each in unused
            if each not in spared
        }
        files: list[Path] = []
        for version, painted in going.items():
            # The marks go first, so that a version half deleted is never restored as a finished one.
            marks = (FINISHED, BEGUN) if painted else (FINISHED, BEGUN, RECORD)
            files += filter(Path.exists, map(version.path.joinpath, marks))
            files += [*_frames(version).difference(painted), *version.path.glob("*/.*.partial")]
        # Facecast 0.2 left copies of the scene, and thumbnails of the real faces.
        files += (path / WORKING).glob("strips/*")
        files += [file for file in path.glob("*.png") if frame_files.signature(file) == THUMBNAIL]
        if shown is None or not kept:
            files += [file for pattern in CACHES for file in (path / WORKING).glob(pattern)]
        cleaned = Cleaned(
            sum(bool(frames[version]) for version in going),
            sum(stat.st_size // stat.st_nlink for stat in map(os.stat, files)),
            [str(file) for each in going.values() for file in each],
            [f"Kept v{each.number} of {path.name}, which {why}" for each, why in spared.items()],
        )
        if only_measure:
            return cleaned
        for file in files:
            retried(file.unlink)
        for version in (version for version, painted in going.items() if not painted):
            _prune(version.path, *frame_files.SEQUENCES, WORKING, "")
        _prune(path, folders.VERSIONS)
    if not kept and not cleaned.painted:
        shutil.rmtree(path / WORKING)
        _prune(path, "")
    return cleaned


def _reason(version: Version, output: Output) -> str | None:
    """Why a version that nothing shows may still be wanted."""
    if version.is_pending:
        return "is unfinished or a trial"
    if not output.is_pinned and version.outranks(output.version()):
        return "has more frames than the present one"
    lost = (blend for blend, shown in folders.blends(output.path).items() if version.path in shown)
    return next((f"was shown by {blend}, now missing" for blend in lost if not blend.exists()), None)


def _frames(version: Version) -> set[Path]:
    listed = version.signatures
    return {file for file in version.files() if int(file.stem) in listed or frame_files.signature(file)}


def _has_twin(file: Path, versions: list[Version]) -> bool:
    twins = (version.path / file.parent.name / file.name for version in versions)
    return any(twin.exists() and filecmp.cmp(file, twin, shallow=False) for twin in twins)


def _prune(folder: Path, *names: str) -> None:
    for name in names:
        with suppress(OSError):
            (folder / name).rmdir()

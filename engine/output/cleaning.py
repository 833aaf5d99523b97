"""Deleting what an output no longer needs. Only what Facecast wrote, and nobody has changed, ever goes."""

import os
import shutil
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from ..core import folders
from ..core.files import retried
from ..core.folders import BEGUN, FINISHED, RECORD, TAKES, WORKING, Cleaned
from . import frame_files
from .folder import Output
from .version import CHECKED, Version

THUMBNAIL = "thumbnail"
"""The stamp of the pictures that `facecast faces` saves."""
CACHES = ("*.npz", CHECKED, f"{TAKES}/{WORKING}/*.npz")


def clean(
    outputs: Iterable[Path],
    shown: Collection[Path],
    caches: bool,
    everything: bool,
    only_measure: bool = False,
) -> Cleaned:
    """Delete the versions that are not `shown`. Of an output that keeps none, nothing of ours is left."""
    cleaned = Cleaned()
    for path in outputs:
        with (output := Output(path)).idle() as versions:
            files: list[Path] = []
            emptied = []
            for version in (version for version in versions if version.path not in shown):
                if frames := _frames(version).difference(painted := version.painted()):
                    if not everything and (why := _reason(version, output)):
                        cleaned.spared.append(f"Kept v{version.number} of {path.name}, which {why}")
                        continue
                    cleaned.versions += 1
                # The marks go first, so that a version half deleted is never restored as a finished one.
                marks = (FINISHED, BEGUN) if painted else (FINISHED, BEGUN, RECORD)
                files += filter(Path.exists, map(version.path.joinpath, marks))
                files += [*frames, *version.path.glob("*/.*.partial")]
                cleaned.painted += map(str, painted)
                emptied += [] if painted else [version.path]
            files += _working_files(path, caches or len(emptied) == len(versions))
            cleaned.size += sum(stat.st_size // stat.st_nlink for stat in map(os.stat, files))
            if only_measure:
                continue
            for file in files:
                retried(file.unlink)
            for folder in emptied:
                _prune(folder, *frame_files.SEQUENCES, WORKING, "")
        if len(emptied) == len(versions):
            shutil.rmtree(path / WORKING)
        _prune(path, folders.VERSIONS, "")
    return cleaned


def _working_files(output: Path, caches: bool) -> list[Path]:
    """Facecast 0.2 also left copies of the scene, and thumbnails of the real faces."""
    patterns = ("strips/*", *(CACHES if caches else ()))
    thumbnails = (file for file in output.glob("*.png") if frame_files.signature(file) == THUMBNAIL)
    return [*thumbnails, *(file for pattern in patterns for file in (output / WORKING).glob(pattern))]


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


def _prune(folder: Path, *names: str) -> None:
    for name in names:
        with suppress(OSError):
            (folder / name).rmdir()

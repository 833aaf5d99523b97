"""Downloading a published checkpoint."""

import os
from pathlib import Path

from filelock import FileLock

from ...core.catalogue import CATALOGUE, Checkpoint
from ...core.errors import FacecastError
from ...core.files import retried
from ...core.progress import Progress, silent
from ...system.assets import sha256
from ...system.download import FAILURES, fetch_with_retries
from ...system.store import hidden, location, matches, unverified, unverified_folder


def download(entry: Checkpoint, progress: Progress = silent) -> Path:
    """A verified copy. An interrupted download goes on from where it stopped."""
    target = location(entry)
    target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(hidden(target, "lock")):
        if not target.exists():
            retried(_fetch_verified(entry, progress).replace, target)
        elif not matches(entry, target):
            raise FacecastError(f"{target} is not the published file: move it away, then download again")
    return target


def _fetch_verified(entry: Checkpoint, progress: Progress) -> Path:
    by_hand = f"get it from {entry.page} and run `facecast models import FILE`"
    _ask_about_unverified(entry)
    if not entry.addresses:
        raise FacecastError(f"{entry.filename} has no direct download: {by_hand}")
    if os.environ.get("FACECAST_OFFLINE"):
        raise FacecastError(f"{entry.filename} is not installed: allow online access, or {by_hand}")
    # Mirrors may hold different copies, so each has a partial file of its own.
    partials = [hidden(location(entry), f"part{index}") for index in range(len(entry.addresses))]
    causes = []
    for address, partial in zip(entry.addresses, partials, strict=True):
        try:
            fetch_with_retries(address, partial, f"Downloading {entry.filename}", progress)
        except FAILURES as error:
            causes.append(str(getattr(error, "reason", error)))
            continue
        if matches(entry, partial):
            for other in {*partials, *_unverified(entry)} - {partial}:
                other.unlink(missing_ok=True)
            return partial
        if _loads(entry, partial):
            unverified_folder(entry.model).mkdir(exist_ok=True)
            retried(
                partial.replace, unverified_folder(entry.model) / f"{sha256(partial)[:12]}-{entry.filename}"
            )
        else:
            retried(partial.unlink)
        causes.append("the server sent another file")
    _ask_about_unverified(entry)
    others = [other.name for other in CATALOGUE if other.model == entry.model and other.name != entry.name]
    by_hand = "".join(f"download {name}, or " for name in others) + by_hand
    raise FacecastError(f"Could not download {entry.filename} ({'; '.join(causes)}): try again, or {by_hand}")


def _loads(entry: Checkpoint, path: Path) -> bool:
    """Whether it is plain tensors, in the layout of the entry's model. Nothing in it is run."""
    from .loading import open_model

    try:
        return open_model(path)[0] == entry.model
    except FacecastError:
        return False


def _unverified(entry: Checkpoint) -> list[Path]:
    return [path for path in unverified() if path.name.partition("-")[2] == entry.filename]


def _ask_about_unverified(entry: Checkpoint) -> None:
    for path in _unverified(entry):
        raise FacecastError(
            f"The download holds only the tensors of {entry.model}, but its hash is not one that Facecast "
            f"knows: to use it, press Accept Download or run `facecast models accept`; or delete {path}"
        )

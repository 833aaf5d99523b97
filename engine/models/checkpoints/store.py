"""The checkpoints on this machine: downloading, verifying and importing them. Nothing here needs torch."""

import filecmp
import hashlib
import http.client
import os
import shutil
import urllib.error
import urllib.request
from http import HTTPStatus
from pathlib import Path

from filelock import FileLock

from ...errors import FacecastError
from ...install.assets import home
from ...progress import Progress, silent
from .catalogue import CATALOGUE, Checkpoint

CHUNK = 1 << 20
TIMEOUT_SECONDS = 30


def folder(model: str) -> Path:
    return home() / "checkpoints" / model


def location(entry: Checkpoint) -> Path:
    return folder(entry.model) / entry.filename


def config_beside(checkpoint: Path) -> Path:
    """Where a checkpoint's YAML is looked for: `vox-512.yaml` for `vox-512.pth.tar`."""
    return checkpoint.with_name(checkpoint.name.removesuffix(".tar")).with_suffix(".yaml")


def installed(model: str) -> list[Path]:
    files = folder(model).glob("[!.]*")
    return sorted(path for path in files if path.suffix != ".yaml")


def default_checkpoint(model: str) -> Path:
    """The first of the catalogue's that is installed, or else the only one imported."""
    present = installed(model)
    for entry in CATALOGUE:
        if location(entry) in present:
            return location(entry)
    if len(present) == 1:
        return present[0]
    if present:
        raise FacecastError(f"{folder(model)} holds several checkpoints: choose one as the checkpoint")
    raise FacecastError(
        f"The model {model} has no weights yet: run `facecast models download`, or choose a checkpoint file"
    )


def matches(entry: Checkpoint, path: Path) -> bool:
    """Whether the file is, byte for byte, a published copy."""
    return any(
        _digest(path, algorithm) in entry.hashes for algorithm in {h.partition(":")[0] for h in entry.hashes}
    )


def download(entry: Checkpoint, progress: Progress = silent) -> Path:
    """A verified copy. An interrupted download goes on from where it stopped."""
    target = location(entry)
    target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(_hidden(target, "lock")):
        if not target.exists():
            _fetch_verified(entry, progress).replace(target)
        elif not matches(entry, target):
            raise FacecastError(f"{target} is not the published file: move it away, then download again")
    return target


def install(path: Path, model: str, config: Path | None = None) -> Path:
    """Copy a checkpoint in, with its YAML if it has one. A published file gets its published name."""
    known = next((entry for entry in CATALOGUE if entry.model == model and matches(entry, path)), None)
    target = location(known) if known else folder(model) / path.name
    if target.exists() and not filecmp.cmp(path, target, shallow=False):
        raise FacecastError(f"{target} exists and is another file: rename yours, or delete that one")
    target.parent.mkdir(parents=True, exist_ok=True)
    config = config or config_beside(path)
    for source, copy in ((config, config_beside(target)), (path, target)):
        if source.is_file():
            Path(shutil.copyfile(source, _hidden(copy, "copy"))).replace(copy)
    return target


def _hidden(target: Path, suffix: str) -> Path:
    return target.with_name(f".{target.name}.{suffix}")


def _digest(path: Path, algorithm: str) -> str:
    with path.open("rb") as file:
        return f"{algorithm}:{hashlib.file_digest(file, algorithm).hexdigest()}"


def _fetch_verified(entry: Checkpoint, progress: Progress) -> Path:
    by_hand = f"get it from {entry.page} and run `facecast models import FILE`"
    if not entry.addresses:
        raise FacecastError(f"{entry.filename} has no direct download: {by_hand}")
    if os.environ.get("FACECAST_OFFLINE"):
        raise FacecastError(f"{entry.filename} is not installed: allow online access, or {by_hand}")
    # Mirrors may hold different copies, so each has a partial file of its own.
    partials = [_hidden(location(entry), f"part{index}") for index in range(len(entry.addresses))]
    causes = []
    for address, partial in zip(entry.addresses, partials, strict=True):
        try:
            _fetch(address, partial, f"Downloading {entry.filename}", progress)
        except (urllib.error.URLError, http.client.HTTPException, ConnectionError, TimeoutError) as error:
            causes.append(str(getattr(error, "reason", error)))
            continue
        if matches(entry, partial):
            for other in set(partials) - {partial}:
                other.unlink(missing_ok=True)
            return partial
        partial.unlink()
        causes.append("the server sent another file")
    raise FacecastError(f"Could not download {entry.filename} ({'; '.join(causes)}): try again, or {by_hand}")


def _fetch(address: str, partial: Path, stage: str, progress: Progress) -> None:
    kept = partial.stat().st_size if partial.exists() else 0
    request = urllib.request.Request(address, headers={"Range": f"bytes={kept}-"} if kept else {})
    try:
        response = urllib.request.urlopen(request, timeout=TIMEOUT_SECONDS)
    except urllib.error.HTTPError as error:
        if kept and error.code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
            return  # nothing is left to fetch
        raise
    with response, partial.open("ab" if response.status == HTTPStatus.PARTIAL_CONTENT else "wb") as file:
        total = file.tell() + (response.length or 0)
        while chunk := response.read(CHUNK):
            file.write(chunk)
            progress(stage, file.tell(), max(total, file.tell()))
        if file.tell() < total:
            raise ConnectionError("the connection broke")

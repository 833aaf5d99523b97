"""The checkpoints on this machine: listing, verifying and importing them. Nothing here needs torch."""

import filecmp
import hashlib
import shutil
from pathlib import Path

from ..core.catalogue import CATALOGUE, SPEECH, Checkpoint
from ..core.errors import FacecastError
from ..core.files import retried
from .assets import BUNDLED, home

GET_SPEECH_MODEL = f"press Download Speech Model, or run `facecast models download {SPEECH.name}`"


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
    if any(unverified_folder(model).glob("*")):
        raise FacecastError(
            f"The download of {model} has an unknown hash: press Accept Download, "
            "or run `facecast models accept`"
        )
    raise FacecastError(
        f"The model {model} has no weights yet: run `facecast models download`, or choose a checkpoint file"
    )


def speech_models() -> list[Path]:
    """The copies of Whisper's weights: downloaded, or from the offline build."""
    return [path for path in (location(SPEECH), BUNDLED / SPEECH.filename) if path.is_file()]


def speech_model() -> Path:
    for path in speech_models():
        return path
    raise FacecastError(f"A voice needs the speech model ({SPEECH.megabytes} MB): {GET_SPEECH_MODEL}")


def speech_model_in(path: Path) -> Path | None:
    """The published speech model, if `path` is that file or a folder that holds it."""
    files = sorted(path.glob("*.safetensors")) if path.is_dir() else [path]
    return next((file for file in files if file.is_file() and matches(SPEECH, file)), None)


def matches(entry: Checkpoint, path: Path) -> bool:
    """Whether the file is, byte for byte, a published copy."""
    return any(
        _digest(path, algorithm) in entry.hashes for algorithm in {h.partition(":")[0] for h in entry.hashes}
    )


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
            retried(Path(shutil.copyfile(source, hidden(copy, "copy"))).replace, copy)
    return target


def unverified_folder(model: str) -> Path:
    """The folder for downloads with an unknown hash, which are not used until they are accepted."""
    return folder(model) / ".unverified"


def unverified() -> list[Path]:
    return sorted(
        path for model in {entry.model for entry in CATALOGUE} for path in unverified_folder(model).glob("*")
    )


def accept(path: Path) -> Path:
    retried(path.replace, target := path.parents[1] / path.name)
    return target


def hidden(target: Path, suffix: str) -> Path:
    return target.with_name(f".{target.name}.{suffix}")


def _digest(path: Path, algorithm: str) -> str:
    with path.open("rb") as file:
        return f"{algorithm}:{hashlib.file_digest(file, algorithm).hexdigest()}"

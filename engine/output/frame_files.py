"""One frame's files. Each carries its frame's signature, which says that it is ours and what it shows."""

import re
import shutil
import zlib
from collections.abc import Container
from pathlib import Path

import numpy as np
from PIL.PngImagePlugin import PngImageFile

from ..core.errors import FacecastError
from ..core.files import replacing
from ..media.pictures import exr, png
from .frame import MATTES, RenderedFrame

COMPOSITE = "composite"
SEQUENCES = (COMPOSITE, *MATTES)
NAME = re.compile(r"([0-9]{6}|[1-9][0-9]{6,})\.(png|exr)")


def write(
    folder: Path, frame: RenderedFrame, signature: str, tags: png.ColourTags, kept: Container[str]
) -> None:
    """Write the sequences that are not `kept`. The composite comes last, and is an EXR if it is of floats."""
    size, name = (frame.composite.shape[1], frame.composite.shape[0]), f"{frame.number:06}.png"
    for sequence in (sequence for sequence in frame.mattes if sequence not in kept):
        with replacing(folder / sequence / name) as partial:
            png.write_matte(partial, frame.mattes[sequence], frame.box, size, signature, tags.pixel_aspect)
    if COMPOSITE in kept:
        return
    if frame.composite.dtype.kind == "f":
        with replacing((folder / COMPOSITE / name).with_suffix(".exr")) as partial:
            # Paint programs keep an EXR's header, so only the pixels can tell that it has been painted.
            exr.write(
                partial, frame.composite, f"{signature} {_checksum(frame.composite)}", tags.chromaticities
            )
    else:
        with replacing(folder / COMPOSITE / name) as partial:
            png.write(partial, frame.composite, signature, tags)


def signature(path: Path) -> str | None:
    """Empty if the file is missing or cut short, and None if it is not as we wrote it."""
    stamp = _stamp(path)
    return stamp and stamp.partition(" ")[0]


def is_painted(path: Path) -> bool:
    """Whether it is a whole picture that someone else has saved."""
    stamp = _stamp(path)
    if path.suffix != ".exr":
        return stamp is None and is_whole(path)
    if stamp is not None and " " not in stamp:
        return False
    pixels = _read_exr(path)
    return pixels is not None and (stamp is None or stamp.partition(" ")[2] != _checksum(pixels))


def is_whole(path: Path) -> bool:
    if path.suffix == ".exr":
        return _read_exr(path) is not None
    try:
        with PngImageFile(path) as picture:
            picture.verify()
    except OSError, SyntaxError, ValueError, IndexError:
        return False
    return True


def copy(file: Path, version: Path) -> None:
    """A file of its own, where a link would show the paint of one version in another."""
    with replacing(version / file.parent.name / file.name) as partial:
        shutil.copy2(file, partial)


def _stamp(path: Path) -> str | None:
    try:
        if not path.stat().st_size:  # As a power cut can leave it.
            return ""
        return (exr if path.suffix == ".exr" else png).read_stamp(path) if path.is_file() else None
    except FileNotFoundError:
        return ""


def _read_exr(path: Path) -> np.ndarray | None:
    try:
        return exr.read(path)[0]
    except FacecastError:
        return None


def _checksum(pixels: np.ndarray) -> str:
    return f"{zlib.crc32(np.ascontiguousarray(pixels, np.float32).data):08x}"

"""The Face Research Lab London Set (DeBruine and Jones, 2017): `NNN_rest.jpg` and `NNN_smile.jpg`."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from facecast.core.errors import FacecastError
from facecast.media.pictures.stills import read_still
from facecast.tracking.detectors.faces import detect_faces, fit_face, views

HELD_OUT_EVERY = 6
"""Every sixth sitter is kept out of all fitting, to measure on."""


class Photograph(NamedTuple):
    pixels: np.ndarray
    landmarks: np.ndarray


class Sitter(NamedTuple):
    rest: Photograph
    smile: Photograph


def sitter_files(folder: Path, held_out: bool = False) -> list[tuple[Path, Path]]:
    rests = sorted(folder.glob("*_rest.jpg"))
    if not rests:
        raise FacecastError(f"There is no NNN_rest.jpg in {folder}: give the folder of the London set")
    chosen = (path for index, path in enumerate(rests) if (index % HELD_OUT_EVERY == 0) == held_out)
    return [(path, path.with_name(path.name.replace("_rest", "_smile"))) for path in chosen]


def sitters(folder: Path, held_out: bool = False) -> Iterator[Sitter]:
    """Each sitter, and then their mirror image, so that what is fitted is symmetric."""
    for files in sitter_files(folder, held_out):
        pictures = list(map(read_still, files))
        for side in (1, -1):
            yield Sitter(*(photograph(picture[:, ::side].copy()) for picture in pictures))


def photograph(pixels: np.ndarray) -> Photograph:
    """Of one frontal face that fills much of the picture."""
    landmarks = fit_face(pixels, detect_faces(pixels, next(views(*pixels.shape[1::-1])))[0], expected=True)
    assert landmarks is not None
    return Photograph(pixels, landmarks.astype(np.float64))

"""The Face Research Lab London Set (DeBruine and Jones, 2017): `NNN_rest.jpg` and `NNN_smile.jpg`."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from facecast.core.errors import FacecastError
from facecast.imaging.geometry import Similarity, smoothstep
from facecast.imaging.pixels import as_floats, fill_in
from facecast.media.pictures.stills import read_still
from facecast.system import assets
from facecast.tracking.detectors.faces import by_landmark_model, detect_faces, views
from facecast.tracking.detectors.lite import model_input, run_model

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
    """Of one face that fills much of the picture, and shows both eyes."""
    landmarks, _ = by_landmark_model(pixels, detect_faces(pixels, next(views(*pixels.shape[1::-1])))[0])
    return Photograph(pixels, landmarks.astype(np.float64))


def backdrop_matte(pixels: np.ndarray) -> np.ndarray:
    """(H, W) float32: 1 on a sitter, by their difference from the plain backdrop, and 0 on that."""
    whole = Similarity(len(pixels) / 2, len(pixels) / 2 * (1 + 1j))
    (rough,) = run_model(assets.PERSON_MATTE, model_input(pixels, whole, 256))
    rough = rough[..., 0]
    lab = cv2.cvtColor(as_floats(pixels), cv2.COLOR_RGB2LAB)
    clear = cv2.erode((rough < 0.05).astype(np.float32), np.ones((9, 9)))
    small = cv2.medianBlur(cv2.resize(lab, rough.shape, interpolation=cv2.INTER_AREA), 5)
    backdrop, inside = (
        cv2.resize(each, pixels.shape[1::-1])
        for each in (fill_in(small, clear), cv2.erode(rough, np.ones((5, 5))))
    )
    difference = np.linalg.norm((lab - backdrop) * (0.35, 1, 1), axis=2)
    # White shirts are the backdrop's colour, and all that lies low in the picture is shirt or skin.
    shirts = smoothstep(inside, 0.5, 0.9) * smoothstep(np.linspace(0, 1, len(pixels))[:, None], 0.72, 0.8)
    matte = np.maximum(smoothstep(difference, 3, 13), shirts).astype(np.float32)
    return np.maximum(matte, cv2.erode(smoothstep(inside, 0.9, 1).astype(np.float32), np.ones((15, 15))))

"""Folders of numbered frames."""

import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from ...errors import FacecastError
from ..colour import over_black, to_integers
from ..footage import Footage, fingerprint_files
from . import png
from .stills import FORMATS, SUFFIXES, read_frame, read_picture

NUMBER = re.compile(r"\d+")


class ImageSequence(Footage):
    def __init__(self, paths: list[Path]) -> None:
        self.paths = paths
        self.count = len(paths)
        first, self.profile, self.turned = read_picture(paths[0])
        self.height, self.width, _ = first.shape
        self.colour = png.read_colour(paths[0])
        self._dtype = first.dtype

    @cached_property
    def fingerprint(self) -> str:  # type: ignore[override]
        return fingerprint_files(self.paths)

    def read(self, frames: range, longest_side: int | None = None) -> Iterator[np.ndarray]:
        self.check_frames(frames)
        for number in frames:
            image = self._checked(self.paths[number - 1])
            yield image if longest_side is None else for_analysis(image, self.reduced_size(longest_side))

    def _checked(self, path: Path) -> np.ndarray:
        image = read_frame(path)
        height, width, _ = image.shape
        if (width, height, image.dtype) != (self.width, self.height, self._dtype):
            raise FacecastError(
                f"{path} is {width} x {height} at {8 * image.itemsize} bits, but {self.paths[0].name} is "
                f"{self.width} x {self.height} at {8 * self._dtype.itemsize}: export all frames alike"
            )
        return image


def for_analysis(image: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """uint8 RGB of `size` (width, height), over black."""
    return over_black(to_integers(cv2.resize(image, size, interpolation=cv2.INTER_AREA), np.uint8))


def frames_in(folder: Path) -> list[Path]:
    """The folder's one sequence in the order of its numbers, which may be unpadded or have gaps."""
    sequences: dict[str, list[Path]] = {}
    for path in folder.iterdir():
        if path.suffix.lower() in SUFFIXES and not path.name.startswith("."):
            sequences.setdefault(NUMBER.sub("#", path.stem) + path.suffix.lower(), []).append(path)
    if not sequences:
        raise FacecastError(f"{folder} holds no frames: choose a video, or a folder of {FORMATS}")
    # A lone image beside a sequence is a poster or a portrait, not a frame.
    names = sorted(name for name, paths in sequences.items() if len(paths) > 1) or sorted(sequences)
    if len(names) > 1:
        raise FacecastError(
            f"{folder} holds more than one sequence ({names[0]} and {names[1]}): give each its own folder"
        )
    return sorted(sequences[names[0]], key=lambda path: ([*map(int, NUMBER.findall(path.stem))], path.name))

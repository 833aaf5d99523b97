"""Folders of numbered frames."""

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from pathlib import Path

import numpy as np

from ...core.errors import FacecastError
from ..fingerprints import fingerprint_files
from ..footage import Footage
from .stills import FORMATS, SUFFIXES, read_frame, read_picture

NUMBER = re.compile(r"\d+")


class ImageSequence(Footage):
    def __init__(self, paths: list[Path]) -> None:
        self.paths = paths
        self.count = len(paths)
        first = read_picture(paths[0])
        (self.height, self.width, _), self._dtype = first.pixels.shape, first.pixels.dtype
        self.profile, self.turned, self.colour = first.profile, first.turned, first.colour
        self.as_stored = not (first.profile or first.turned or first.converted)
        """Whether the frames are the files' own values, with no tag that Blender would ignore."""
        self.chromaticities = first.chromaticities if self._dtype.kind == "f" else None
        self.notes = _gaps(paths)

    @cached_property
    def fingerprint(self) -> str:  # type: ignore[override]
        return fingerprint_files(self.paths)

    def read(self, frames: range, longest_side: int | None = None) -> Iterator[np.ndarray]:
        self.check_frames(frames)
        for number in frames:
            image = self._checked(self.paths[number - 1])
            yield image if longest_side is None else self.for_analysis(image, longest_side)

    def file_name(self, frame: int) -> str:
        return self.paths[frame - 1].name

    def _checked(self, path: Path) -> np.ndarray:
        image = read_frame(path)
        height, width, _ = image.shape
        if (width, height, image.dtype) != (self.width, self.height, self._dtype):
            raise FacecastError(
                f"{path} is {width} x {height} at {8 * image.itemsize} bits, but {self.paths[0].name} is "
                f"{self.width} x {self.height} at {8 * self._dtype.itemsize}: export all frames alike"
            )
        return image


def _gaps(paths: list[Path]) -> tuple[str, ...]:
    """Numbers that rise by a steady step, as on twos, have no gap."""
    steps = [
        max(np.subtract(_numbers(after), _numbers(before)), default=1) for before, after in pairwise(paths)
    ]
    if not (gaps := np.flatnonzero(np.greater(steps, min(steps, default=1))).tolist()):
        return ()
    before, after = paths[gaps[0]], paths[gaps[0] + 1]
    more = f", and in {len(gaps) - 1} more place(s)" if gaps[1:] else ""
    return (
        f"{before.parent} lacks frames between {before.name} and {after.name}{more}. "
        f"{after.name} becomes frame {gaps[0] + 2}, and shot.json names the file of each frame",
    )


def _numbers(path: Path) -> list[int]:
    return [*map(int, NUMBER.findall(path.stem))]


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
    return sorted(sequences[names[0]], key=lambda path: (_numbers(path), path.name))

"""Folders of numbered frames."""

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from statistics import median_low

import numpy as np

from ...core.errors import FacecastError
from ..fingerprints import fingerprint_files
from ..footage import Footage
from ..limits import check_length
from .stills import FORMATS, SUFFIXES, read_frame, read_picture

NUMBER = re.compile(r"\d+")
STEADY = 0.1
"""The share by which a steady step may vary, as in names that count whole milliseconds."""


class ImageSequence(Footage):
    def __init__(self, paths: list[Path]) -> None:
        self.paths, self.notes = _in_their_places(paths)
        self.count = len(self.paths)
        first = read_picture(paths[0])
        (self.height, self.width, _), self._dtype = first.pixels.shape, first.pixels.dtype
        self.profile, self.turned, self.colour = first.profile, first.turned, first.colour
        self.as_stored = not (first.profile or first.turned or first.converted)
        """Whether the frames are the files' own values, with no tag that Blender would ignore."""
        self.chromaticities = first.chromaticities if self._dtype.kind == "f" else None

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


def _in_their_places(paths: list[Path]) -> tuple[list[Path], tuple[str, ...]]:
    """The file of each frame, and a note of any gap. The file before a gap is held through it.

    Numbers that rise by a steady step, as on twos, have no gap. Those that rise by none do not count frames.
    """
    steps = [
        int(np.subtract(after, before).max(initial=1)) for before, after in pairwise(map(_numbers, paths))
    ]
    usual = median_low(steps or [1])
    lengths = [max(1, round(step / usual)) for step in steps] + [1]
    if not (gaps := [place for place, length in enumerate(lengths) if length > 1]):
        return paths, ()
    folder, before, after = paths[0].parent, paths[gaps[0]].name, paths[gaps[0] + 1].name
    if usual > 1 and 2 * sum(abs(step / usual - 1) < STEADY for step in steps) <= len(steps):
        return paths, (f"The files in {folder} are numbered unevenly, so each is one frame, in their order",)
    check_length(folder, sum(lengths))
    more = f", and in {len(gaps) - 1} more place(s)" if gaps[1:] else ""
    return [path for path, length in zip(paths, lengths, strict=True) for _ in range(length)], (
        f"{folder} lacks {sum(lengths) - len(paths)} frame(s), between {before} and {after}{more}. "
        "The picture before a gap is held through it, so that the rest keep their places",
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

"""One interface to everything that can drive a shot."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from fractions import Fraction
from pathlib import Path

import numpy as np

from ..errors import FacecastError
from .colour import SRGB, Colour

DEFAULT_FPS = Fraction(24)


class Footage(ABC):
    """Upright frames at a constant rate, counted from 1."""

    width: int
    height: int
    count: int
    fingerprint: str
    """Follows the content, whatever its path or machine."""
    fps: Fraction = DEFAULT_FPS
    timed: bool = False
    """Whether `fps` is the footage's own. A folder of frames has none."""
    has_audio: bool = False
    pixel_aspect: Fraction = Fraction(1)
    """A pixel's width over its height. Frames keep their stored size, as they do in Blender."""
    colour: Colour = SRGB
    profile: bytes | None = None
    """The ICC profile of frames that have one. Their values are left as they are stored."""

    @abstractmethod
    def read(self, frames: range, longest_side: int | None = None) -> Iterator[np.ndarray]:
        """Writable C-contiguous (H, W, 3 or 4) arrays.

        They are uint8 or uint16 in `colour` with straight alpha, or scene-linear float32 with premultiplied
        alpha. With `longest_side` they are for analysis: uint8 RGB that looks like sRGB, at `reduced_size`.
        """

    def reduced_size(self, longest_side: int) -> tuple[int, int]:
        scale = min(1, longest_side / max(self.width, self.height))
        return max(1, round(self.width * scale)), max(1, round(self.height * scale))

    def check_frames(self, frames: range) -> None:
        if frames and not 1 <= frames[0] <= frames[-1] <= self.count:
            raise FacecastError(
                f"Frames {frames[0]}-{frames[-1]} are not all in the footage: choose within 1-{self.count}"
            )


def fingerprint_files(paths: Sequence[Path]) -> str:
    """A digest of the files' content, in order."""
    digest = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()

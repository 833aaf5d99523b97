"""Animated WebP, PNG and AVIF."""

from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path

import numpy as np
from PIL import ImageSequence

from ..fingerprints import fingerprint_files
from ..footage import Footage
from ..limits import check_length
from ..timing import constant_rate
from .stills import decode, opened, read_picture

UNTIMED = 0.1
"""The seconds for which browsers show a frame that has no duration."""


def is_animated(path: Path) -> bool:
    if path.suffix.lower() not in (".webp", ".png", ".avif"):
        return False
    with opened(path) as image:
        return image.format in ("WEBP", "PNG", "AVIF") and getattr(image, "is_animated", False)


class Animation(Footage):
    timed = True

    def __init__(self, path: Path) -> None:
        self.path, self.fingerprint, first = path, fingerprint_files([path]), read_picture(path)
        (self.height, self.width, _), self.profile, self.colour = (
            first.pixels.shape,
            first.profile,
            first.colour,
        )
        with opened(path) as image:
            # A PNG may begin with a poster, for viewers that cannot play it.
            poster = int(image.info.get("default_image", False))
            # A WebP tells a frame's duration only once it is decoded.
            durations = [frame.copy().info.get("duration") for frame in ImageSequence.Iterator(image)]
        seconds = np.cumsum(
            [0, *(duration / 1000 if duration else UNTIMED for duration in durations[poster:])]
        )
        self.fps, starts = constant_rate(seconds, Fraction(0))
        self.count = max(1, int(starts[-1]))
        check_length(path, self.count)
        self._shown = np.searchsorted(starts[:-1], np.arange(self.count), "right") - 1 + poster

    def read(self, frames: range, longest_side: int | None = None) -> Iterator[np.ndarray]:
        self.check_frames(frames)
        with opened(self.path) as image:
            for number in frames:
                image.seek(int(self._shown[number - 1]))
                pixels = decode(image, self.path, b"").pixels
                yield self.for_analysis(pixels, longest_side) if longest_side else pixels

"""Footage that goes on past its end."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import batched

import numpy as np

from ..core.spec.ranges import covering
from .footage import Derived, Footage

BLOCK = 16
"""Frames that play backwards are read forwards, so many to a seek."""


class Extended(Derived):
    """It holds its last frame, or bounces to and fro. Its fingerprint stays, and so does its analysis."""

    def __init__(self, stored: Footage, count: int, extension: str) -> None:
        super().__init__(stored)
        self.count, self.extension = count, () if stored.is_still else (extension,)

    def shown(self, frames: range) -> np.ndarray:
        """The stored frame that each of `frames` shows. They may lie past `count`."""
        numbers, last = np.arange(frames.start, frames.stop, frames.step), self.stored.count
        if self.extension != ("bounce",):
            return numbers.clip(max=last)
        return last - abs((numbers - 1) % (2 * (last - 1)) - (last - 1))

    def read(self, frames: range, longest_side: int | None = None) -> Iterator[np.ndarray]:
        filmed, pictures = bisect_right(frames, self.stored.count), dict[int, np.ndarray]()
        yield from self.stored.read(frames[:filmed], longest_side)
        for block in batched(self.shown(frames[filmed:]).tolist(), BLOCK, strict=False):
            if not pictures.keys() >= {*block}:
                read = zip(covering(block), self.stored.read(covering(block), longest_side), strict=True)
                pictures = {number: picture for number, picture in read if number in block}
            yield from (pictures[number].copy() for number in block)

    def file_name(self, frame: int) -> str | None:
        return self.stored.file_name(self.shown(range(frame, frame + 1)).item())

"""One picture as footage of any length."""

from collections.abc import Iterator

import numpy as np

from .footage import Footage


class Held(Footage):
    """Its fingerprint is the picture's, so a longer shot keeps the frames of a shorter one."""

    def __init__(self, picture: Footage, count: int) -> None:
        self.picture, self.count = picture, count
        self.width, self.height, self.fingerprint = picture.width, picture.height, picture.fingerprint
        self.colour, self.profile, self.chromaticities = (
            picture.colour,
            picture.profile,
            picture.chromaticities,
        )

    def read(self, frames: range, longest_side: int | None = None) -> Iterator[np.ndarray]:
        (image,) = self.picture.read(range(1, 2), longest_side)
        return (image.copy() for _ in frames)

    def file_name(self, frame: int) -> str | None:
        return self.picture.file_name(1)

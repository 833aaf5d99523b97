"""Footage whose pixels are not square. Faces are tracked and drawn as they are seen, and squeezed back."""

from collections.abc import Iterator

import cv2
import numpy as np

from .footage import Derived, Footage


class AsSeen(Derived):
    """The same footage, stretched sideways to square pixels."""

    def __init__(self, stored: Footage) -> None:
        super().__init__(stored)
        self.width, self.pixel_aspect = round(stored.width * stored.pixel_aspect), Footage.pixel_aspect

    def read(self, frames: range, longest_side: int | None = None) -> Iterator[np.ndarray]:
        size = self.reduced_size(longest_side) if longest_side else (self.width, self.height)
        return (cv2.resize(picture, size) for picture in self.stored.read(frames, longest_side))


def as_seen(footage: Footage) -> Footage:
    return footage if footage.pixel_aspect == 1 else AsSeen(footage)

"""Footage whose pixels are not square. Faces are tracked and drawn as they are seen, and squeezed back."""

from collections.abc import Iterator
from dataclasses import replace

import cv2
import numpy as np

from ..media.footage import Footage
from .frame import RenderedFrame


class AsSeen(Footage):
    """The same footage, stretched sideways to square pixels."""

    def __init__(self, stored: Footage) -> None:
        self._stored = stored
        self.width, self.height = round(stored.width * stored.pixel_aspect), stored.height
        self.count, self.fingerprint = stored.count, stored.fingerprint

    def read(self, frames: range, longest_side: int | None = None) -> Iterator[np.ndarray]:
        size = self.reduced_size(longest_side) if longest_side else (self.width, self.height)
        return (cv2.resize(picture, size) for picture in self._stored.read(frames, longest_side))


def as_seen(footage: Footage) -> Footage:
    return footage if footage.pixel_aspect == 1 else AsSeen(footage)


def squeezed(frame: RenderedFrame, stored: np.ndarray) -> RenderedFrame:
    """A frame that was rendered as seen, put back on its `stored` plate. Only the mask is resampled."""
    (height, width), (rows, columns) = stored.shape[:2], frame.box
    mattes = {}
    for name, matte in frame.mattes.items():
        whole = np.zeros(frame.composite.shape[:2], np.uint8)
        whole[rows, columns] = matte
        mattes[name] = cv2.resize(whole, (width, height))
    change = frame.composite.astype(np.float32) - cv2.resize(stored, frame.composite.shape[1::-1])
    composite = stored + cv2.resize(change, (width, height))
    if stored.dtype.kind != "f":
        composite = composite.round().clip(0, np.iinfo(stored.dtype).max)
    composite = np.where(mattes["mask"][..., None] > 0, composite.astype(stored.dtype), stored)
    box = rows, slice(0, width)
    return replace(
        frame, composite=composite, box=box, mattes={name: matte[box] for name, matte in mattes.items()}
    )

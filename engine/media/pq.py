"""PQ (SMPTE ST 2084) plates as linear light. A face drawn on so steep a curve would burn out."""

from collections.abc import Iterator

import numpy as np

from .colour import C1, C2, C3, M1, M2, PQ, PQ_PEAK, light_table
from .footage import Derived, Footage


class AsLight(Derived):
    """The same footage as float32, which `from_light` turns back exactly."""

    def read(self, frames: range, longest_side: int | None = None) -> Iterator[np.ndarray]:
        pictures = self.stored.read(frames, longest_side)
        return pictures if longest_side else map(_to_light, pictures)


def as_light(footage: Footage) -> Footage:
    return AsLight(footage) if footage.colour.transfer == PQ else footage


def from_light(image: np.ndarray) -> np.ndarray:
    """(H, W, 3 or 4) float32 as uint16."""
    power = (image.astype(np.float64) / PQ_PEAK).clip(0, 1) ** M1
    encoded = ((C1 + C2 * power) / (1 + C3 * power)) ** M2
    encoded[..., 3:] = image[..., 3:]
    return np.rint(encoded * 65535).astype(np.uint16)


def _to_light(image: np.ndarray) -> np.ndarray:
    top = np.iinfo(image.dtype).max
    light = light_table(top, PQ)[image]
    light[..., 3:] = image[..., 3:] / top
    return light

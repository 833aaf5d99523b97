"""PQ (SMPTE ST 2084) plates as linear light. A face drawn on so steep a curve would burn out."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from .colour import PQ
from .footage import Footage

M1, M2 = 2610 / 16384, 2523 / 32
C1, C2, C3 = 3424 / 4096, 2413 / 128, 2392 / 128
PEAK = 10_000 / 203
"""The brightest light, where diffuse white is 1."""


class AsLight(Footage):
    """The same footage as float32, which `from_light` turns back exactly."""

    def __init__(self, stored: Footage) -> None:
        self._stored = stored
        self.width, self.height, self.pixel_aspect = stored.width, stored.height, stored.pixel_aspect
        self.count, self.fingerprint = stored.count, stored.fingerprint

    def read(self, frames: range, longest_side: int | None = None) -> Iterator[np.ndarray]:
        pictures = self._stored.read(frames, longest_side)
        return pictures if longest_side else map(_to_light, pictures)


def as_light(footage: Footage) -> Footage:
    return AsLight(footage) if footage.colour.transfer == PQ else footage


def from_light(image: np.ndarray) -> np.ndarray:
    """(H, W, 3 or 4) float32 as uint16."""
    power = (image.astype(np.float64) / PEAK).clip(0, 1) ** M1
    encoded = ((C1 + C2 * power) / (1 + C3 * power)) ** M2
    encoded[..., 3:] = image[..., 3:]
    return np.rint(encoded * 65535).astype(np.uint16)


def _to_light(image: np.ndarray) -> np.ndarray:
    top = np.iinfo(image.dtype).max
    light = _table(top)[image]
    light[..., 3:] = image[..., 3:] / top
    return light


@cache
def _table(top: int) -> np.ndarray:
    power = np.linspace(0, 1, top + 1) ** (1 / M2)
    return (PEAK * ((power - C1).clip(0) / (C2 - C3 * power)) ** (1 / M1)).astype(np.float32)

"""Colour encodings, and conversion between them."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

Depth = type[np.uint8] | type[np.uint16]
BT709, BT2020, DISPLAY_P3 = 1, 9, 12
LINEAR, SRGB_CURVE, PQ, HLG = 8, 13, 16, 18
CHROMATICITIES = {
    BT709: (0.64, 0.33, 0.3, 0.6, 0.15, 0.06, 0.3127, 0.329),
    BT2020: (0.708, 0.292, 0.17, 0.797, 0.131, 0.046, 0.3127, 0.329),
    DISPLAY_P3: (0.68, 0.32, 0.265, 0.69, 0.15, 0.06, 0.3127, 0.329),
}
"""x and y of red, green, blue and white."""
BRADFORD = np.array([[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]])
M1, M2, C1, C2, C3 = 2610 / 16384, 2523 / 32, 3424 / 4096, 2413 / 128, 2392 / 128
PQ_PEAK, HLG_PEAK = 10_000 / 203, 1000 / 203
"""The brightest light, where diffuse white is 1 (BT.2408)."""
KNEE = 0.8
"""HDR light is kept up to here, which is above any lit skin. The rest is eased into what is left."""
TABLE_STEPS = 65535
"""A table of so many steps of light is right to a fortieth of an 8-bit level, and quicker than powers."""


class Colour(NamedTuple):
    """How RGB values are encoded, as the ITU-T H.273 codes that both PNG and ffmpeg take."""

    primaries: int
    transfer: int

    @classmethod
    def nearest(cls, primaries: int, transfer: int) -> Colour:
        """Blender shows every kind of standard video as sRGB, so only wide gamuts and HDR are told apart."""
        return cls(
            primaries if primaries in CHROMATICITIES else BT709,
            transfer if transfer in (PQ, HLG) else SRGB_CURVE,
        )

    @property
    def is_hdr(self) -> bool:
        return self.transfer in (PQ, HLG)


SRGB = Colour(BT709, SRGB_CURVE)


@cache
def light_table(top: int, transfer: int, gamma: float | None = None) -> np.ndarray:
    """The light of each code from 0 to `top`. A `gamma` takes the place of the sRGB curve."""
    code = np.linspace(0, 1, top + 1)
    if transfer == PQ:
        power = code ** (1 / M2)
        light = PQ_PEAK * ((power - C1).clip(0) / (C2 - C3 * power)) ** (1 / M1)
    elif transfer == HLG:
        bright = (np.exp((code - 0.55991073) / 0.17883277) + 0.28466892) / 12
        light = HLG_PEAK * np.where(code <= 0.5, code**2 / 3, bright) ** 1.2
    else:
        light = (
            code**gamma if gamma else np.where(code <= 0.04045, code / 12.92, ((code + 0.055) / 1.055) ** 2.4)
        )
    return light.astype(np.float32)


def in_bt709(light: np.ndarray, chromaticities: Sequence[float]) -> np.ndarray:
    """Linear (H, W, 3 or 4) with other primaries, whose white stays white."""

    def to_cones(xy: Sequence[float]) -> np.ndarray:
        x, y = np.reshape(xy, (4, 2)).T
        cones = BRADFORD @ [x, y, 1 - x - y]
        return cones[:, :3] * np.linalg.solve(cones[:, :3], cones[:, 3]) / cones[:, 3:]

    matrix = np.eye(light.shape[2])
    matrix[:3, :3] = np.linalg.solve(to_cones(CHROMATICITIES[BT709]), to_cones(chromaticities))
    return cv2.transform(light, matrix)


def to_srgb(
    image: np.ndarray,
    colour: Colour,
    dtype: Depth,
    chromaticities: Sequence[float] | None = None,
    gamma: float | None = None,
) -> np.ndarray:
    """`image` as it looks, with straight alpha. `chromaticities` and `gamma` overrule `colour`."""
    primaries = chromaticities or CHROMATICITIES[colour.primaries]
    if image.dtype.kind == "f":
        return to_integers(in_bt709(image, primaries), dtype)
    light = in_bt709(
        light_table(np.iinfo(image.dtype).max, colour.transfer, gamma)[image[..., :3]], primaries
    )
    if colour.is_hdr:
        excess = (light - KNEE).clip(0)
        light -= excess * excess / (excess + (1 - KNEE))
    return np.dstack([_encoded(light, dtype), to_integers(image[..., 3:], dtype)])


def to_integers(image: np.ndarray, dtype: Depth) -> np.ndarray:
    """`image` at another depth. Scene-linear floats with premultiplied alpha become straight sRGB."""
    if image.dtype == dtype:
        return image
    peak = np.iinfo(dtype).max
    if image.dtype.kind == "u":
        return (image * np.float32(peak / np.iinfo(image.dtype).max) + 0.5).astype(dtype)
    image = np.nan_to_num(image)
    linear, alpha = image[..., :3], image[..., 3:].clip(0, 1)
    if alpha.size:
        linear = linear / np.maximum(alpha, 1e-6)
    return np.dstack([_encoded(linear, dtype), (alpha * peak + 0.5).astype(dtype)])


def _encoded(light: np.ndarray, dtype: Depth) -> np.ndarray:
    light = light.clip(0, 1)
    if dtype == np.uint8:
        return _byte_table()[(light * TABLE_STEPS + 0.5).astype(np.uint16)]
    encoded = np.where(light <= 0.0031308, light * 12.92, 1.055 * light ** (1 / 2.4) - 0.055)
    return (encoded * np.iinfo(dtype).max + 0.5).astype(dtype)


@cache
def _byte_table() -> np.ndarray:
    return to_integers(_encoded(np.linspace(0, 1, TABLE_STEPS + 1), np.uint16), np.uint8)


def over_black(image: np.ndarray) -> np.ndarray:
    """Integer RGB, or RGBA with straight alpha, as RGB."""
    if image.shape[2] == 3:
        return image
    coverage = image[..., 3:] / np.float32(np.iinfo(image.dtype).max)
    return (image[..., :3] * coverage + 0.5).astype(image.dtype)

"""Colour encodings, and conversion between depths."""

from typing import NamedTuple

import numpy as np


class Colour(NamedTuple):
    """How RGB values are encoded, as the ITU-T H.273 codes that both PNG and ffmpeg take."""

    primaries: int
    transfer: int

    @classmethod
    def nearest(cls, primaries: int, transfer: int) -> "Colour":
        """Blender shows every kind of standard video as sRGB, so only wide gamuts and HDR are told apart."""
        return cls(
            primaries if primaries in (BT2020, DISPLAY_P3) else BT709,
            transfer if transfer in (PQ, HLG) else SRGB_CURVE,
        )

    @property
    def is_hdr(self) -> bool:
        return self.transfer in (PQ, HLG)


BT709, BT2020, DISPLAY_P3 = 1, 9, 12
SRGB_CURVE, PQ, HLG = 13, 16, 18
SRGB = Colour(BT709, SRGB_CURVE)


def to_integers(image: np.ndarray, dtype: type[np.uint8] | type[np.uint16]) -> np.ndarray:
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
    linear = linear.clip(0, 1)
    encoded = np.where(linear <= 0.0031308, linear * 12.92, 1.055 * linear ** (1 / 2.4) - 0.055)
    return (np.dstack([encoded, alpha]) * peak + 0.5).astype(dtype)


def over_black(image: np.ndarray) -> np.ndarray:
    """Integer RGB, or RGBA with straight alpha, as RGB."""
    if image.shape[2] == 3:
        return image
    coverage = image[..., 3:] / np.float32(np.iinfo(image.dtype).max)
    return (image[..., :3] * coverage + 0.5).astype(image.dtype)

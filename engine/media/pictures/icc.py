"""The ICC profiles of stills."""

import io
from functools import lru_cache
from itertools import product

import numpy as np
from PIL import Image, ImageCms

from ..colour import to_integers


def mode(profile: bytes) -> str | None:
    """The Pillow mode that `profile` describes."""
    return {b"RGB ": "RGB", b"CMYK": "CMYK", b"GRAY": "L"}.get(profile[16:20])


@lru_cache(4)
def transform(profile: bytes) -> ImageCms.ImageCmsTransform:
    """To sRGB."""
    return ImageCms.buildTransform(
        io.BytesIO(profile), ImageCms.createProfile("sRGB"), str(mode(profile)), "RGB"
    )


@lru_cache(4)
def is_srgb(profile: bytes) -> bool:
    """Judged by what it does, because wide-gamut profiles too have sRGB in their names."""
    colours = np.array([list(product(range(30, 256, 45), repeat=3))], np.uint8)
    return bool(abs(to_srgb(colours, profile).astype(int) - colours).max() <= 1)


def to_srgb(pixels: np.ndarray, profile: bytes) -> np.ndarray:
    """(H, W, 3 or 4) uint8 or uint16."""
    rgb = pixels[..., :3]
    coarse = to_integers(rgb, np.uint8)
    converted = np.asarray(transform(profile).apply(Image.fromarray(coarse)))
    if pixels.dtype == np.uint16:
        # Pillow converts 8 bits, so the finer steps are carried across unchanged.
        converted = (rgb + 257 * (converted.astype(np.int32) - coarse)).clip(0, 65535).astype(np.uint16)
    return np.dstack([converted, pixels[..., 3:]])

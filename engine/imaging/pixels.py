"""Images held as (H, W, C) NumPy arrays."""

import cv2
import numpy as np

GAMMA = 2.2
"""Scene-linear plates are composited through this curve, so that they behave like all others."""


def as_floats(pixels: np.ndarray) -> np.ndarray:
    """uint8, uint16 or scene-linear float32 as the float32, white at 1, that compositing works in."""
    if pixels.dtype.kind == "f":
        return np.nan_to_num(pixels, posinf=0).clip(0) ** np.float32(1 / GAMMA)
    return pixels * np.float32(1 / np.iinfo(pixels.dtype).max)


def planes(image: np.ndarray) -> np.ndarray:
    """(C, H, W) from (H, W, C) or (H, W)."""
    return np.atleast_3d(image).transpose(2, 0, 1)


def fill_in(image: np.ndarray, known: np.ndarray) -> np.ndarray:
    """A float32 (H, W, 3) image whose parts outside `known`, (H, W) in 0..1, flow smoothly from the rest."""
    if max(known.shape) <= 2:
        return np.zeros_like(image) + (image * known[..., None]).sum((0, 1)) / (known.sum() + 1e-6)
    support = cv2.pyrDown(known)
    coarse = fill_in(
        cv2.pyrDown(image * known[..., None]) / (support[..., None] + 1e-6), np.minimum(2 * support, 1)
    )
    return cv2.blendLinear(image, cv2.pyrUp(coarse, dstsize=known.shape[::-1]), known, 1 - known)


def from_floats(image: np.ndarray, depth: np.dtype) -> np.ndarray:
    """The inverse of `as_floats`."""
    if depth.kind == "f":
        return (image.clip(0) ** GAMMA).astype(depth)
    return (image.clip(0, 1) * np.iinfo(depth).max + 0.5).astype(depth)


def look_up(image: np.ndarray, places: np.ndarray, method: int = cv2.INTER_LINEAR) -> np.ndarray:
    """The image at (h, w, 2) places, x and y from its corner."""
    return remap(image, (places - 0.5).astype(np.float32), method)


def remap(
    image: np.ndarray, places: np.ndarray, method: int = cv2.INTER_LINEAR, border: int = cv2.BORDER_REPLICATE
) -> np.ndarray:
    """The same for float32 places that count, as OpenCV's do, from the first pixel's centre."""
    return cv2.remap(image, places, None, method, None, border)


def displaced(
    image: np.ndarray,
    across: np.ndarray,
    down: np.ndarray,
    method: int = cv2.INTER_LINEAR,
    out: np.ndarray | None = None,
) -> np.ndarray:
    """The image with each pixel taken from so many pixels further across and down. Both are float32."""
    return cv2.remap(image, across, down, method | cv2.WARP_RELATIVE_MAP, out, cv2.BORDER_REPLICATE)


def over(image: np.ndarray, paint: np.ndarray, cover: np.ndarray) -> np.ndarray:
    """`paint` on an image, as far as the (H, W) `cover`."""
    # NumPy is slow to broadcast along a short last axis.
    cover = cv2.merge([cover.astype(np.float32, copy=False)] * image.shape[2])
    change = np.subtract(paint, image, dtype=np.float32) * cover
    return np.add(image, change, out=change)


def integer_over(image: np.ndarray, paint: np.ndarray, cover: np.ndarray) -> np.ndarray:
    """`over` for RGB and a cover that are all uint8, or all uint16. `paint` is overwritten."""
    weight, scale = cv2.cvtColor(cover, cv2.COLOR_GRAY2RGB), 1 / np.iinfo(cover.dtype).max
    cv2.multiply(paint, weight, paint, scale)
    return cv2.add(paint, cv2.multiply(image, cv2.bitwise_not(weight, weight), weight, scale), paint)

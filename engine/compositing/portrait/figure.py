"""The whole person of a portrait that is the output, moved before a backdrop that stays.

Most of a portrait is not face, and needs no more than that. So it is done on the stored integers, and the
chain paints only the face, between `moved` and `paste`.
"""

import cv2
import numpy as np

from ...imaging.pixels import from_floats, integer_over
from ...imaging.raster import within
from ...models.interface import Generated
from ...tracking.portrait import Portrait
from ..inputs import Mattes
from ..region import Region
from .backdrop import backdrop

WARP_WIDTH = 96
"""Samples across the face at which the motion is worked out."""


class Figure:
    def __init__(self, portrait: Portrait, region: Region, is_face: bool) -> None:
        """`region` holds all that moves. A portrait with alpha has its own matte, and no backdrop."""
        self.region, box = region, region.box
        self._coarse = region.grid.reduced(max(region.width / WARP_WIDTH, 1))
        self._has_alpha = portrait.alpha is not None
        # Four channels are also sampled twice as fast as three.
        self._pixels: np.ndarray = cv2.cvtColor(portrait.colours[box], cv2.COLOR_RGB2RGBA)
        self._backdrop = None
        if self._has_alpha:
            self._pixels[..., 3] = portrait.pixels[box][..., 3]
        elif is_face:
            self._pixels[..., 3], self._backdrop = backdrop(portrait, box)
        self._matte_at_rest = self._pixels[..., 3].copy()

    def warp(self, generated: Generated) -> np.ndarray:
        return generated.warp(self._coarse)

    def moved(self, warp: np.ndarray) -> np.ndarray:
        """(H, W, 4) from the portrait's corner, with the person's matte for alpha. Only the region is set."""
        canvas = np.empty((*(side.stop for side in self.region.box), 4), self._pixels.dtype)
        across, down = (cv2.resize(offsets, self._pixels.shape[1::-1]) for offsets in warp[:2])
        flags = cv2.INTER_LINEAR | cv2.WARP_RELATIVE_MAP
        cv2.remap(self._pixels, across, down, flags, canvas[self.region.box], cv2.BORDER_REPLICATE)
        return canvas

    def paste(
        self, canvas: np.ndarray, warp: np.ndarray, face: Mattes, opacity: float, output: np.ndarray
    ) -> Mattes:
        """`face` has the chain's mask and hull. Where the person neither is nor was, no bit changes."""
        box = self.region.box
        pixels, under, matte = canvas[box], output[box], cv2.extractChannel(canvas[box], 3)
        mask = np.multiply(cv2.max(matte, self._matte_at_rest) > 0, 255, dtype=np.uint8)
        occlusion = cv2.bitwise_and(cv2.resize(from_floats(warp[2], mask.dtype), mask.shape[::-1]), mask)
        if not self._has_alpha:
            pixels = cv2.cvtColor(pixels, cv2.COLOR_RGBA2RGB)
        if self._backdrop is not None:
            pixels = integer_over(self._backdrop, pixels, matte)
        if pixels.shape != under.shape:  # The file has an alpha channel that is all opaque.
            pixels = cv2.cvtColor(pixels, cv2.COLOR_RGB2RGBA)
        if (level := round(255 * opacity)) < 255:
            pixels = cv2.addWeighted(pixels, level / 255, under, 1 - level / 255, 0)
            mask &= level
        cv2.copyTo(pixels, mask, under)
        hull = np.zeros_like(mask)
        hull[within(face.box, box)] = face.planes[1]
        return Mattes(box, (mask, hull, occlusion))

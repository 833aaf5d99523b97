"""A part of the portrait, ready to be sampled at any size without aliasing."""

from functools import lru_cache

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ...imaging.pixels import planes
from ...imaging.tensors import blur_slightly, sample
from ...imaging.transfer import upload

LEVELS_PER_OCTAVE = 3
BLUR_STEPS = 8
"""To a pixel of sigma. Blurs are rounded to these, so that most frames find theirs ready."""
SHARPEN_SIGMA = 1.2
MOST_SHARPENING = 0.5
"""More than this rings."""


class Texture:
    def __init__(self, pixels: np.ndarray, device: torch.device) -> None:
        """`pixels` are (H, W, C) or (H, W) float32."""
        self._image = upload(planes(pixels)[None], device)
        self._reduced, self._version = lru_cache(4)(self._reduce), lru_cache(8)(self._filter)

    def sample(self, places: Tensor, spacing: float = 0.0, blur: float = 0.0) -> Tensor:
        """The texture at `places`, in -1..1 across it, which lie about `spacing` of its pixels apart.

        `blur` is a sigma in those steps; a negative one sharpens by as much.
        """
        level = int(LEVELS_PER_OCTAVE * np.log2(max(spacing, 1)))
        sigma = blur * spacing / 2 ** (level / LEVELS_PER_OCTAVE)
        return sample(self._version(level, round(sigma * BLUR_STEPS) / BLUR_STEPS), places)

    def _reduce(self, level: int) -> Tensor:
        size = [max(round(side / 2 ** (level / LEVELS_PER_OCTAVE)), 1) for side in self._image.shape[2:]]
        return (
            functional.interpolate(self._image, size, mode="bicubic", antialias=True)
            if level
            else self._image
        )

    def _filter(self, level: int, sigma: float) -> Tensor:
        image = self._reduced(level)
        if sigma >= 0:
            return blur_slightly(image, sigma) if sigma else image
        amount = min(2 * (sigma / SHARPEN_SIGMA) ** 2, MOST_SHARPENING)
        return torch.lerp(image, blur_slightly(image, SHARPEN_SIGMA), -amount)

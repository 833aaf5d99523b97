"""A part of the portrait, ready to be sampled at any size without aliasing."""

from functools import lru_cache

import cv2
import numpy as np
import torch
from torch import Tensor

from ...imaging.tensors import Grid, sample, to_unit, upload

LEVELS_PER_OCTAVE = 3
BLUR_STEPS = 8
SHARPEN_SIGMA = 1.2


class Texture:
    def __init__(self, pixels: np.ndarray, grid: Grid, device: torch.device) -> None:
        """`pixels` are (H, W, C) float32, and `grid` places them over the portrait."""
        self._pixels, self._scale, self._device = pixels, grid.scale, device
        matrix = to_unit(grid.width, grid.height) @ grid.matrix
        along_axes = np.array([matrix.diagonal()[:2], matrix[:2, 2]])
        self._zoom, self._shift = upload(along_axes[..., None, None], device)
        self._version = lru_cache(6)(self._make)

    def sample(self, flow: Tensor, spacing: float = 0.0, blur: float = 0.0) -> Tensor:
        """(C, H, W) at the portrait pixels `flow`, which lie about `spacing` apart.

        `blur` is a sigma in those steps; a negative one sharpens by as much.
        """
        level = int(LEVELS_PER_OCTAVE * np.log2(max(spacing * self._scale, 1)))
        sigma = blur * spacing * self._scale / 2 ** (level / LEVELS_PER_OCTAVE)
        version = self._version(level, round(sigma * BLUR_STEPS) / BLUR_STEPS)
        return sample(version, (flow * self._zoom).add_(self._shift))

    def _make(self, level: int, sigma: float) -> Tensor:
        size = np.maximum(np.round(np.array(self._pixels.shape[1::-1]) / 2 ** (level / LEVELS_PER_OCTAVE)), 1)
        pixels = self._pixels
        # Averaging alone would let a fine weave or a screen through as ripples.
        while pixels.shape[1] > 3 * size[0]:
            pixels = cv2.GaussianBlur(pixels, (5, 5), 0)
            pixels = cv2.resize(
                pixels, (pixels.shape[1] // 2, max(len(pixels) // 2, 1)), interpolation=cv2.INTER_AREA
            )
        pixels = cv2.resize(pixels, size.astype(int).tolist(), interpolation=cv2.INTER_AREA)
        if sigma > 0:
            pixels = cv2.GaussianBlur(pixels, (0, 0), sigma)
        elif sigma < 0:
            amount = min(2 * (sigma / SHARPEN_SIGMA) ** 2, 0.5)
            pixels = cv2.addWeighted(
                pixels, 1 + amount, cv2.GaussianBlur(pixels, (0, 0), SHARPEN_SIGMA), -amount, 0
            )
        return upload(np.atleast_3d(pixels).transpose(2, 0, 1), self._device)

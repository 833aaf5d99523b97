"""Bilinear sampling that keeps an image channels-last, where `grid_sample` would not."""

import torch
from torch import Tensor
from torch.nn import functional as F

from ..keypoint.coordinates import FeatureWarp
from .convolution import as_table

NARROWEST = 32
"""With fewer channels, listing each pixel's neighbours costs more than it saves."""


class TableWarp(FeatureWarp):
    """Each output pixel is a weighted sum of four rows of the table of one source's pixels."""

    def sample(self, source: Tensor, grid: Tensor) -> Tensor:
        if not source.is_cpu or len(source) > 1 or source.shape[1] < NARROWEST:
            return super().sample(source, grid).contiguous(memory_format=torch.channels_last)
        height, width = source.shape[-2:]
        columns, across = self._neighbours(grid[..., 0].flatten(), width)
        rows, down = self._neighbours(grid[..., 1].flatten(), height)
        neighbours = (rows[:, None] * width + columns).flatten(0, 1).T
        weights = (down[:, None] * across).flatten(0, 1).T.contiguous()
        pixels = F.embedding_bag(neighbours, as_table(source), mode="sum", per_sample_weights=weights)
        return pixels.view(*grid.shape[:3], -1).permute(0, 3, 1, 2)

    def _neighbours(self, places: Tensor, length: int) -> tuple[Tensor, Tensor]:
        """Along one axis, the pixel on either side of each of N places and its weight, both (2, N)."""
        places = (places + 1) * ((length - self.align_corners) / 2) - (0 if self.align_corners else 0.5)
        pixels = torch.stack([places.floor(), places.floor() + 1])
        inside = pixels.nan_to_num().clamp(0, length - 1)
        return inside.int(), (1 - (pixels - places).abs()) * (inside == pixels)

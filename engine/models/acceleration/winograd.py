"""Winograd's convolution on 7x7 tiles (Lavin and Gray, 2016), with under a quarter of the multiplications."""

from functools import lru_cache

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .convolution import Direct, as_table
from .mixing import Mix, row_numbers
from .threads import LAYING_OUT

POINTS = (1, -1, 2, -2, 0.5, 0)
"""Where the polynomials are evaluated, besides infinity. At the first, every output has a weight of 1."""
TILE = len(POINTS) + 1
LARGEST_OUTPUT = 3 << 20
"""An image with more values goes in halves, since larger stages leave holes in the heap."""


def _evaluation(terms: int) -> Tensor:
    """The (TILE, terms) matrix from a polynomial's coefficients to its values."""
    finite = [[point**power for power in range(terms)] for point in POINTS]
    return torch.tensor([*finite, [0] * (terms - 1) + [1]], dtype=torch.float64)


class Axis:
    """How tiles cover one axis of an image that has a pixel of padding at each end."""

    def __init__(self, length: int, kernel: int, phases: int) -> None:
        step = TILE - kernel + 1
        # As in `Phased`, the first block of phases straddles the edge.
        outputs = torch.arange(length * phases) + phases - 1
        self.phase, place = outputs % phases, outputs // phases
        self.tile = place // step
        """For each output pixel, the tile that makes it."""
        self.out_of_tile = _evaluation(step).T[place % step]
        """(outputs, TILE)"""
        self.tiles = int(self.tile[-1]) + 1
        self.pixels = step * torch.arange(self.tiles)[:, None, None] + torch.arange(TILE) - 1
        """(tiles, 1, TILE): the input pixels of each tile."""
        self.into_tile = _evaluation(TILE).inverse().T * ((self.pixels >= 0) & (self.pixels < length))
        """(tiles, TILE, TILE)"""


@lru_cache(maxsize=48)
def _transforms(batch: int, height: int, width: int, kernel: int, phases: int) -> tuple[Mix, Mix, Mix, Mix]:
    """Into the tiles, down and then across; and out of them likewise. Comments give the axes of each result.

    `n` counts images, `y` and `x` pixels, `Y` and `X` tiles, `i` and `j` points, and `q` phases across.
    """
    down, across = Axis(height, kernel, phases), Axis(width, kernel, phases)
    # n Y i x
    rows = row_numbers(batch, height, width)[:, down.pixels.clamp(0, height - 1)].transpose(-1, -2)
    in_down = Mix.of(rows, down.into_tile[:, :, None])
    # n Y X i j
    rows = row_numbers(batch, down.tiles, TILE, width)[..., across.pixels.clamp(0, width - 1)].transpose(2, 3)
    in_across = Mix.of(rows, across.into_tile[:, None])
    # n y X q j
    products = row_numbers(batch, down.tiles, across.tiles, TILE, TILE, phases, phases)
    rows = products.permute(0, 1, 5, 2, 6, 4, 3)[:, down.tile, down.phase]
    out_down = Mix.of(rows, down.out_of_tile[:, None, None, None])
    # n y x
    rows = row_numbers(batch, height * phases, across.tiles, phases, TILE)[:, :, across.tile, across.phase]
    return in_down, in_across, out_down, Mix.of(rows, across.out_of_tile)


class Winograd(nn.Module):
    """`kernels` is (1, 1, outputs, inputs, 3, 3) for a padded convolution, or `upsampling_kernels`."""

    def __init__(self, kernels: Tensor, bias: Tensor) -> None:
        super().__init__()
        self.kernels, self.bias = kernels.contiguous(), bias
        self.phases, _, self.outputs, self.inputs, _, self.kernel = kernels.shape
        self.capacity = 0

    def forward(self, images: Tensor) -> Tensor:
        batch, _, height, width = images.shape
        if height * width * self.phases**2 * self.outputs > LARGEST_OUTPUT and height > TILE:
            middle = height // 2
            upper = self(images[:, :, : middle + 1])[:, :, : -self.phases]
            return torch.cat([upper, self(images[:, :, middle - 1 :])[:, :, self.phases :]], dim=2)
        in_down, in_across, out_down, out_across = _transforms(batch, height, width, self.kernel, self.phases)
        # At any size but the one that its weights were laid out for, the product may be ten times slower.
        # Blank tiles make up the difference.
        with LAYING_OUT:
            if len(in_across.starts) > self.capacity:
                self.multiply, self.capacity = self._products(), len(in_across.starts)
        # One name for every stage, so that no more than two are in memory at once.
        table = in_across(in_down(as_table(images)), self.capacity)
        table = as_table(self.multiply(table.view(1, 1, -1, TILE**2 * self.inputs).permute(0, 3, 1, 2)))
        table = out_down(table.view(-1, self.outputs))
        return out_across(table).view(batch, height * self.phases, -1, self.outputs).permute(0, 3, 1, 2)

    def _products(self) -> Direct:
        """One matrix product for each point of a tile.

        As a grouped convolution they run in oneDNN. `bmm` would run in MKL, at half the speed on AMD's cores.
        """
        evaluate = _evaluation(self.kernel)
        kernels = self.kernels.view(-1, self.kernel**2)
        # Each layer can reuse the last one's copy only if it is NumPy's: glibc seldom reuses aligned blocks.
        weight = torch.from_numpy(np.empty((TILE**2, len(kernels)), np.float32))
        torch.mm(torch.kron(evaluate, evaluate).float(), kernels.T, out=weight)
        at_first_point = self.bias.repeat(self.phases**2)
        bias = F.pad(at_first_point, (0, (TILE**2 - 1) * len(at_first_point)))
        return Direct(weight.view(-1, self.inputs, 1, 1), bias, padding=0, groups=TILE**2)

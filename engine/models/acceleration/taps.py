"""A 3x3 convolution as one matrix product for all nine taps, followed by a sum of rows.

It suits small, wide images, whose rows are too short for a direct convolution. After an upsampling, the
product is taken at the low resolution, with a quarter of the multiplications.
"""

from functools import lru_cache

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .convolution import Direct, as_table
from .mixing import Mix, row_numbers

ROWS = 64
"""Pixels are multiplied so many at a time, since the weights are laid out for one size."""
MIDDLE = 4
"""The tap that no padding hides, and so the one to carry the bias."""


@lru_cache(maxsize=32)
def _sums(batch: int, height: int, width: int, scale: int) -> Mix:
    """For each output pixel, the nine products that it is the sum of."""
    taps = torch.arange(3)
    down, across = ((torch.arange(length * scale)[:, None] + taps - 1) // scale for length in (height, width))
    y, x = down[:, None, :, None], across[:, None]
    inside = (y >= 0) & (y < height) & (x >= 0) & (x < width)
    products = row_numbers(batch, height, width, 3, 3)
    rows = products[:, y.clamp(0, height - 1), x.clamp(0, width - 1), taps[:, None], taps]
    return Mix.of(rows.flatten(-2), inside.flatten(-2))


class Taps(nn.Module):
    """Equal to repeating each pixel `scale` times each way, and then convolving with padding."""

    def __init__(self, weight: Tensor, bias: Tensor, scale: int) -> None:
        super().__init__()
        self.scale, (self.outputs, inputs) = scale, weight.shape[:2]
        biases = bias.new_zeros(9, self.outputs)
        biases[MIDDLE] = bias
        self.multiply = Direct(weight.permute(2, 3, 0, 1).reshape(-1, inputs, 1, 1), biases.flatten(), 0)

    def forward(self, images: Tensor) -> Tensor:
        batch, inputs, height, width = images.shape
        table = F.pad(as_table(images), (0, 0, 0, -batch * height * width % ROWS))
        products = as_table(self.multiply(table.view(-1, 1, ROWS, inputs).permute(0, 3, 1, 2)))
        pixels = _sums(batch, height, width, self.scale)(products.view(-1, self.outputs))
        return pixels.view(batch, height * self.scale, -1, self.outputs).permute(0, 3, 1, 2)

"""Sums of an image's pixels.

A channels-last image is a table with a row for each pixel. Each transform mixes a few rows into one, which
is what `embedding_bag` does, so padding, tiling and untiling are only a choice of rows and cost no copy.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F


class Mix(NamedTuple):
    """A sparse matrix that multiplies a table from the left."""

    rows: Tensor
    weights: Tensor
    starts: Tensor

    @classmethod
    def of(cls, rows: Tensor, weights: Tensor) -> Mix:
        """The last axis lists the terms of one output row, and the others count those rows."""
        rows, weights = torch.broadcast_tensors(rows.int(), weights.float())
        used = weights.abs() > 1e-9
        terms = used.sum(-1).flatten()
        used = used.flatten()
        return cls(rows.flatten()[used], weights.flatten()[used], (terms.cumsum(0) - terms).int())

    def __call__(self, table: Tensor, length: int = 0) -> Tensor:
        """The product, with rows of zeros added up to `length`."""
        starts = F.pad(self.starts, (0, max(0, length - len(self.starts))), value=len(self.rows))
        return F.embedding_bag(self.rows, table, starts, mode="sum", per_sample_weights=self.weights)


def row_numbers(*shape: int) -> Tensor:
    """The numbers of a table's rows, arranged in the shape that they stand for."""
    return torch.arange(torch.Size(shape).numel(), dtype=torch.int32).view(shape)

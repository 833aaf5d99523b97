"""The part of the output that one face can change on one frame. Every stage works within it."""

from typing import NamedTuple

from ..imaging.geometry import Similarity
from ..imaging.grid import Box, Grid

DRAFT_SIZE = (128, 96)
"""The height and width of every draft: about 90 samples across an upright face.

Even halved four times, each image of a batch starts on a 64-byte boundary, and so is rounded alike.
"""
WARP_WIDTH = 224
"""Samples across the face at which the finish works out its motion and tone, before they are enlarged."""


class Region(NamedTuple):
    box: Box
    width: float
    """The face's, in the output's pixels."""
    placement: Similarity = Similarity()
    """From the generated face's canvas to the output."""

    @property
    def grid(self) -> Grid:
        """The box's pixels, for points in the output."""
        return Grid.over(self.box)

    @property
    def view(self) -> Grid:
        """The same pixels, for points on the canvas."""
        return self.grid.seen_from(self.placement)

    @property
    def coarse_grid(self) -> Grid:
        """`grid`, with no more than `WARP_WIDTH` samples across the face."""
        return self.grid.reduced(max(self.width / WARP_WIDTH, 1))

    @property
    def coarse_view(self) -> Grid:
        return self.coarse_grid.seen_from(self.placement)

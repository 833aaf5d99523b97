"""What the renderer hands to whoever stores or shows it."""

from dataclasses import dataclass

import numpy as np

MATTES = ("mask", "hull", "occlusion")


@dataclass(frozen=True)
class RenderedFrame:
    number: int
    composite: np.ndarray
    """(H, W, 3 or 4), with the plate's channels and depth; the portrait's in `animate`."""
    box: tuple[slice, slice]
    """The rows and columns outside which every matte is 0. It may be empty."""
    mattes: dict[str, np.ndarray]
    """For each of `MATTES`, uint8 of the box's size."""

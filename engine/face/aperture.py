"""An eye or a mouth in a picture, in a frame of its own: its corners are at -1 and 1, and y runs down."""

import numpy as np

from ..imaging.geometry import Similarity
from .topology import LOWER_LIDS, LOWER_LIP, UPPER_LIDS, UPPER_LIP


class Aperture:
    def __init__(self, upper: np.ndarray, lower: np.ndarray) -> None:
        """Its two edges, from corner to corner, in pixels."""
        self.frame = Similarity.fit(upper[[0, -1]], np.array([(-1, 0), (1, 0)]))
        self._edges = self.frame(upper), self.frame(lower)

    @classmethod
    def of_eye(cls, landmarks: np.ndarray, side: int) -> Aperture:
        return cls(landmarks[UPPER_LIDS[side]], landmarks[LOWER_LIDS[side]])

    @classmethod
    def of_mouth(cls, landmarks: np.ndarray) -> Aperture:
        return cls(landmarks[UPPER_LIP], landmarks[LOWER_LIP])

    def heights(self, along: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The upper edge's, and the gap to the lower."""
        upper, lower = (
            np.interp(along, np.maximum.accumulate(x), y) for x, y in map(np.transpose, self._edges)
        )
        return upper, np.maximum(lower - upper, 1e-3)

    def places(self, height: int, width: int) -> np.ndarray:
        """(2, H, W): each pixel's, along and down."""
        centres = np.dstack(np.meshgrid(np.arange(width), np.arange(height))) + 0.5
        return np.moveaxis(self.frame(centres), 2, 0)

    def to_pixels(self, along: np.ndarray, down: np.ndarray) -> np.ndarray:
        """(..., 2)"""
        return self.frame.inverse()(np.stack(np.broadcast_arrays(along, down), -1))

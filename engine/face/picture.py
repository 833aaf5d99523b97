"""A face in a part of a picture."""

from typing import NamedTuple

import numpy as np

from ..imaging.grid import Box, Grid
from ..imaging.pixels import as_floats
from ..imaging.raster import box_around


class Picture(NamedTuple):
    pixels: np.ndarray
    """(H, W, 3) float32."""
    landmarks: np.ndarray
    """(478, 3), in those pixels."""

    @classmethod
    def cut(cls, plate: np.ndarray, landmarks: np.ndarray, box: Box) -> "Picture":
        return cls(as_floats(plate[box][..., :3]), Grid.over(box).place(landmarks))

    @classmethod
    def around(
        cls, plate: np.ndarray, landmarks: np.ndarray, feature: np.ndarray, margin: float = 1.0
    ) -> "Picture":
        """The part of a plate that holds a feature, and `margin` times its size on each side."""
        height, width = plate.shape[:2]
        box = box_around(
            landmarks[feature], margin * np.ptp(landmarks[feature, :2], axis=0).max(), width, height
        )
        return cls.cut(plate, landmarks, box or (slice(0, height), slice(0, width)))

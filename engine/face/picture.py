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
    def cut(cls, plate: np.ndarray, landmarks: np.ndarray, box: Box) -> Picture:
        return cls(as_floats(plate[box][..., :3]), Grid.over(box).place(landmarks))

    @classmethod
    def around(
        cls, plate: np.ndarray, landmarks: np.ndarray, feature: np.ndarray, margin: float = 1.0
    ) -> Picture:
        """The part of a plate that holds a feature, and `margin` times its size on each side."""
        whole = slice(0, plate.shape[0]), slice(0, plate.shape[1])
        return cls.cut(plate, landmarks, feature_box(plate, landmarks, feature, margin) or whole)


def feature_box(image: np.ndarray, landmarks: np.ndarray, feature: np.ndarray, margin: float) -> Box | None:
    """Around a feature, with `margin` times its size on each side. None if that is off the image."""
    points = landmarks[feature, :2]
    return box_around(points, margin * np.ptp(points, axis=0).max(), *image.shape[1::-1])

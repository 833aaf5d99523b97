"""The crop that the parser is shown of a face whose landmarks are known, and its matte of that crop."""

from typing import NamedTuple

import numpy as np

from ...face.pose import face_crop
from ...imaging.geometry import Similarity, cut_out, unit_square
from ...imaging.pixels import as_floats, look_up
from .decoders import SIZE, WIDTHS
from .network import parse_skin

HIGHLIGHTS = 0.7
"""A dark crop is brightened until its highlights reach this, and a bright one darkened until they are 1."""


def parser_input(image: np.ndarray, landmarks: np.ndarray) -> tuple[np.ndarray, Similarity]:
    """(SIZE, SIZE, 3) in 0..1 from an image of any depth, and where that lies in the image."""
    crop = face_crop(landmarks, WIDTHS)
    square = as_floats(cut_out(image, crop, SIZE)[..., :3])
    highlights = max(
        float(np.percentile(square[SIZE // 4 : -SIZE // 4 : 4, SIZE // 4 : -SIZE // 4 : 4].max(2), 98)), 0.07
    )
    return (square * np.float32(np.clip(highlights, HIGHLIGHTS, 1) / highlights)).clip(0, 1), crop


class SkinMatte(NamedTuple):
    logits: np.ndarray
    """(SIZE, SIZE): of bare skin or beard."""
    crop: Similarity

    @classmethod
    def of(cls, image: np.ndarray, landmarks: np.ndarray) -> SkinMatte:
        square, crop = parser_input(image, landmarks)
        return cls(parse_skin(square)[0], crop)

    def at(self, places: np.ndarray) -> np.ndarray:
        """(h, w) in 0..1, at (h, w, 2) places in the image."""
        return 1 / (1 + np.exp(-look_up(self.logits, (unit_square(SIZE) @ self.crop.inverse())(places))))

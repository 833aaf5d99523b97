"""Telling a person from their background."""

import numpy as np

from ...face.pose import face_crop
from ...imaging.geometry import unit_square
from ...imaging.grid import Grid, affine
from ...imaging.raster import convex_hull, fill_outline
from ...system import assets
from .lite import model_input, run_model

SIZE = 256
WIDTHS = 4.6


def person_matte(image: np.ndarray, landmarks: np.ndarray, grid: Grid) -> np.ndarray:
    """(H, W) in 0..1 on a grid over the uint8 `image`: the person whose face this is."""
    crop = face_crop(landmarks, WIDTHS)
    (matte,) = run_model(assets.PERSON_MATTE, model_input(image, crop, SIZE))
    matte = grid.resample(matte, affine(unit_square(SIZE) @ crop.inverse()))
    return np.maximum(matte, fill_outline(convex_hull(grid.place(landmarks)), grid.height, grid.width))

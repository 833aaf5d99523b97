"""The creases that a keyed expression brings, for a face that has none of its own to show."""

from functools import cache
from pathlib import Path

import cv2
import numpy as np

from ..imaging.geometry import unit_square
from . import atlas

SMILE = Path(__file__).parent / "smile_lines.npy"
SHADOW_TINT = (0.85, 1.04, 1.12)
"""Skin's shadows are redder than its lights."""
FOREHEAD, FOREHEAD_RISES = [104, 69, 108, 151, 337, 299, 333], (-0.045, 0.0, 0.04)
"""A line across it, and in face widths where its copies lie."""
FROWN = ([107, 55, 193], [336, 285, 417])
FROWN_GAP = 0.45
"""Of the distance between the brows."""
FOREHEAD_DEPTH, FROWN_DEPTH = 0.11, 0.26
"""As log gains."""


@cache
def expression_lines() -> np.ndarray:
    """(3, FINE_SIZE, FINE_SIZE) log gains: of a smile, of raised brows and of a frown."""
    spots = atlas.layout()
    forehead = [spots[FOREHEAD] + np.array([0, 2 * rise / atlas.WIDTHS]) for rise in FOREHEAD_RISES]
    frown = [spots[line] * (FROWN_GAP, 1) for line in FROWN]
    return np.array(
        [np.load(SMILE), FOREHEAD_DEPTH * _furrows(forehead), FROWN_DEPTH * _furrows(frown)], np.float32
    )


def _furrows(lines: list[np.ndarray]) -> np.ndarray:
    """Dark lines that fade at their ends, between light ridges. The darkest is -1."""
    canvas = np.zeros((atlas.FINE_SIZE,) * 2, np.float32)
    along = np.linspace(0, 1, 200)
    for line in (unit_square(atlas.FINE_SIZE)(line) for line in lines):
        x, y = (np.polyval(np.polyfit(np.linspace(0, 1, len(line)), axis, 2), along) for axis in line.T)
        canvas[y.astype(int), x.astype(int)] = np.sin(np.pi * along)
    relief = cv2.GaussianBlur(canvas, (0, 0), 4) - cv2.GaussianBlur(canvas, (0, 0), 1.3)
    return relief / -relief.min()

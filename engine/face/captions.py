"""Finding captions that are burnt in across a face: rows of white or yellow letters.

Lengths are in face widths.
"""

from typing import NamedTuple

import cv2
import numpy as np

from ..imaging.grid import Box, Grid
from ..imaging.pixels import as_floats, fill_in, from_floats
from ..imaging.raster import box_around
from .topology import EYES, MOUTH

INKS = (((200, 200, 200), (255, 255, 255)), ((190, 170, 0), (255, 255, 110)))
"""The lowest and highest RGB of white and of yellow."""
HEIGHTS = (0.025, 0.3)
"""The least and greatest height of a letter."""
FEWEST_LETTERS = 4
"""How many letters of like height must stand on one line. Highlights on skin do not."""
OUTLINE = 0.16
"""How far a letter's edge, outline or shadow reaches, against its height."""
MARGIN = 0.25
"""How far beyond the face letters are counted."""


class Captions(NamedTuple):
    box: Box
    matte: np.ndarray
    """(H, W) float32."""

    def on(self, grid: Grid) -> np.ndarray:
        """The matte, on a grid over the image."""
        return grid.resample(self.matte, Grid.over(self.box).matrix)

    def erased(self, image: np.ndarray) -> np.ndarray:
        """A copy of the image, with the letters painted over."""
        clean = image.copy()
        part = clean[self.box][..., :3]
        np.copyto(
            part,
            from_floats(fill_in(as_floats(part), 1 - self.matte), image.dtype),
            where=self.matte[..., None] > 0,
        )
        return clean


def find_captions(image: np.ndarray, face: np.ndarray) -> Captions | None:
    """Any captions near the face with these landmarks."""
    width = np.ptp(face[:, 0])
    if not (box := box_around(face, MARGIN * width, *image.shape[1::-1])):
        return None
    pixels = image[box][..., :3]
    pixels = pixels if pixels.dtype == np.uint8 else from_floats(as_floats(pixels), np.dtype(np.uint8))
    placed = face[:, :2] - (box[1].start, box[0].start)
    # Some rows are enough to rule letters out, since each is taller than their spacing.
    spacing = int(shortest := max(HEIGHTS[0] * width, 4))
    if not cv2.countNonZero(_beside_features(_ink(pixels[::spacing]), placed / (1, spacing))):
        return None
    ink = _ink(pixels)
    if not cv2.countNonZero(letters := _beside_features(ink.copy(), placed)):
        return None
    shapes = cv2.findContours(letters, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
    _, tops, lengths, heights = np.array([cv2.boundingRect(shape) for shape in shapes]).T
    plausible = (heights > shortest) & (heights < HEIGHTS[1] * width) & (lengths < 3 * heights)
    bottoms, heights = (tops + heights)[plausible], heights[plausible]
    alike = np.abs(np.log(heights / heights[:, None])) < 0.5
    in_line = (alike & (np.abs(bottoms - bottoms[:, None]) <= 1 + heights // 24)).sum(1) >= FEWEST_LETTERS
    if not in_line.any():
        return None

    height = np.median(heights[in_line])
    rows = np.zeros((len(ink), 1), np.uint8)
    for bottom in bottoms[in_line]:
        rows[max(round(bottom - 1.6 * height), 0) : round(bottom + 0.5 * height)] = 1
    reach = max(round(OUTLINE * height), 2)
    matte = cv2.dilate(ink * rows, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * reach + 1,) * 2))
    return Captions(box, as_floats(np.maximum(matte, cv2.blur(matte, (3, 3)))))


def _ink(pixels: np.ndarray) -> np.ndarray:
    return np.bitwise_or(*(cv2.inRange(pixels, *limits) for limits in INKS))


def _beside_features(ink: np.ndarray, face: np.ndarray) -> np.ndarray:
    """Clears the mouth and the eyes. Teeth stand in a row too."""
    return cv2.fillPoly(ink, [face[white].astype(np.int32) for white in (MOUTH, *EYES)], (0,))

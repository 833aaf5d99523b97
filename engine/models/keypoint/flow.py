"""A network's flow, as the way from each place in its picture back to the portrait's crop.

Offsets are (h, w, 2), at the centres of the flow's cells. They and all places count -1..1 across the crop.
"""

import cv2
import numpy as np

from ...imaging.pixels import look_up

STEPS = 5
"""In each part of the search for a point. A step leaves as much of the error as the flow stretches."""


def offsets_of(flow: np.ndarray, align_corners: bool) -> np.ndarray:
    side = len(flow)
    return flow * np.float32((side - 1) / side if align_corners else 1) - _centres(side)


def carried(offsets: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Where (N, 2) points of the crop come to be in the picture."""
    places = points.astype(np.float32)
    for step in range(2 * STEPS):
        misses = places + _at(offsets, places[None])[0] - points
        # At first they go together. Alone, one at the face's edge would settle on the still background.
        places -= np.median(misses, axis=0) if step < STEPS else misses
    return places


def warped(offsets: np.ndarray, picture: np.ndarray) -> np.ndarray:
    """(size, size, C) over the crop, moved as the crop is."""
    return _at(picture, _centres(len(picture)) + cv2.resize(offsets, picture.shape[:2]))


def _centres(side: int) -> np.ndarray:
    centres = np.linspace(1 / side - 1, 1 - 1 / side, side, dtype=np.float32)
    return np.dstack(np.meshgrid(centres, centres))


def _at(picture: np.ndarray, places: np.ndarray) -> np.ndarray:
    return look_up(picture, (places + 1) * (len(picture) / 2))

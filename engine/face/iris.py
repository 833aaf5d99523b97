"""Where the irises are in a picture, and their colour."""

from typing import NamedTuple

import numpy as np

from ..imaging.geometry import smoothstep
from . import atlas
from .topology import EYES, IRISES

MIDDLE = [2, 4, 6, 10, 12, 14]
"""Of an eye's outline: the part that the iris is within when the eye looks ahead."""
PUPIL = 0.45
"""Its radius against the iris's, in ordinary light."""


class Iris(NamedTuple):
    centre: np.ndarray
    radius: float

    @classmethod
    def of(cls, landmarks: np.ndarray, side: int) -> Iris:
        centre, *rim = landmarks[IRISES[side] : IRISES[side] + 5, :2]
        # The lids hide its top and bottom, so only its width is measured.
        return cls(centre, max(float(np.linalg.norm(rim[0] - rim[2])) / 2, 0.5))

    def distances(self, height: int, width: int) -> np.ndarray:
        """(H, W): each pixel's, from the centre, in radii."""
        x, y = (np.arange(length, dtype=np.float32) + 0.5 for length in (width, height))
        return np.hypot(x - np.float32(self.centre[0]), y[:, None] - np.float32(self.centre[1])) / self.radius


def coloured_ring(distances: np.ndarray) -> np.ndarray:
    """1 on the iris between the pupil and the rim."""
    return smoothstep(distances, 0.6 * PUPIL, PUPIL) * smoothstep(distances, 1.05, 0.85)


def iris_colour(colours: np.ndarray) -> np.ndarray:
    """(3,): from a fine RGB atlas, as the darker part of the middle of the eyes, less the pupils."""
    found = colours[atlas.region(*EYES[:, MIDDLE], grow=-0.008, size=len(colours)) > 0.5]
    ranked = found[np.argsort(found.sum(1))]
    return np.median(ranked[len(ranked) // 5 : 3 * len(ranked) // 5], 0)

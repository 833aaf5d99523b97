"""Geometric alignment (eq. 10 of the compositing paper): where a generated face goes in the plate."""

from collections.abc import Mapping

import numpy as np

from ..imaging.geometry import Similarity

PLAUSIBLE_SCALE = (0.6, 1.6)
"""Of the keypoints' fit against the landmarks'. Keypoints that have lost the face shrink it to a dot."""


def align(generated: np.ndarray, driving: np.ndarray, by_landmarks: Similarity | None) -> Similarity:
    """From the (K, 2) keypoints that a frame was generated with to the actor's.

    The paper starts from the source's, but the generated face has already moved, and would move twice.
    """
    fit = Similarity.fit(generated, driving)
    if by_landmarks is None or PLAUSIBLE_SCALE[0] < fit.scale / by_landmarks.scale < PLAUSIBLE_SCALE[1]:
        return fit
    return by_landmarks


def nudge(values: Mapping[str, float], centre: complex, width: float) -> Similarity:
    """The editor's offset, scale and rotation of a face of this `centre` and `width`."""
    spin = values["scale"] * np.exp(-1j * np.radians(values["rotation"]))
    return Similarity(spin, centre * (1 - spin) + width * complex(values["offset_x"], -values["offset_y"]))

"""Geometric alignment (eq. 10 of the compositing paper): where a generated face goes in the plate."""

from collections.abc import Mapping

import numpy as np

from ..imaging.geometry import Similarity

PLAUSIBLE_SCALE = (0.6, 1.6)
"""Of the fit against the unmoved portrait's. A network that has lost the face shrinks it to a dot."""


def align(generated: np.ndarray, driving: np.ndarray, by_landmarks: Similarity | None) -> Similarity:
    """The similarity from (N, 2) points of a generated face to the same points of the actor.

    The paper starts from the source's keypoints. But the generated face has already moved, and a keypoint
    lies on different parts of different faces, so landmarks serve wherever there are any.
    """
    fit = Similarity.fit(generated, driving)
    if by_landmarks is None or PLAUSIBLE_SCALE[0] < fit.scale / by_landmarks.scale < PLAUSIBLE_SCALE[1]:
        return fit
    return by_landmarks


def nudge(values: Mapping[str, float], centre: complex, width: float) -> Similarity:
    """The editor's offset, scale and rotation of a face of this `centre` and `width`."""
    spin = values["scale"] * np.exp(-1j * np.radians(values["rotation"]))
    return Similarity(spin, centre * (1 - spin) + width * complex(values["offset_x"], -values["offset_y"]))

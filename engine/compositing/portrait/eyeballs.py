"""The portrait's eyes as a round iris over a clean white, so that the gaze can move and the lids open."""

import cv2
import numpy as np

from ...face.aperture import Aperture
from ...face.iris import Iris
from ...imaging.geometry import Similarity, as_complex, cut_out, smoothstep, unit_square
from ...imaging.pixels import fill_in, look_up, over

WHITE_SIZE = (32, 96)
"""Samples from lid to lid, and from corner to corner."""
LASHES = (0.22, 0.88)
"""From the upper lid at 0 to the lower at 1: the part of an opening that is eyeball and not lashes."""
IRIS_SIZE, IRIS_REACH = 96, 1.25
"""The side of an iris's picture, and how many radii it reaches from its centre."""
LID_SHADOW, LID_SHADOW_DEPTH = 0.55, 0.07
"""The light just under the upper lid, and how far its shadow falls, in half widths of the eye times two."""
ROUNDNESS = (1.22, 0.5, 0.2)
"""The light on the middle of the white against its sides, and how it falls away across and down."""


class Eyeball:
    def __init__(self, pixels: np.ndarray, landmarks: np.ndarray, side: int) -> None:
        """One eye of a float32 RGB picture, and the landmarks in it."""
        self._side, lids, iris = side, Aperture.of_eye(landmarks, side), Iris.of(landmarks, side)
        self._white = _white(pixels, lids, iris)
        self._iris = _whole_iris(pixels, lids, iris)

    def draw(self, landmarks: np.ndarray, height: int, width: int) -> np.ndarray:
        """(H, W, 3): the eyeball, for a face with these landmarks in those pixels."""
        lids, iris = Aperture.of_eye(landmarks, self._side), Iris.of(landmarks, self._side)
        along, down = lids.places(height, width)
        upper, gap = lids.heights(along)
        white = look_up(self._white, np.dstack([(along + 1) / 2, (down - upper) / gap]) * WHITE_SIZE[::-1])

        side = max(round(2 * IRIS_REACH * iris.radius), 2)
        sprite = cv2.resize(self._iris, (side, side), interpolation=cv2.INTER_AREA)
        crop = Similarity(
            IRIS_REACH * iris.radius * lids.frame.scale / lids.frame.spin, complex(*iris.centre)
        )
        on_sprite = (unit_square(side) @ crop.inverse())(lids.to_pixels(along, down))
        softness = max(0.08, 0.7 / iris.radius)
        cover = smoothstep(iris.distances(height, width), 1.03 + softness, 1.03 - softness)
        shadow = LID_SHADOW + (1 - LID_SHADOW) * smoothstep(
            down - upper, -LID_SHADOW_DEPTH, 2 * LID_SHADOW_DEPTH
        )
        return over(white, look_up(sprite, on_sprite), cover) * shadow[..., None]


def _white(pixels: np.ndarray, lids: Aperture, iris: Iris) -> np.ndarray:
    """The opening from lid to lid, with the iris painted over."""
    along = np.linspace(-1, 1, WHITE_SIZE[1])
    upper, gap = lids.heights(along)
    side = 2 * WHITE_SIZE[1]
    crop = cut_out(pixels, lids.frame.inverse(), side)
    places = np.dstack(np.broadcast_arrays(along, upper + gap * np.linspace(*LASHES, WHITE_SIZE[0])[:, None]))
    opening = look_up(crop, unit_square(side)(places))
    known = smoothstep(
        np.abs(as_complex(lids.frame.inverse()(places) - iris.centre)) / iris.radius, 1.15, 1.4
    )
    # The corners are dark and pink, so the lightest of the white fills the middle.
    lightness = opening.mean(2) * known
    lightest = smoothstep(lightness / (np.percentile(lightness, 97) + 1e-3), 0.7, 1)
    filled = fill_in(opening, lightest.astype(np.float32))
    down = np.linspace(-1.2, 0.8, WHITE_SIZE[0])[:, None]
    ball = ROUNDNESS[0] - ROUNDNESS[1] * along**2 - ROUNDNESS[2] * down**2
    return over(filled * ball[..., None], opening, known)


def _whole_iris(pixels: np.ndarray, lids: Aperture, iris: Iris) -> np.ndarray:
    """What the lids hide is filled with the colour that the rest has at the same radius."""
    crop = Similarity(IRIS_REACH * iris.radius * lids.frame.scale / lids.frame.spin, complex(*iris.centre))
    picture = cut_out(pixels, crop, IRIS_SIZE)
    places = unit_square(IRIS_SIZE).inverse()(np.indices((IRIS_SIZE, IRIS_SIZE)).T + 0.5)
    along, down = np.moveaxis((lids.frame @ crop)(places), 2, 0)
    upper, gap = lids.heights(along)
    seen = smoothstep((down - upper) / gap, 0.05, LASHES[0]) * smoothstep((down - upper) / gap, 1, LASHES[1])
    rings = (np.abs(as_complex(places)) * IRIS_REACH * 12).clip(0, 11).astype(int)
    profile = [
        np.median(picture[(rings == ring) & (seen >= seen[rings == ring].max() / 2)], 0) for ring in range(12)
    ]
    hidden = cv2.GaussianBlur(np.array(profile)[rings], (0, 0), 2)
    seen = seen * smoothstep(np.abs(as_complex(places)) * IRIS_REACH, 1, 0.85)
    return over(hidden, picture, seen)

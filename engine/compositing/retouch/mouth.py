"""What shows between lips that have moved. Lengths are in face widths."""

from collections.abc import Sequence

import cv2
import numpy as np

from ...face.aperture import Aperture
from ...face.gaps import lip_gaps
from ...face.measures import mouth_opening
from ...face.picture import Picture
from ...face.pose import head_pose, shape_of
from ...face.topology import LIPS, MOUTH, UPPER_LIP
from ...imaging.geometry import smoothstep
from ...imaging.grid import Box, Grid
from ...imaging.pixels import look_up, over
from .teeth import CAVITY, Palette, drawn_mouth

PARTED = (0.014, 0.03)
"""Between these gaps a real mouth comes to show enough to be used."""
BITE_DARKNESS = 14.0
"""How sharply the darkest line across a real mouth is preferred, as the one between its two rows of teeth."""
CHEEKS = [50, 101, 205, 280, 330, 425]
BRIGHTEST_TEETH = 0.9
SEAM = 0.005
"""Half the thickness of the line between shut lips."""
EDGE = 0.004
LEVELNESS = 0.7
"""A row of teeth runs nearly level, so a lip that curves away to the corners hides its ends."""
COVERING = 0.55
"""The share of a closing that hides a real mouth from above. With less, a grin closes on its gums."""
ROUNDING = (0.56, 0.3)
"""The gap towards the corners over that in the middle, from unrounded lips to rounded ones."""
ROUNDED_SHADOW = 0.9
"""Rounded lips stand out from the teeth, and shade them."""


def mouth_inside(
    face: Picture, box: Box, real: Sequence[tuple[Picture, float]], teeth: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """(H, W, 3) and its cover, between the lips of `face`, over a box around them.

    It is each of the `real` mouths by its weight, and drawn where they show too little. `teeth` is the colour
    of drawn ones against the skin's.
    """
    lips, skin = _colours(face)
    face = Picture(face.pixels[box], Grid.over(box).place(face.landmarks))
    mouth, size = Aperture.of_mouth(face.landmarks), face.pixels.shape[:2]
    unit = 1 / (mouth.frame.scale * head_pose(face.landmarks).scale)
    along, down = mouth.places(*size)
    upper, gap = np.mean([mouth.heights(along + step) for step in (-0.06, 0, 0.06)], 0)
    below_upper, above_lower = (down - upper) * unit, (upper + gap - down) * unit
    middle = mouth.frame(face.landmarks[UPPER_LIP[5]])[0]
    across = (along - middle) * _width(face.landmarks) / 2
    soft = max(EDGE, unit * mouth.frame.scale)

    shown = [weight * float(smoothstep(_gap(each), *PARTED)) for each, weight in real]
    bites = [_bite(each) if weight else 1.0 for (each, _), weight in zip(real, shown, strict=True)]
    missing = 1 - sum(shown), 1 - float(np.dot(shown, smoothstep(np.array(bites), 0.92, 0.8)))
    palette = Palette(lips, skin * teeth * min(BRIGHTEST_TEETH / (skin * teeth).max(), 1))
    top, height = mouth.heights(middle)
    into_upper = below_upper + LEVELNESS * np.maximum(upper - top, 0) * unit
    into_lower = above_lower + LEVELNESS * np.maximum(top + height - upper - gap, 0) * unit
    drawn = drawn_mouth(across, into_upper, into_lower, shape_of(face.landmarks), palette, missing, soft)
    pixels = drawn.copy()
    for (picture, _), weight, bite in zip(real, shown, bites, strict=True):
        if weight:
            lit = picture._replace(pixels=picture.pixels * _relighting(picture, skin, palette.teeth))
            stretch = min(_width(face.landmarks) / _width(picture.landmarks), 1)
            pixels += weight * (_split(drawn, lit, bite, along * stretch, below_upper, above_lower) - drawn)

    rounded = _roundness(face) - float(np.dot(shown, [_roundness(each) for each, _ in real]))
    pixels = over(pixels, CAVITY * lips, np.full(size, ROUNDED_SHADOW * max(rounded, 0)))
    depth = np.minimum(below_upper, above_lower) + SEAM * smoothstep(gap * unit, 3 * SEAM, 0) * (1 - along**2)
    # Nearly shut lips leave all between them in shadow.
    pixels = over(pixels, 0.3 * lips, smoothstep(gap * unit, 6 * SEAM, 2 * SEAM) * 0.9)
    return pixels, smoothstep(depth, -soft, soft) * smoothstep(np.abs(along), 1.03, 0.95)


def _relighting(real: Picture, skin: np.ndarray, teeth: np.ndarray) -> np.ndarray:
    """(3,): a gain by the two skins. It stops at `teeth`, since a darker skin's are not that much whiter."""
    gain = skin / _colours(real)[1]
    rows = _rows(real, np.linspace(0.1, 0.9, 9))
    brightest = rows[rows.sum(1).argmax()] + 1e-3
    return gain * min(max(brightest.mean(), teeth.mean()) / (gain * brightest).mean(), 1)


def _rows(real: Picture, shares: np.ndarray) -> np.ndarray:
    """(N, 3): the colour of a mouth's middle, at these shares of the way down its opening."""
    mouth, along = Aperture.of_mouth(real.landmarks), np.linspace(-0.4, 0.4, 16)
    upper, gap = mouth.heights(along)
    return look_up(real.pixels, mouth.to_pixels(along, upper + gap * shares[:, None])).mean(1)


def _bite(real: Picture) -> float:
    """How much of a mouth's opening goes with the upper jaw."""
    shares = np.linspace(0.4, 1, 19)
    lightness = _rows(real, shares).mean(1)
    darkness = np.exp(-BITE_DARKNESS * lightness / (lightness.max() + 1e-3))
    # With no dark line, as in most grins, it is all upper teeth.
    return float(np.average(shares, weights=darkness * shares**3))


def _split(
    behind: np.ndarray,
    real: Picture,
    bite: float,
    along: np.ndarray,
    below_upper: np.ndarray,
    above_lower: np.ndarray,
) -> np.ndarray:
    """A real mouth in two parts, one on each lip, so that no tooth is stretched."""
    mouth = Aperture.of_mouth(real.landmarks)
    unit = 1 / (mouth.frame.scale * head_pose(real.landmarks).scale)
    upper, gap = mouth.heights(along)
    upper_part = bite * gap * unit
    lower_part = gap * unit - upper_part
    parting = smoothstep(below_upper + above_lower - gap * unit, 0, 4 * EDGE)
    below_upper = below_upper + COVERING * np.maximum(gap * unit - below_upper - above_lower, 0)
    for rows, left in (
        (upper + gap - above_lower / unit, lower_part - above_lower),
        (upper + below_upper / unit, upper_part - below_upper),
    ):
        part = look_up(real.pixels, mouth.to_pixels(along, rows), cv2.INTER_CUBIC)
        behind = over(behind, part, smoothstep(left + 2 * EDGE * (1 - parting), -EDGE, EDGE))
    return behind


def _colours(face: Picture) -> tuple[np.ndarray, np.ndarray]:
    """The lips' and the skin's."""
    lips = (face.landmarks[MOUTH, :2] + face.landmarks[LIPS, :2]) / 2
    lips, skin = (
        np.median(look_up(face.pixels, spots[None])[0], 0) for spots in (lips, face.landmarks[CHEEKS, :2])
    )
    return lips, skin + 1e-3


def _gap(face: Picture) -> float:
    return mouth_opening(shape_of(face.landmarks))


def _roundness(face: Picture) -> float:
    """0..1"""
    gaps = lip_gaps(shape_of(face.landmarks))[:, 1]
    return float(smoothstep(gaps[[2, -3]].mean() / max(gaps[5], SEAM), *ROUNDING))


def _width(landmarks: np.ndarray) -> float:
    return float(np.ptp(shape_of(landmarks)[UPPER_LIP, 0]))

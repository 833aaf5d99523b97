"""Teeth and a tongue for a mouth that no picture shows. Lengths are in face widths."""

from typing import NamedTuple

import numpy as np

from ...face import atlas
from ...face.measures import mouth_opening
from ...face.skin import bare_skin
from ...face.topology import EYES, UPPER_LIP
from ...imaging.geometry import smoothstep
from ...imaging.pixels import over

UPPER_TEETH = np.cumsum([0, 0.058, 0.043, 0.036, 0.028, 0.024, 0.022, 0.02])
LOWER_TEETH = np.cumsum([0, 0.036, 0.038, 0.038, 0.032, 0.028, 0.026, 0.024])
"""Where each tooth ends, from the midline, as an adult's arch looks from the front."""
UPPER_SHOWN, LOWER_SHOWN = (0.026, 0.06), 0.01
"""How far the teeth show beyond their lip: the upper ones at rest and in a grin, and the lower ones."""
BARING = 0.1
"""The share of the gap between the lips by which they draw back from each row."""
MOUTH_WIDTHS = (0.33, 0.42)
"""At rest, and in a grin."""
BACK = 0.2
"""How far from the midline the teeth are lost in shadow."""
IVORY = np.array([1.0, 0.96, 0.87])
WHITES_TINT = 0.6
"""How much of the tint of the eyes' whites is the light's, and not their own pink."""
LIGHTNESS = (1.3, 2.4)
"""The limits of the teeth's against the skin's."""
CAVITY, TONGUE = 0.2, 0.8
"""Their colours against the lips'."""


class Palette(NamedTuple):
    lips: np.ndarray
    teeth: np.ndarray


def teeth_colour(usual: np.ndarray) -> np.ndarray:
    """(3,), against the skin's, from a fine atlas. It follows the eyes' whites, so it suits a painting."""
    skin = np.median(atlas.coarser(usual)[bare_skin() > 0.9], 0) + 1e-3
    eyes = usual[atlas.region(*EYES, size=len(usual)) > 0.5]
    white = np.median(eyes[eyes.sum(1) >= np.percentile(eyes.sum(1), 85)], 0) + 1e-3
    white = white.mean() * (white / white.mean()) ** WHITES_TINT / skin
    tinted = np.interp(np.ptp(skin) / skin.mean(), (0.02, 0.2), (0, 1))
    return white / white.mean() * np.clip(white.mean(), *LIGHTNESS) * IVORY**tinted


def drawn_mouth(
    across: np.ndarray,
    below_upper: np.ndarray,
    above_lower: np.ndarray,
    shape: np.ndarray,
    colours: Palette,
    teeth: tuple[float, float],
    softness: float,
) -> np.ndarray:
    """(H, W, 3), from each pixel's distance to the midline and into each row. `teeth` shows each row."""
    gap, grin = mouth_opening(shape), smoothstep(np.ptp(shape[UPPER_LIP, 0]), *MOUTH_WIDTHS)
    dome = 0.5 * gap * (1 - np.square(across / 0.15)) - above_lower
    tongue = (
        smoothstep(dome, -0.02, 0.07)
        * smoothstep(gap, 0.03, 0.1)
        * (1 - 0.2 * np.exp(-np.square(across / 0.012)))
    )
    mouth = (CAVITY + (TONGUE - CAVITY) * tongue)[..., None] * colours.lips
    # The lips' curve away from the midline leaves less of each tooth in view.
    falling = 1 - 0.55 * np.square(across / BACK)
    upper = (UPPER_SHOWN[0] + grin * (UPPER_SHOWN[1] - UPPER_SHOWN[0]) + (1 - grin) * BARING * gap) * falling
    lower = (LOWER_SHOWN + BARING * gap) * falling
    rows = (LOWER_TEETH, above_lower, lower, 0.78, teeth[1]), (UPPER_TEETH, below_upper, upper, 1.0, teeth[0])
    for ends, from_lip, shown, light, weight in rows:
        cover, shade = _row(np.abs(across), from_lip, shown, ends, softness)
        enamel = colours.teeth * (light * shade)[..., None] + colours.lips * (0.3 * (1 - shade))[..., None]
        mouth = over(mouth, enamel, weight * cover)
    return mouth


def _row(
    across: np.ndarray, from_lip: np.ndarray, shown: np.ndarray, ends: np.ndarray, softness: float
) -> tuple[np.ndarray, np.ndarray]:
    """Where a row of teeth is, and the light on it."""
    number = np.interp(across, ends, np.arange(len(ends)))
    outwards = np.abs(2 * (number % 1) - 1)
    edge = shown - 0.004 * outwards**6 - 0.003 * (number.astype(int) == 1)
    between = np.exp(-np.square((1 - outwards) * 0.02 / softness)) * min(0.0009 / softness, 0.22)
    under_lip = 0.74 + 0.26 * smoothstep(from_lip, 0, 0.022)
    receding = 1 - 0.85 * smoothstep(across, 0.07, BACK)
    return smoothstep(edge - from_lip, -softness, softness), (
        1 - 0.07 * outwards**2 - between
    ) * under_lip * receding

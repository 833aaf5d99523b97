"""The shading that the actor's expression makes: folds, frown lines, the shadow of a lowered brow.

It is the ratio of the actor's face to the same face at rest (Liu, Shan and Zhang, 2001), in which their moles
and beard cancel. Maps are fine atlases of log gains.
"""

from functools import cache

import cv2
import numpy as np
import torch
from torch import Tensor

from ...face import atlas
from ...face.topology import BROWS, EYES, LIPS, MOUTH, NOSTRILS, OUTLINE
from ...imaging.pixels import planes
from ...imaging.tensors import luminance, resize, weighted_blur
from ...imaging.transfer import upload_each
from ..portrait.neutraliser import Shading
from ..tone import BLACK

SHADOW_TINT = (0.85, 1.04, 1.12)
"""Skin's shadows are redder than its lights."""
FINEST, BROADEST = 0.006, 0.12
"""Sigmas in face widths. Finer changes are noise and tracking error, and broader ones are light."""
GLABELLA = np.array([108, 151, 337, 336, 285, 417, 351, 6, 122, 193, 55, 107])
FAINTEST_FROWN = 0.02
NOISE = 0.012
LIMITS = (-0.7, 0.3)
COARSE = 32


def fine_lightness(colours: np.ndarray) -> np.ndarray:
    """(1, FINE_SIZE, FINE_SIZE) logs, from an RGB atlas."""
    grey = cv2.cvtColor(colours, cv2.COLOR_RGB2GRAY)
    return np.log(cv2.GaussianBlur(grey, (0, 0), FINEST * atlas.FINE_SIZE / atlas.WIDTHS) + BLACK)[None]


@cache
def _creasable() -> np.ndarray:
    """Where a change is shading. At a feature's edge it is only the tracker's error."""

    def region(*outlines: np.ndarray, grow: float, soften: float = 0.01) -> np.ndarray:
        return atlas.region(*outlines, grow=grow, soften=soften, size=atlas.FINE_SIZE)

    features = [
        region(*EYES, grow=0.022),
        region(*BROWS, grow=0.008),
        region(MOUTH, grow=0.012, soften=0.006),
        0.6 * region(LIPS, grow=0.01),
        0.7 * region(NOSTRILS, grow=0.0),
    ]
    return region(OUTLINE, grow=-0.07, soften=0.025) * (1 - np.max(features, 0))


def _frown(usual: np.ndarray, shading: Shading) -> np.ndarray:
    """What the neutraliser leaves between the brows, where a dark line is seldom anything but a frown."""
    rest = fine_lightness(usual)[0] - (shading.expression + shading.light).mean(2)
    skin = 1 - atlas.region(*BROWS, *EYES, grow=0.015, soften=0.008, size=atlas.FINE_SIZE)
    sigma = 0.05 * atlas.FINE_SIZE / atlas.WIDTHS
    lines = rest - cv2.GaussianBlur(rest * skin, (0, 0), sigma) / cv2.GaussianBlur(skin, (0, 0), sigma)
    zone = atlas.region(GLABELLA, soften=0.015, size=atlas.FINE_SIZE)
    return ((lines + FAINTEST_FROWN).clip(-0.45, 0) * zone)[..., None] * SHADOW_TINT


class Creases:
    def __init__(
        self, usual: np.ndarray, actor: Shading, portrait: Shading, in_plate: bool, device: torch.device
    ) -> None:
        """The actor's usual atlas, its shading, and the portrait's."""
        self._in_plate = in_plate
        inside = atlas.region(OUTLINE, grow=-0.04, soften=0.02, size=atlas.FINE_SIZE)[..., None]
        maps = (
            fine_lightness(usual),
            *map(
                planes,
                (_creasable(), (actor.expression + _frown(usual, actor)) * inside, portrait.expression),
            ),
        )
        self._usual, self._creasable, self._held, self._own, self._tint = upload_each(
            [*maps, np.reshape(SHADOW_TINT, (3, 1, 1))], device
        )

    def measure(self, lightness: Tensor, seen: Tensor, held: Tensor) -> Tensor:
        """The actor's creases, with the share `held` of those that they have throughout."""
        weight = self._creasable * resize(seen, *lightness.shape[2:])
        change = lightness - self._usual
        coarse_change, coarse_weight = (
            torch.nn.functional.adaptive_avg_pool2d(each, COARSE) for each in (change * weight, weight)
        )
        broadest = BROADEST if self._in_plate else BROADEST / 2
        broad = weighted_blur(
            coarse_change / (coarse_weight + 1e-4), coarse_weight, broadest * COARSE / atlas.WIDTHS
        )
        lines = change.sub_(resize(broad, *change.shape[2:]))
        lines = (lines - lines.clamp(-NOISE, NOISE)).clamp_(*LIMITS).mul_(weight)
        return torch.addcmul(lines * self._tint, self._held, held)

    def on_portrait(self, actors: Tensor, strength: Tensor, own: Tensor) -> Tensor:
        """The gain that gives the portrait the `actors` creases and the share `own` of its own.

        In a shot the portrait comes at rest. On its own it comes as it was photographed.
        """
        if self._in_plate:
            return torch.addcmul(actors * strength, self._own, own)
        # The actor's side light would blotch the portrait, so only what darkens both sides is taken.
        darker = luminance(actors)
        darker = torch.maximum(darker, 2 * darker.flip(3)) - own * luminance(self._own).clamp(max=0)
        return (darker + NOISE).clamp_(max=0).mul_(strength) * self._tint - (1 - own) * self._own

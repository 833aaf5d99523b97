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
from ...face.head import facing
from ...face.lines import SHADOW_TINT, expression_lines
from ...face.pose import head_pose, mean_face
from ...face.skin import bare_skin
from ...face.topology import BROWS, EYES, LIPS, MOUTH, NOSTRILS, OUTLINE
from ...imaging.geometry import smoothstep
from ...imaging.pixels import planes
from ...imaging.tensors import block_means, luminance, resize, weighted_blur
from ...imaging.transfer import upload_each
from ..portrait.neutraliser import Shading
from ..tone import BLACK

FINEST, BROADEST = 0.006, 0.12
"""Sigmas in face widths. Finer changes are noise and tracking error, and broader ones are light."""
NOISE, LIMITS = 0.04, (-0.7, 0.3)
"""Log gains. A smaller change is the plate's noise, and would flicker."""
FORESHORTENED = (0.35, 0.7)
"""Between these shares of its width from the front, the skin's creases come to be taken."""
COARSE = 32
"""The side at which the broad part is worked out."""

# fmt: off
FROWN_ZONE = np.array([108, 151, 337, 299, 296, 295, 258, 286, 414, 465, 351, 197,
                       122, 245, 190, 56, 28, 65, 66, 69])
CORNER_ZONES = np.array([[92, 186, 212, 202, 43, 91, 88, 80, 40],
                         [322, 410, 432, 422, 273, 321, 318, 310, 270]])
"""Between the brows, and at the corners of the mouth. There an expression is too varied to be told from the
face, and a beard or a mole is rare, so the portrait's relief is exchanged for the actor's."""
# fmt: on
CORNERS_TAKEN = 0.8
"""More blurs where the lips end."""
SKIN_NEARBY, PORES = 0.08, 0.008
"""Sigmas in face widths: of the skin that relief is measured against, and of the detail that is kept."""
EXCHANGE_LIMITS = (-0.9, 0.25)
"""Log gains. A brow that is lightened further turns white."""


def fine_lightness(colours: np.ndarray) -> np.ndarray:
    """(1, FINE_SIZE, FINE_SIZE) logs, from an RGB atlas."""
    grey = cv2.cvtColor(colours, cv2.COLOR_RGB2GRAY)
    return np.log(cv2.GaussianBlur(grey, (0, 0), FINEST * atlas.FINE_SIZE / atlas.WIDTHS) + BLACK)[None]


def unforeshortened(landmarks: np.ndarray) -> np.ndarray:
    """(1, SIZE, SIZE): 1 where the skin has most of the width that it has from the front."""
    now, frontal = map(facing, (mean_face() @ head_pose(landmarks).rotation.T, mean_face()))
    return atlas.spread(smoothstep(now / frontal.clip(0.1), *FORESHORTENED)[:, None])


@cache
def creasable() -> np.ndarray:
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


def _relief(colours: np.ndarray, sigma: float) -> np.ndarray:
    """(1, FINE_SIZE, FINE_SIZE): an RGB atlas's log lightness against that of the skin nearby."""
    lightness, pixels = fine_lightness(colours)[0], atlas.FINE_SIZE / atlas.WIDTHS
    skin = bare_skin() * (1 - atlas.coarser(_zones()[0]))
    level, support = (
        cv2.GaussianBlur(each, (0, 0), SKIN_NEARBY * pixels / 2)
        for each in (atlas.coarser(lightness) * skin, skin)
    )
    relief = lightness - cv2.resize(level / (support + 1e-6), lightness.shape)
    return (cv2.GaussianBlur(relief, (0, 0), sigma * pixels) if sigma else relief)[None]


@cache
def _zones() -> tuple[np.ndarray, np.ndarray]:
    """Where a frown shows, and where the corners of the mouth are."""
    frown = atlas.region(FROWN_ZONE, soften=0.018, size=atlas.FINE_SIZE)
    eyes = atlas.region(*EYES, grow=0.012, soften=0.006, size=atlas.FINE_SIZE)
    corners = atlas.region(*CORNER_ZONES, soften=0.015, size=atlas.FINE_SIZE)
    return frown * (1 - eyes), CORNERS_TAKEN * corners


class Creases:
    """The creases of a portrait that comes as it was photographed, and keeps its own light."""

    broadest = BROADEST / 2

    def __init__(
        self,
        usual: np.ndarray,
        actor: Shading,
        own: np.ndarray,
        portrait: Shading,
        acting: float,
        device: torch.device,
    ) -> None:
        """The actor's usual atlas and its shading; the portrait's `own` atlas, and the shading it had.

        `acting` is the share of the scene for which the actor has an expression.
        """
        frown_zone, corner_zones = _zones()
        inside = atlas.region(OUTLINE, grow=-0.04, soften=0.02, size=atlas.FINE_SIZE)[..., None]
        own = cv2.resize(own, usual.shape[:2])
        evenly_lit = (usual + BLACK) * np.exp(-actor.light) - BLACK
        exchange = _relief(evenly_lit.clip(0), 0) - _relief(own, PORES)
        self._creasable, self._frown_zone, self._corner_zones, self._held, self._own = upload_each(
            [
                *map(
                    planes,
                    (
                        creasable(),
                        frown_zone,
                        acting * corner_zones,
                        actor.expression * inside,
                        portrait.expression,
                    ),
                )
            ],
            device,
        )
        self._usual, self._exchange, self._lines, self._tint = upload_each(
            [fine_lightness(usual), exchange, expression_lines(), np.reshape(SHADOW_TINT, (3, 1, 1))], device
        )

    def measure(self, lightness: Tensor, seen: Tensor, held: Tensor, frown: Tensor) -> Tensor:
        """The actor's creases, with the share `held` of those that they have throughout."""
        seen = resize(seen, *lightness.shape[2:])
        weight = self._creasable * seen
        change = lightness - self._usual
        coarse_change, coarse_weight = (block_means(each, COARSE) for each in (change * weight, weight))
        broad = weighted_blur(
            coarse_change / (coarse_weight + 1e-4), coarse_weight, self.broadest * COARSE / atlas.WIDTHS
        )
        change.sub_(resize(broad, *change.shape[2:]))
        lines = (change - change.clamp(-NOISE, NOISE)).clamp_(*LIMITS).mul_(weight)
        # The neutraliser takes a rim for a crease, which would be drawn beside the real one.
        lines = torch.addcmul(lines * self._tint, self._held, held * seen)
        return self._exchanged(lines, change, seen, held, frown)

    def drawn(self, amounts: Tensor) -> Tensor:
        """The creases of keyed controls, from (B, 3, 1, 1) amounts of `expression_lines`."""
        return (self._lines * amounts).sum(1, keepdim=True) * self._tint

    def on_portrait(self, actors: Tensor, strength: Tensor, own: Tensor) -> Tensor:
        """The gain that gives the portrait the `actors` creases and the share `own` of its own."""
        # The actor's side light would blotch the portrait, so only what darkens both sides is taken.
        darker = luminance(actors)
        darker = torch.maximum(darker, 2 * darker.flip(3)) - own * luminance(self._own).clamp(max=0)
        return (darker + NOISE).clamp_(max=0).mul_(strength) * self._tint - (1 - own) * self._own

    def _exchanged(
        self, creases: Tensor, change: Tensor, seen: Tensor, held: Tensor, frown: Tensor
    ) -> Tensor:
        return creases


class CreasesFromRest(Creases):
    """The creases of a portrait that comes at rest, and takes the actor's relief where theirs is varied."""

    broadest = BROADEST

    def on_portrait(self, actors: Tensor, strength: Tensor, own: Tensor) -> Tensor:
        return torch.addcmul(actors * strength, self._own, own)

    def _exchanged(
        self, creases: Tensor, change: Tensor, seen: Tensor, held: Tensor, frown: Tensor
    ) -> Tensor:
        zones = torch.addcmul(self._corner_zones, self._frown_zone, frown).mul_(seen).mul_(held)
        return creases.lerp_(change.add_(self._exchange).clamp_(*EXCHANGE_LIMITS) * self._tint, zones)

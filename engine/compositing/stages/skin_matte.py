"""What is face in the plate, and the shadows that fall on it, as the parser finds them.

Both lie in the parser's crop, which follows the head.
"""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor

from ...face.topology import EYES, LIPS, NOSTRILS
from ...imaging.geometry import unit_square
from ...imaging.raster import convex_hull
from ...imaging.tensors import blur, blur_slightly, luminance, ramp, resize, sample
from ...tracking.parser.decoders import SIZE
from ...tracking.parser.network import load_parser
from .deflicker import WEIGHTS

BARE = (0.5, 0.92)
"""Between these likelihoods of skin the new face comes in. A pixel that is half hair keeps all its hair."""
FAINT_SHADOW = (0.12, 0.3)
"""As log gains. What is fainter is the face's own shading, and would print the actor on the new face."""
SHADOW_REACH, SHADOWED = 5.0, (0.05, 0.25)
"""A sigma in the crop's pixels, and the shares of the skin nearby between which a shadow counts."""
FEATURE_PRIOR, SHADOW_PRIOR = 2.5, 5.0
"""Added to the logits. Nostrils, lashes and the corners of a mouth are dark and thin, like rims."""
UNCHANGED = 0.03
"""The difference in brightness up to which a neighbouring frame shows the same thing."""
GUIDE_SIGMA, GUIDE_NOISE = 1.5, 0.03
"""The guided filter's window, in samples, and the contrast below which it finds no edge."""


class ParsedPlate(NamedTuple):
    """Each is (B, 1, SIZE, SIZE)."""

    logits: Tensor
    """Of bare skin or beard."""
    shadow: Tensor
    """Log gains."""
    brightness: Tensor

    @classmethod
    def of(cls, crops: Tensor, features: Tensor) -> ParsedPlate:
        """`features` are as `feature_prior` gives them."""
        logits, shadow = load_parser(crops.device).skin(crops).contiguous().split(1, 1)
        skin = logits.sigmoid()
        deep = ramp(blur(ramp(-shadow, *FAINT_SHADOW) * skin, SHADOW_REACH), *SHADOWED)
        # Among the edges of hard shadows the parser doubts the skin, though it has found the shadows.
        logits = logits + features + SHADOW_PRIOR * deep * ramp(blur(skin, SHADOW_REACH), 0.45, 0.6)
        return cls(logits, shadow.clamp(max=0) * deep, blur_slightly(luminance(crops), 1.0))

    def bare(self, places: Tensor) -> Tensor:
        """1 on the face, at `places` in the crop."""
        return ramp(sample(self.logits, places).sigmoid_(), *BARE)

    def finely_bare(self, places: Tensor, plate: Tensor) -> Tensor:
        """The same at the size of the `plate`, whose own edges it takes (He, Sun and Tang, 2010)."""
        skin, guide = sample(self.logits, places).sigmoid_(), luminance(plate)
        coarse = resize(guide, *skin.shape[2:])
        moments = blur_slightly(torch.cat([coarse, skin, coarse * skin, coarse * coarse], 1), GUIDE_SIGMA)
        mean, skin_mean, product, square = moments.split(1, 1)
        slope = (product - mean * skin_mean) / (square - mean * mean + GUIDE_NOISE**2)
        offset, slope = (resize(each, *guide.shape[2:]) for each in (skin - slope * coarse, slope))
        return ramp(offset.addcmul_(slope, guide), *BARE)


def feature_prior(landmarks: np.ndarray) -> np.ndarray:
    """(1, SIZE, SIZE) logits, from landmarks in the crop's own coordinates."""
    canvas, points = np.zeros((SIZE, SIZE), np.float32), unit_square(SIZE)(landmarks)
    for feature in (*EYES, NOSTRILS, LIPS):
        cv2.fillConvexPoly(canvas, convex_hull(points[feature]).astype(np.int32), (FEATURE_PRIOR,))
    return cv2.blur(cv2.dilate(canvas, np.ones((7, 7))), (5, 5))[None]


def steadied(window: Sequence[ParsedPlate], centre: int, strength: float) -> ParsedPlate:
    """Frame `centre`, averaged with its neighbours only where they show the same thing, so nothing lags."""
    own = window[centre]
    total, change = torch.zeros_like(own.logits), torch.zeros_like(torch.cat(own[:2], 1))
    for index, other in enumerate(window):
        weight = WEIGHTS[abs(index - centre)] * ramp(
            (other.brightness - own.brightness).abs_(), 2 * UNCHANGED, UNCHANGED / 2
        )
        total += weight
        change.addcmul_(torch.cat([other.logits - own.logits, other.shadow - own.shadow], 1), weight)
    logits, shadow = change.mul_(strength / total).split(1, 1)
    return own._replace(logits=own.logits + logits, shadow=own.shadow + shadow)

"""Finding what stands in front of the face: hands, hair, and whatever else is not the actor's own skin."""

from functools import cached_property

import cv2
import numpy as np
import torch
from torch import Tensor

from ...face import atlas
from ...face.pose import mean_face
from ...face.topology import EYES, LIPS, OUTLINE
from ...imaging.geometry import smoothstep, unit_square
from ...imaging.grid import Grid
from ...imaging.letterbox import picture_box
from ...imaging.pixels import as_floats, from_floats, planes
from ...imaging.tensors import ramp
from ...imaging.transfer import upload, upload_each
from ...tracking.detectors.hands import FINGERS, PALM, WRIST
from ...tracking.parser.skin import SkinMatte
from ..inputs import Actor
from .occluder_net import load_occluder_net

HAND_EVIDENCE = 5.0
"""Added to the network's logits under a tracked hand. It is no proof: the hand may be behind the head."""
LOST_EVIDENCE = 1.5
"""Added everywhere on a frame that the tracker only bridged, most often because the face was covered."""
FEATURE_DOUBT = 1.3
"""Taken from them at the eyes and the mouth, which change a great deal without being covered."""
SKIN_DOUBT, SURE_SKIN = 2.5, (1.0, 5.0)
"""Taken from them where the parser's logits are sure of skin, as under a shadow or a coloured light."""
LOGITS = (-1.2, 0.3)
"""Between these the face gives way to what covers it."""


class Foreground:
    def __init__(self, usual: np.ndarray, device: torch.device) -> None:
        """`usual` is the actor's usual fine atlas."""
        self._net, self._fine, self._device = load_occluder_net(device), usual, device
        doubt = FEATURE_DOUBT * atlas.region(*EYES, LIPS, grow=0.04, soften=0.02)
        face = atlas.region(OUTLINE, grow=-0.03, soften=0.02)  # Beyond it the network was taught nothing.
        self._usual, self._doubt, self._face = upload_each(
            [*map(planes, (atlas.coarser(usual), doubt, face))], device
        )

    def find(self, actor: Tensor, seen: Tensor, evidence: Tensor, skin: Tensor | None = None) -> Tensor:
        """(B, 1, SIZE, SIZE): 1 where the actor's atlas is covered. The last two are atlases of logits.

        `skin` is the parser's, whose own matte keeps hair and glasses. Without it, the usual ones are kept.
        """
        # What is turned away or out of frame unwraps as smears, which would pass for an object.
        logits = self._net(torch.lerp(self._usual, actor, seen), self._usual) + evidence - self._doubt
        if skin is None:
            return torch.maximum(ramp(logits, *LOGITS), self._worn)
        return ramp(logits - SKIN_DOUBT * ramp(skin, *SURE_SKIN), *LOGITS).mul_(self._face)

    @cached_property
    def _worn(self) -> Tensor:
        return upload(planes(worn(self._fine))[None], self._device)


def worn(colours: np.ndarray) -> np.ndarray:
    """An atlas: 1 on the hair and the glasses over the face in a fine RGB atlas."""
    pixels = unit_square(atlas.FINE_SIZE)
    skin = SkinMatte.of(
        from_floats(colours, np.dtype(np.uint8)), pixels.in_space(mean_face() * 2 / atlas.WIDTHS)
    )
    places = (np.indices((atlas.SIZE,) * 2).T + 0.5) * atlas.FINE_SIZE / atlas.SIZE
    return smoothstep(skin.at(places), 0.6, 0.2) * atlas.region(OUTLINE, grow=-0.05, soften=0.02)


def actor_view(plate: np.ndarray, holdout: np.ndarray | None, actor: Actor) -> tuple[np.ndarray, ...]:
    """The actor's fine atlas, and the atlases of where it shows the face and of the tracker's evidence."""
    unwrapping = atlas.Unwrapping(actor.landmarks, atlas.FINE_SIZE)
    seen = atlas.visibility(actor.landmarks, picture_box(plate, actor.landmarks))
    if holdout is not None:
        seen *= 1 - atlas.coarser(unwrapping.from_crop(holdout_matte(holdout, plate, unwrapping.grid)))
    evidence = np.full_like(seen, LOST_EVIDENCE * actor.is_bridged)
    if len(actor.hands):
        evidence += HAND_EVIDENCE * atlas.coarser(
            unwrapping.from_crop(hand_shapes(actor.hands, unwrapping.grid))
        )
    return as_floats(unwrapping(plate)[..., :3]), seen, evidence


def hand_shapes(hands: np.ndarray, grid: Grid) -> np.ndarray:
    """(H, W): a glove drawn over each of the (N, 21, 2) `hands`."""
    canvas = np.zeros((grid.height, grid.width), np.uint8)
    for joints in map(grid.place, hands):
        thickness = max(round(np.linalg.norm(joints[PALM] - joints[WRIST], axis=1).max() / 5), 1)
        palm, fingers = cv2.convexHull(joints[PALM].astype(np.int32)), joints[FINGERS].astype(np.int32)
        cv2.fillConvexPoly(canvas, palm, (255,))
        cv2.polylines(canvas, [palm[:, 0], *fingers], False, (255,), thickness)
    return cv2.blur(canvas, (9, 9)) * np.float32(1 / 255)


def holdout_matte(holdout: np.ndarray, plate: np.ndarray, grid: Grid) -> np.ndarray:
    """(H, W): the editor's holdout, which may be of any size, on a grid over the plate."""
    to_holdout = np.diag([*np.divide(holdout.shape[1::-1], plate.shape[1::-1]), 1])
    patch = as_floats(grid.resample(holdout, to_holdout))
    return (patch[..., :3].mean(2) * patch[..., 3:].prod(2)).clip(0, 1)

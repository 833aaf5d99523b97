"""Finding what stands in front of the face: hands, hair, and whatever else is not the actor's own skin."""

import cv2
import numpy as np
import torch
from torch import Tensor

from ...face import atlas
from ...face.skin import fringe
from ...face.topology import EYES, LIPS
from ...imaging.grid import Grid
from ...imaging.letterbox import picture_box
from ...imaging.pixels import as_floats, planes
from ...imaging.tensors import ramp
from ...imaging.transfer import upload_each
from ...tracking.detectors.hands import FINGERS, PALM, WRIST
from ..inputs import Actor
from .occluder_net import load_occluder_net

HAND_EVIDENCE = 5.0
"""Added to the network's logits under a tracked hand. It is no proof: the hand may be behind the head."""
LOST_EVIDENCE = 1.5
"""Added everywhere on a frame that the tracker only bridged, most often because the face was covered."""
FEATURE_DOUBT = 1.3
"""Taken from them at the eyes and the mouth, which change a great deal without being covered."""
LOGITS = (-1.2, 0.3)
"""Between these the face gives way to what covers it."""


class Foreground:
    def __init__(self, usual: np.ndarray, device: torch.device) -> None:
        """`usual` is the actor's usual atlas."""
        self._net = load_occluder_net(device)
        doubt = FEATURE_DOUBT * atlas.region(*EYES, LIPS, grow=0.04, soften=0.02)
        colours, self._doubt, self._hair = upload_each([*map(planes, (usual, doubt, fringe(usual)))], device)
        self._usual = colours

    def find(self, actor: Tensor, seen: Tensor, evidence: Tensor) -> Tensor:
        """(B, 1, SIZE, SIZE): 1 where the actor's atlas is covered. `evidence` is an atlas of logits."""
        # What is turned away or out of frame unwraps as smears, which would pass for an object.
        logits = self._net(torch.lerp(self._usual, actor, seen), self._usual)
        return torch.maximum(ramp(logits + evidence - self._doubt, *LOGITS), self._hair)


def actor_view(plate: np.ndarray, holdout: np.ndarray | None, actor: Actor) -> tuple[np.ndarray, ...]:
    """The actor's fine atlas, and the atlases of where it shows the face and of the tracker's evidence."""
    unwrapping = atlas.Unwrapping(actor.landmarks, atlas.FINE_SIZE)
    seen = atlas.visibility(actor.landmarks, picture_box(plate, actor.landmarks))
    if holdout is not None:
        seen *= 1 - atlas.coarser(unwrapping.from_crop(holdout_matte(holdout, plate, unwrapping.grid)))
    evidence = np.full_like(seen, LOST_EVIDENCE * actor.is_bridged)
    if len(actor.hands):
        evidence += HAND_EVIDENCE * atlas.coarser(
            unwrapping.from_crop(_hand_shapes(actor.hands, unwrapping.grid))
        )
    return as_floats(unwrapping(plate)[..., :3]), seen, evidence


def _hand_shapes(hands: np.ndarray, grid: Grid) -> np.ndarray:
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

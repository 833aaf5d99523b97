"""Finding what stands in front of the face: hands, hair, and whatever else is not the actor's own skin."""

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ...face import atlas
from ...face.skin import fringe
from ...face.topology import EYES, LIPS
from ...imaging.tensors import Grid, from_pixels, ramp, resize, upload
from ...tracking.detectors.hands import FINGERS, PALM, WRIST
from .occluder_net import SIZE, load_occluder_net

HAND_EVIDENCE = 5.0
"""Added to the network's logits under a tracked hand. It is no proof: the hand may be behind the head."""
FEATURE_DOUBT = 1.3
"""Taken from them at the eyes and the mouth, which change a great deal without being covered."""
LOGITS = (-1.2, 0.3)
"""Between these the face gives way to what covers it."""


class Foreground:
    def __init__(self, look: np.ndarray, device: torch.device) -> None:
        """`look` is the actor's usual atlas."""
        self._net = load_occluder_net(device)
        self._look = self._for_net(upload(look.transpose(2, 0, 1), device))
        self._doubt = upload(FEATURE_DOUBT * atlas.region(*EYES, LIPS, grow=0.04, soften=0.02)[None], device)
        self._hair = upload(fringe(look)[None], device)

    def find(self, actor: Tensor, seen: Tensor, hands: Tensor) -> Tensor:
        """(1, SIZE, SIZE): 1 where the actor's atlas is covered. The others are masks in the atlas too."""
        # What is turned away or out of frame unwraps as smears, which would pass for an object.
        face = torch.lerp(self._look, self._for_net(actor), self._for_net(seen))
        logits = resize(self._net(face, self._look)[0], atlas.SIZE, atlas.SIZE)
        return torch.maximum(ramp(logits + HAND_EVIDENCE * hands - self._doubt, *LOGITS), self._hair)

    @staticmethod
    def _for_net(image: Tensor) -> Tensor:
        return functional.avg_pool2d(image[None], atlas.SIZE // SIZE)


def hand_shapes(hands: np.ndarray, grid: Grid) -> np.ndarray:
    """(1, H, W): a glove drawn over each of the (N, 21, 2) `hands`."""
    canvas = np.zeros((grid.height, grid.width), np.uint8)
    for joints in map(grid.place, hands):
        thickness = max(round(np.linalg.norm(joints[PALM] - joints[WRIST], axis=1).max() / 5), 1)
        palm, fingers = cv2.convexHull(joints[PALM].astype(np.int32)), joints[FINGERS].astype(np.int32)
        cv2.fillConvexPoly(canvas, palm, (255,))
        cv2.polylines(canvas, [palm[:, 0], *fingers], False, (255,), thickness)
    return cv2.blur(canvas, (5, 5))[None] * np.float32(1 / 255)


def holdout_matte(
    holdout: np.ndarray, plate: np.ndarray, box: tuple[slice, slice], device: torch.device
) -> Tensor:
    """(1, h, w): the editor's holdout within `box` of the plate."""
    if holdout.shape[:2] != plate.shape[:2]:
        holdout = cv2.resize(holdout, plate.shape[1::-1], interpolation=cv2.INTER_LINEAR)
    patch = from_pixels(holdout[box], device)
    grey = patch[:3].mean(0, keepdim=True)
    return (grey * patch[3:] if len(patch) == 4 else grey).clamp_(0, 1)

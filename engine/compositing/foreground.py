"""Finding what stands in front of the face: hands, hair, and anything else that is not the actor's own skin."""

import cv2
import numpy as np
import torch
from torch import Tensor

from ..imaging import from_pixels, upload
from .skin import grown, stray_hair


class Foreground:
    def __init__(self, look: np.ndarray, device: torch.device) -> None:
        """`look` is the actor's usual atlas."""
        self._hair = upload(grown(stray_hair(look), 0.04)[None], device)

    def find(self, actor: Tensor, hands: np.ndarray) -> Tensor:
        return self._hair


def holdout_matte(
    holdout: np.ndarray, plate: np.ndarray, box: tuple[slice, slice], device: torch.device
) -> Tensor:
    """(1, h, w): the editor's holdout within `box` of the plate."""
    if holdout.shape[:2] != plate.shape[:2]:
        holdout = cv2.resize(holdout, plate.shape[1::-1], interpolation=cv2.INTER_LINEAR)
    patch = from_pixels(holdout[box], device)
    grey = patch[:3].mean(0, keepdim=True)
    return (grey * patch[3:] if len(patch) == 4 else grey).clamp_(0, 1)

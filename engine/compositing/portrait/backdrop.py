"""Lifting the person in a portrait off their background, which is filled in behind them and never moves."""

import cv2
import numpy as np
import torch
from torch import Tensor

from ...face.portrait import Portrait
from ...imaging.grid import Grid
from ...imaging.pixels import as_floats, fill_in
from ...imaging.tensors import positions
from ...imaging.transfer import upload
from ...tracking.detectors.person_matte import person_matte
from .texture import Texture

HALO = 0.05
"""The band of background, in face widths, that moves with the head so that no wisp of hair is left behind."""


class Backdrop:
    """A portrait with an alpha channel has its own matte and no background."""

    def __init__(self, portrait: Portrait, box: tuple[slice, slice], device: torch.device) -> None:
        grid, self._background = Grid.over(box), None
        if portrait.alpha is None:
            small = grid.reduced(max(portrait.face_width / 128, 1))
            moves, hidden = _separate(portrait, small)
            self._matte = Texture(moves, device)
            self._background = upload(
                _filled(as_floats(portrait.colours[box]), hidden).transpose(2, 0, 1)[None], device
            )
        else:
            self._matte = Texture(portrait.alpha[box], device)
        self._at_rest = self._matte.sample(
            positions(torch.eye(2, 3, device=device)[None], grid.height, grid.width)
        )

    def put_behind(self, person: Tensor, places: Tensor) -> tuple[Tensor, Tensor]:
        """The whole picture, with alpha if the portrait has it, and the mask of what can have changed."""
        matte = self._matte.sample(places)
        mask = torch.maximum(matte, self._at_rest).mul_(255).clamp_(max=1)
        if self._background is None:
            return torch.cat([person, matte], 1), mask
        return torch.lerp(self._background, person, matte, out=person), mask


def _separate(portrait: Portrait, grid: Grid) -> tuple[np.ndarray, np.ndarray]:
    """What moves, and what of the background is hidden. The first is wider, so no fill shows at rest."""
    outside = (person_matte(portrait.rgb, portrait.landmarks, grid) < 0.5).astype(np.uint8)
    distance = cv2.distanceTransform(outside, cv2.DIST_L2, 5) / (HALO * portrait.face_width * grid.scale)
    return np.clip(2.5 - 1.5 * distance, 0, 1), np.clip(4 - 4 * distance, 0, 1)


def _filled(colours: np.ndarray, hidden: np.ndarray) -> np.ndarray:
    small = cv2.resize(colours, hidden.shape[::-1], interpolation=cv2.INTER_AREA)
    filled, hidden = (
        cv2.resize(image, colours.shape[1::-1]) for image in (fill_in(small, 1 - hidden), hidden)
    )
    return cv2.blendLinear(filled, colours, hidden, 1 - hidden)

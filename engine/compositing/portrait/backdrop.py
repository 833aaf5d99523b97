"""Lifting the person in a portrait off their background, which is filled in behind them and never moves."""

from functools import cache

import cv2
import numpy as np
import torch
from torch import Tensor

from ...face.portrait import Portrait
from ...face.skull import skull_outline
from ...imaging.geometry import smoothstep
from ...imaging.grid import Box, Grid
from ...imaging.pixels import as_floats, fill_in, planes
from ...imaging.raster import fill_outline
from ...imaging.tensors import positions, resize
from ...imaging.transfer import upload
from ...tracking.detectors.person_matte import person_matte
from .texture import Texture

MATTE_WIDTH = 160
"""Samples across the face."""
EDGE_SEARCH = 0.07
"""How far, in face widths, the segmenter's edge may be from the true one."""
FRINGE = 0.05
"""The band of background, in face widths, that may hold wisps of hair. It moves with them, and fades."""
MIRRORED = 0.35
"""In face widths: how far behind the person the background is reflected. Deeper, it is smooth."""


class Backdrop:
    """A portrait with an alpha channel has its own matte and no background."""

    def __init__(self, portrait: Portrait, box: Box, device: torch.device) -> None:
        grid, self._background = Grid.over(box), None
        if portrait.alpha is None:
            small = grid.reduced(max(portrait.face_width / MATTE_WIDTH, 1))
            colours = as_floats(portrait.colours[box])
            outside = _outside(
                portrait,
                cv2.resize(portrait.rgb[box], (small.width, small.height), interpolation=cv2.INTER_AREA),
                small,
            )
            distance = cv2.distanceTransform(outside, cv2.DIST_L2, 5) / (
                FRINGE * portrait.face_width * small.scale
            )
            # What moves is wider than what is filled, so no fill shows at rest.
            self._matte = Texture(smoothstep(distance, 1.6, 0.7), device)
            filled = _filled(colours, smoothstep(distance, 0.7, 0.4), portrait.face_width * small.scale)
            self._background = upload(planes(filled)[None], device)
        else:
            self._matte = Texture(portrait.alpha[box], device)
        self._at_rest = cache(self._matte_at_rest)
        self._device = device

    def put_behind(self, person: Tensor, places: Tensor, coarse_places: Tensor) -> tuple[Tensor, Tensor]:
        """The whole picture, with alpha if the portrait has it, and the mask of what can have changed."""
        # A portrait's own alpha is sharp, and a segmenter's is not.
        matte = self._matte.sample(places if self._background is None else coarse_places)
        mask = torch.maximum(matte, self._at_rest(*matte.shape[2:])).mul_(255).clamp_(max=1)
        if self._background is None:
            return torch.cat([person, matte], 1), mask
        return torch.lerp(self._background, person, resize(matte, *person.shape[2:]), out=person), mask

    def _matte_at_rest(self, height: int, width: int) -> Tensor:
        return self._matte.sample(positions(torch.eye(2, 3, device=self._device)[None], height, width))


def _outside(portrait: Portrait, picture: np.ndarray, grid: Grid) -> np.ndarray:
    """uint8: 1 on the background. The segmenter knows only people, so a skull's outline backs it up."""
    skull = fill_outline(grid.place(skull_outline(portrait.landmarks)), grid.height, grid.width)
    person = (np.maximum(person_matte(portrait.rgb, portrait.landmarks, grid), skull) > 0.5).astype(np.uint8)
    search = np.ones(
        (2 * max(round(EDGE_SEARCH * portrait.face_width * grid.scale / 2), 1) + 1,) * 2, np.uint8
    )
    # The watershed moves the edge out to the picture's nearest. Hair left behind would hang in the air.
    seeds = (person + 2 * cv2.erode(1 - person, search)).astype(np.int32)
    padded = (cv2.copyMakeBorder(layer, 1, 1, 1, 1, cv2.BORDER_REPLICATE) for layer in (picture, seeds))
    return (cv2.watershed(*padded)[1:-1, 1:-1] == 2).astype(np.uint8)


def _filled(colours: np.ndarray, hidden: np.ndarray, face_width: float) -> np.ndarray:
    """`colours` with the background carried on under `hidden`, a smaller mask with a face so wide."""
    size, inside = colours.shape[1::-1], (hidden > 0).astype(np.uint8)
    small = cv2.resize(colours, hidden.shape[::-1], interpolation=cv2.INTER_AREA)
    # Stray hairs would be reflected too.
    small = cv2.medianBlur(small, 5)
    smooth = fill_in(small, 1 - inside.astype(np.float32))
    depth = cv2.GaussianBlur(
        cv2.distanceTransform(inside, cv2.DIST_L2, 5).clip(0, 2 * face_width), (0, 0), 0.02 * face_width
    )
    slope = np.dstack(np.gradient(cv2.GaussianBlur(depth, (0, 0), 0.05 * face_width))[::-1])
    reflection = -2 * depth[..., None] * slope / (np.linalg.norm(slope, axis=2, keepdims=True) + 1e-3)
    places = (np.dstack(np.meshgrid(*map(np.arange, hidden.shape[::-1]))) + reflection).astype(np.float32)
    mirrored, clear = (
        cv2.remap(layer, places, None, cv2.INTER_LINEAR) for layer in (small, 1 - inside.astype(np.float32))
    )
    share = clear * smoothstep(depth, MIRRORED * face_width, 0.3 * MIRRORED * face_width)
    filled, hidden = (
        cv2.resize(image, size) for image in (cv2.blendLinear(mirrored, smooth, share, 1 - share), hidden)
    )
    return cv2.blendLinear(filled, colours, hidden, 1 - hidden)

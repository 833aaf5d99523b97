"""The portrait as the compositor samples it: the papers' source image."""

from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor

from ...face import atlas
from ...imaging.grid import Grid
from ...imaging.tensors import positions, ramp, resize, sample
from ...models.interface import DETAIL_OCCLUSION, Generated
from .texture import Texture


class Warp[Array: (np.ndarray, Tensor)](NamedTuple):
    """A generated face over a rectangle. Places run from -1 to 1 across it, and across the source."""

    to_source: Array
    """(2, 3): where each place would come from if nothing moved."""
    offsets: Array
    """(2, h, w): what the model adds to that."""
    occlusion: Array
    image: Array | None
    """(4, s, s): the model's own picture, if it paints one."""
    to_image: Array | None


class Source:
    def __init__(
        self,
        pixels: np.ndarray,
        grid: Grid,
        landmarks: np.ndarray | None,
        resolution: float,
        device: torch.device,
        original: np.ndarray | None = None,
    ) -> None:
        """`grid` places the (H, W, 3) `pixels` over the portrait, whose face has these `landmarks`.

        Outside `original`, (H, W) in 0..1, they replace the model's picture, which saw others.
        """
        self.grid, self._pixels, self._resolution, self._device = grid, pixels, resolution, device
        self._colours = Texture(pixels, device)
        self._original = None if original is None else Texture(original, device)
        if landmarks is not None:
            coarse = grid.reduced(max(np.ptp(grid.place(landmarks)[:, 0]) / atlas.SIZE, 1))
            places = atlas.locate(coarse.place(landmarks), coarse.height, coarse.width)
            self._atlas_places = Texture(places.transpose(1, 2, 0), device)

    def warp(self, generated: Generated, view: Grid) -> Warp[np.ndarray]:
        """The generated face on a grid over its canvas."""
        field, from_portrait = generated.warp(view), np.linalg.inv(self.grid.square)
        offsets = field[:2] * from_portrait.diagonal()[:2, None, None].astype(np.float32)
        image = generated.image
        return Warp(
            (from_portrait @ view.square)[:2],
            offsets,
            field[2:],
            None if image is None else image.pixels,
            None if image is None else (np.linalg.inv(image.square) @ view.square)[:2],
        )

    def places(self, warp: Warp[Tensor], height: int, width: int) -> Tensor:
        """(B, 2, H, W): where in the source each of so many samples comes from."""
        # Enlarged apart from the rest, which would be flattened at the edges.
        return positions(warp.to_source, height, width).add_(resize(warp.offsets, height, width))

    def atlas_places(self, places: Tensor) -> Tensor:
        return self._atlas_places.sample(places)

    def draw(
        self, warp: Warp[Tensor], places: Tensor, spacing: float, detail: float = 0.0, blur: float = 0.0
    ) -> Tensor:
        """(B, 3, H, W). `places` lie `spacing` portrait pixels apart; `blur` is a sigma in those steps."""
        spacing *= self.grid.scale
        warped = self._colours.sample(places, spacing, blur)
        if warp.image is None or warp.to_image is None:
            return warped
        size = places.shape[2:]
        picture, weight = sample(warp.image, positions(warp.to_image, *size)).split(3, 1)
        if detail:
            lost = warped - self._as_the_model_saw.sample(places, spacing, blur)
            picture = picture.addcmul(
                lost, resize(ramp(warp.occlusion, *DETAIL_OCCLUSION), *size), value=detail
            )
        if self._original is not None:
            weight = weight * self._original.sample(places, spacing)
        return warped.lerp_(picture, weight)

    @cached_property
    def _as_the_model_saw(self) -> Texture:
        shrink = 1 / max(self._resolution * self.grid.scale, 1)
        small = cv2.resize(self._pixels, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
        return Texture(cv2.resize(small, (self.grid.width, self.grid.height)), self._device)

"""The portrait as the compositor samples it."""

from functools import cached_property

import cv2
import numpy as np
import torch
from torch import Tensor

from ...face import atlas
from ...face.portrait import Portrait, as_floats
from ...imaging.tensors import Grid, ramp
from ...models.interface import Warp
from .texture import Texture


def atlas_lookup(portrait: Portrait, device: torch.device) -> Texture:
    """The atlas coordinates of the portrait's pixels."""
    grid = Grid.over(portrait.face_box, portrait.face_width / atlas.SIZE)
    places = atlas.locate(grid.place(portrait.landmarks), grid.height, grid.width)
    return Texture(places.transpose(1, 2, 0), grid, device)


class Source:
    """Turns a model's warp, and its own picture if it paints one, into a face at full resolution."""

    def __init__(
        self,
        pixels: np.ndarray,
        grid: Grid,
        resolution: float,
        device: torch.device,
        original: np.ndarray | None = None,
    ) -> None:
        """Outside `original`, (H, W) in 0..1, `pixels` replace the model's picture, which saw others."""
        self._pixels, self._grid, self._resolution, self._device = pixels, grid, resolution, device
        self._colours = Texture(pixels, grid, device)
        self._original = None if original is None else Texture(original, grid, device)

    @classmethod
    def within(
        cls, portrait: Portrait, box: tuple[slice, slice], resolution: float, device: torch.device
    ) -> "Source":
        return cls(as_floats(portrait.colours[box]), Grid.over(box), resolution, device)

    def draw(
        self, warp: Warp, generated_image: Tensor | None, spacing: float, detail: float, blur: float = 0.0
    ) -> Tensor:
        """(3, H, W). `spacing` and `blur` are as in `Texture.sample`."""
        warped = self._colours.sample(warp.flow, spacing, blur)
        if generated_image is None:
            return warped
        picture, reach = generated_image[:3], generated_image[3:]
        if detail:
            lost = warped - self._as_the_model_saw.sample(warp.flow, spacing, blur)
            picture = picture.addcmul(lost, ramp(warp.occlusion, 0.1, 0.22), value=detail)
        if self._original is not None:
            reach = reach * self._original.sample(warp.flow, spacing)
        return torch.lerp(warped, picture, reach)

    @cached_property
    def _as_the_model_saw(self) -> Texture:
        shrink = 1 / max(self._resolution * self._grid.scale, 1)
        small = cv2.resize(self._pixels, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
        return Texture(cv2.resize(small, (self._grid.width, self._grid.height)), self._grid, self._device)

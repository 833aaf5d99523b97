"""The portrait as the compositor samples it."""

from functools import cached_property

import cv2
import numpy as np
import torch
from torch import Tensor

from ..geometry import smoothstep
from ..imaging import Grid, ramp, upload
from ..models.base import Warp
from ..portrait import Portrait, fill_in
from ..raster import box_around
from ..tracking import atlas
from ..tracking.topology import BROWS, EYE_SOCKETS, LIPS, OUTLINE
from .skin import grown, stray_hair
from .texture import Texture

MAX_FACE_WIDTH = 2048
"""More portrait than this is never shown in a shot."""


class FaceMap:
    """Where the portrait's face lies in the atlas, and what of it is skin."""

    def __init__(self, portrait: Portrait, device: torch.device) -> None:
        self._portrait = portrait
        self.box = box_around(portrait.landmarks, 0.3 * portrait.face_width, *portrait.size) or whole(
            portrait
        )
        grid = Grid.over(self.box, portrait.face_width / atlas.SIZE)
        self._places = atlas.locate(grid.place(portrait.landmarks), grid.height, grid.width)
        self._lookup = Texture(self._places.transpose(1, 2, 0), grid, device)
        self.outline = upload(atlas.region(OUTLINE)[None], device)
        self.look = atlas.unwrap(portrait.rgb, portrait.landmarks) * np.float32(1 / 255)

    def locate(self, flow: Tensor) -> Tensor:
        """The atlas coordinates of the portrait pixels `flow`."""
        return self._lookup.sample(flow)

    @cached_property
    def own(self) -> np.ndarray:
        """An atlas: 1 on the face itself, 0 on its hair, its background and its hidden side."""
        portrait = self._portrait
        foreign = np.maximum(stray_hair(self.look), 1 - atlas.region(OUTLINE, grow=-0.015))
        hidden = atlas.visibility(portrait.landmarks, *portrait.size) < 0.3
        foreign = np.maximum(foreign, hidden & (atlas.region(OUTLINE, grow=-0.15) < 0.5))
        if portrait.alpha is not None:
            foreign = np.maximum(foreign, atlas.unwrap(portrait.alpha, portrait.landmarks) < 0.5)
        return np.maximum(1 - grown(foreign, 0.06), atlas.region(*BROWS, *EYE_SOCKETS, LIPS, soften=0.008))

    def own_pixels(self, grid: Grid) -> np.ndarray:
        """`own` on a grid over `box`."""
        x, y = (self._places + 1) * (atlas.SIZE / 2) - 0.5
        own = cv2.remap(self.own, x, y, cv2.INTER_LINEAR)
        return cv2.resize(own, (grid.width, grid.height), interpolation=cv2.INTER_LINEAR)


class Source:
    """Turns a model's warp, and its own picture if it paints one, into a face at full resolution."""

    def __init__(
        self,
        pixels: np.ndarray,
        grid: Grid,
        resolution: float,
        device: torch.device,
        own: np.ndarray | None = None,
    ) -> None:
        """Outside `own`, (H, W) in 0..1, `pixels` are not what the model was shown, and replace its picture."""
        self._pixels, self._grid, self._resolution, self._device = pixels, grid, resolution, device
        self._colours = Texture(pixels, grid, device)
        self._own = None if own is None else Texture(own, grid, device)

    @classmethod
    def whole(
        cls, portrait: Portrait, box: tuple[slice, slice], resolution: float, device: torch.device
    ) -> "Source":
        return cls(_as_floats(portrait.colours[box]), Grid.over(box), resolution, device)

    @classmethod
    def bare_face(
        cls, portrait: Portrait, face: FaceMap, resolution: float, device: torch.device
    ) -> "Source":
        """The face alone, with skin carried on over everything else."""
        grid = Grid.over(face.box, max(portrait.face_width / MAX_FACE_WIDTH, 1))
        pixels = cv2.resize(
            _as_floats(portrait.colours[face.box]), (grid.width, grid.height), interpolation=cv2.INTER_AREA
        )
        own = face.own_pixels(grid)
        skin = fill_in(pixels, smoothstep(own, 0.6, 1).astype(np.float32))
        return cls(cv2.blendLinear(pixels, skin, own, 1 - own), grid, resolution, device, own)

    def draw(
        self, warp: Warp, painting: Tensor | None, spacing: float, detail: float, blur: float = 0.0
    ) -> Tensor:
        """(3, H, W). `spacing` and `blur` are as in `Texture.sample`."""
        warped = self._colours.sample(warp.flow, spacing, blur)
        if painting is None:
            return warped
        picture, reach = painting[:3], painting[3:]
        if detail:
            lost = warped - self._as_the_model_saw.sample(warp.flow, spacing, blur)
            picture = picture.addcmul(lost, ramp(warp.occlusion, 0.1, 0.22), value=detail)
        if self._own is not None:
            reach = reach * self._own.sample(warp.flow, spacing)
        return torch.lerp(warped, picture, reach)

    @cached_property
    def _as_the_model_saw(self) -> Texture:
        size = (self._grid.width, self._grid.height)
        shrink = 1 / max(self._resolution * self._grid.scale, 1)
        small = cv2.resize(self._pixels, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
        return Texture(cv2.resize(small, size, interpolation=cv2.INTER_LINEAR), self._grid, self._device)


def whole(portrait: Portrait) -> tuple[slice, slice]:
    return slice(0, portrait.size[1]), slice(0, portrait.size[0])


def _as_floats(pixels: np.ndarray) -> np.ndarray:
    return pixels * np.float32(1 / np.iinfo(pixels.dtype).max)

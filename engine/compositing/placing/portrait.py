"""Placing a face in its own portrait, whose whole figure moves before a backdrop that stays.

Most of a portrait is not face, and needs no more than a warp. So that is done on the stored integers, and
the chain paints only the face on it.
"""

from collections.abc import Sequence
from functools import cache, partial

import cv2
import numpy as np
import torch
from torch import Tensor

from ...face import atlas
from ...face.topology import OUTLINE
from ...imaging.geometry import Similarity
from ...imaging.grid import Box
from ...imaging.pixels import displaced, from_floats, integer_over
from ...imaging.raster import box_around, convex_hull, fill_outline, overlap, within
from ...imaging.tensors import sample
from ...imaging.transfer import upload
from ...models.interface import Generated
from ...tracking.sitting import Sitting
from ..drafts import DraftWindow, Limits, Site
from ..inputs import Mattes
from ..region import Region
from ..retouch.stage import Retouched
from ..showing import ActorPlanes
from ..tone import Tone
from . import Paint
from .backdrop import backdrop
from .side_figures import morphed, side_figure

WARP_WIDTH = 96
"""Samples across the face at which the figure's motion is worked out."""
FACE_MARGIN = 0.08
"""In face widths: how far beyond the landmarks the chain's work gives way to the plain warp."""
SIDE_VIEWS_FROM = 0.1
"""Their weight from which the face is no longer drawn from the portrait alone."""


class InPortrait:
    def __init__(self, sitting: Sitting, box: Box, is_face: bool, device: torch.device) -> None:
        """`box` holds all that moves. A portrait with alpha has its own matte, and no backdrop."""
        portrait = sitting.views[0]
        self._figure = cache(partial(side_figure, sitting, box))
        self._moving = Region(box, portrait.face_width if is_face else 0.0)
        self._coarse = self._moving.grid.reduced(max(self._moving.width / WARP_WIDTH, 1))
        self._outline = upload(atlas.region(OUTLINE)[None, None], device)
        self._has_alpha = portrait.alpha is not None
        # Four channels are also sampled twice as fast as three.
        self._pixels: np.ndarray = cv2.cvtColor(portrait.colours[box], cv2.COLOR_RGB2RGBA)
        self._backdrop = None
        if self._has_alpha:
            self._pixels[..., 3] = portrait.pixels[box][..., 3]
        elif is_face:
            self._pixels[..., 3], self._backdrop = backdrop(portrait, box)
        self._matte_at_rest = self._pixels[..., 3].copy()

    def site(self, retouched: Retouched, generated: Generated) -> Site:
        """The part of the figure that takes more than a warp."""
        moving, box = self._moving, None
        if generated.landmarks is not None and generated.image is None:
            size = moving.box[1].stop, moving.box[0].stop
            around = box_around(generated.landmarks, FACE_MARGIN * moving.width, *size)
            box = around and overlap(around, moving.box)
        return Site(generated, moving._replace(box=box or moving.box))

    def limits(
        self, retouched: Retouched, site: Site, actor: ActorPlanes[np.ndarray] | None
    ) -> Limits[np.ndarray]:
        """The cover fades out in the margin around the face, where the two warps may differ by a hair."""
        generated, region = site.generated, site.region
        if generated.landmarks is None or generated.image is not None:
            return Limits(np.ones((1, 1, 1)))
        grid = region.view.reduced(FACE_MARGIN * region.width / 4)
        face = fill_outline(convex_hull(grid.place(generated.landmarks)), grid.height, grid.width)
        return Limits(cv2.blur(cv2.dilate(face, np.ones((5, 5))), (3, 3))[None])

    def softness(self, window: DraftWindow) -> tuple[float, complex]:
        return 0.0, 0j

    def base(self, face: Tensor, under: Tensor, window: DraftWindow) -> Tensor:
        """The figure itself, once a side view is in it."""
        share = _side_share(window.own.frame.site.generated)
        return face.lerp_(under, share) if share else face

    def suit(
        self,
        face: Tensor,
        under: Tensor,
        light: Tone | None,
        streak: complex,
        window: DraftWindow,
        limits: Limits[Tensor],
    ) -> Tensor:
        if light:
            light.enlarged_onto(face)
        return face

    def mask(
        self, window: DraftWindow, under: Tensor, limits: Limits[Tensor], atlas_places: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        cover = limits.cover
        return cover, torch.zeros_like(cover) if atlas_places is None else sample(self._outline, atlas_places)

    def place(
        self, windows: Sequence[DraftWindow], outputs: Sequence[np.ndarray], paint: Paint
    ) -> list[Mattes]:
        frames = [window.own.frame for window in windows]
        warps = [frame.site.generated.warp(self._coarse) for frame in frames]
        figures, opacities = (
            [self._moved(warp, frame.site.generated) for warp, frame in zip(warps, frames, strict=True)],
            [frame.directed.values["opacity"] for frame in frames],
        )
        return [*map(self._paste, figures, warps, paint(figures), opacities, outputs, strict=True)]

    def _moved(self, warp: np.ndarray, generated: Generated) -> np.ndarray:
        """(H, W, 4) from the portrait's corner, with the figure's matte for alpha. Only its box is set."""
        figure = np.empty((*(side.stop for side in self._moving.box), 4), self._pixels.dtype)
        part, grid = figure[self._moving.box], self._coarse
        _warp(self._pixels, warp, part)
        if generated.sides and generated.landmarks is not None:
            face = fill_outline(convex_hull(grid.place(generated.landmarks)), grid.height, grid.width)
            so_far = 1 - sum(side.weight for side in generated.sides)
            _warp(self._figure(0, Similarity()), warp, turned := np.empty_like(part))
            for side in generated.sides:
                field, other, so_far = side.warp(grid), np.empty_like(part), so_far + side.weight
                _warp(self._figure(side.photograph, side.placement), field, other)
                turned = morphed(turned, other, field[2] * np.float32(side.weight / so_far), face)
            share = _side_share(generated)
            part[:] = cv2.addWeighted(part, 1 - share, turned, share, 0)
        return figure

    def _paste(
        self, figure: np.ndarray, warp: np.ndarray, face: Mattes, opacity: float, output: np.ndarray
    ) -> Mattes:
        """`face` has the chain's mask and hull. Where the figure neither is nor was, no bit changes."""
        box = self._moving.box
        pixels, under, matte = figure[box], output[box], cv2.extractChannel(figure[box], 3)
        mask = np.multiply(cv2.max(matte, self._matte_at_rest) > 0, 255, dtype=np.uint8)
        occlusion = cv2.bitwise_and(cv2.resize(from_floats(warp[2], mask.dtype), mask.shape[::-1]), mask)
        if not self._has_alpha:
            pixels = cv2.cvtColor(pixels, cv2.COLOR_RGBA2RGB)
        if self._backdrop is not None:
            pixels = integer_over(self._backdrop, pixels, matte)
        if pixels.shape != under.shape:  # The file has an alpha channel that is all opaque.
            pixels = cv2.cvtColor(pixels, cv2.COLOR_RGB2RGBA)
        if (level := round(255 * opacity)) < 255:
            pixels = cv2.addWeighted(pixels, level / 255, under, 1 - level / 255, 0)
            mask &= level
        cv2.copyTo(pixels, mask, under)
        hull = np.zeros_like(mask)
        hull[within(face.box, box)] = face.planes[1]
        return Mattes(box, (mask, hull, occlusion))


def _side_share(generated: Generated) -> float:
    return min(sum(side.weight for side in generated.sides) / SIDE_VIEWS_FROM, 1)


def _warp(pixels: np.ndarray, warp: np.ndarray, target: np.ndarray) -> None:
    across, down = (cv2.resize(offsets, pixels.shape[1::-1]) for offsets in warp[:2])
    displaced(pixels, across, down, out=target)

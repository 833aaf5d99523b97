"""A person's skin at rest and in even light, as each of their views shows it, to be drawn on the head."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor

from ...face import atlas
from ...face.head import (
    carried_outwards,
    draw_head,
    head_model,
    head_vertices,
    on_skin,
    skin_region,
    with_collar,
)
from ...face.pose import head_pose, mean_face
from ...face.topology import EYES, LIPS, MESH_POINTS
from ...imaging.geometry import unit_square
from ...imaging.grid import Grid
from ...imaging.pixels import as_floats, from_floats, look_up, over
from ...imaging.tensors import resize
from ...tracking.portrait import Portrait
from ...tracking.sitting import Sitting
from ..tone import BLACK
from .at_rest import at_rest, faint_moves, own_shading
from .texture import Texture
from .unwrapping import completed, pooled, turning_shade, unwrapped

OVERSAMPLING = 1.25
"""Skin pixels to each of the portrait's, so that sampling it twice costs no sharpness."""
SIDES = (256, 2560)
"""The least and the greatest side of the skin. More is never shown in a shot."""
SLIVER = 0.008
"""In face widths. The head's outermost skin is seen edge on, and would draw a line along it."""
STRONGEST_HUE = 0.12
"""As a log ratio to the face's own. In another skin tone, stronger patches turn violet or orange."""


class OnHead[Array: (np.ndarray, Tensor)](NamedTuple):
    """The head over a rectangle."""

    places: Array
    """(2, h, w) skin coordinates. Beyond the head, those of its nearest point."""
    shade: Array
    """(1, h, w): `turning_shade`."""
    weights: Array
    """(V, 1, 1): each viewpoint's."""
    share: Array
    """(1, 1, 1): how far it stands in for what the model made."""


class Skin:
    def __init__(self, sitting: Sitting, device: torch.device) -> None:
        self._sitting, self._device, front = sitting, device, sitting.front
        self._size = int(np.clip(OVERSAMPLING * 2 * front.face_width / head_model().scale, *SIDES))
        self.face_width = self._size * head_model().scale / 2
        """In the skin's pixels."""
        self._views = {
            view: unwrapped(view, self._size)
            for view in (front, *(each for each in sitting.views if each is not front))
        }
        self._whole = pooled([*self._views.values()])
        colours = as_atlas(self._whole.pixels)
        self.shading = own_shading(colours, faint_moves(front))
        self._front = at_rest(self._whole.pixels, colours, self.shading, self._wrap)
        self.fine_atlas = as_atlas(self._front)
        self._texture = cache(self._viewpoint)
        self._atlas_places = Texture(_atlas_places(), device)
        self._known = Texture(self._whole.known.astype(np.float32), device)

    def on_head(self, landmarks: np.ndarray, share: float, grid: Grid) -> OnHead[np.ndarray]:
        """For a head with these (478, 3) landmarks on the canvas that `grid` is over."""
        values = np.column_stack([head_model().layout, turning_shade(landmarks)])
        drawn = draw_head(grid.place(head_vertices(landmarks)), values, grid.height, grid.width)
        sliver = np.ones((2 * round(SLIVER * head_pose(landmarks).scale * grid.scale) + 1,) * 2)
        drawn[-1] = cv2.erode(drawn[-1], sliver)
        drawn = carried_outwards(drawn)
        weights = self._sitting.head.weights(landmarks)
        return OnHead(drawn[:2], drawn[2:], weights[:, None, None], np.full((1, 1, 1), share))

    def draw(
        self,
        head: OnHead[Tensor],
        viewpoints: Sequence[int],
        size: Sequence[int],
        spacing: float,
        blur: float,
    ) -> Tensor:
        """(B, 3, *size), from the `viewpoints` that have any weight. The rest is as in `Source.draw`."""
        places, weights = resize(head.places, *size), head.weights
        first, *others = (
            self._texture(index)
            .sample(places, spacing * self.face_width / self._sitting.front.face_width, blur)
            .mul_(weights[:, index, None])
            for index in viewpoints
        )
        return sum(others, first).mul_(resize(head.shade, *size))

    def atlas_places(self, places: Tensor) -> Tensor:
        return self._atlas_places.sample(places)

    def known(self, places: Tensor) -> Tensor:
        """1 where some view shows the skin, and 0 where it is filled in."""
        return self._known.sample(places)

    def bare(self) -> tuple[np.ndarray, Grid, np.ndarray]:
        """The front view with nothing but this skin in it, its grid, and 1 on that view's own pixels."""
        front = self._sitting.front
        grid = Grid.over(front.face_box, max(front.face_width * OVERSAMPLING / self.face_width, 1))
        coarse = grid.reduced(max(front.face_width * grid.scale / atlas.FINE_SIZE, 1))
        values = np.column_stack([head_model().layout, turning_shade(front.tracked)])
        drawn = draw_head(coarse.place(head_vertices(front.tracked)), values, coarse.height, coarse.width)
        places, shade = np.split(
            cv2.resize(cv2.merge([*carried_outwards(drawn)]), (grid.width, grid.height)), [2], 2
        )
        own = self._views[front].known.astype(np.float32)
        pixels, original = (
            look_up(each, (places + 1) * (len(each) / 2), cv2.INTER_CUBIC).clip(0, 1)
            for each in (self._front, own)
        )
        return pixels * shade, grid, original * cv2.resize(drawn[-1], (grid.width, grid.height))

    def portrait_at_rest(self) -> Portrait:
        """The front view with this skin on its face."""
        front, (pixels, _, original) = self._sitting.front, self.bare()
        canvas = front.canvas
        face = canvas[front.face_box][..., :3]
        pixels, original = (cv2.resize(each, face.shape[1::-1]) for each in (pixels, original))
        face[:] = from_floats(over(as_floats(face), pixels, original), canvas.dtype)
        return front.with_pixels(canvas)

    def _viewpoint(self, index: int) -> Texture:
        viewpoint = self._sitting.head.viewpoints[index]
        view, pixels = self._sitting.views[viewpoint.photograph], self._front
        if view is not self._sitting.front:
            pixels = completed(self._views[view], self._whole)
            colours = as_atlas(pixels)
            shading = own_shading(
                colours, self._sitting.head.viewpoints[viewpoint.photograph].expression
            )._replace(light=self.shading.light)
            pixels = at_rest(pixels, colours, shading, self._wrap)
        pixels = _even_in_hue(pixels)
        return Texture(cv2.flip(pixels, 1) if viewpoint.is_mirrored else pixels, self._device)

    def _wrap(self, fine: np.ndarray) -> np.ndarray:
        """A fine atlas, on the skin."""
        return cv2.resize(
            look_up(fine.astype(np.float32), unit_square(atlas.FINE_SIZE)(_atlas_places())), (self._size,) * 2
        )


def _even_in_hue(skin: np.ndarray) -> np.ndarray:
    """Skin whose blush and beard are kept, and whose shine and shadows cannot stray far from its colour."""
    logs = np.log(cv2.resize(skin, (atlas.FINE_SIZE,) * 2, interpolation=cv2.INTER_AREA) + BLACK)
    hues = logs - logs @ np.float32([0.3, 0.59, 0.11])[:, None]
    middle = slice(atlas.FINE_SIZE // 3, -atlas.FINE_SIZE // 3, 4)
    hues -= np.median(hues[middle, middle], (0, 1))
    excess = hues - hues / np.sqrt(1 + np.square(hues / STRONGEST_HUE).sum(2, keepdims=True))
    excess *= 1 - skin_region((*EYES, LIPS), 0.0, atlas.FINE_SIZE)[..., None]
    return skin * cv2.resize(np.exp(-excess), skin.shape[:2])


def as_atlas(skin: np.ndarray) -> np.ndarray:
    """The fine atlas of a picture in skin coordinates."""
    side = 2 * atlas.FINE_SIZE
    places = atlas.spread(unit_square(side)(head_model().layout[:MESH_POINTS]), atlas.FINE_SIZE)
    return look_up(cv2.resize(skin, (side, side), interpolation=cv2.INTER_AREA), places.transpose(1, 2, 0))


@cache
def _atlas_places() -> np.ndarray:
    """(S, S, 2): the atlas coordinates of each place on the skin."""
    return (
        on_skin(with_collar(mean_face())[:, :2] * 2 / atlas.WIDTHS, 2 * atlas.FINE_SIZE)
        .transpose(1, 2, 0)
        .copy()
    )

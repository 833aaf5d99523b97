"""The portrait's face and nothing else: no hair, no background, and no side that the camera missed."""

from typing import NamedTuple

import cv2
import numpy as np

from ...face import atlas
from ...face.skin import bare_skin, forehead, grown, stray_hair
from ...face.topology import BROWS, EYE_SOCKETS, EYES, LIPS, OUTLINE
from ...imaging.geometry import smoothstep
from ...imaging.grid import Grid
from ...imaging.pixels import as_floats, fill_in
from ...tracking.portrait import Portrait
from ..tone import BLACK

MAX_FACE_WIDTH = 2048
"""More portrait than this is never shown in a shot."""
WISPS = 0.2
BLOTCH = (0.02, 0.12)
"""Sigmas in face widths. Finer marks are pores, lines and moles."""
MODELLING = 0.09
"""A log gain up to this is the forehead's own shape."""
LIGHT = 0.07
"""The sigma, in face widths, above which the far side keeps its own light when it borrows from the near."""


class BareFace(NamedTuple):
    pixels: np.ndarray
    """(H, W, 3) float32 on `grid`."""
    grid: Grid
    original: np.ndarray
    """(H, W): 1 where the pixels are still the portrait's."""
    atlas: np.ndarray
    """The pixels' atlas."""
    known: np.ndarray
    """An atlas: 1 where the pixels show the face, and 0 where its skin has only been carried on."""


def bare_face(portrait: Portrait) -> BareFace:
    grid = Grid.over(portrait.face_box, max(portrait.face_width / MAX_FACE_WIDTH, 1))
    size, landmarks = (grid.width, grid.height), grid.place(portrait.landmarks)
    pixels = as_floats(cv2.resize(portrait.colours[portrait.face_box], size, interpolation=cv2.INTER_AREA))
    on_portrait = atlas.Wrapping(portrait.landmarks, grid)
    colours = atlas.unwrap(pixels, landmarks)
    own = _own(portrait, colours)
    borrowed = np.maximum(_foreshortened(portrait), _under_hair(colours)) * own[:, ::-1]
    opposite = on_portrait(atlas.spread(landmarks[:, :2] - 0.5)[..., ::-1].transpose(1, 2, 0))
    mirrored = cv2.remap(pixels, opposite[..., 0], opposite[..., 1], cv2.INTER_LINEAR) * on_portrait(
        _light_ratio(colours, own)
    )
    share = on_portrait(borrowed)
    pixels = cv2.blendLinear(mirrored, pixels, share, 1 - share)

    known = np.maximum(own, borrowed)
    pixels *= on_portrait(np.exp(-_blotches(atlas.unwrap(pixels, landmarks), known)))
    skin = fill_in(pixels, on_portrait(smoothstep(known * bare_skin(), 0.6, 1)))
    pixels = cv2.blendLinear(pixels, skin, on_portrait(known), on_portrait(1 - known))
    return BareFace(pixels, grid, on_portrait(own * (1 - borrowed)), atlas.unwrap(pixels, landmarks), known)


def _own(portrait: Portrait, colours: np.ndarray) -> np.ndarray:
    """An atlas: 1 on the face itself, 0 on its hair, its background and its hidden side."""
    hidden = atlas.visibility(portrait.landmarks, portrait.whole) < 0.3
    hair = stray_hair(colours)
    foreign = [
        hair,
        1 - atlas.region(OUTLINE, grow=-0.03),
        hidden * (1 - atlas.region(OUTLINE, grow=-0.15)),
    ]
    if portrait.alpha is not None:
        foreign.append(atlas.unwrap(portrait.alpha, portrait.landmarks) < 0.5)
    features = atlas.region(*BROWS, *EYE_SOCKETS, LIPS, soften=0.008)
    return np.maximum(1 - grown(np.max(foreign, 0), 0.06), features * (1 - grown(hair, 0.03)))


def _under_hair(colours: np.ndarray) -> np.ndarray:
    """An atlas: 1 where hair covers one side only, widened to take in thin wisps and their shadows."""
    hair = grown(cv2.erode(stray_hair(colours) * atlas.region(OUTLINE, grow=-0.06), np.ones((3, 3))), WISPS)
    return smoothstep(hair - hair[:, ::-1], 0, 0.4) * (1 - atlas.region(*EYES, grow=0.02, soften=0.015))


def _blotches(colours: np.ndarray, known: np.ndarray) -> np.ndarray:
    """An atlas of log gains: the shine and the hair's shadows on the forehead, which are not likeness."""
    logs, weight = np.log(colours + BLACK), (bare_skin() * known)[..., None]
    pixels = atlas.SIZE / atlas.WIDTHS

    def mean(sigma: float) -> np.ndarray:
        support = cv2.GaussianBlur(weight, (0, 0), sigma * pixels)[..., None]
        return cv2.GaussianBlur(logs * weight, (0, 0), sigma * pixels) / (support + 1e-4)

    zone = forehead() * smoothstep(known, 0, 0.2)
    marks = mean(BLOTCH[0]) - mean(BLOTCH[1])
    return (marks - marks.clip(-MODELLING, MODELLING)).clip(-0.5, 0.5) * zone[..., None]


def _foreshortened(portrait: Portrait) -> np.ndarray:
    """An atlas: 1 on the outer part of a side that is turned too far away to be worth stretching."""
    stretch = cv2.GaussianBlur(atlas.stretch(portrait.landmarks).clip(0.05), (0, 0), 6)
    from_midline = np.abs(np.linspace(-1, 1, atlas.SIZE)) * atlas.WIDTHS / 2
    return smoothstep(stretch[:, ::-1] / stretch, 1.6, 2.4) * smoothstep(from_midline, 0.12, 0.3)


def _light_ratio(colours: np.ndarray, own: np.ndarray) -> np.ndarray:
    """An atlas of each place's light over its mirror image's."""
    weight = (bare_skin() * own * own[:, ::-1]).astype(np.float32)[..., None]
    light = cv2.GaussianBlur((colours + 0.02) * weight, (0, 0), LIGHT * atlas.SIZE / atlas.WIDTHS) + 1e-4
    return light / light[:, ::-1]

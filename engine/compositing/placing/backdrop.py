"""Lifting the person in a portrait off their background, which is filled in behind them and never moves."""

import cv2
import numpy as np

from ...face.skull import skull_outline
from ...imaging.geometry import smoothstep
from ...imaging.grid import Box, Grid
from ...imaging.pixels import as_floats, fill_in, from_floats, integer_over, remap
from ...imaging.raster import fill_outline
from ...tracking.detectors.person_matte import person_matte
from ...tracking.portrait import Portrait

MATTE_WIDTH = 160
"""Samples across the face."""
EDGE_SEARCH = 0.07
"""How far, in face widths, the segmenter's edge may be from the true one."""
FRINGE = 0.05
"""The band of background, in face widths, that may hold wisps of hair. It moves with them, and fades."""
MIRRORED = 0.35
"""In face widths: how far behind the person the background is reflected. Deeper, it is smooth."""


def backdrop(portrait: Portrait, box: Box) -> tuple[np.ndarray, np.ndarray]:
    """The person's (H, W) matte in the box, and the (H, W, 3) background, at the portrait's depth."""
    colours, grid = portrait.colours[box], Grid.over(box, max(portrait.face_width / MATTE_WIDTH, 1))
    small = as_floats(cv2.resize(colours, (grid.width, grid.height), interpolation=cv2.INTER_AREA))
    outside = _outside(portrait, from_floats(small, np.dtype(np.uint8)), grid)
    distance = cv2.distanceTransform(outside, cv2.DIST_L2, 5) / (FRINGE * portrait.face_width * grid.scale)
    # What moves is wider than what is filled, so no fill shows at rest.
    moving, hidden = smoothstep(distance, 1.6, 0.7), smoothstep(distance, 0.7, 0.4)
    filled = _filled(small, hidden, portrait.face_width * grid.scale)
    moving, hidden, filled = (
        cv2.resize(from_floats(each, colours.dtype), colours.shape[1::-1])
        for each in (moving, hidden, filled)
    )
    return moving, integer_over(colours, filled, hidden)


def figure_matte(portrait: Portrait) -> np.ndarray:
    """(H, W) float32: the person alone, with none of their background."""
    grid = Grid.over(portrait.whole, max(portrait.face_width / (2 * MATTE_WIDTH), 1))
    small = cv2.resize(portrait.rgb, (grid.width, grid.height), interpolation=cv2.INTER_AREA)
    inside = cv2.GaussianBlur(1 - _outside(portrait, small, grid).astype(np.float32), (0, 0), 1.2)
    return smoothstep(cv2.resize(inside, portrait.size), 0.5, 1)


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


def _filled(small: np.ndarray, hidden: np.ndarray, face_width: float) -> np.ndarray:
    """The background, carried on under `hidden`, in a picture with a face so wide."""
    inside = (hidden > 0).astype(np.uint8)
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
        remap(layer, places, border=cv2.BORDER_CONSTANT) for layer in (small, 1 - inside.astype(np.float32))
    )
    share = clear * smoothstep(depth, MIRRORED * face_width, 0.3 * MIRRORED * face_width)
    return cv2.blendLinear(mirrored, smooth, share, 1 - share)

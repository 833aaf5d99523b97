"""The portrait with its expression's shading and its own light taken out. Its shape is the models' affair."""

import cv2
import numpy as np

from ...face import atlas
from ...face.pose import shape_of
from ...face.rig import face_rig
from ...face.topology import OUTLINE
from ...imaging.geometry import smoothstep
from ...imaging.grid import Grid
from ...imaging.pixels import as_floats, from_floats
from ...tracking.portrait import Portrait
from ..tone import BLACK
from .neutraliser import Shading, deep_creases, find_shading

CREASING_TRAVEL, CREASE_REACH = (0.004, 0.01), 0.12
"""In face widths: how far skin moves before it creases, and how far off the crease can be."""
PORE_DEPTH = 0.025
"""In a deep crease, finer detail than the atlas holds is cut to this log gain."""


def own_shading(colours: np.ndarray, shapes: np.ndarray) -> Shading:
    """What a face would lose at rest and in even light, from its fine atlas and its shapes."""
    expression, light = find_shading(colours)
    face = atlas.region(OUTLINE, grow=0.08, soften=0.03, size=atlas.FINE_SIZE)
    return Shading(expression * _in_motion(shapes)[..., None], light * face[..., None])


def portrait_shading(portrait: Portrait) -> Shading:
    return own_shading(portrait.fine_atlas, shape_of(portrait.landmarks)[None])


def _in_motion(shapes: np.ndarray) -> np.ndarray:
    """A fine atlas: 1 near skin that the expression has moved. Lines elsewhere are age's, and stay."""
    moves = face_rig().moves(face_rig().weights(shapes).mean(0))
    travel = atlas.spread(np.linalg.norm(moves[:, :2], axis=1, keepdims=True))[0]
    near = cv2.GaussianBlur(travel, (0, 0), CREASE_REACH * atlas.SIZE / atlas.WIDTHS)
    return cv2.resize(smoothstep(near, *CREASING_TRAVEL), (atlas.FINE_SIZE,) * 2)


def at_rest(portrait: Portrait, shading: Shading) -> Portrait:
    box, grid = portrait.face_box, Grid.over(portrait.face_box)
    wrap = atlas.Wrapping(portrait.landmarks, grid, atlas.FINE_SIZE)
    colours = as_floats(portrait.colours[box]) + np.float32(BLACK)
    atlas_pixel = portrait.face_width * atlas.WIDTHS / atlas.FINE_SIZE
    smooth = cv2.resize(
        colours,
        None,
        fx=min(0.6 / atlas_pixel, 1),
        fy=min(0.6 / atlas_pixel, 1),
        interpolation=cv2.INTER_AREA,
    )
    detail = colours / cv2.resize(smooth, (grid.width, grid.height))
    deep = wrap(deep_creases(shading.expression))
    gain = np.exp(-shading.expression - shading.light)
    smoothed = wrap((portrait.fine_atlas + BLACK) * gain) * detail.clip(1 - PORE_DEPTH, 1 + PORE_DEPTH)
    colours = cv2.blendLinear(smoothed, colours * wrap(gain), deep, 1 - deep) - BLACK
    # A clipped channel would change the hue.
    colours = colours / np.maximum(np.maximum.reduce(cv2.split(colours)), 1)[..., None]

    pixels = portrait.canvas
    pixels[box][..., :3] = from_floats(colours, pixels.dtype)
    return portrait.with_pixels(pixels)

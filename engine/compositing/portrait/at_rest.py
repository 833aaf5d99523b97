"""The portrait with its expression's shading and its own light taken out. Its shape is the models' affair."""

from collections.abc import Callable

import cv2
import numpy as np

from ...face import atlas
from ...face.head import unbent
from ...face.rig import face_rig
from ...face.topology import OUTLINE
from ...imaging.geometry import smoothstep
from ...tracking.portrait import Portrait
from ..tone import BLACK
from .neutraliser import Shading, deep_creases, find_shading

CREASING_TRAVEL, CREASE_REACH = (0.004, 0.01), 0.12
"""In face widths: how far skin moves before it creases, and how far off the crease can be."""
MODELLING = 0.04
"""As a log gain. The neutraliser finds so much light in any face, and it is that face's own shape."""
PORE_DEPTH = 0.025
"""In a deep crease, finer detail than the atlas holds is cut to this log gain."""


def own_shading(colours: np.ndarray, moves: np.ndarray) -> Shading:
    """What a face would lose at rest and in even light, from its fine atlas and its expression's moves."""
    expression, light = find_shading(colours)
    light -= (light - np.median(light, (0, 1))).clip(-MODELLING, MODELLING)
    face = atlas.region(OUTLINE, grow=0.08, soften=0.03, size=atlas.FINE_SIZE)
    return Shading(expression * _in_motion(moves)[..., None], light * face[..., None])


def faint_moves(portrait: Portrait) -> np.ndarray:
    """(468, 3): its expression, however slight. A portrait is seldom without a trace of a smile."""
    return face_rig().moves(face_rig().weights(unbent(portrait.tracked)[None])[0])


def portrait_shading(portrait: Portrait) -> Shading:
    return own_shading(portrait.fine_atlas, faint_moves(portrait))


def _in_motion(moves: np.ndarray) -> np.ndarray:
    """A fine atlas: 1 near skin that the expression has moved. Lines elsewhere are age's, and stay."""
    travel = atlas.spread(np.linalg.norm(moves[:, :2], axis=1, keepdims=True))[0]
    near = cv2.GaussianBlur(travel, (0, 0), CREASE_REACH * atlas.SIZE / atlas.WIDTHS)
    return cv2.resize(smoothstep(near, *CREASING_TRAVEL), (atlas.FINE_SIZE,) * 2)


def at_rest(
    pixels: np.ndarray, unwrapped: np.ndarray, shading: Shading, wrap: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    """float32 RGB less its `shading`. `unwrapped` is its fine atlas, and `wrap` lays such atlases over it."""
    colours, atlas_side = pixels + np.float32(BLACK), (atlas.FINE_SIZE,) * 2
    smooth = cv2.resize(colours, atlas_side, interpolation=cv2.INTER_AREA)
    detail = colours / cv2.resize(smooth, colours.shape[1::-1])
    deep = wrap(deep_creases(shading.expression))
    gain = np.exp(-shading.expression - shading.light)
    smoothed = wrap((unwrapped + BLACK) * gain) * detail.clip(1 - PORE_DEPTH, 1 + PORE_DEPTH)
    colours = cv2.blendLinear(smoothed, colours * wrap(gain), deep, 1 - deep) - BLACK
    # A clipped channel would change the hue.
    return (colours / np.maximum(np.maximum.reduce(cv2.split(colours)), 1)[..., None]).clip(0)

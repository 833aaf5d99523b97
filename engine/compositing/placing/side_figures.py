"""In `animate`: the person in another photograph, cut out and put in the portrait's place and light."""

import cv2
import numpy as np

from ...face import atlas
from ...face.pose import head_pose
from ...face.skin import bare_skin
from ...imaging.geometry import Similarity, smoothstep
from ...imaging.grid import Box, Grid, affine
from ...imaging.pixels import as_floats, displaced, from_floats
from ...imaging.raster import convex_hull, fill_outline
from ...tracking.parser.skin import SkinMatte
from ...tracking.portrait import Portrait
from ...tracking.sitting import Sitting
from ..tone import BLACK
from .backdrop import figure_matte

NOSE_BRIDGE = 168
FAR_CHEEK = 0.15
"""In face widths within the landmarks' hull."""
EDGE_SIGMA = 3.0
"""In coarse rows."""
GHOST = 0.1
"""A figure with less than this share fades where the other does not reach."""


def side_figure(sitting: Sitting, box: Box, photograph: int, placement: Similarity) -> np.ndarray:
    """(H, W, 4) over the portrait's box, at its depth, with the person's matte for alpha."""
    portrait, view = sitting.views[0], sitting.views[photograph]
    alpha = figure_matte(view) if view.alpha is None else view.alpha
    if photograph:
        alpha = alpha * _without_far_background(view)
    figure = np.dstack([as_floats(view.colours) * _gain(view, portrait), alpha])
    own = Grid.over(view.whole, max(1 / placement.scale, 1))
    figure = cv2.resize(figure, (own.width, own.height), interpolation=cv2.INTER_AREA)
    return from_floats(
        Grid.over(box).resample(figure, own.matrix @ affine(placement.inverse())), portrait.colours.dtype
    )


def morphed(figure: np.ndarray, other: np.ndarray, share: np.ndarray, face: np.ndarray) -> np.ndarray:
    """Two integer RGBA figures mixed by a coarse `share`. Their outlines meet, so neither is a ghost.

    `face` is a mask of the same size. The two agree there already.
    """
    size, coarse = figure.shape[1::-1], share.shape[::-1]
    edges = [
        _edges(cv2.resize(as_floats(each[..., 3]), coarse, interpolation=cv2.INTER_AREA))
        for each in (figure, other)
    ]
    columns, rows = np.arange(coarse[0], dtype=np.float32), np.arange(coarse[1])[:, None]
    by_row = share[rows, edges[1].astype(int).clip(0, coarse[0] - 1)]
    met = edges[0] + by_row * (edges[1] - edges[0])
    across = ((columns - met[:, :1]) / (np.ptp(met, axis=1, keepdims=True) + 1)).clip(0, 1)
    from_edge = np.minimum(columns - met[:, :1], met[:, 1:] - columns).clip(0)
    from_face = cv2.distanceTransform(np.uint8(face < 0.5), cv2.DIST_L2, 5)
    freedom = from_face / (from_face + from_edge + 1e-3)

    def moved(pixels: np.ndarray, own: np.ndarray) -> np.ndarray:
        left, right = np.split(own - met, 2, 1)
        offsets = cv2.GaussianBlur(((left + across * (right - left)) * freedom).astype(np.float32), (0, 0), 1)
        offsets = cv2.resize(offsets * np.float32(size[0] / coarse[0]), size)
        return as_floats(displaced(pixels, offsets, 0 * offsets))

    first, second, share = moved(figure, edges[0]), moved(other, edges[1]), cv2.resize(share, size)
    own, others = first[..., 3] * (1 - share), second[..., 3] * share
    colours = cv2.blendLinear(first[..., :3], second[..., :3], own + 1e-3, others)
    alpha = np.maximum(
        first[..., 3] * smoothstep(share, 1, 1 - GHOST), second[..., 3] * smoothstep(share, 0, GHOST)
    )
    return from_floats(np.dstack([colours, alpha]), figure.dtype)


def _edges(matte: np.ndarray) -> np.ndarray:
    """(h, 2): the figure's left and right in each row. Above it they go on as they were."""
    solid = matte > 0.5
    rows = np.flatnonzero(solid.any(1))
    if not rows.size:
        return np.zeros((len(matte), 2))
    ends = np.column_stack([solid.argmax(1), solid.shape[1] - solid[:, ::-1].argmax(1)])[rows]
    edges = np.column_stack([np.interp(np.arange(len(matte)), rows, side) for side in ends.T])
    return cv2.GaussianBlur(edges, (1, 0), 0, None, EDGE_SIGMA)


def _without_far_background(view: Portrait) -> np.ndarray:
    """(H, W): 0 on what is not skin along the far cheek, which the person's matte takes in."""
    pose, grid = head_pose(view.landmarks), Grid.over(view.whole, max(view.face_width / 128, 1))
    places = grid.centres()
    hull = fill_outline(grid.place(convex_hull(view.landmarks)), grid.height, grid.width)
    depths = cv2.distanceTransform(cv2.dilate(hull, np.ones((9, 9))).astype(np.uint8), cv2.DIST_L2, 5) / (
        pose.scale * grid.scale
    )
    is_far = (places - view.landmarks[NOSE_BRIDGE, :2]) @ pose.rotation[:2, 2] < 0
    doubted = is_far * (depths > 0) * (depths < FAR_CHEEK) * (places[..., 1] > view.landmarks[NOSE_BRIDGE, 1])
    skin = smoothstep(SkinMatte.of(view.rgb, view.tracked).at(places), 0.4, 0.9)
    return cv2.resize((1 - doubted * (1 - skin)).astype(np.float32), view.size)


def _gain(view: Portrait, portrait: Portrait) -> np.ndarray:
    """(3,): what gives the view's skin the portrait's colour."""
    both = (
        bare_skin()
        * atlas.visibility(view.landmarks, view.whole)
        * atlas.visibility(portrait.landmarks, portrait.whole)
    )
    own, wanted = (
        np.average(atlas.coarser(each.fine_atlas).reshape(-1, 3), 0, both.ravel() + 1e-6)
        for each in (view, portrait)
    )
    return ((wanted + BLACK) / (own + BLACK)).astype(np.float32)

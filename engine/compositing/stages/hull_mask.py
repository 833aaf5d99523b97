"""The convex hull mask (eq. 12 of the compositing paper)."""

from collections.abc import Mapping
from typing import NamedTuple

import cv2
import numpy as np

from ...face.topology import BROWS, LIPS, NOSTRILS, OUTLINE
from ...imaging.grid import Grid
from ...imaging.raster import convex_hull, fill_outline
from ...tracking.track import CROP_WIDTHS

PAPER_PIXEL = CROP_WIDTHS / 256
"""The unit of the masks' sigmas, in face widths."""
PAPER_SHRINK = 0.85
FEATURES = np.concatenate([*BROWS, NOSTRILS, LIPS])
FEATURE_ROOM = 1.55
"""The features' own hull is enlarged so much, or the actor's brows would show through the feather."""
LIMIT_SIZE = 0.97
"""Of the landmarks' hull, at the paper's shrink. A larger hull takes the limit out with it."""
LIMIT_FEATHER = 1 / 3
"""The softness of the face's own edge, against the hull's."""
VISIBLE_SIGMAS = 3.1
"""Beyond so many sigmas, a feather is under half a level."""


class Hull(NamedTuple):
    """Outlines are (N, 2), and sigmas in pixels, of the output."""

    outline: np.ndarray
    limit: np.ndarray | None
    """What the feather must not cross, or skin would be painted on the background."""
    feather: float
    final_feather: float
    """The combined mask's."""

    def reach(self) -> tuple[np.ndarray, float]:
        """An outline, and how far beyond it the combined mask is above nothing."""
        edge, share = (self.outline, 1.0) if self.limit is None else (self.limit, LIMIT_FEATHER)
        return edge, VISIBLE_SIGMAS * float(np.hypot(self.feather * share, self.final_feather)) + 1


def face_hull(landmarks: np.ndarray, values: Mapping[str, float], width: float) -> Hull:
    points, shrink = landmarks[:, :2], values["hull_shrink"]
    features = shrunk(points[FEATURES], FEATURE_ROOM * shrink / PAPER_SHRINK)
    outline = convex_hull(np.concatenate([shrunk(points[OUTLINE], shrink), features]))
    limit = shrunk(convex_hull(points), LIMIT_SIZE + max(shrink - PAPER_SHRINK, 0))
    return Hull(outline, limit, *_feathers(values, width))


def keypoint_hull(keypoints: np.ndarray, values: Mapping[str, float], width: float) -> Hull:
    return Hull(convex_hull(shrunk(keypoints, values["hull_shrink"])), None, *_feathers(values, width))


def _feathers(values: Mapping[str, float], width: float) -> tuple[float, float]:
    return values["hull_feather"] * PAPER_PIXEL * width, values["feather"] * PAPER_PIXEL * width


def hull_mask(hull: Hull, grid: Grid) -> np.ndarray:
    """(H, W) in 0..1."""
    mask = _feathered(hull.outline, hull.feather, grid)
    return mask if hull.limit is None else mask * _feathered(hull.limit, hull.feather * LIMIT_FEATHER, grid)


def _feathered(outline: np.ndarray, sigma: float, grid: Grid) -> np.ndarray:
    across, down = np.maximum(sigma * grid.matrix.diagonal()[:2], 1e-3)
    return cv2.GaussianBlur(
        fill_outline(grid.place(outline), grid.height, grid.width), (0, 0), across, None, down
    )


def shrunk(points: np.ndarray, factor: float) -> np.ndarray:
    centre = points.mean(0)
    return centre + factor * (points - centre)

"""The hull mask (eq. 12 of the compositing paper): how far a new face may reach."""

from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from ...face.head import beyond_outline, carried_outwards, draw_head, ear_level, head_vertices, with_collar
from ...face.pose import mean_face
from ...imaging.geometry import smoothstep
from ...imaging.grid import Grid
from ...imaging.raster import convex_hull, fill_outline
from ...tracking.track import CROP_WIDTHS

PAPER_PIXEL = CROP_WIDTHS / 256
"""The unit of the masks' sigmas, in face widths."""
PAPER_SHRINK = 0.85
"""At this `hull_shrink`, a head is replaced out to the reaches below."""
FOREHEAD_REACH, EAR_REACH, NECK_REACH = 0.23, 0.04, 0.17
"""In face widths beyond the outline: the middle of the feather."""
SHRINK_REACH = 0.9
"""The face widths by which those change for a whole unit of `hull_shrink`."""
SILHOUETTE_ERROR = (0.025, 0.06)
"""In face widths: how far the true face may stand out beyond the tracked one. The matte has its edge."""
OUTLINE_EDGE = (0.02, -0.06)
"""In face widths beyond the outline: where a face ends if no matte says so."""
VISIBLE_SIGMAS = 3.1
"""Beyond so many sigmas, a feather is under half a level."""


class Hull(NamedTuple):
    """A convex outline, (N, 2), and its sigmas, all in pixels of the output."""

    outline: np.ndarray
    feather: float
    final_feather: float
    """The combined mask's."""

    def reach(self) -> tuple[np.ndarray, float]:
        """Points, and how far beyond them the combined mask is above nothing."""
        return self.outline, VISIBLE_SIGMAS * float(np.hypot(self.feather, self.final_feather)) + 1

    def masks(self, grid: Grid) -> np.ndarray:
        """(2, H, W) in 0..1: the hull, and what lies within the face's outline."""
        across, down = np.maximum(self.feather * grid.matrix.diagonal()[:2], 1e-3)
        inside = fill_outline(grid.place(self.outline), grid.height, grid.width)
        return np.array([cv2.GaussianBlur(inside, (0, 0), across, None, down), np.ones_like(inside)])


class HeadHull(NamedTuple):
    """The same for the 3D head, whose feather lies along its skin."""

    vertices: np.ndarray
    """(576, 3)"""
    feather: float
    final_feather: float
    width: float
    shrink: float

    def reach(self) -> tuple[np.ndarray, float]:
        return self.vertices, SILHOUETTE_ERROR[1] * self.width + VISIBLE_SIGMAS * self.final_feather + 1

    def masks(self, grid: Grid) -> np.ndarray:
        beyond = _beyond_reach() - SHRINK_REACH * (self.shrink - PAPER_SHRINK)
        drawn = draw_head(
            grid.place(self.vertices), np.column_stack([beyond, beyond_outline()]), grid.height, grid.width
        )
        outside = cv2.distanceTransform(np.uint8(drawn[2] < 0.5), cv2.DIST_L2, 5) / (self.width * grid.scale)
        softness = 2 * self.feather / self.width + 1e-3
        hull = smoothstep(carried_outwards(drawn)[0], softness, -softness) * smoothstep(
            outside, *SILHOUETTE_ERROR[::-1]
        )
        on_face = cv2.erode(drawn[2] * smoothstep(drawn[1], *OUTLINE_EDGE), np.ones((3, 3)))
        return np.array([hull, cv2.GaussianBlur(on_face, (0, 0), 1)], np.float32)


def head_hull(landmarks: np.ndarray, values: Mapping[str, float], width: float) -> HeadHull:
    return HeadHull(head_vertices(landmarks), *_feathers(values, width), width, values["hull_shrink"])


def keypoint_hull(keypoints: np.ndarray, values: Mapping[str, float], width: float) -> Hull:
    return Hull(convex_hull(shrunk(keypoints, values["hull_shrink"])), *_feathers(values, width))


def _feathers(values: Mapping[str, float], width: float) -> tuple[float, float]:
    return values["hull_feather"] * PAPER_PIXEL * width, values["feather"] * PAPER_PIXEL * width


@cache
def _beyond_reach() -> np.ndarray:
    """(576,)"""
    reach = np.where(with_collar(mean_face())[:, 1] < 0, FOREHEAD_REACH, NECK_REACH)
    return beyond_outline() - (reach + ear_level() * (EAR_REACH - reach))


def shrunk(points: np.ndarray, factor: float) -> np.ndarray:
    centre = points.mean(0)
    return centre + factor * (points - centre)

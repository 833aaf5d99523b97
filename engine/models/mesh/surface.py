"""The portrait as a sheet of triangles: the face, the eyeballs behind its lids, and all around it."""

import numpy as np

from ...face.influence import influence
from ...face.pose import far_to_near, head_pose, ring_triangles, rings
from ...face.topology import (
    LIPS,
    LOWER_LIDS,
    LOWER_LIP,
    MESH_POINTS,
    MOUTH,
    OUTLINE,
    UPPER_LIDS,
    UPPER_LIP,
    ribbon,
    skin_triangles,
)
from ...imaging.geometry import Pose, as_complex, as_points, smoothstep
from ...imaging.grid import Grid
from ...imaging.raster import interpolate_triangles
from .expression import Expression

RINGS = (1.12, 1.3, 1.55, 1.9, 2.4, 3.0, 3.8)
"""Sizes of the loops around the face. Nothing moves at the last."""
JAW_PULL = (0.75, 0.4, 0.15, 0, 0, 0, 0)
"""How far each follows the expression's change to the outline."""
RELIEF = 0.4
"""The share of its depth that is left to the back half of a head that turns on its own."""
LIP_TRIM = 0.22
NECK = (0.45, 1.15)
"""The heights between which the head's motion dies away into the shoulders."""


def rasterise(corners: np.ndarray, values: np.ndarray, grid: Grid) -> np.ndarray:
    """`Generated.warp`, from what `Surface.deform` gives."""
    placed = grid.place(corners.reshape(-1, 2)).reshape(corners.shape)
    return interpolate_triangles(placed, values, np.zeros((3, grid.height, grid.width), np.float32))


class Surface:
    def __init__(self, landmarks: np.ndarray) -> None:
        self.pose = head_pose(landmarks)
        self.shape = self.pose.remove(landmarks)
        # The sides of a face are slivers in a photograph. At their true depth, a turn would smear them wide.
        flattened = landmarks[:MESH_POINTS].copy()
        flattened[:, 2] -= (1 - RELIEF) * np.maximum(flattened[:, 2] - np.median(flattened[:, 2]), 0)
        self._flattening = self.pose.remove(flattened) - self.shape[:MESH_POINTS]
        around = rings(flattened, RINGS)
        sizes = np.repeat(RINGS, len(OUTLINE))
        around[:, 2] += smoothstep(sizes, 1.0, 1.55) * (
            np.percentile(flattened[OUTLINE, 2], 75) - around[:, 2]
        )
        self._around = self.pose.remove(around)
        self._follows = (1 - smoothstep(self._around[:, 1], *NECK)) * (1 - smoothstep(sizes, 2.4, RINGS[-1]))
        self._source = np.concatenate([landmarks[:MESH_POINTS], around])[:, :2]

        # The line between the portrait's lips, or the edge of its teeth, must not part with them.
        self._lip_trim = influence(MOUTH, 0.06) @ (LIP_TRIM * (landmarks[LIPS] - landmarks[MOUTH]))[:, :2]

        # The eyeballs have vertices of their own, so that the lids slide over them and do not squash them.
        self._lids = np.stack([UPPER_LIDS, LOWER_LIDS])
        eyeballs = len(self._source) + np.arange(self._lids.size).reshape(self._lids.shape)
        openings = [ribbon(UPPER_LIP, LOWER_LIP), *map(ribbon, *eyeballs)]
        self._behind = np.concatenate([ring_triangles(MESH_POINTS, len(RINGS)), *openings])

    def extent(self) -> np.ndarray:
        """(N, 2): every corner of the triangles around the face that an anchored head can move."""
        moving = np.concatenate([np.ones(MESH_POINTS), self._follows]) > 0
        triangles = ring_triangles(MESH_POINTS, len(RINGS))
        return self._source[triangles[moving[triangles].any(1)].ravel()]

    def sculpted(self, expression: Expression, anchored: bool) -> np.ndarray:
        """(478, 3): the shape to pose."""
        shape = expression.shape.copy()
        shape[:MESH_POINTS] += anchored * self._flattening
        return shape

    def deform(self, expression: Expression, pose: Pose, anchored: bool) -> tuple[np.ndarray, np.ndarray]:
        """(T, 3, 2) corners on the canvas, in the order to paint them, and the (T, 3, 3) warp at each.

        If `anchored`, the shoulders stay where the portrait has them.
        """
        face = pose.place(self.sculpted(expression, anchored)[:MESH_POINTS])
        if anchored:
            jaw = np.concatenate([pull * (expression.shape - self.shape)[OUTLINE] for pull in JAW_PULL])
            still = self.pose.place(self._around)
            around = still + self._follows[:, None] * (pose.place(self._around + jaw) - still)
        else:
            around = rings(face, RINGS)
        target = np.concatenate([face, around, face[self._lids.ravel()]])[:, :2]
        source = np.concatenate([self._source, self._eyeballs(expression).reshape(-1, 2)])

        source[:MESH_POINTS] += max(map(_parting, (self.shape, expression.shape))) * self._lip_trim

        skin = far_to_near(skin_triangles(), face)
        triangles = np.concatenate([self._behind, skin])
        occlusion = np.ones(len(source))
        occlusion[:MESH_POINTS] = _coverage(skin, source / self.pose.scale, target / pose.scale)
        return target[triangles], np.column_stack([source - target, occlusion])[triangles]

    def _eyeballs(self, expression: Expression) -> np.ndarray:
        """(2, 2, 9, 2): the portrait pixels that show at the upper and lower lids' edges."""
        # The iris slides between the lids, and the white stretches to stay in the corners.
        along = np.linspace(0, 1, self._lids.shape[2])
        bulge = np.minimum(1.5 * np.sin(np.pi * along), 1)
        shown = along - np.clip(expression.gaze, -0.22, 0.22) * bulge
        lids = as_complex(self._source[self._lids])
        upper, lower = (as_points(np.array([np.interp(shown, along, eye) for eye in lid])) for lid in lids)
        closing = (1 - np.clip(expression.openness, 0.05, 1))[:, None, None] * (lower - upper)
        return np.stack([upper + 0.8 * closing, lower - 0.2 * closing])


def _parting(shape: np.ndarray) -> float:
    """0 for closed lips, rising to 1 once they are clearly apart."""
    return float(smoothstep((shape[LOWER_LIP] - shape[UPPER_LIP])[4:7, 1].mean(), 0.005, 0.04))


def _coverage(triangles: np.ndarray, source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """(468,) in 0..1: the portrait's area around each vertex over the area that it has to cover."""

    def areas(points: np.ndarray) -> np.ndarray:
        (ax, ay), (bx, by) = ((points[triangles[:, corner]] - points[triangles[:, 0]]).T for corner in (1, 2))
        return np.bincount(triangles.ravel(), np.repeat(np.maximum(ax * by - ay * bx, 0), 3), MESH_POINTS)

    return np.clip((areas(source) + 1e-3) / (areas(target) + 1e-3), 0, 1)

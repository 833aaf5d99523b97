"""The portrait as a sheet of triangles: the face, the eyeballs behind its lids, and all around it."""

import numpy as np

from ...face.influence import influence
from ...face.measures import eye_opening, iris_offsets, mouth_opening
from ...face.pose import far_to_near, head_pose, ring_triangles, rings
from ...face.skull import skull_depths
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
from ...imaging.geometry import Pose, Similarity, smoothstep
from ...imaging.grid import Grid
from ...imaging.raster import interpolate_triangles
from ...motion.head import HeadMotion
from ...motion.retargeting import Expression

RINGS = (1.12, 1.3, 1.55, 1.9, 2.4, 3.0, 3.8)
"""Sizes of the loops around the face. Nothing moves at the last."""
JAW_PULL = (0.75, 0.4, 0.15, 0, 0, 0, 0)
"""How far each follows the expression's change to the outline."""
RELIEF = 0.7
"""The share of its depth that is left to the back half of a head that turns on its own."""
SKULL_FROM, STILL_FROM = 1.4, 2.4
"""The loops at which the face has given way to the skull, and from which all motion dies away."""
NECK, SHOULDER_SLOPE = (0.45, 1.05), 0.7
"""The heights between which the head's motion gives way to the body's, and how they rise beside the neck."""
NECK_RADIUS = 0.42
LIP_TRIM = 0.22
"""The share of a parted lip, at its inner edge, that is left out."""
NEW_GAZE, NEW_OPENNESS = (0.01, 0.035), (1.05, 1.2)
"""Between these moves of the iris, in eye widths, and these openings, the eyeballs come to be drawn anew."""


class Surface:
    def __init__(self, landmarks: np.ndarray) -> None:
        self.pose = head_pose(landmarks)
        self.shape = self.pose.remove(landmarks)
        sizes, around = np.repeat(RINGS, len(OUTLINE)), rings(landmarks, RINGS)
        behind = np.maximum(skull_depths(self.pose, around[:, :2]) - around[:, 2], 0)
        around[:, 2] += smoothstep(sizes, 1, SKULL_FROM) * behind
        # The sides of a head are slivers in a photograph. At their true depth, a turn would smear them wide.
        flattened, middle = landmarks[:MESH_POINTS].copy(), np.median(landmarks[:, 2])
        for points in (flattened, around):
            points[:, 2] -= (1 - RELIEF) * np.maximum(points[:, 2] - middle, 0)
        self.flattening = np.pad(self.pose.remove(flattened) - self.shape[:MESH_POINTS], [(0, 10), (0, 0)])
        self._around, self._roundness = self.pose.remove(around), smoothstep(sizes, 1, SKULL_FROM)[:, None]
        across, down = self._around[:, :2].T
        beside = np.minimum(np.maximum(np.abs(across) - NECK_RADIUS, 0), 1) * smoothstep(down, -0.3, 0.3)
        self._on_head = np.maximum(
            smoothstep(down + SHOULDER_SLOPE * beside, *NECK[::-1]), sizes == RINGS[0]
        )[:, None]
        self._moving = smoothstep(sizes, RINGS[-1], STILL_FROM)[:, None]
        self._source = np.concatenate([landmarks[:MESH_POINTS], around])[:, :2]

        # The line between the portrait's lips, or the edge of its teeth, must not part with them.
        self._lip_trim = influence(MOUTH, 0.06) @ (LIP_TRIM * (landmarks[LIPS] - landmarks[MOUTH]))[:, :2]

        # The eyeballs have vertices of their own, so that the lids slide over them and do not squash them.
        self._lids = np.stack([UPPER_LIDS, LOWER_LIDS])
        eyeballs = len(self._source) + np.arange(self._lids.size).reshape(self._lids.shape)
        openings = [ribbon(UPPER_LIP, LOWER_LIP), *map(ribbon, *eyeballs, strict=True)]
        self._behind = np.concatenate([ring_triangles(MESH_POINTS, len(RINGS)), *openings])

    def extent(self) -> np.ndarray:
        """(N, 2), around all that can move."""
        return self._source

    def posed(self, expression: Expression, motion: HeadMotion) -> np.ndarray:
        """(478, 3): the landmarks on the canvas."""
        return motion.pose.place(expression.shape + self.flattening * bool(motion.body))

    def eye_change(self, expression: Expression) -> float:
        """0 while the portrait's own eyes will do, rising to 1 as they look away or open wider."""
        moved = np.abs(iris_offsets(expression.shape) - iris_offsets(self.shape)).max()
        wider = (eye_opening(expression.shape) / np.maximum(eye_opening(self.shape), 1e-3)).max()
        return float(max(smoothstep(moved, *NEW_GAZE), smoothstep(wider, *NEW_OPENNESS)))

    def _head_and_body(self, expression: Expression, pose: Pose, body: Similarity) -> np.ndarray:
        """(N, 2): the loops around the face."""
        jaw = np.concatenate([pull * (expression.shape - self.shape)[OUTLINE] for pull in JAW_PULL])
        still = self.pose.place(self._around)[:, :2]
        # A round head is as wide from any side, so the foreshortening of a flat one is undone.
        flat = pose.scale / self.pose.scale * (pose.rotation @ self.pose.rotation.T)[:2, :2]
        left, _, right = np.linalg.svd(flat)
        widening = (still - self.pose.shift[:2]) @ (pose.scale / self.pose.scale * left @ right - flat).T
        head = pose.place(self._around + jaw)[:, :2] + self._roundness * widening
        shoulders = body(still)
        return still + self._moving * (shoulders + self._on_head * (head - shoulders) - still)

    def warp(self, expression: Expression, motion: HeadMotion, grid: Grid) -> np.ndarray:
        """As `Generated.warp` gives it."""
        return _rasterised(*self.deform(expression, motion), grid)

    def head_warp(self, expression: Expression, motion: HeadMotion, grid: Grid) -> np.ndarray:
        """As `SideView.warp` gives it."""
        on_head = np.pad(
            (self._on_head * self._moving)[:, 0], (MESH_POINTS, self._lids.size), constant_values=1
        )
        return _rasterised(*self.deform(expression, motion, on_head), grid)

    def deform(
        self, expression: Expression, motion: HeadMotion, marks: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """(T, 3, 2) corners on the canvas, in the order to paint them, and the (T, 3, 3) warp at each.

        `marks`, one for each vertex, take the occlusion's place.
        """
        pose, face = motion.pose, self.posed(expression, motion)[:MESH_POINTS]
        around = (
            self._head_and_body(expression, pose, motion.body) if motion.body else rings(face[:, :2], RINGS)
        )
        target = np.concatenate([face[:, :2], around, face[self._lids.ravel(), :2]])
        source = np.concatenate([self._source, self._eyeballs(expression).reshape(-1, 2)])

        source[:MESH_POINTS] += max(map(_parting, (self.shape, expression.shape))) * self._lip_trim

        skin = far_to_near(skin_triangles(), face)
        triangles = np.concatenate([self._behind, skin])
        occlusion = np.ones(len(source))
        occlusion[:MESH_POINTS] = _coverage(skin, source / self.pose.scale, target / pose.scale)
        return target[triangles], np.column_stack([source - target, occlusion if marks is None else marks])[
            triangles
        ]

    def _eyeballs(self, expression: Expression) -> np.ndarray:
        """(2, 2, 9, 2): the portrait pixels that show at the upper and lower lids' edges."""
        upper, lower = self._source[self._lids]
        closing = (1 - np.clip(expression.openness, 0.05, 1))[:, None, None] * (lower - upper)
        return np.stack([upper + 0.8 * closing, lower - 0.2 * closing])


def _rasterised(corners: np.ndarray, values: np.ndarray, grid: Grid) -> np.ndarray:
    placed = grid.place(corners.reshape(-1, 2)).reshape(corners.shape)
    return interpolate_triangles(placed, values, grid.height, grid.width)


def _parting(shape: np.ndarray) -> float:
    """0 for closed lips, rising to 1 once they are clearly apart."""
    return float(smoothstep(np.array(mouth_opening(shape)), 0.005, 0.04))


def _coverage(triangles: np.ndarray, source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """(468,) in 0..1: the portrait's area around each vertex over the area that it has to cover."""

    def areas(points: np.ndarray) -> np.ndarray:
        (ax, ay), (bx, by) = ((points[triangles[:, corner]] - points[triangles[:, 0]]).T for corner in (1, 2))
        return np.bincount(triangles.ravel(), np.repeat(np.maximum(ax * by - ay * bx, 0), 3), MESH_POINTS)

    return np.clip((areas(source) + 1e-3) / (areas(target) + 1e-3), 0, 1)

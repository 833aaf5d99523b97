"""Bringing a turned head's silhouette on to the edge of its skin. The trackers leave it near the average's.

Positions are in the crop's own coordinates, from -1 to 1.
"""

from functools import cache

import cv2
import numpy as np

from ...face.head import draw_head, head_vertices, smooth_covariance
from ...face.influence import influence
from ...face.pose import head_pose, mean_face
from ...face.topology import EYES, LIPS, MESH_POINTS, MOUTH, NOSTRILS
from ...imaging.geometry import smoothstep, unit_square
from ...imaging.pixels import look_up
from .skin import SkinMatte

FINENESS = 2
"""Edges are found at so many times the matte's size."""
BROAD, FINE = (0.12, 0.015), (0.025, 0.005)
"""The reaches and deviations, in face widths, of how a silhouette differs from the tracked one."""
EDGE_ERROR, EDGE_REACH = 0.003, 0.05
"""In face widths: the error of the matte's edge, and how far off it can be and still be the face's."""
HAIRLINE = (-0.45, -0.3)
"""The heights between which the skin's edge comes to be the head's, and not the hair's."""
STEPS = 3


def beyond_edge(field: np.ndarray) -> np.ndarray:
    """(H, W, 3): each pixel's distance beyond where a square field is positive, and the slope of that."""
    within = (cv2.resize(field, None, fx=FINENESS, fy=FINENESS) > 0).astype(np.uint8)
    inside, outside = (
        cv2.distanceTransform(side, cv2.DIST_L2, 5).clip(0, len(within)) for side in (within, 1 - within)
    )
    distances = cv2.GaussianBlur(outside - inside, (0, 0), 1.2)
    return np.dstack([distances * 2 / len(within), *np.gradient(distances)[::-1]])


def silhouette_moves(image: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    """(468, 2), in the image's pixels."""
    logits, crop = SkinMatte.of(image, landmarks)
    return crop(_moves(crop.inverse().in_space(landmarks), logits)) - crop(np.zeros(2))


def _moves(landmarks: np.ndarray, logits: np.ndarray) -> np.ndarray:
    width, size, skin = head_pose(landmarks).scale, len(logits), beyond_edge(logits)
    mesh = landmarks[:MESH_POINTS].astype(float)
    moves = np.zeros((MESH_POINTS, 2))
    for _ in range(STEPS):
        moved = mesh + np.pad(moves, [(0, 0), (0, 1)])
        vertices = unit_square(FINENESS * size).in_space(head_vertices(moved))
        on_head = draw_head(vertices, np.zeros((len(vertices), 0)), FINENESS * size, FINENESS * size)[0]
        head = beyond_edge(cv2.resize(on_head, (size, size), interpolation=cv2.INTER_AREA) - 0.5)
        own, found = (look_up(each, vertices[None, :MESH_POINTS, :2])[0] for each in (head, skin))
        # The edge of a fringe or of a pair of glasses does not run the way that the head's does.
        trust = (
            smoothstep(own[:, 0] * size, -3, -1.5)
            * smoothstep((own[:, 1:] * found[:, 1:]).sum(1), 0.3, 0.7)
            * smoothstep(mean_face()[:, 1], *HAIRLINE)
            / (1 + (found[:, 0] / (EDGE_REACH * width)) ** 4)
        )
        rim = np.flatnonzero(trust > 0.01)
        normals, covariance = found[rim, 1:], _covariance()[:, rim]
        misses = (own - found)[rim, 0] + (normals * moves[rim]).sum(1)
        among = covariance[rim] * (normals @ normals.T) + np.diag((EDGE_ERROR / trust[rim]) ** 2)
        moves = covariance @ (normals * np.linalg.solve(among, misses)[:, None])
    return moves


@cache
def _covariance() -> np.ndarray:
    """(468, 468): of a Gaussian process over the face. Its features are tracked well, so move less."""
    freedom = 1 - influence(np.concatenate([*EYES, NOSTRILS, LIPS, MOUTH]), BROAD[0]).sum(1)
    return np.outer(freedom, freedom) * smooth_covariance(*BROAD) + smooth_covariance(*FINE)

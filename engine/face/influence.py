"""How the skin follows a few landmarks that are moved."""

from functools import cache

import numpy as np

from ..imaging.geometry import smoothstep
from .pose import mean_face
from .topology import MESH_POINTS, skin_triangles


@cache
def _surface_distances() -> np.ndarray:
    """(468, 468) along the skin, by which the upper lip is far from the lower one."""
    face, triangles = mean_face(), skin_triangles()
    start, end = triangles.ravel(), np.roll(triangles, 1, 1).ravel()
    distances = np.full((MESH_POINTS, MESH_POINTS), np.inf, np.float32)
    distances[start, end] = distances[end, start] = np.linalg.norm(face[start] - face[end], axis=1)
    np.fill_diagonal(distances, 0)
    for via in range(MESH_POINTS):
        np.minimum(distances, distances[:, via, None] + distances[via], out=distances)
    return distances


def influence(handles: np.ndarray, reach: float) -> np.ndarray:
    """(468, N): how far the skin follows each of the N `handles`, dying away over `reach` face widths."""
    distances = _surface_distances()[:, handles]
    nearness = (distances + 1e-4) ** -4.0
    return (
        nearness
        / nearness.sum(1, keepdims=True)
        * (1 - smoothstep(distances.min(1, keepdims=True), 0, reach))
    )

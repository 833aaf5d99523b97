"""ICT-FaceKit's head, with its blendshapes carried to our landmarks."""

from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from facecast.face.pose import head_pose
from facecast.face.topology import MESH_POINTS
from facecast.imaging.raster import interpolate_triangles

from .london import photograph

SKIN_VERTICES, HEAD_VERTICES = 9409, 11248
"""The face comes first, then the rest of the head, then the teeth."""
OFFSET_UNIT = 1 / 200
SIDE, PIXELS_PER_CM = 640, 16.0
JAW_OPEN = 0.3
"""In the render, so that each lip's landmarks fall on that lip."""
SCANNED_SHARE = 0.3
"""The weight of the scanned identities' variance beside the sitters', who are young and tracked alike."""
SKIN, BROW, LIP = (205, 160, 135), (70, 50, 40), (175, 105, 100)


class ScannedHead(NamedTuple):
    """All in the head's frame."""

    vertices: np.ndarray
    triangles: np.ndarray
    names: list[str]
    expressions: np.ndarray
    identities: np.ndarray
    """Both are (N, 468, 3): moves of the landmarks."""


def scanned_head(path: Path) -> ScannedHead:
    with np.load(path) as head:
        names, triangles, points_68 = (
            head["expression_names"].tolist(),
            head["triangles"],
            head["landmarks_68"],
        )
        to_pixels = np.array([1, -1, -1]) * PIXELS_PER_CM
        expressions, identities = (
            head[key] * OFFSET_UNIT * to_pixels for key in ("expressions", "identities")
        )
        vertices = head["vertices"] * to_pixels + (SIDE / 2, SIDE / 2, 0)
    vertices = vertices + JAW_OPEN * expressions[names.index("jawOpen")]
    picture, depths = render(vertices, triangles[(triangles < HEAD_VERTICES).all(1)], vertices[points_68, :2])
    landmarks = photograph(picture).landmarks

    columns, rows = vertices[:SKIN_VERTICES, :2].astype(int).T
    visible = np.flatnonzero(vertices[:SKIN_VERTICES, 2] < depths[rows, columns] + 0.2 * PIXELS_PER_CM)
    distances = np.linalg.norm(landmarks[:MESH_POINTS, None, :2] - vertices[visible, :2], axis=2)
    nearest, pose = visible[distances.argmin(1)], head_pose(landmarks)
    expressions, identities = (
        moves[:, nearest] @ pose.rotation / pose.scale for moves in (expressions, identities)
    )
    vertices[:, 2] += np.median(landmarks[:MESH_POINTS, 2] - vertices[nearest, 2])
    skin = pose.remove(vertices[:HEAD_VERTICES])
    return ScannedHead(skin, triangles[(triangles < HEAD_VERTICES).all(1)], names, expressions, identities)


def identity_modes(deviations: np.ndarray, scanned: np.ndarray, count: int) -> np.ndarray:
    """(count, 468, 3): the principal components of sitters' `deviations` and `scanned` identities."""
    variations = np.concatenate([deviations / np.sqrt(len(deviations)), np.sqrt(SCANNED_SHARE) * scanned])
    _, sizes, modes = np.linalg.svd(variations.reshape(len(variations), -1), full_matrices=False)
    return (sizes[:, None] * modes)[:count].reshape(-1, MESH_POINTS, 3)


def render(
    vertices: np.ndarray, triangles: np.ndarray, points_68: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A shaded picture, with the eyes, brows and lips that the tracker needs, and each pixel's depth."""
    corners = vertices[triangles]
    normals = np.zeros_like(vertices)
    np.add.at(
        normals, triangles, np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])[:, None]
    )
    light = np.abs(normals @ (0, 0.3, 0.95)) / (np.linalg.norm(normals, axis=1) + 1e-9)
    order = triangles[np.argsort(-corners[..., 2].sum(1))]
    values = np.column_stack([0.25 + 0.75 * light, vertices[:, 2]])
    shade, depths = interpolate_triangles(vertices[order, :2], values[order], SIDE, SIDE)

    colours, points = np.full((SIDE, SIDE, 3), SKIN, np.uint8), points_68.round().astype(np.int32)
    cv2.polylines(colours, [points[17:22], points[22:27]], False, BROW, round(0.6 * PIXELS_PER_CM))
    cv2.fillPoly(colours, [points[48:60]], LIP)
    cv2.fillPoly(colours, [points[60:68]], (30, 15, 15))
    picture = (colours * shade[..., None]).astype(np.uint8)
    for eye in (points[36:42], points[42:48]):
        eyeball = np.full_like(picture, 200)
        cv2.circle(eyeball, eye.mean(0).astype(int).tolist(), round(0.58 * PIXELS_PER_CM), BROW, -1)
        opening = cv2.fillPoly(np.zeros((SIDE, SIDE), np.uint8), [eye], (1,)) > 0
        picture[opening] = eyeball[opening]
    return cv2.GaussianBlur(picture, (0, 0), 1), depths

"""The 3D head: the landmarks, and a collar that carries them up the forehead, to the ears and under the chin.

Its vertices are the 468 landmarks and then the collar's loops. *Skin coordinates* lay it out flat, from -1
to 1, with little distortion, so that a picture of a profile keeps its detail, as it would not in the atlas.
"""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from ..imaging.geometry import smoothstep, unit_square
from ..imaging.raster import fill_outline, interpolate_triangles
from .pose import (
    FRONTAL,
    degrees_between,
    far_to_near,
    head_pose,
    mean_face,
    mirrored,
    opposites,
    ring_triangles,
    symmetric,
)
from .topology import EYES, MESH_POINTS, OUTLINE, closed_triangles

SHIPPED = Path(__file__).parent / "head.npz"
COLLAR = (0.09, 0.2, 0.33)
"""How far each loop lies beyond the outline, along the skin, in face widths."""
FOLLOWING = (1.0, 0.9, 0.75)
"""How far each follows the outline. The neck moves less than the jaw."""
HALF_TURN = 40.0
HANDING_OVER = (38.0, 56.0)
"""Degrees from the camera between which the parser takes over from the landmark model."""
EARS = (-0.3, 0.17)
"""The heights of their tops and their lobes."""


class HeadModel(NamedTuple):
    mean: np.ndarray
    """(468, 3): the average face at rest. Unlike `mean_face`, it is true to profiles."""
    identities: np.ndarray
    """(N, 468, 3): the ways in which people differ from it, at one deviation."""
    collar: np.ndarray
    """(108, 3): around `mean_face`."""
    layout: np.ndarray
    """(576, 2): each vertex's skin coordinates."""
    turned: np.ndarray
    """(2, 468, 3): the average face at rest as it is tracked, `HALF_TURN` to the right and in profile."""

    @property
    def scale(self) -> float:
        """Skin coordinates to a face width, at the eyes."""
        return float(np.ptp(self.layout[EYES[0], 0]) / np.ptp(mean_face()[EYES[0], 0]))


@cache
def head_model() -> HeadModel:
    with np.load(SHIPPED) as stored:
        return HeadModel(*(stored[name].astype(float) for name in HeadModel._fields))


@cache
def head_triangles() -> np.ndarray:
    """(T, 3), clockwise on screen where they face the camera. The eyes and the mouth are filled in."""
    return np.concatenate([ring_triangles(MESH_POINTS, len(COLLAR)), closed_triangles()])


@cache
def opposite_vertices() -> np.ndarray:
    """(576,): the vertex that each becomes in a mirror."""
    around = -np.arange(len(OUTLINE)) % len(OUTLINE)
    return np.concatenate(
        [opposites(), *(MESH_POINTS + loop * len(OUTLINE) + around for loop in range(len(COLLAR)))]
    )


def with_collar(shape: np.ndarray) -> np.ndarray:
    """(576, 3) vertices, from a shape in the head's own frame."""
    moved = (shape[OUTLINE] - mean_face()[OUTLINE]) * np.reshape(FOLLOWING, (-1, 1, 1))
    return np.concatenate([shape[:MESH_POINTS], head_model().collar + moved.reshape(-1, 3)])


def bend(direction: np.ndarray) -> np.ndarray:
    """(468, 3): what the tracker adds to any face's shape when it is seen along `direction`."""
    sideways = direction[0] / np.sin(np.radians(HALF_TURN))
    half, whole = (each - mean_face() for each in head_model().turned)
    even, aside = symmetric(whole), min(abs(sideways), 1)
    whole = even + aside * (whole - even)  # It may be looking down.
    parsed = smoothstep(degrees_between(direction, FRONTAL), *HANDING_OVER)
    moves = (1 - parsed) * aside * half + parsed * whole
    return moves if sideways > 0 else mirrored(moves)


def unbent(landmarks: np.ndarray) -> np.ndarray:
    """(468, 3): a face's shape as the tracker would have it from the front, which is what the rig knows."""
    pose = head_pose(landmarks)
    return pose.remove(landmarks[:MESH_POINTS]) - bend(pose.rotation[2])


def head_vertices(landmarks: np.ndarray) -> np.ndarray:
    """(576, 3), in the pixels of the landmarks."""
    pose = head_pose(landmarks)
    return pose.place(with_collar(pose.remove(landmarks)))


def facing(vertices: np.ndarray) -> np.ndarray:
    """For 468 or 576 vertices: the cosine between the skin's normal and the way to the camera."""
    triangles = head_triangles() if len(vertices) > MESH_POINTS + 10 else closed_triangles()
    first, second, third = vertices[triangles].swapaxes(0, 1)
    areas = np.cross(second - first, third - first)
    normals = np.array([np.bincount(triangles.ravel(), np.repeat(axis, 3)) for axis in areas.T])
    return normals[2] / (np.linalg.norm(normals, axis=0) + 1e-12)


def draw_head(vertices: np.ndarray, values: np.ndarray, height: int, width: int) -> np.ndarray:
    """(C + 1, H, W): the nearest of (576, C) `values` on vertices in those pixels, then 1 on the head."""
    triangles = far_to_near(head_triangles(), vertices)
    shades = np.column_stack([values, np.ones(len(values))])
    return interpolate_triangles(vertices[triangles, :2], shades[triangles], height, width)


def carried_outwards(drawn: np.ndarray) -> np.ndarray:
    """(C, H, W): what `draw_head` gave, with the nearest of its values wherever there is no head."""
    beside = (drawn[-1] < 0.5).astype(np.uint8)
    if beside.all():
        return drawn[:-1]
    _, nearest = cv2.distanceTransformWithLabels(beside, cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL)
    return drawn[:-1].reshape(len(drawn) - 1, -1).take(np.flatnonzero(beside == 0)[nearest - 1], 1)


def smooth_covariance(reach: float, deviation: float) -> np.ndarray:
    """(468, 468): of a Gaussian process over the face. Both are in face widths."""
    squares = np.square(mean_face()[:, None] - mean_face()).sum(2)
    return deviation**2 * np.exp(-squares / (2 * reach**2))


def smooth_modes(kernels: Sequence[tuple[float, float]], count: int, asymmetry: float) -> np.ndarray:
    """(N, 468, 3): the principal components of a Gaussian process over the face, along each axis.

    Each of `kernels` is a reach and a deviation, in face widths. What is lopsided is scaled by `asymmetry`.
    """
    variances, modes = np.linalg.eigh(sum(smooth_covariance(*kernel) for kernel in kernels))
    moves = ((modes * np.sqrt(variances.clip(0))).T[-count:, None, :, None] * np.eye(3)[:, None]).reshape(
        -1, MESH_POINTS, 3
    )
    reflected = moves[:, opposites()] * (-1, 1, 1)
    moves = (moves + reflected) / 2 + asymmetry * (moves - reflected) / 2
    return moves[np.abs(moves).max((1, 2)) > 1e-5]


def on_skin(values: np.ndarray, size: int) -> np.ndarray:
    """(C, size, size) in skin coordinates, from (576, C) values at the vertices."""
    flat = np.column_stack([unit_square(size)(head_model().layout), np.zeros(len(values))])
    return carried_outwards(draw_head(flat, values, size, size))


def skin_region(outlines: Sequence[np.ndarray], grow: float, size: int) -> np.ndarray:
    """(size, size) in skin coordinates: 1 inside these loops of landmarks, grown by face widths."""
    points = unit_square(size)(head_model().layout)
    inside = np.max([fill_outline(points[outline], size, size) for outline in outlines], 0) > 0.3
    distances = cv2.distanceTransform(np.uint8(~inside), cv2.DIST_L2, 5) * 2 / size / head_model().scale
    return smoothstep(distances, grow + 0.02, grow - 0.01).astype(np.float32)


@cache
def beyond_outline() -> np.ndarray:
    """(576,): each vertex's distance beyond the outline, along the skin, in face widths. Negative inside."""
    layout = head_model().layout.astype(np.float32)
    within = [cv2.pointPolygonTest(layout[OUTLINE], point.tolist(), True) for point in layout[:MESH_POINTS]]
    return np.concatenate([-np.array(within) / head_model().scale, np.repeat(COLLAR, len(OUTLINE))])


@cache
def ear_level() -> np.ndarray:
    """(576,): 1 at the height of the ears."""
    heights = with_collar(mean_face())[:, 1]
    return smoothstep(heights, EARS[0] - 0.12, EARS[0]) * smoothstep(heights, EARS[1] + 0.15, EARS[1])

"""A prior for the head around a face: an ellipsoid in the head's frame, from ICT-FaceKit's mean head."""

import numpy as np

from ..imaging.geometry import Pose
from ..imaging.raster import convex_hull
from .pose import head_pose

CENTRE = np.array([0, -0.35, 0.52])
RADII = np.array([0.55, 0.65, 0.68])
NECK_TOP = np.array([0, 0.45, 0.5])
"""What the head turns about."""
SMALLEST, WITH_HAIR = 0.85, 1.2
"""Sizes against the mean: one that lies within any head, and one that holds most hair."""


def skull_outline(landmarks: np.ndarray) -> np.ndarray:
    """(N, 2) in the landmarks' pixels, around what is surely head."""
    around, up = np.meshgrid(np.linspace(0, 2 * np.pi, 24), np.linspace(0, np.pi, 12))
    sphere = np.dstack([np.cos(around) * np.sin(up), np.cos(up), np.sin(around) * np.sin(up)]).reshape(-1, 3)
    return convex_hull(
        np.concatenate([head_pose(landmarks).place(CENTRE + SMALLEST * RADII * sphere), landmarks])
    )


def skull_depths(pose: Pose, points: np.ndarray) -> np.ndarray:
    """(N,): the depth of the head at (N, 2) pixels. Beyond its outline, that of the outline."""
    centre = pose.place(CENTRE)
    on_centre_plane = np.column_stack([points, np.full(len(points), centre[2])])
    start, ray = (
        (pose.remove(on_centre_plane) - CENTRE) / (WITH_HAIR * RADII),
        pose.rotation[2] / (WITH_HAIR * RADII),
    )
    nearest = start - np.outer(start @ ray / (ray @ ray), ray)
    return centre[2] - pose.scale * np.sqrt(np.maximum(1 - np.square(nearest).sum(1), 0) / (ray @ ray))

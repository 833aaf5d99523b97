"""A frown, which the tracker follows only part of the way: it keeps every brow near an arch."""

from functools import cache

import numpy as np

from ..imaging.geometry import Pose, smoothstep
from .evidence import acting
from .head import HANDING_OVER, unbent
from .influence import influence
from .pose import head_pose, mean_face, turn_away
from .topology import EYES, MESH_POINTS

INNER_BROWS, INNER_CORNERS = [55, 285], [133, 362]
HEIGHTS = (0.099, 0.079)
"""The height of the brows' inner ends above the eyes': in a low-browed face at rest, and a hard frown."""
LOWEST_AT_REST = (0.078, 0.068)
"""No London sitter's are lower than the first."""
MEASURABLE = (20.0, 35.0)
"""The degrees from the camera between which that height comes to be too ill tracked to decide alone."""
MISSED = (0.008, 0.04)
"""How much further in and down than its landmark the end of a frowning brow lies."""
REACH = (0.12, 0.1)
"""Sigmas of the skin that goes with it, across and down. All are in face widths."""


def frown(landmarks: np.ndarray) -> float:
    """The strength of a frown, from 0 to 1. Low brows are one only if the rest of the face is acting too."""
    shape = unbent(landmarks)
    height = (shape[INNER_CORNERS, 1] - shape[INNER_BROWS, 1]).mean()
    lowered, beyond_doubt = (float(smoothstep(height, *limits)) for limits in (HEIGHTS, LOWEST_AT_REST))
    if not lowered:
        return 0.0
    beyond_doubt *= float(smoothstep(turn_away(head_pose(landmarks)), *MEASURABLE[::-1]))
    return lowered * max(float(acting(landmarks[None])[0]), beyond_doubt)


@cache
def knitting() -> np.ndarray:
    """(478, 3): the moves that the tracker misses in a hard frown."""
    face = mean_face()
    offsets = np.column_stack([np.abs(face[:, 0]), face[:, 1]]) - face[INNER_BROWS[1], :2]
    nearness = np.exp(-np.square(offsets / REACH).sum(1))
    nearness *= 1 - influence(EYES.ravel(), 0.075).sum(1)
    nearness *= smoothstep(offsets[:, 1], 0.1, 0.02)
    inwards = np.clip(-face[:, 0] / face[INNER_BROWS[1], 0], -1, 1)
    moves = np.zeros((MESH_POINTS + 10, 3))
    moves[:MESH_POINTS, :2] = np.column_stack([inwards * nearness, nearness]) * MISSED
    return moves


def with_whole_frown(landmarks: np.ndarray, pose: Pose) -> np.ndarray:
    strength = frown(landmarks) * smoothstep(turn_away(pose), *HANDING_OVER[::-1])
    return pose.place(pose.remove(landmarks) + strength * knitting()) if strength else landmarks

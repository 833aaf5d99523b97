"""The gaps between the lips and between the lids, in shapes of (468 or 478, 3) in the head's own frame."""

from functools import cache

import numpy as np

from .influence import influence
from .topology import EYES, LOWER_LIDS, LOWER_LIP, MESH_POINTS, UPPER_LIDS, UPPER_LIP

LIP_REACH, LID_REACH = 0.45, 0.11
"""How far, in face widths, the skin follows."""
UPPER_LIP_SHARE, UPPER_LID_SHARE = 0.3, 0.8
"""The upper edge's share of any change to a gap."""


def lip_gaps(shape: np.ndarray) -> np.ndarray:
    """The way from the upper lip to the lower: (11, 3)."""
    return shape[LOWER_LIP] - shape[UPPER_LIP]


def lid_gaps(shape: np.ndarray) -> np.ndarray:
    """The way from each upper lid to the lower: (2, 9, 3)."""
    return shape[LOWER_LIDS] - shape[UPPER_LIDS]


def with_lip_gaps(shape: np.ndarray, gaps: np.ndarray | float) -> np.ndarray:
    return _narrowed(shape, lip_handles(), lip_gaps(shape) - gaps, UPPER_LIP_SHARE)


def with_lid_gaps(shape: np.ndarray, gaps: np.ndarray | float) -> np.ndarray:
    return _narrowed(shape, _lid_handles(), (lid_gaps(shape) - gaps).reshape(-1, 3), UPPER_LID_SHARE)


@cache
def lip_handles() -> np.ndarray:
    """(468, 22): how the skin follows the upper lip's landmarks, and then the lower's."""
    return influence(np.concatenate([UPPER_LIP, LOWER_LIP]), LIP_REACH)


@cache
def eye_handles() -> np.ndarray:
    """(468, 32): how the skin follows the outlines of the eyes."""
    return influence(EYES.ravel(), LID_REACH)


@cache
def _lid_handles() -> np.ndarray:
    return influence(np.concatenate([UPPER_LIDS, LOWER_LIDS]).ravel(), LID_REACH)


def _narrowed(shape: np.ndarray, handles: np.ndarray, excess: np.ndarray, upper_share: float) -> np.ndarray:
    moved = shape.copy()
    moved[:MESH_POINTS] += handles @ np.concatenate([upper_share * excess, (upper_share - 1) * excess])
    return moved

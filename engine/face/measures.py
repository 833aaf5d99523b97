"""What can be read off a face's shape, (478, 3) in the head's own frame."""

import numpy as np

from .topology import IRISES, LOWER_LIDS, LOWER_LIP, UPPER_LIDS, UPPER_LIP

CORNERS = UPPER_LIDS[:, [0, -1]]
SHUT = 0.04
"""The tracker leaves a closed eye's lids this far apart, as a share of the eye's width."""
NARROWEST_REST = 0.15
"""An eye that opens less than this, for its width, is not at rest."""


def eye_widths(shape: np.ndarray) -> np.ndarray:
    """(2,)"""
    return np.linalg.norm(np.diff(shape[CORNERS], axis=1)[:, 0], axis=1) + 1e-6


def eye_opening(shape: np.ndarray) -> np.ndarray:
    """(2,): each eye's height over its width."""
    return (shape[LOWER_LIDS[:, 3:6], 1] - shape[UPPER_LIDS[:, 3:6], 1]).mean(1) / eye_widths(shape)


def eye_openness(shape: np.ndarray, at_rest: np.ndarray) -> np.ndarray:
    """(2,): 0 for a shut eye, and 1 for one that has its opening `at_rest`."""
    return np.maximum(eye_opening(shape) - SHUT, 0) / (at_rest - SHUT)


def iris_offsets(shape: np.ndarray) -> np.ndarray:
    """(2, 2): each iris from the middle of its eye's corners, right and down, in eye widths."""
    return (shape[IRISES] - shape[CORNERS].mean(1))[:, :2] / eye_widths(shape)[:, None]


def mouth_opening(shape: np.ndarray) -> float:
    """The gap between the middles of the lips."""
    return float((shape[LOWER_LIP] - shape[UPPER_LIP])[4:7, 1].mean())

"""Which parts of an unwrapped face are skin, and which are hair or background that the outline takes in.

All maps are (SIZE, SIZE) float32 in the atlas.
"""

from functools import cache

import cv2
import numpy as np

from ..imaging.geometry import smoothstep, unit_square
from . import atlas
from .topology import BROWS, EYE_SOCKETS, EYES, LIPS, NOSTRILS, OUTLINE


@cache
def bare_skin() -> np.ndarray:
    """Where a face shows its light and nothing else."""
    features = atlas.region(*BROWS, *EYES, LIPS, grow=0.03, soften=0.01)
    return atlas.region(OUTLINE, grow=-0.03, soften=0.01) * (1 - features)


@cache
def forehead() -> np.ndarray:
    """1 above the brows and the frown between them."""
    tops = unit_square(atlas.SIZE)(atlas.layout())[np.concatenate([BROWS[0, :4], BROWS[1, 3::-1]])]
    above = np.interp(np.arange(atlas.SIZE), *tops.T) - np.arange(atlas.SIZE)[:, None]
    return smoothstep(above * atlas.WIDTHS / atlas.SIZE, 0.015, 0.06).astype(np.float32)


@cache
def _heights() -> np.ndarray:
    """(SIZE, 1): 1 above the eyes, falling to 0 at the nose, below which dark means a beard."""
    rows = unit_square(atlas.SIZE)(atlas.layout())[:, 1]
    return 1 - smoothstep(np.arange(atlas.SIZE)[:, None], rows[EYES].mean(), rows[NOSTRILS].mean())


def stray_hair(colours: np.ndarray, darkness: np.ndarray | float = 0.42) -> np.ndarray:
    """1 where something unlike the skin reaches in from beyond the outline.

    `colours` is RGB in 0..1, and `darkness` is the log ratio to the skin at which hair begins.
    """
    logs = np.log(cv2.GaussianBlur(colours, (0, 0), 0.7) + 0.03)
    sure = bare_skin() * atlas.region(OUTLINE, grow=-0.15) * (1 - _above_brows())
    support = cv2.GaussianBlur(sure, (0, 0), 14) + 1e-6
    change = logs - cv2.GaussianBlur(logs * sure[..., None], (0, 0), 14) / support[..., None]
    lightness = change.mean(2)
    tint = np.linalg.norm(change - lightness[..., None], axis=2)
    # Coloured light tints skin too, but brightens it.
    tint *= 1 - 0.6 * smoothstep(lightness, -0.1, 0.05)
    unlike = np.maximum(-lightness / darkness * _heights(), tint / (0.3 - 0.17 * _above_brows()))

    features = atlas.region(*BROWS, *EYE_SOCKETS, LIPS, NOSTRILS, grow=0.02)
    beyond = atlas.region(OUTLINE) < 0.5
    # Brows are as dark as hair, but never a hat's colour.
    candidates = (
        ((unlike > 1) & (features < 0.5)) | (tint * _rows_above(tuple(EYE_SOCKETS.flat)) > 0.6) | beyond
    )
    _, labels = cv2.connectedComponents(candidates.astype(np.uint8))
    return ((labels == labels[0, 0]) & ~beyond).astype(np.float32)


def fringe(colours: np.ndarray) -> np.ndarray:
    """The hair over an actor's forehead and temples. A thin rim of it is only the outline's error."""
    # The temples often lie in shadow, so it takes more to be hair there.
    hair = stray_hair(colours, 0.8 - 0.35 * _above_brows()) * (1 - atlas.region(*BROWS, grow=0.04))
    forehead = _above_brows() * atlas.region(OUTLINE, grow=-0.1)
    sure = hair * atlas.region(OUTLINE, grow=-0.06) * np.maximum(_edges(colours), forehead)
    near_sure = cv2.dilate(sure, np.ones((31, 31))) > 0.5
    return cv2.GaussianBlur(grown(np.maximum(hair, 1 - atlas.region(OUTLINE)) * near_sure, 0.03), (0, 0), 1.2)


def _edges(colours: np.ndarray) -> np.ndarray:
    """Where the lightness steps, as it does at hair and not at a shadow."""
    lightness = cv2.GaussianBlur(np.log(colours.mean(2) + 0.1), (0, 0), 0.8)
    return np.hypot(*np.gradient(lightness)) > 0.12


@cache
def _rows_above(landmarks: tuple[int, ...]) -> np.ndarray:
    """(SIZE, 1)"""
    top = unit_square(atlas.SIZE)(atlas.layout())[list(landmarks), 1].min()
    return (np.arange(atlas.SIZE)[:, None] < top).astype(np.float32)


def _above_brows() -> np.ndarray:
    return _rows_above(tuple(BROWS.flat))


def grown(mask: np.ndarray, by: float) -> np.ndarray:
    """The mask with a soft rim `by` face widths wide added."""
    distance = cv2.distanceTransform((mask < 0.5).astype(np.uint8), cv2.DIST_L2, 5)
    return (1 - smoothstep(distance, 0, by * atlas.SIZE / atlas.WIDTHS)).astype(np.float32)

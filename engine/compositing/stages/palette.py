"""Keeping the new face to the plate's own colours, so that a monochrome or tinted shot gets no pink lips."""

from functools import cache

import numpy as np
import torch
from torch import Tensor

from ...face import atlas
from ...face.topology import OUTLINE
from ...imaging.tensors import luminance

STEP = 4
"""Every so many pixels of the atlas are looked at."""
LUMA = np.array([0.3, 0.59, 0.11])
VARIETY = (0.004, 0.022)
"""How far colours stray from those of their lightness: by rounding alone, and in the palest skin."""


@cache
def _face() -> np.ndarray:
    return atlas.region(OUTLINE, grow=-0.05)[::STEP, ::STEP] > 0.5


def fit_palette(actor: np.ndarray, seen: np.ndarray, strength: float) -> np.ndarray | None:
    """(3, 5): the new colours from the old, the root of their lightness, and 1. None for a colour plate.

    `actor` is an RGB atlas, and `seen` where it shows the face.
    """
    colours = actor[::STEP, ::STEP][_face() & (seen[::STEP, ::STEP] > 0.5)]
    if len(colours) < _face().sum() / 8:
        return None
    lightness = colours @ LUMA
    powers, errors = lightness[:, None] ** [1, 0.5, 0], np.zeros(len(colours))
    for _ in range(2):  # The second time, without a caption or a prop of another colour.
        ordinary = errors <= 3 * np.median(errors)
        prior = 1e-5 * np.eye(3)
        curve = np.linalg.solve(
            powers[ordinary].T @ powers[ordinary] + prior,
            powers[ordinary].T @ colours[ordinary] + prior[:, :1],
        )
        errors = np.linalg.norm(colours - powers @ curve, axis=1)
    variety = (np.percentile(errors, 80) - 1 / 255) / (np.median(lightness) + 0.05)
    taken = strength * np.interp(variety, VARIETY, (1, 0))
    tinted = np.column_stack([np.outer(curve[0], LUMA), curve[1], curve[2]])
    return np.eye(3, 5) + taken * (tinted - np.eye(3, 5)) if taken else None


def apply_palette(face: Tensor, palette: Tensor) -> Tensor:
    terms = torch.cat([face, luminance(face).clamp_(min=0).sqrt_()], 1).flatten(2)
    return torch.baddbmm(palette[..., 4:], palette[..., :4], terms).view_as(face)


def for_blending(face: Tensor, under: Tensor, mask: Tensor, palette: Tensor) -> Tensor:
    """The face that keeps to the palette once it is blended. A mix of two colours on a curve lies off it."""
    blended, plate = apply_palette(torch.lerp(under, face, mask), palette), apply_palette(under, palette)
    return plate + (blended - plate) / mask.clamp(min=1 / 255)

"""The face's parts: which of the 68 landmarks anchor each, and how far its mask reaches at first.

Distances are on a schematic face: x runs from -1 to 1 between the ears, and y down from the eyes.
"""

import math
from collections.abc import Iterable
from typing import NamedTuple

import torch
from torch import Tensor, nn

LANDMARKS = 68

# fmt: off
MIRROR = (
    *range(16, -1, -1), *range(26, 16, -1), 27, 28, 29, 30, 35, 34, 33, 32, 31,
    45, 44, 43, 42, 47, 46, 39, 38, 37, 36, 41, 40,
    54, 53, 52, 51, 50, 49, 48, 59, 58, 57, 56, 55, 64, 63, 62, 61, 60, 67, 66, 65,
)
# fmt: on
"""Each landmark's twin on the other side of the face."""

RIGID = (0, 1, 2, 14, 15, 16, 27, 28, 31, 33, 35, 36, 39, 42, 45)
"""The landmarks that expressions hardly move."""

HEAD_PULL = 0.15
"""How strongly a part's affine is drawn to the head's. Three points on a lip say little about its height."""
CORRECTION_GAIN = 4
"""Lets the landmarks' weights learn faster than the rest of the estimator."""


class Part(NamedTuple):
    landmarks: tuple[int, ...]
    offset: tuple[float, float] = (0.0, 0.0)
    """From the landmarks' mean to the anchor, for the parts of a head that have no landmarks."""
    reach: tuple[float, float] = (0.2, 0.2)
    """Standard deviations of its guided mask."""
    drop: float = 0.0
    """How far below the anchor that mask is centred."""
    turning: float = 1.0
    """How much of its affine the guided flow takes; the rest is a plain shift."""


def _both_sides(parts: dict[str, Part]) -> dict[str, Part]:
    """Parts on the left of the image, and their twins."""
    twins = {
        f"right {name}": part._replace(
            landmarks=tuple(MIRROR[n] for n in part.landmarks), offset=(-part.offset[0], part.offset[1])
        )
        for name, part in parts.items()
    }
    return {f"left {name}": part for name, part in parts.items()} | twins


COARSE = {
    "nose": Part((*range(27, 36),)),
    "chin": Part((*range(6, 11),)),
    "upper lip": Part((49, 50, 51, 52, 53, 61, 62, 63)),
    "lower lip": Part((55, 56, 57, 58, 59, 65, 66, 67)),
} | _both_sides(
    {"cheek": Part((*range(6),)), "brow": Part((*range(17, 22),)), "eye": Part((*range(36, 42),))}
)

FINE = {
    "bridge": Part((27, 28), reach=(0.14, 0.18)),
    "nose tip": Part((29, 30), reach=(0.13, 0.12)),
    "nostrils": Part((*range(31, 36),), reach=(0.2, 0.08)),
    "chin": Part((7, 8, 9), reach=(0.25, 0.17)),
    "forehead": Part((27,), (0, -0.7), (0.45, 0.22)),
    "crown": Part((0, 16), (0, -1.0), (0.6, 0.35), drop=-0.2),
    "body": Part((1, 15), (0, 1.3), (1.0, 0.5), drop=0.9, turning=0.2),
} | _both_sides(
    {
        "temple": Part((0, 1, 2), reach=(0.22, 0.28)),
        "jaw": Part((3, 4), reach=(0.18, 0.2)),
        "jowl": Part((5, 6), reach=(0.18, 0.18)),
        "skull": Part((0,), (0, -0.6), (0.3, 0.45)),
        "cheek": Part((2, 31, 41)),
        "outer brow": Part((17, 18, 19), reach=(0.17, 0.11)),
        "inner brow": Part((20, 21), reach=(0.15, 0.11)),
        "upper lid": Part((37, 38), reach=(0.13, 0.045), drop=-0.02),
        "lower lid": Part((40, 41), reach=(0.17, 0.07), drop=0.03),
        "mouth corner": Part((60,), reach=(0.09, 0.1)),
        "upper lip": Part((61, 62), reach=(0.14, 0.07), drop=-0.04),
        "lower lip": Part((66, 67), reach=(0.15, 0.09), drop=0.05),
    }
)
LAYOUTS = {len(layout): layout for layout in (COARSE, FINE)}


def _arc(centre: tuple[float, float], radii: tuple[float, float], count: int, degrees: float) -> Tensor:
    """Points of an ellipse from its left end, over the top for positive `degrees`."""
    angles = torch.linspace(0, math.radians(degrees), count)
    return torch.tensor(centre) - torch.tensor(radii) * torch.stack([angles.cos(), angles.sin()], dim=-1)


def schematic_face() -> Tensor:
    """(68, 2). Only its rough shape matters: it cancels between a source and a driving frame."""
    return torch.cat(
        [
            _arc((0, 0), (1, 1.5), 17, -180),
            *(_arc((x, -0.2), (0.3, 0.1), 5, 180) for x in (-0.47, 0.47)),
            torch.stack([torch.zeros(4), torch.linspace(0, 0.5, 4)], dim=-1),
            _arc((0, 0.6), (0.2, 0.06), 5, -180),
            *(_arc((x, 0), (0.17, 0.06), 6, 300) for x in (-0.45, 0.45)),
            _arc((0, 0.92), (0.37, 0.14), 12, 330),
            _arc((0, 0.92), (0.3, 0.02), 8, 315),
        ]
    )


def _membership(landmarks: Iterable[int]) -> Tensor:
    weights = torch.zeros(LANDMARKS).index_fill(0, torch.tensor(list(landmarks)), 1)
    return weights / weights.sum()


class PartGeometry(NamedTuple):
    anchors: Tensor
    """(..., K, 2)"""
    affines: Tensor
    """(..., K, 2, 2), from the schematic face to the crop."""
    covariances: Tensor
    """(..., K, 2, 2) of each part's landmarks."""


class Anchors(nn.Module):
    """Each part's place and affine from the landmarks. Both follow an affine map of the face exactly.

    The affine starts as a least-squares fit: the landmarks' covariance with the schematic face, over the
    latter's own. Training corrects the weight of each landmark.
    """

    members: Tensor
    weights: Tensor

    def __init__(self, parts: int) -> None:
        super().__init__()
        layout, face = LAYOUTS[parts].values(), schematic_face()
        members, rigid = torch.stack([_membership(part.landmarks) for part in layout]), _membership(RIGID)
        spread = members[..., None] * (face - (members @ face)[:, None])
        spread = spread + HEAD_PULL * rigid[:, None] * (face - rigid @ face)
        affine = spread @ torch.linalg.inv(face.T @ spread)
        offsets = torch.tensor([part.offset for part in layout], dtype=torch.float32)
        anchor = members[..., None] + affine @ offsets[..., None]
        self.register_buffer("members", members)
        self.register_buffer("weights", torch.cat([affine, anchor], dim=-1))
        self.correction = nn.Parameter(torch.zeros_like(self.weights))

    def forward(self, landmarks: Tensor) -> PartGeometry:
        """`landmarks` is (..., 68, 2)."""
        # Corrections that sum to 0 cannot depend on where the face is.
        weights = self.weights + CORRECTION_GAIN * (self.correction - self.correction.mean(1, keepdim=True))
        fits = torch.einsum("...ni,knj->...kij", landmarks, weights)
        centred = landmarks[..., None, :, :] - (self.members @ landmarks)[..., None, :]
        return PartGeometry(fits[..., 2], fits[..., :2], centred.mT @ (self.members[..., None] * centred))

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


class Part(NamedTuple):
    landmarks: Iterable[int]
    reach: tuple[float, float]
    """Standard deviations of its heatmap."""
    offset: tuple[float, float] = (0.0, 0.0)
    """From the landmarks' mean to the anchor, for the parts of a head that have no landmarks."""


def _both_sides(*parts: Part) -> list[Part]:
    twins = (
        Part([MIRROR[n] for n in part.landmarks], part.reach, (-part.offset[0], part.offset[1]))
        for part in parts
    )
    return [*parts, *twins]


_COARSE = [
    Part(range(27, 36), (0.3, 0.3)),  # nose
    Part(range(6, 11), (0.4, 0.25)),  # chin
    Part((49, 50, 51, 52, 53, 61, 62, 63), (0.3, 0.1)),  # upper lip
    Part((55, 56, 57, 58, 59, 65, 66, 67), (0.3, 0.1)),  # lower lip
    *_both_sides(
        Part(range(6), (0.3, 0.5)),  # cheek
        Part(range(17, 22), (0.5, 0.5), (0, -0.3)),  # brow and forehead
        Part(range(36, 42), (0.2, 0.12)),  # eye
    ),
]
_FINE = [
    Part((27, 28), (0.14, 0.18)),  # bridge of the nose
    Part((29, 30), (0.13, 0.12)),  # its tip
    Part(range(31, 36), (0.2, 0.08)),  # nostrils
    Part((7, 8, 9), (0.25, 0.17)),  # chin
    Part((19, 24), (0.45, 0.22), (0, -0.45)),  # forehead
    Part((0, 16), (0.6, 0.35), (0, -1.2)),  # crown
    Part((3, 13), (0.7, 0.4), (0, 1.3)),  # neck
    *_both_sides(
        Part((0, 1, 2), (0.2, 0.28)),  # temple and ear
        Part((3, 4), (0.18, 0.2)),  # jaw
        Part((5, 6), (0.18, 0.18)),
        Part((0,), (0.3, 0.45), (0, -0.6)),  # side of the skull
        Part((2, 31, 41), (0.2, 0.2)),  # cheek
        Part((17, 18, 19), (0.17, 0.11)),  # brow
        Part((20, 21), (0.15, 0.11)),
        Part((37, 38), (0.13, 0.045)),  # upper lid
        Part((36, 39, 40, 41), (0.17, 0.07), (0, 0.04)),  # lower lid
        Part((48, 60), (0.09, 0.1)),  # corner of the mouth
        Part((50, 51, 61, 62), (0.14, 0.06)),  # upper lip
        Part((57, 58, 66, 67), (0.14, 0.08)),  # lower lip
    ),
]
LAYOUTS = {len(layout): layout for layout in (_COARSE, _FINE)}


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

    The affine is a least-squares fit: the landmarks' covariance with the schematic face, over the latter's own.
    """

    members: Tensor
    anchor_weights: Tensor
    affine_weights: Tensor

    def __init__(self, parts: int):
        super().__init__()
        layout, face = LAYOUTS[parts], schematic_face()
        members, rigid = torch.stack([_membership(part.landmarks) for part in layout]), _membership(RIGID)
        spread = members[..., None] * (face - (members @ face)[:, None])
        spread = spread + HEAD_PULL * rigid[:, None] * (face - rigid @ face)
        affine_weights = spread @ torch.linalg.inv(face.T @ spread)
        offsets = torch.tensor([part.offset for part in layout], dtype=torch.float32)
        self.register_buffer("members", members)
        self.register_buffer("anchor_weights", members + (affine_weights * offsets[:, None]).sum(-1))
        self.register_buffer("affine_weights", affine_weights)

    def forward(self, landmarks: Tensor) -> PartGeometry:
        """`landmarks` is (..., 68, 2)."""
        centred = landmarks[..., None, :, :] - (self.members @ landmarks)[..., None, :]
        return PartGeometry(
            self.anchor_weights @ landmarks,
            torch.einsum("...ni,knj->...kij", landmarks, self.affine_weights),
            centred.mT @ (self.members[..., None] * centred),
        )

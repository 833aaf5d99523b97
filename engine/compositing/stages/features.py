"""Letting the actor's own eyes and mouth show through."""

from collections.abc import Iterator, Mapping
from typing import Generic, NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor

from ...face import atlas
from ...face.topology import EYE_SOCKETS, LIPS, MOUTH
from ...imaging.geometry import Similarity, as_complex, as_points
from ...imaging.grid import Box, Grid
from ...imaging.pixels import as_floats, planes
from ...imaging.raster import box_around, fill_outline
from ...imaging.tensors import sample, weighted_mean
from ...imaging.transfer import Array
from ...models.interface import Generated
from ..inputs import FrameInputs
from ..region import Region
from ..tone import lit, logs
from .hull_mask import shrunk
from .relight import Light, Relighter

SEAM = 0.022
"""In face widths."""


class Feature(NamedTuple):
    outline: np.ndarray
    strength: float
    softness: float
    """A sigma in face widths."""
    is_skin: bool
    size: float = 1.0
    """Against its outline, so that the soft edge lies beyond the feature."""


class Cutout(NamedTuple, Generic[Array]):
    """A feature of the actor's, carried onto the new face by one affine map, which cannot bend teeth."""

    box: Box
    """Within the region."""
    pixels: Array
    cover: Array
    spots: Array
    """(2, 1, N): its outline in the atlas."""
    strength: float
    is_skin: bool


def cutouts(inputs: FrameInputs, region: Region) -> Iterator[Cutout[np.ndarray]]:
    if inputs.actor is None or inputs.generated.landmarks is None:
        return
    view = region.view
    landmarks = view.place(inputs.generated.landmarks)
    for feature in _features(inputs.generated, inputs.values):
        outline, sigma = (
            shrunk(landmarks[feature.outline], feature.size),
            max(feature.softness * region.width, 0.5),
        )
        if not feature.is_skin:
            outline = _with_seam(outline, SEAM * region.width)
        if feature.strength > 0 and (box := box_around(outline, 3 * sigma, view.width, view.height)):
            grid = Grid.over(box)
            to_plate = _affine_between(
                landmarks[feature.outline], inputs.actor.landmarks[feature.outline, :2]
            )
            pixels = as_floats(grid.resample(inputs.plate, to_plate)[..., :3])
            cover = cv2.GaussianBlur(
                fill_outline(grid.place(outline), grid.height, grid.width), (0, 0), sigma
            )
            spots = atlas.layout()[feature.outline].T[:, None]
            yield Cutout(box, planes(pixels), cover[None], spots, feature.strength, feature.is_skin)


def _features(generated: Generated, values: Mapping[str, float]) -> Iterator[Feature]:
    yield Feature(MOUTH, generated.needs_mouth, 0.004, False)
    yield Feature(LIPS, values["keep_mouth"], 0.012, True, 1.2)
    for socket, needed in zip(EYE_SOCKETS, generated.needs_eyes, strict=True):
        yield Feature(socket, max(needed, values["keep_eyes"]), 0.016, True)


def show_cutout(
    face: Tensor, cutout: Cutout[Tensor], relighter: Relighter, light: Light, in_front: Tensor | None
) -> None:
    """Paint it over `face`. Skin takes the colour of the skin around it, and a mouth the face's light.

    `in_front` is an atlas of what covers the actor but is not in the output. There skin is left out, and a
    mouth is dark.
    """
    under, pixels, cover = face[..., *cutout.box], cutout.pixels, cutout.cover
    hidden = 0.0 if in_front is None else sample(in_front, cutout.spots).mean().mul(3).clamp(max=1)
    if cutout.is_skin:
        rim = cover * (1 - cover)
        pixels = lit(pixels, logs(weighted_mean(under, rim).clamp(min=0)) - logs(weighted_mean(pixels, rim)))
        cover = cover * (1 - hidden)
    else:
        pixels = torch.lerp(relighter.mouth(light, pixels), 0.25 * under.mean((2, 3), keepdim=True), hidden)
    under.lerp_(pixels, cutout.strength * cover)


def _with_seam(mouth: np.ndarray, thickness: float) -> np.ndarray:
    """The mouth's outline, no thinner than `thickness`, so that shut lips keep the line between them."""
    points, corner = as_complex(mouth), len(mouth) // 2
    down = 1j * np.exp(1j * np.angle(points[corner] - points[0]))
    gap = ((points[corner + corner // 2] - points[corner // 2]) / down).real
    bulge = np.sin(np.arange(len(points)) * np.pi / corner)
    return as_points(points - down * max(thickness - gap, 0) / 2 * np.clip(2 * bulge, -1, 1))


def _affine_between(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """(3, 3) by least squares, leaning on the similarity where the points, like shut lips, lie on a line."""
    similar = Similarity.fit(source, target).matrix()[:, :2]
    before, after = source - source.mean(0), target - target.mean(0)
    stiffness = 0.01 * np.square(before).sum() + 1e-9
    linear = (after.T @ before + stiffness * similar) @ np.linalg.inv(
        before.T @ before + stiffness * np.eye(2)
    )
    return np.vstack([np.column_stack([linear, target.mean(0) - linear @ source.mean(0)]), (0, 0, 1)])

"""Letting the actor's own eyes and mouth show through."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

import cv2
import numpy as np
from torch import Tensor

from ...face.topology import EYE_SOCKETS, LIPS, MOUTH
from ...imaging.geometry import Similarity, as_complex, as_points
from ...imaging.raster import box_around, fill_outline
from ...imaging.tensors import Grid, from_pixels, sample, to_unit, transform, upload, weighted_mean
from ...models.interface import Generated
from .masks import shrunk
from .relight import lit, logs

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


def features_to_keep(generated: Generated, values: Mapping[str, float]) -> Iterator[Feature]:
    yield Feature(MOUTH, generated.needs_mouth, 0.004, False)
    yield Feature(LIPS, values["keep_mouth"], 0.012, True, 1.2)
    for socket, needed in zip(EYE_SOCKETS, generated.needs_eyes, strict=True):
        yield Feature(socket, max(needed, values["keep_eyes"]), 0.016, True)


def show_feature(
    face: Tensor,
    feature: Feature,
    landmarks: np.ndarray,
    width: float,
    plate: np.ndarray,
    actor: np.ndarray,
    recolour: Callable[[Tensor], Tensor] | None,
    hidden: Tensor | float = 0.0,
) -> None:
    """Paint a feature of the actor's over `face`, whose `landmarks` and `width` are in its own pixels.

    It is carried by one affine map, which cannot bend teeth. Skin takes the colour of the skin around it;
    anything else is left as it is, or passed through `recolour`. As far as the feature is `hidden` in the
    plate, skin is left out and a mouth is dark.
    """
    outline, sigma = shrunk(landmarks[feature.outline, :2], feature.size), max(feature.softness * width, 0.5)
    if not feature.is_skin:
        outline = _with_seam(outline, SEAM * width)
    box = box_around(outline, 3 * sigma, face.shape[2], face.shape[1])
    if box is None or feature.strength <= 0:
        return
    grid = Grid.over(box)
    to_plate = _affine_between(landmarks[feature.outline, :2], actor[feature.outline, :2])
    corners = [
        (columns, rows) for rows in (box[0].start, box[0].stop) for columns in (box[1].start, box[1].stop)
    ]
    plate_box = box_around(transform(to_plate, np.array(corners)), 1, plate.shape[1], plate.shape[0])
    if plate_box is None:
        return
    patch = Grid.over(plate_box)
    places = grid.positions(face.device, to_unit(patch.width, patch.height) @ patch.matrix @ to_plate)
    pixels = sample(from_pixels(plate[plate_box][..., :3], face.device), places)
    mask = cv2.GaussianBlur(fill_outline(grid.place(outline), grid.height, grid.width), (0, 0), sigma)
    under, cover = face[:, box[0], box[1]], upload(mask[None], face.device)
    if feature.is_skin:
        rim = cover * (1 - cover)
        pixels = lit(pixels, logs(weighted_mean(under, rim).clamp(min=0)) - logs(weighted_mean(pixels, rim)))
        cover = cover * (1 - hidden)
    else:
        pixels = recolour(pixels) if recolour else pixels
        pixels = pixels + hidden * (0.25 * under.mean((1, 2), keepdim=True) - pixels)
    under.lerp_(pixels, feature.strength * cover)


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

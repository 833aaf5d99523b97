"""Letting the actor's own eyes and mouth show through the new face."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from enum import Enum, auto
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor

from ...face import atlas
from ...face.iris import Iris, coloured_ring
from ...face.topology import EYE_SOCKETS, EYES, LIPS, MOUTH
from ...imaging.geometry import Similarity, as_complex, as_points, smoothstep
from ...imaging.grid import Box, Grid, affine, transform
from ...imaging.pixels import as_floats, planes
from ...imaging.raster import box_around, fill_outline
from ...imaging.tensors import sample, weighted_mean
from ...models.interface import Generated
from ..inputs import Directed
from ..portrait.eyeballs import Eyeball
from ..region import Region
from ..tone import lit, logs
from .hull_mask import shrunk
from .relight import Light, Relighter

SEAM = 0.018
"""The least thickness of the line between the lips, in face widths."""
LID_EDGE = 0.004
"""Its softness, as a sigma in face widths."""
HIDDEN_MOUTH = 0.25
"""The brightness, against the lips', of a mouth that the actor covers."""
InSight = Callable[[np.ndarray, Box], np.ndarray | float]
"""For a feature's landmarks, over a box of the region: 0 where the rest of the head hides it."""


class Kind(Enum):
    SKIN = auto()
    MOUTH = auto()
    EYEBALL = auto()


class Feature(NamedTuple):
    kind: Kind
    outline: np.ndarray
    strength: float
    softness: float
    """A sigma in face widths."""
    size: float = 1.0
    """Against its outline, so that the soft edge lies beyond the feature."""


class Cutout[Array: (np.ndarray, Tensor)](NamedTuple):
    """A feature of the actor's. A similarity carries it, so that teeth and irises keep their shape."""

    kind: Kind
    box: Box
    """Within the region."""
    pixels: Array
    cover: Array
    spots: Array
    """(2, 1, N): its outline in the atlas."""
    strength: float
    iris: Array | None


def cutouts(
    directed: Directed, generated: Generated, region: Region, in_sight: InSight
) -> Iterator[Cutout[np.ndarray]]:
    if directed.actor is None or generated.landmarks is None:
        return
    view, actor = region.view, directed.actor.landmarks[:, :2]
    landmarks = view.place(generated.landmarks)
    for kind, points, strength, softness, size in _features(generated, directed.values):
        outline, sigma = shrunk(landmarks[points], size), max(softness * region.width, 0.5)
        if kind is Kind.MOUTH:
            outline = _with_seam(outline, SEAM * region.width)
        if strength > 0 and (box := box_around(outline, 3 * sigma, view.width, view.height)):
            grid, to_plate = Grid.over(box), affine(Similarity.fit(landmarks[points], actor[points]))
            pixels = as_floats(grid.resample(directed.plate, to_plate)[..., :3])
            cover = cv2.GaussianBlur(
                fill_outline(grid.place(outline), grid.height, grid.width), (0, 0), sigma
            )
            cover = cover * in_sight(points, box)
            iris = None
            if kind is Kind.EYEBALL:
                placed = transform(grid.matrix @ np.linalg.inv(to_plate), actor)
                iris = _iris_matte(pixels, cover, Iris.of(placed, int(points[0] == EYES[1, 0])))[None]
            spots = atlas.layout()[points].T[:, None]
            yield Cutout(kind, box, planes(pixels), cover[None], spots, strength, iris)


def own_eyeballs(
    generated: Generated, region: Region, eyeballs: Sequence[Eyeball], in_sight: InSight
) -> Iterator[tuple[Box, np.ndarray]]:
    """The portrait's eyes, as RGBA planes, where they are drawn anew and the actor's do not cover them."""
    if generated.landmarks is None or not generated.redraws_eyeballs or generated.needs_eyeballs == 1:
        return
    view, sigma = region.view, max(LID_EDGE * region.width, 0.4)
    landmarks = view.place(generated.landmarks)
    for eye, eyeball in zip(EYES, eyeballs, strict=True):
        if box := box_around(landmarks[eye], 3 * sigma, view.width, view.height):
            grid = Grid.over(box)
            placed, size = grid.place(landmarks), (grid.height, grid.width)
            opening = cv2.GaussianBlur(fill_outline(placed[eye], *size), (0, 0), sigma)
            cover = generated.redraws_eyeballs * smoothstep(opening, 0.3, 1) * in_sight(eye, box)
            yield box, planes(np.dstack([eyeball.draw(placed, *size), cover]))


def _features(generated: Generated, values: Mapping[str, float]) -> Iterator[Feature]:
    yield Feature(Kind.MOUTH, MOUTH, generated.needs_mouth, 0.005)
    yield Feature(Kind.SKIN, LIPS, values["keep_mouth"], 0.012, 1.2)
    for eye, socket, needed in zip(EYES, EYE_SOCKETS, generated.needs_lids, strict=True):
        yield Feature(Kind.EYEBALL, eye, generated.needs_eyeballs, LID_EDGE, 1.08)
        yield Feature(Kind.SKIN, socket, max(needed, values["keep_eyes"]), 0.016)


def _iris_matte(pixels: np.ndarray, opening: np.ndarray, iris: Iris) -> np.ndarray:
    """The tracked ring, less the white and the catchlights, which are far lighter than the iris."""
    ring, lightness = coloured_ring(iris.distances(*opening.shape)), pixels.mean(2)
    seen = lightness[ring * opening > 0.5]
    if not seen.size:
        return 0 * ring
    own, white = np.median(seen), np.percentile(lightness[opening > 0.5], 90)
    contrast = max(white - own, 0.05)
    matte = ring * smoothstep(lightness, own + 0.8 * contrast, own + 0.3 * contrast)
    return cv2.GaussianBlur(matte, (0, 0), max(0.06 * iris.radius, 0.7))


def show_cutout(
    face: Tensor, cutout: Cutout[Tensor], relighter: Relighter, light: Light, in_front: Tensor | None
) -> None:
    """Paint it over `face`. Skin takes the colour of the skin around it, and an iris the portrait's.

    `in_front` is an atlas of what covers the actor but is not in the output. There skin is left out, and a
    mouth is dark.
    """
    under, pixels, cover = face[..., *cutout.box], cutout.pixels, cutout.cover
    hidden = 0.0 if in_front is None else sample(in_front, cutout.spots).mean().mul(3).clamp(max=1)
    if cutout.kind is Kind.SKIN:
        rim = cover * (1 - cover)
        pixels = lit(pixels, logs(weighted_mean(under, rim).clamp(min=0)) - logs(weighted_mean(pixels, rim)))
        cover = cover * (1 - hidden)
    elif cutout.kind is Kind.MOUTH:
        pixels = relighter.mouth(light, pixels)
        if in_front is not None:
            pixels = torch.lerp(pixels, HIDDEN_MOUTH * under.mean((2, 3), keepdim=True), hidden)
    elif cutout.iris is not None:
        pixels = torch.addcmul(pixels, cutout.iris, light.iris_change)
    under.lerp_(pixels, cutout.strength * cover)


def _with_seam(mouth: np.ndarray, thickness: float) -> np.ndarray:
    """The mouth's outline, no thinner than `thickness`, so that shut lips keep the line between them."""
    points, corner = as_complex(mouth), len(mouth) // 2
    down = 1j * np.exp(1j * np.angle(points[corner] - points[0]))
    gap = ((points[corner + corner // 2] - points[corner // 2]) / down).real
    bulge = np.sin(np.arange(len(points)) * np.pi / corner)
    return as_points(points - down * max(thickness - gap, 0) / 2 * np.clip(2 * bulge, -1, 1))

"""The NumPy work of one frame, which threads do ahead of the chain. Planes are (C, H, W) float32."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np
from torch import Tensor

from ..face import atlas
from ..face.brows import frown
from ..face.captions import Captions
from ..face.pose import shape_of
from ..imaging.grid import Box, Grid
from ..imaging.pixels import as_floats, planes
from ..imaging.raster import convex_hull, fill_outline
from ..models.interface import Generated
from ..motion.likeness import Shares
from .inputs import Actor, FrameInputs
from .portrait.eyeballs import Eyeball
from .portrait.source import Source, Warp
from .region import FACE_MARGIN, Region
from .stages.creases import fine_lightness
from .stages.features import Cutout, cutouts, own_eyeballs
from .stages.foreground import actor_view, holdout_matte
from .stages.hull_mask import PAPER_PIXEL, hull_mask
from .stages.palette import fit_palette

DRAFT_SIZE = (128, 96)
"""The height and width of every draft: about 90 samples across an upright face.

Even halved four times, each image of a batch starts on a 64-byte boundary, and so is rounded alike.
"""
WARP_WIDTH = 224
"""Samples across the face at which the finish works out its motion and tone, before they are enlarged."""
DRAFT_VALUES = ("occlusion_threshold", "keep_occluders", "relight", "color_match", "poisson", "expression")


class ActorPlanes[Array: (np.ndarray, Tensor)](NamedTuple):
    """The actor's face on one frame, as atlases."""

    colours: Array
    lightness: Array
    """A fine atlas of logs."""
    seen: Array
    """0 where the face is turned away, out of frame or held out."""
    evidence: Array
    """The logits of something in front, from the tracker."""
    frown: Array
    """(1, 1, 1)"""
    keyed_creases: Array
    """(3, 1, 1)"""


class BlendPlanes[Array: (np.ndarray, Tensor)](NamedTuple):
    """What it takes to blend a face into the plate, on the draft's grid."""

    plate: Array
    hull: Array
    clear: Array
    """What the editor's holdout leaves."""
    actor_places: Array | None
    """(2, h, w): the actor's atlas coordinates."""
    occlusion_sigma: Array
    mask_sigma: Array
    """(2,): in samples, across and down."""
    pixel_area: Array
    """Plate pixels to a sample."""


class DraftPlanes[Array: (np.ndarray, Tensor)](NamedTuple):
    values: dict[str, Array]
    shares: Any
    """`Shares`. They and the values are each (1, 1, 1)."""
    warp: Warp[Array]
    unwrapping: Array | None
    """(2, SIZE, SIZE): where each atlas pixel of the generated face is on the draft's grid."""
    actor: ActorPlanes[Array] | None
    blend: BlendPlanes[Array] | None


class FinishPlanes[Array: (np.ndarray, Tensor)](NamedTuple):
    warp: Warp[Array]
    cover: Array | None
    """Where a portrait that is the output is painted, at any size."""
    eyeballs: list[tuple[Box, Array]]
    cutouts: list[Cutout[Array]]
    palette: Array | None
    holdout: Array | None
    """At the plate's resolution, where its edges are sharp."""


def draft_planes(inputs: FrameInputs, region: Region, source: Source) -> DraftPlanes[np.ndarray]:
    values = dict(inputs.values) | ({} if inputs.holdout is None else {"keep_occluders": 0.0})
    view, landmarks = region.view.resized(*DRAFT_SIZE), inputs.generated.landmarks
    blend = None if region.hull is None else _blend_planes(inputs, region)
    return DraftPlanes(
        {name: np.full((1, 1, 1), values[name]) for name in DRAFT_VALUES},
        Shares(*np.reshape(inputs.shares, (2, 1, 1, 1))),
        source.warp(inputs.generated, view),
        None if landmarks is None else atlas.spread(view.to_unit(landmarks)),
        inputs.actor and _actor_planes(inputs, inputs.actor),
        blend,
    )


def finish_planes(
    inputs: FrameInputs,
    region: Region,
    source: Source,
    eyeballs: Sequence[Eyeball],
    actor: ActorPlanes[np.ndarray] | None,
    captions: Captions | None,
) -> FinishPlanes[np.ndarray]:
    coarse = region.view.reduced(max(region.width / WARP_WIDTH, 1))
    return FinishPlanes(
        source.warp(inputs.generated, coarse),
        None if region.hull else _cover(inputs.generated, region),
        list(own_eyeballs(inputs.generated, region, eyeballs)),
        list(cutouts(inputs, region)),
        fit_palette(actor.colours.transpose(1, 2, 0), actor.seen[0], inputs.values["relight"])
        if actor and region.hull
        else None,
        _sharp_holdout(inputs, region, captions),
    )


def _cover(generated: Generated, region: Region) -> np.ndarray:
    """(1, h, w). It fades out in the margin around the face, where the two warps may differ by a hair."""
    if generated.landmarks is None or generated.image is not None:
        return np.ones((1, 1, 1))
    grid = region.view.reduced(FACE_MARGIN * region.width / 4)
    face = fill_outline(convex_hull(grid.place(generated.landmarks)), grid.height, grid.width)
    return cv2.blur(cv2.dilate(face, np.ones((5, 5))), (3, 3))[None]


def _sharp_holdout(inputs: FrameInputs, region: Region, captions: Captions | None) -> np.ndarray | None:
    if inputs.holdout is not None:
        return holdout_matte(inputs.holdout, inputs.plate, region.grid)[None]
    if captions and region.hull:
        return inputs.values["keep_occluders"] * captions.on(region.grid)[None]
    return None


def _actor_planes(inputs: FrameInputs, actor: Actor) -> ActorPlanes[np.ndarray]:
    fine, seen, evidence = actor_view(inputs.plate, inputs.holdout, actor)
    return ActorPlanes(
        planes(atlas.coarser(fine)),
        fine_lightness(fine),
        seen[None],
        evidence[None],
        np.full((1, 1, 1), frown(shape_of(actor.smoothed))),
        (inputs.directing.creases if inputs.directing else np.zeros(3)).reshape(3, 1, 1),
    )


def _blend_planes(inputs: FrameInputs, region: Region) -> BlendPlanes[np.ndarray]:
    assert region.hull
    grid, (height, width) = region.grid.resized(*DRAFT_SIZE), DRAFT_SIZE
    samples = grid.matrix.diagonal()[:2]
    held_out = (
        np.zeros(DRAFT_SIZE) if inputs.holdout is None else holdout_matte(inputs.holdout, inputs.plate, grid)
    )
    return BlendPlanes(
        planes(as_floats(_resized(inputs.plate[region.box], grid)[..., :3])),
        hull_mask(region.hull, grid)[None],
        1 - held_out[None],
        None if inputs.actor is None else atlas.locate(grid.place(inputs.actor.landmarks), height, width),
        samples * inputs.values["occlusion_feather"] * PAPER_PIXEL * region.width,
        samples * region.hull.final_feather,
        np.full((1, 1, 1), 1 / samples.prod()),
    )


def _resized(patch: np.ndarray, grid: Grid) -> np.ndarray:
    method = cv2.INTER_AREA if grid.scale < 1 else cv2.INTER_LINEAR
    return cv2.resize(patch, (grid.width, grid.height), interpolation=method)

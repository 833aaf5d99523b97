"""Placing a face in the plate: the masks, the colour and the seamless blend of the compositing paper."""

from collections.abc import Mapping, Sequence

import cv2
import numpy as np
import torch
from torch import Tensor

from ...face import atlas
from ...imaging.geometry import as_complex
from ...imaging.letterbox import picture_box
from ...imaging.pixels import as_floats, planes
from ...imaging.raster import box_around, overlap
from ...imaging.tensors import resize, sample
from ...models.interface import Generated
from ...motion.alignment import nudge
from ...tracking.track import CROP_WIDTHS
from ..drafts import Blend, BlendPlanes, DraftWindow, Limits, Site
from ..inputs import Directed, Mattes
from ..region import DRAFT_SIZE, Region
from ..retouch.stage import Retouched
from ..showing import ActorPlanes, Lighting
from ..stages import grain
from ..stages.colour_correction import colour_correction
from ..stages.deflicker import deflicker
from ..stages.foreground import holdout_matte
from ..stages.hull_mask import PAPER_PIXEL, Hull, face_hull, hull_mask, keypoint_hull
from ..stages.occlusion_mask import combined_mask, occlusion_mask
from ..stages.palette import fit_palette
from ..stages.poisson_blending import poisson_correction, rim_colours
from ..tone import Tone
from . import Paint


class InPlate:
    def __init__(self, by_landmarks: bool, edge_width: float) -> None:
        """The hull is `by_landmarks`, or by keypoints. `edge_width` is the portrait's, in face widths."""
        self._by_landmarks, self._edge_width = by_landmarks, edge_width

    def site(self, retouched: Retouched, generated: Generated) -> Site | None:
        plate, actor, values = retouched.filmed, retouched.directed.actor, retouched.directed.values
        height, width = plate.shape[:2]
        face_width = actor.width if actor else float(np.sqrt(height * width)) / CROP_WIDTHS
        hull = (
            face_hull(actor.smoothed, values, face_width)
            if actor and self._by_landmarks
            else keypoint_hull(generated.keypoints, values, face_width)
        )
        box = box_around(*hull.reach(), width, height)
        if box and actor:
            box = overlap(box, picture_box(plate, actor.landmarks))
        if not box:
            return None
        placement = nudge(values, as_complex(hull.outline).mean(), face_width) @ generated.alignment
        region = Region(box, face_width, placement)
        edge_width = grain.edge_width(plate, actor.landmarks) if actor else 0.0
        return Site(region, _blend_planes(retouched.directed, region, hull), edge_width)

    def limits(
        self,
        retouched: Retouched,
        generated: Generated,
        region: Region,
        actor: ActorPlanes[np.ndarray] | None,
    ) -> Limits[np.ndarray]:
        values, holdout = retouched.directed.values, retouched.held_out(region.grid)
        return Limits(
            np.full((1, 1, 1), values["opacity"]),
            actor and fit_palette(actor.colours.transpose(1, 2, 0), actor.seen[0], values["relight"]),
            None if holdout is None else holdout[None],
        )

    def softness(self, window: DraftWindow) -> tuple[float, complex]:
        frame = window.own.frame
        if not (actor := frame.directed.actor):
            return 0.0, 0j
        edges = float(np.mean([other.frame.site.edge_width for other in window.drafts]))
        own = self._edge_width * frame.site.region.width
        return grain.softness(own, edges, actor.velocity, frame.directed.values["grain"])

    def suit(
        self, face: Tensor, under: Tensor, light: Tone | None, streak: complex, window: DraftWindow
    ) -> Tensor:
        """The light, then colour correction, the steadied membrane, motion blur and grain."""
        blends, values = _blends(window), window.own.frame.directed.values
        colour, membrane = blends[window.centre].colour, blends[window.centre].membrane
        if light and (lighting := window.own.lighting):
            change = deflicker([other.unwrapped for other in blends], window.centre, values["deflicker"])
            offset = sample(change, lighting.atlas_places).add_(membrane).add_(colour.offset)
            tone = light.then(Tone(colour.gain, resize(offset, *light.gain.shape[2:])))
        else:
            tone = Tone(colour.gain.expand_as(membrane), colour.offset + membrane)
        tone.enlarged_onto(face)
        face = grain.motion_blur(face, streak)
        grain.add_plate_grain(face, under, values["grain"])
        return face

    def mask(self, window: DraftWindow, cover: Tensor, atlas_places: Tensor | None) -> tuple[Tensor, Tensor]:
        blend = _blends(window)[window.centre]
        return blend.mask * cover, blend.guides

    def place(
        self, windows: Sequence[DraftWindow], outputs: Sequence[np.ndarray], paint: Paint
    ) -> list[Mattes]:
        return paint(outputs)


def draft_blend(
    face: Tensor,
    occlusion: Tensor,
    lighting: Lighting | None,
    planes: BlendPlanes[Tensor],
    values: Mapping[str, Tensor],
) -> Blend:
    """How a batch of lit faces meets its plates."""
    visible = occlusion_mask(occlusion, values["occlusion_threshold"], planes.occlusion_sigma)
    mask = combined_mask(planes.hull, visible, planes.mask_sigma)
    uncovered = torch.ones_like(mask)
    if lighting and planes.actor_places is not None:
        uncovered -= sample(lighting.in_front, planes.actor_places)
    clear = uncovered * planes.clear

    colour = colour_correction(face, planes.plate, mask * clear, values["color_match"], planes.pixel_area)
    face = colour(face)
    rim = rim_colours(face, planes.plate, clear, values["relight"])
    membrane = values["poisson"] * poisson_correction(face, rim, mask, planes.pixel_area)
    unwrapped = sample(membrane, lighting.unwrapping) if lighting else membrane
    return Blend(mask * uncovered, torch.cat([planes.hull, visible * clear], 1), colour, membrane, unwrapped)


def _blends(window: DraftWindow) -> list[Blend]:
    return [draft.blend for draft in window.drafts if draft.blend]


def _blend_planes(directed: Directed, region: Region, hull: Hull) -> BlendPlanes[np.ndarray]:
    grid, (height, width) = region.grid.resized(*DRAFT_SIZE), DRAFT_SIZE
    samples, plate, holdout = grid.matrix.diagonal()[:2], directed.plate, directed.holdout
    method = cv2.INTER_AREA if grid.scale < 1 else cv2.INTER_LINEAR
    return BlendPlanes(
        planes(as_floats(cv2.resize(plate[region.box], (width, height), interpolation=method)[..., :3])),
        hull_mask(hull, grid)[None],
        1 - (np.zeros(DRAFT_SIZE) if holdout is None else holdout_matte(holdout, plate, grid))[None],
        directed.actor and atlas.locate(grid.place(directed.actor.landmarks), height, width),
        samples * directed.values["occlusion_feather"] * PAPER_PIXEL * region.width,
        samples * hull.final_feather,
        np.full((1, 1, 1), 1 / samples.prod()),
    )

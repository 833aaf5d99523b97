"""Placing a face in the plate: the masks, the colour and the seamless blend of the compositing paper."""

from collections.abc import Mapping, Sequence
from functools import cache

import cv2
import numpy as np
import torch
from torch import Tensor

from ...face import atlas
from ...face.pose import face_crop
from ...face.topology import BROWS, EYE_SOCKETS, OUTLINE
from ...imaging.geometry import as_complex, smoothstep
from ...imaging.grid import Box, Grid
from ...imaging.letterbox import picture_box
from ...imaging.pixels import as_floats, displaced, planes
from ...imaging.raster import box_around, overlap
from ...imaging.tensors import blur, luminance, ramp, resize, sample
from ...imaging.transfer import upload
from ...models.interface import Generated
from ...motion.alignment import nudge
from ...tracking.parser import decoders
from ...tracking.track import CROP_WIDTHS
from ..drafts import Blend, BlendPlanes, DraftWindow, Limits, Site
from ..inputs import Actor, Directed, Mattes
from ..region import DRAFT_SIZE, Region
from ..retouch.stage import Retouched
from ..showing import ActorPlanes, Lighting
from ..stages import grain
from ..stages.colour_correction import colour_correction
from ..stages.deflicker import deflicker
from ..stages.foreground import hand_shapes, holdout_matte
from ..stages.hull_mask import PAPER_PIXEL, HeadHull, Hull, head_hull, keypoint_hull
from ..stages.occlusion_mask import combined_mask, occlusion_mask
from ..stages.palette import fit_palette
from ..stages.poisson_blending import poisson_correction, rim_colours
from ..stages.reshaping import Reshaping
from ..stages.skin_matte import ParsedPlate, steadied
from ..tone import Tone, lit
from . import Paint

RIM_WIDTH, RIM_SIGMA = 2.5, 1.5
"""Sigmas in the draft's samples: of the rim that takes the actor's shading, and of that shading."""
RIM_DEPTH = 0.05
"""In face widths. Further in, the membrane gives only its hue, since its shading is the actor's anatomy."""
FILLED = (0.05, 0.5)
BEARD_LINE, LEAST_DOUBT = (0.0, 0.2), 0.02
"""The heights at which a beard may begin; and above that, the doubt that a step in colour is only shade."""


class InPlate:
    def __init__(self, by_landmarks: bool, edge_width: float) -> None:
        """The hull is `by_landmarks`, or by keypoints. `edge_width` is the portrait's, in face widths."""
        self._by_landmarks, self._edge_width = by_landmarks, edge_width

    def site(self, retouched: Retouched, generated: Generated) -> Site | None:
        plate, actor, values = retouched.filmed, retouched.directed.actor, retouched.directed.values
        height, width = plate.shape[:2]
        face_width = actor.width if actor else float(np.sqrt(height * width)) / CROP_WIDTHS
        picture = picture_box(plate, actor.landmarks) if actor else np.s_[0:height, 0:width]
        head, reshaping = actor and actor.smoothed, None
        if actor and generated.head is not None:
            generated, head, reshaping = _reshaped(retouched, actor, generated, picture)
        hull = (
            head_hull(head, values, face_width)
            if head is not None and self._by_landmarks
            else keypoint_hull(generated.keypoints, values, face_width)
        )
        if not (box := (around := box_around(*hull.reach(), width, height)) and overlap(around, picture)):
            return None
        centre = as_complex(generated.keypoints).mean()
        region = Region(box, face_width, nudge(values, centre, face_width) @ generated.alignment)
        edge_width = grain.edge_width(plate, actor.landmarks) if actor else 0.0
        blend = _blend_planes(retouched.directed, region, hull, reshaping)
        return Site(generated, region, blend, edge_width, reshaping)

    def limits(
        self, retouched: Retouched, site: Site, actor: ActorPlanes[np.ndarray] | None
    ) -> Limits[np.ndarray]:
        directed, region = retouched.directed, site.region
        values, holdout = directed.values, retouched.held_out(region.grid)
        return Limits(
            np.full((1, 1, 1), values["opacity"]),
            actor and fit_palette(actor.colours.transpose(1, 2, 0), actor.seen[0], values["relight"]),
            None if holdout is None else holdout[None],
            directed.actor and _in_crop(directed.actor, region.coarse_grid, _faded(site, directed)),
        )

    def softness(self, window: DraftWindow) -> tuple[float, complex]:
        frame = window.own.frame
        if not (actor := frame.directed.actor):
            return 0.0, 0j
        edges = float(np.mean([other.frame.site.edge_width for other in window.drafts]))
        own = self._edge_width * frame.site.region.width
        return grain.softness(own, edges, actor.velocity, frame.directed.values["grain"])

    def base(self, face: Tensor, under: Tensor, window: DraftWindow) -> Tensor:
        return face

    def suit(
        self,
        face: Tensor,
        under: Tensor,
        light: Tone | None,
        streak: complex,
        window: DraftWindow,
        limits: Limits[Tensor],
    ) -> Tensor:
        """The light and the shadows, then colour correction, the steadied membrane, motion blur and grain."""
        blends, values = _blends(window), window.own.frame.directed.values
        colour, membrane = blends[window.centre].colour, blends[window.centre].membrane
        if light and (lighting := window.own.lighting):
            if (parsed := _parsed(window)) and limits.in_crop is not None:
                light = light.then(Tone.of_light(values["relight"] * sample(parsed.shadow, limits.in_crop)))
            change = deflicker([other.unwrapped for other in blends], window.centre, values["deflicker"])
            offset = sample(change, lighting.atlas_places).add_(membrane).add_(colour.offset)
            tone = light.then(Tone(colour.gain, resize(offset, *light.gain.shape[2:])))
        else:
            tone = Tone(colour.gain.expand_as(membrane), colour.offset + membrane)
        tone.enlarged_onto(face)
        face = grain.motion_blur(face, streak)
        grain.add_plate_grain(face, under, values["grain"])
        return face

    def mask(
        self, window: DraftWindow, under: Tensor, limits: Limits[Tensor], atlas_places: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        blend, size = _blends(window)[window.centre], under.shape[2:]
        mask = resize(blend.mask * limits.cover, *size)
        if (parsed := _parsed(window)) and limits.in_crop is not None:
            bare = parsed.finely_bare(limits.in_crop, under)
            keeping = window.own.frame.directed.values["keep_occluders"]
            mask *= bare if keeping == 1 else bare.lerp_(resize(blend.on_face, *size), 1 - keeping)
        return mask, blend.guides

    def place(
        self, windows: Sequence[DraftWindow], outputs: Sequence[np.ndarray], paint: Paint
    ) -> list[Mattes]:
        reshapings = (_faded(window.own.frame.site, window.own.frame.directed) for window in windows)
        moved = [
            [each.move(output)] if each else [] for each, output in zip(reshapings, outputs, strict=True)
        ]
        return [Mattes.united([*plate, face]) for plate, face in zip(moved, paint(outputs), strict=True)]


def draft_blend(
    face: Tensor,
    occlusion: Tensor,
    lighting: Lighting | None,
    planes: BlendPlanes[Tensor],
    values: Mapping[str, Tensor],
) -> Blend:
    """How a batch of lit faces meets its plates."""
    visible = occlusion_mask(occlusion, values["occlusion_threshold"], planes.occlusion_sigma)
    hull, on_face = planes.hull.split(1, 1)
    mask = combined_mask(hull, visible, planes.mask_sigma)
    uncovered, clear, within = torch.ones_like(mask), planes.clear, mask
    doubt, matched = values["relight"], torch.zeros_like(values["relight"])
    if lighting and lighting.parsed and planes.actor:
        in_atlas, in_crop = planes.actor
        face = lit(face, values["relight"] * sample(lighting.parsed.shadow, in_crop))
        uncovered -= sample(lighting.in_front, in_atlas)
        bare = torch.lerp(on_face, lighting.parsed.bare(in_crop), values["keep_occluders"])
        clear = clear * uncovered * bare
        may_be_anatomy, middle, inner = sample(_zones(face.device), lighting.atlas_places).split(1, 1)
        doubt, matched = doubt * may_be_anatomy, doubt * inner
        # The membrane starts on the actor's skin: at the matte's edge, and where the person's is filled in.
        own = ramp(blur(bare, RIM_WIDTH), 0.85, 1)
        if lighting.known is not None:
            own *= ramp(lighting.known, *FILLED)
        within = ramp(mask, 0.5, 1) * torch.maximum(own, middle)

    strength, is_face = values["color_match"], lighting is not None
    colour = colour_correction(face, planes.plate, mask * clear, strength, planes.pixel_area, is_face)
    face = colour(face)
    rim = rim_colours(face, planes.plate, clear, doubt)
    if lighting and lighting.parsed:  # Smoothed, or it would bring the actor's moles and stubble.
        rim = face + blur(rim - face, RIM_SIGMA) / (blur(clear, RIM_SIGMA) + 0.05)
    membrane = values["poisson"] * poisson_correction(face, rim, within, planes.pixel_area)
    membrane -= matched * luminance(membrane)
    unwrapped = sample(membrane, lighting.unwrapping) if lighting else membrane
    return Blend(
        mask * uncovered,
        on_face,
        torch.cat([hull * on_face, visible * clear], 1),
        colour,
        membrane,
        unwrapped,
    )


@cache
def _zones(device: torch.device) -> Tensor:
    """Atlases: where a dark patch may be the actor's feature or beard; the middle; and all within the rim."""
    heights = np.linspace(-1, 1, atlas.SIZE)[:, None] * atlas.WIDTHS / 2
    features = atlas.region(*BROWS, *EYE_SOCKETS, grow=0.03, soften=0.02)
    doubt = np.maximum(
        np.maximum(
            features, smoothstep(heights, *BEARD_LINE) * atlas.region(OUTLINE, grow=0.02, soften=0.02)
        ),
        LEAST_DOUBT,
    )
    middle = np.maximum(features, atlas.region(OUTLINE, grow=-0.16, soften=0.02))
    inner = atlas.region(OUTLINE, grow=-RIM_DEPTH, soften=RIM_DEPTH)
    return upload(np.array([[doubt, middle, inner]]), device)


def _blends(window: DraftWindow) -> list[Blend]:
    return [draft.blend for draft in window.drafts if draft.blend]


def _parsed(window: DraftWindow) -> ParsedPlate | None:
    found = [draft.lighting.parsed for draft in window.drafts if draft.lighting and draft.lighting.parsed]
    return steadied(found, window.centre, window.own.frame.directed.values["deflicker"]) if found else None


def _reshaped(
    retouched: Retouched, actor: Actor, generated: Generated, picture: Box
) -> tuple[Generated, np.ndarray, Reshaping | None]:
    """The face moved by what `shape` leaves, its landmarks in the plate, and the plate's own move."""
    assert generated.head is not None
    head, values = generated.alignment.in_space(generated.head), retouched.directed.values
    if not (whole := Reshaping.between(head, actor.smoothed, actor.width, picture)):
        return generated, head, None
    held_out = retouched.held_out(whole.grid)
    still = np.maximum(hand_shapes(actor.hands, whole.grid), 0 if held_out is None else held_out)
    part = whole.sparing(still).scaled(values["shape"])
    moves = whole.at(head) - part.at(head)
    head[:, :2] += moves
    on_canvas = generated.alignment.inverse().in_space(head)
    assert generated.landmarks is not None
    landmarks = generated.landmarks + generated.head_share * (on_canvas - generated.head)[:, :2]
    return generated._replace(head=on_canvas, landmarks=landmarks), head, part if part.offsets.any() else None


def _faded(site: Site, directed: Directed) -> Reshaping | None:
    return site.reshaping and site.reshaping.scaled(directed.values["opacity"])


def _in_crop(actor: Actor, grid: Grid, reshaping: Reshaping | None) -> np.ndarray:
    """(2, h, w): where each sample of the reshaped plate lay in the parser's crop."""
    places = grid.centres()
    if reshaping:
        places += reshaping.on(grid)
    return planes(face_crop(actor.landmarks, decoders.WIDTHS).inverse()(places))


def _blend_planes(
    directed: Directed, region: Region, hull: Hull | HeadHull, reshaping: Reshaping | None
) -> BlendPlanes[np.ndarray]:
    grid, (height, width) = region.grid.resized(*DRAFT_SIZE), DRAFT_SIZE
    samples = grid.matrix.diagonal()[:2]
    plate, holdout, actor = directed.plate, directed.holdout, directed.actor
    method = cv2.INTER_AREA if grid.scale < 1 else cv2.INTER_LINEAR
    colours = as_floats(cv2.resize(plate[region.box], (width, height), interpolation=method)[..., :3])
    if reshaping:
        across, down = cv2.split((reshaping.on(grid) * samples).astype(np.float32))
        colours = displaced(colours, across, down)
    return BlendPlanes(
        planes(colours),
        hull.masks(grid),
        1 - (np.zeros(DRAFT_SIZE) if holdout is None else holdout_matte(holdout, plate, grid))[None],
        actor
        and (atlas.locate(grid.place(actor.landmarks), height, width), _in_crop(actor, grid, reshaping)),
        samples * directed.values["occlusion_feather"] * PAPER_PIXEL * region.width,
        samples * hull.final_feather,
        np.full((1, 1, 1), 1 / samples.prod()),
    )

"""Compositing a generated face into the plate: `face-replace` and `motion-transfer`.

A draft settles the masks, the light and the Poisson membrane, which are all smooth, on a small grid over
the face. Only the finish touches the plate's own resolution.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..errors import FacecastError
from ..face import atlas
from ..face.portrait import Portrait
from ..face.pose import head_pose, turn_away
from ..imaging.geometry import Similarity, as_complex
from ..imaging.raster import box_around, convex_hull
from ..imaging.tensors import Grid, from_pixels, resize, sample, upload
from ..models.interface import Generated, Warp
from ..spec.job import Face
from ..tracking.track import CROP_WIDTHS, PROFILE
from .inputs import DRAFT_WIDTH, FrameInputs, Mattes
from .paste import draw_face, paste
from .plate import PlateAnalyser, Survey
from .portrait.bare_face import bare_face
from .portrait.source import Source, atlas_lookup
from .stages import grain, masks
from .stages.colour_correction import match_colour
from .stages.deflicker import Shading, steadied
from .stages.features import features_to_keep, show_feature
from .stages.foreground import holdout_matte
from .stages.poisson import poisson_correction
from .stages.relight import FLOOR, lit

PAPER_PIXEL = CROP_WIDTHS / 256
"""The unit of the masks' sigmas, in face widths."""
LIMIT_FEATHER = 1 / 3
"""The softness of the face's own edge, against the hull's."""


class Lighting(NamedTuple):
    """What a draft has only when its subject is a face."""

    places: Tensor
    """(2, h, w): the generated face's atlas coordinates."""
    survey: Survey
    shading: Shading
    edge_width: float


@dataclass
class Draft:
    moment: FrameInputs
    generated: Generated
    box: tuple[slice, slice]
    view: Grid
    """The box's pixels, seen from the generated face's canvas."""
    width: float
    mattes: Tensor
    """(3, h, w): mask, hull and occlusion."""
    gain: Tensor
    offset: Tensor
    """With `gain`, what colour correction and Poisson blending do to the lit face."""
    lighting: Lighting | None


class Replacer:
    def __init__(
        self,
        face: Face,
        portrait: Portrait,
        match_colours: bool,
        has_face: bool,
        resolution: float,
        device: torch.device,
    ) -> None:
        self._face, self._match_colours, self._device = face, match_colours, device
        self._refine = face.option("refiner")
        if not has_face:
            self._source = Source.within(portrait, portrait.whole, resolution, device)
            return
        if turn_away(head_pose(portrait.landmarks)) > PROFILE[0]:
            raise FacecastError(f"The face in {portrait.path} is in profile: choose one that shows both eyes")
        bare = bare_face(portrait)
        self._source = Source(bare.pixels, bare.grid, resolution, device, bare.original)
        self._lookup = atlas_lookup(portrait, device)
        self._edge_width = grain.edge_width(portrait.rgb, portrait.landmarks) / portrait.face_width
        self._surveyor = lru_cache(2)(lambda looks: PlateAnalyser(bare.look, bare.known, looks, device))

    def draft(self, moment: FrameInputs, generated: Generated) -> Draft | None:
        plate, values, actor, holdout = moment
        width = actor.width if actor else float(np.sqrt(plate.shape[0] * plate.shape[1])) / CROP_WIDTHS
        if actor and self._face.option("hull") == "landmarks":
            outline = masks.face_hull(actor.smoothed, values["hull_shrink"])
            limit = masks.face_limit(actor.smoothed, values["hull_shrink"])
        else:
            outline, limit = convex_hull(masks.shrunk(generated.keypoints, values["hull_shrink"])), None
        edge, share = (outline, 1.0) if limit is None else (limit, LIMIT_FEATHER)
        box = box_around(edge, _feather_reach(values, share) * width, *plate.shape[1::-1])
        if box is None:
            return None
        grid = Grid.over(box, max(width / DRAFT_WIDTH, 1))
        patch = from_pixels(plate[box][..., :3], self._device, grid)

        placement = _nudge(values, as_complex(outline).mean(), width) @ generated.alignment
        view = grid.seen_from(placement)
        warp = generated.warp(view)
        generated_image = generated.paint(view)
        face = self._source.draw(warp, generated_image, generated.spacing / view.scale, 0)
        mask, hull, occlusion = self._masks(outline, limit, warp, grid, width, values)

        clear = torch.ones_like(mask)
        if holdout is not None:
            clear -= resize(holdout_matte(holdout, plate, box, self._device), grid.height, grid.width)
        if actor:
            survey = self._surveyor(actor.looks).survey(moment, actor, grid, patch, clear)
            (haze_gain, haze_offset), level, light, clear, _ = survey
            places = self._lookup.sample(warp.flow)
            face = lit(face * haze_gain + haze_offset, level + sample(light, places))
        gain, offset = self._blend_in(face, patch, mask, clear, values, 1 / grid.scale**2)

        lighting = None
        if actor and generated.landmarks is not None:
            unwrapping = upload(atlas.spread(view.to_unit(generated.landmarks)), self._device)
            shading = Shading(
                level,
                light,
                sample(offset, unwrapping),
                sample(generated_image[:3], unwrapping)
                if generated_image is not None and self._refine
                else None,
            )
            lighting = Lighting(places, survey, shading, grain.edge_width(plate, actor.landmarks))
        # A holdout is applied at the finish, where its edges are sharp.
        mattes = torch.cat([mask * clear if holdout is None else mask, hull, occlusion * clear])
        return Draft(
            moment, generated, box, Grid.over(box).seen_from(placement), width, mattes, gain, offset, lighting
        )

    def _masks(
        self,
        outline: np.ndarray,
        limit: np.ndarray | None,
        warp: Warp,
        grid: Grid,
        width: float,
        values: Mapping[str, float],
    ) -> tuple[Tensor, Tensor, Tensor]:
        unit = PAPER_PIXEL * width * grid.scale
        hull = masks.hull_mask(outline, grid, values["hull_feather"] * unit, self._device)
        if limit is not None:
            hull *= masks.hull_mask(limit, grid, values["hull_feather"] * unit * LIMIT_FEATHER, self._device)
        occlusion = masks.occlusion_mask(
            warp.occlusion, values["occlusion_threshold"], values["occlusion_feather"] * unit
        )
        return masks.combined_mask(hull, occlusion, values["feather"] * unit), hull, occlusion

    def _blend_in(
        self,
        face: Tensor,
        plate: Tensor,
        mask: Tensor,
        clear: Tensor,
        values: Mapping[str, float],
        pixel_area: float,
    ) -> tuple[Tensor, Tensor]:
        """The gain and offset of colour correction and Poisson blending together."""
        gain, offset = torch.ones_like(face[:, :1, :1]), torch.zeros_like(face)
        if self._match_colours:
            gain, shift = match_colour(face, plate, mask * clear, values["color_match"], pixel_area)
            face, offset = face * gain + shift, offset + shift
        if values["poisson"]:
            # A relit face already matches the skin around it, so a large step at the rim is hair or
            # background, and would bleed in.
            step = plate - face
            oddness = step.abs().amax(0, keepdim=True) / (0.2 * face.amax(0, keepdim=True).abs() + FLOOR)
            trust = clear / (1 + values["relight"] * oddness.square().square())
            offset = offset + values["poisson"] * poisson_correction(
                face, face + trust * step, mask, pixel_area
            )
        return gain, offset

    def finish(self, window: Sequence[Draft], centre: int, output: np.ndarray) -> Mattes:
        draft = window[centre]
        (plate, values, actor, holdout), generated, view = draft.moment, draft.generated, draft.view
        gain, offset, softening, streak = draft.gain.expand_as(draft.offset), draft.offset, 0.0, 0j
        if actor and draft.lighting:
            lightings = [neighbour.lighting for neighbour in window if neighbour.lighting]
            gain, offset = self._steady_tone(draft, lightings, centre)
            edges = float(np.mean([lighting.edge_width for lighting in lightings]))
            softening, streak = grain.softness(
                self._edge_width * draft.width, edges, actor.velocity, values["grain"]
            )

        face, _ = draw_face(self._source, generated, view, draft.width, values["detail"], softening)
        gain, offset, mattes = resize(torch.cat([gain, offset, draft.mattes]), view.height, view.width).split(
            3
        )
        face = grain.motion_blur(offset.addcmul_(face, gain), streak)
        under = from_pixels(output[draft.box][..., :3], self._device)
        if values["grain"]:
            face.add_(grain.plate_grain(under), alpha=values["grain"])
        if actor and draft.lighting and generated.landmarks is not None:
            landmarks, recolour = view.place(generated.landmarks), draft.lighting.survey.recolour_mouth
            for feature in features_to_keep(generated, values):
                show_feature(face, feature, landmarks, draft.width, plate, actor.landmarks, recolour)
        mattes[0] *= values["opacity"]
        if holdout is not None:
            mattes[:1] *= 1 - holdout_matte(holdout, plate, draft.box, self._device)
        return paste(face, under, mattes, output, draft.box)

    def _steady_tone(self, draft: Draft, window: Sequence[Lighting], centre: int) -> tuple[Tensor, Tensor]:
        """Haze, light, colour correction and the membrane as one steadied gain and offset."""
        haze_gain, haze_offset = window[centre].survey.haze
        steady = steadied([lighting.shading for lighting in window], centre, draft.moment.values["deflicker"])
        light, correction = sample(steady, window[centre].places).split(3)
        return draft.gain * light.exp() * haze_gain, draft.gain * lit(
            haze_offset, light
        ) + draft.offset + correction


def mask_margin(values: Mapping[str, float]) -> float:
    """How far beyond the generated face's landmarks, in face widths, the mask can reach."""
    if _nudge(values, 0, 1) != Similarity():
        return np.inf
    return _feather_reach(values, LIMIT_FEATHER) + max(values["hull_shrink"] - 0.88, 0) / 2


def _feather_reach(values: Mapping[str, float], share: float) -> float:
    """How far beyond its outline, in face widths, the mask is above nothing."""
    return 2.9 * float(np.hypot(values["hull_feather"] * share, values["feather"])) * PAPER_PIXEL + 0.01


def _nudge(values: Mapping[str, float], centre: complex, width: float) -> Similarity:
    spin = values["scale"] * np.exp(-1j * np.radians(values["rotation"]))
    return Similarity(spin, centre * (1 - spin) + width * complex(values["offset_x"], -values["offset_y"]))

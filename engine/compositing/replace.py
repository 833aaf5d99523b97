"""Compositing a generated face into the plate: `face-replace` and `motion-transfer`.

A draft settles the masks, the light and the Poisson membrane, which are all smooth, on a small grid over
the face. Only the finish touches the plate's own resolution.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from ..errors import FacecastError
from ..geometry import Similarity, as_complex
from ..imaging import Grid, from_pixels, resize, sample, upload
from ..job import Face
from ..models.base import Generated
from ..portrait import Portrait
from ..raster import box_around, convex_hull
from ..tracking import atlas
from ..tracking.head import head_pose, turn_away
from ..tracking.performance import CROP_WIDTHS, PROFILE
from . import grain, masks
from .colour import match_colour
from .features import features_to_keep, show_feature
from .foreground import Foreground, hand_shapes, holdout_matte
from .moment import Actor, Looks, Mattes, Moment
from .paste import draw_face, paste
from .poisson import poisson_correction
from .relight import FLOOR, Relighter, lit
from .source import FaceMap, Source, whole
from .steady import Shading, Steadier

DRAFT_WIDTH = 96
"""Samples across the face in a draft."""


@dataclass
class Draft:
    moment: Moment
    generated: Generated
    placement: Similarity
    box: tuple[slice, slice]
    width: float
    mattes: Tensor
    """(3, h, w): mask, hull and occlusion."""
    places: Tensor | None
    """(2, h, w): the generated face's atlas coordinates."""
    gain: Tensor
    offset: Tensor
    shading: Shading | None
    edge_width: float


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
        self._scene = lru_cache(2)(self._study)
        if not has_face:
            self._source = Source.whole(portrait, whole(portrait), resolution, device)
            return
        if turn_away(head_pose(portrait.landmarks)) > PROFILE[1]:
            raise FacecastError(
                f"The face in {portrait.path} is in profile: choose a portrait that shows both eyes"
            )
        self._map = FaceMap(portrait, device)
        self._source = Source.bare_face(portrait, self._map, resolution, device)
        self._edge_width = grain.edge_width(portrait.rgb, portrait.landmarks) / portrait.face_width
        self._steadier = Steadier(device)

    def _study(self, looks: Looks) -> tuple[Relighter, Foreground]:
        return Relighter(self._map.look, self._map.own, looks.at_rest, self._device), Foreground(
            looks.usual, self._device
        )

    def draft(self, moment: Moment, generated: Generated) -> Draft | None:
        plate, values, actor, _ = moment
        width = actor.width if actor else float(np.sqrt(plate.shape[0] * plate.shape[1])) / CROP_WIDTHS
        if actor and self._face.option("hull") == "landmarks":
            outline = masks.face_hull(actor.smoothed, values["hull_shrink"])
        else:
            outline = convex_hull(masks.shrunk(generated.keypoints, values["hull_shrink"]))
        paper_pixel = width * CROP_WIDTHS / 256
        box = box_around(outline, _feather_reach(values) * width, plate.shape[1], plate.shape[0])
        if box is None:
            return None
        grid = Grid.over(box, max(width / DRAFT_WIDTH, 1))
        patch = resize(from_pixels(plate[box][..., :3], self._device), grid.height, grid.width)

        placement = _nudge(values, as_complex(outline).mean(), width) @ generated.alignment
        view = grid.seen_from(placement)
        warp = generated.warp(view)
        face = self._source.draw(warp, generated.paint(view), generated.spacing / view.scale, 0)

        sigma = paper_pixel * grid.scale
        hull = masks.hull_mask(outline, grid, values["hull_feather"] * sigma, self._device)
        occlusion = masks.occlusion_mask(
            warp.occlusion, values["occlusion_threshold"], values["occlusion_feather"] * sigma
        )
        mask = masks.combined_mask(hull, occlusion, values["feather"] * sigma)

        places = shading = None
        clear = torch.ones_like(mask)
        if moment.holdout is not None:
            clear -= resize(holdout_matte(moment.holdout, plate, box, self._device), grid.height, grid.width)
        if actor:
            places = self._map.locate(warp.flow)
            level, light, clear = self._read_plate(moment, actor, grid, patch, clear)
            face = lit(face, level + sample(light, places))

        gain, offset = self._blend_in(face, patch, mask, clear, values, 1 / grid.scale**2)
        if actor and generated.landmarks is not None:
            unwrapping = upload(atlas.spread(view.to_unit(generated.landmarks)), self._device)
            unwrapped = sample(torch.cat([offset, face * gain + offset]), unwrapping)
            shading = Shading(level, light, unwrapped[:3], unwrapped[3:])
        softness = grain.edge_width(plate, actor.landmarks) if actor else 0.0
        if moment.holdout is None:
            mask = mask * clear
        mattes = torch.cat([mask, hull, occlusion * clear])
        return Draft(
            moment, generated, placement, box, width, mattes, places, gain, offset, shading, softness
        )

    def _read_plate(
        self, moment: Moment, actor: Actor, grid: Grid, patch: Tensor, clear: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The plate's overall and local log gains, and where on the grid nothing stands in front of the face."""
        relighter, foreground = self._scene(actor.looks)
        landmarks = grid.place(actor.landmarks * (1, 1, grid.scale))
        hands = upload(hand_shapes(actor.hands, grid), self._device)
        unwrapping = upload(atlas.spread(grid.to_unit(actor.landmarks)), self._device)
        texture, hands, seen = sample(torch.cat([patch, hands, clear]), unwrapping).split([3, 1, 1])
        seen = seen * upload(atlas.visibility(landmarks, grid.width, grid.height), self._device)
        if moment.holdout is None and (strength := moment.values["keep_occluders"]):
            in_front = strength * foreground.find(texture, seen, hands)
            seen = seen * (1 - in_front)
            clear = 1 - sample(
                in_front, upload(atlas.locate(landmarks, grid.height, grid.width), self._device)
            )
        level = relighter.level(texture, seen)
        light = relighter.light(texture, seen) - level + relighter.creases(texture, seen)
        return moment.values["relight"] * level, moment.values["relight"] * light, clear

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
            trust = clear / (1 + values["relight"] * oddness**4)
            offset = offset + values["poisson"] * poisson_correction(
                face, face + trust * step, mask, pixel_area
            )
        return gain, offset

    def finish(self, window: Sequence[Draft], centre: int, output: np.ndarray) -> Mattes:
        draft = window[centre]
        (plate, values, actor, holdout), generated = draft.moment, draft.generated
        grid = Grid.over(draft.box)
        view = grid.seen_from(draft.placement)
        gain, offset, softening, streak = draft.gain.expand_as(draft.offset), draft.offset, 0.0, 0j
        if actor and draft.places is not None:
            shadings = [neighbour.shading for neighbour in window if neighbour.shading]
            steady = sample(self._steadier(shadings, centre, values["deflicker"]), draft.places)
            light = steady[:3].exp()
            gain, offset = gain * light, offset + steady[3:] + gain * FLOOR * (light - 1)
            edges = float(np.mean([neighbour.edge_width for neighbour in window]))
            softening = values["grain"] * grain.blur_between(
                np.hypot(self._edge_width * draft.width, 0.4), edges
            )
            streak = grain.streak(actor.velocity, softening)
            if streak:
                softening = grain.blur_between(abs(streak) / 5, softening)

        face, _ = draw_face(self._source, generated, view, draft.width, values["detail"], softening)
        smooth = resize(torch.cat([gain, offset, draft.mattes]), grid.height, grid.width)
        face = grain.motion_blur(torch.addcmul(smooth[3:6], face, smooth[:3]), streak)
        under = from_pixels(output[draft.box][..., :3], self._device)
        if values["grain"]:
            face.add_(grain.plate_grain(under), alpha=values["grain"])
        if actor and generated.landmarks is not None:
            for feature in features_to_keep(generated, values):
                show_feature(
                    face, feature, view.place(generated.landmarks), draft.width, plate, actor.landmarks
                )
        mattes = smooth[6:]
        mattes[0] *= values["opacity"]
        if holdout is not None:
            mattes[:1] *= 1 - holdout_matte(holdout, plate, draft.box, self._device)
        return paste(face, under, mattes, output, draft.box)


def _feather_reach(values: Mapping[str, float]) -> float:
    """How far beyond its outline, in face widths, the mask is above nothing."""
    return 2.9 * float(np.hypot(values["hull_feather"], values["feather"])) * CROP_WIDTHS / 256 + 0.01


def mask_margin(values: Mapping[str, float]) -> float:
    """How far beyond the generated face's landmarks, in face widths, the mask can reach."""
    if _nudge(values, 0, 1) != Similarity():
        return np.inf
    return max(_feather_reach(values) + (values["hull_shrink"] - 1) / 2, 0.03)


def _nudge(values: Mapping[str, float], centre: complex, width: float) -> Similarity:
    spin = values["scale"] * np.exp(-1j * np.radians(values["rotation"]))
    return Similarity(spin, centre * (1 - spin) + width * complex(values["offset_x"], -values["offset_y"]))

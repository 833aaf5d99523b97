"""Compositing a generated head back into its own portrait: `animate`."""

from collections.abc import Sequence
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..face import atlas
from ..face.portrait import Portrait, as_floats
from ..face.skin import stray_hair
from ..face.topology import OUTLINE
from ..imaging.raster import box_around
from ..imaging.tensors import Grid, from_pixels, resize, sample, upload
from ..models.interface import Animator, Generated
from ..spec.job import Face
from .inputs import DRAFT_WIDTH, Actor, FrameInputs, Mattes
from .paste import draw_face, paste
from .plate import PlateAnalyser, View
from .portrait.backdrop import Backdrop
from .portrait.source import Source, atlas_lookup
from .stages.deflicker import Shading, steadied
from .stages.features import features_to_keep, show_feature


class Draft(NamedTuple):
    moment: FrameInputs
    generated: Generated
    view: View | None = None
    shading: Shading | None = None


class Puppeteer:
    def __init__(
        self, face: Face, portrait: Portrait, has_face: bool, animator: Animator, device: torch.device
    ) -> None:
        self._device, self._refine = device, face.option("refiner")
        self._width = portrait.face_width if has_face else 0.0
        self._box = box_around(animator.extent, 0, *portrait.size) or portrait.whole
        self._grid = Grid.over(self._box)
        self._source = Source.within(portrait, self._box, animator.resolution, device)
        self._backdrop = (
            Backdrop(portrait, self._box, device) if has_face or portrait.alpha is not None else None
        )
        if has_face:
            self._lookup = atlas_lookup(portrait, device)
            self._outline = upload(atlas.region(OUTLINE)[None], device)
            look = as_floats(atlas.unwrap(portrait.rgb, portrait.landmarks))
            self._surveyor = lru_cache(2)(
                lambda looks: PlateAnalyser(look, 1 - stray_hair(look), looks, device)
            )

    def draft(self, moment: FrameInputs, generated: Generated) -> Draft | None:
        plate, values, actor, _ = moment
        if actor is None or generated.landmarks is None:
            return Draft(moment, generated)
        box = box_around(actor.landmarks, 0.1 * actor.width, *plate.shape[1::-1])
        if box is None:
            return None
        grid, surveyor = Grid.over(box, max(actor.width / DRAFT_WIDTH, 1)), self._surveyor(actor.looks)
        patch = from_pixels(plate[box][..., :3], self._device, grid)
        view = surveyor.view(actor, grid, patch, torch.ones_like(patch[:1]), 1.0)
        creases = values["relight"] * surveyor.relighter.creases(view.texture, view.seen).expand(3, -1, -1)
        generated_image = self._unwrapped_painting(generated, generated.landmarks) if self._refine else None
        return Draft(
            moment,
            generated,
            view,
            Shading(creases.new_zeros(3, 1, 1), creases, 0 * creases, generated_image),
        )

    def _unwrapped_painting(self, generated: Generated, landmarks: np.ndarray) -> Tensor | None:
        grid = self._grid.reduced(max(self._width / 48, 1))
        generated_image = generated.paint(grid)
        return (
            None
            if generated_image is None
            else sample(generated_image[:3], upload(atlas.spread(grid.to_unit(landmarks)), self._device))
        )

    def finish(self, window: Sequence[Draft], centre: int, output: np.ndarray) -> Mattes:
        (_, values, actor, _), generated, view, _ = window[centre]
        picture, warp = draw_face(self._source, generated, self._grid, self._width, values["detail"])
        mattes = picture.new_zeros(3, self._grid.height, self._grid.width)
        if actor and view and generated.landmarks is not None:
            landmarks = self._grid.place(generated.landmarks)
            if box := box_around(landmarks, 0.1 * self._width, self._grid.width, self._grid.height):
                light = steadied(
                    [draft.shading for draft in window if draft.shading], centre, values["deflicker"]
                )[:3]
                maps = sample(
                    torch.cat([light.exp(), self._outline]), self._lookup.sample(warp.flow[:, *box])
                )
                picture[:, *box] *= maps[:3]
                mattes[1, *box] = maps[3]
            self._show_features(picture, landmarks, window[centre], actor, view)

        mask = torch.ones_like(mattes[:1])
        if self._backdrop:
            picture, mask = self._backdrop.put_behind(picture, warp.flow)
        torch.mul(mask, values["opacity"], out=mattes[:1])
        torch.mul(mask, resize(warp.occlusion, self._grid.height, self._grid.width), out=mattes[2:])
        under = from_pixels(output[self._box][..., : len(picture)], self._device)
        return paste(picture, under, mattes, output, self._box)

    def _show_features(
        self, picture: Tensor, landmarks: np.ndarray, draft: Draft, actor: Actor, view: View
    ) -> None:
        relighter = self._surveyor(actor.looks).relighter
        recolour = partial(relighter.mouth_in_portrait, relighter.level(view.texture, view.seen))
        for feature in features_to_keep(draft.generated, draft.moment.values):
            # The hand over the actor's mouth is not there in the portrait.
            spots = upload(atlas.layout()[feature.outline].T[:, None], self._device)
            hidden = sample(view.in_front, spots).mean().mul(3).clamp(max=1)
            show_feature(
                picture,
                feature,
                landmarks,
                self._width,
                draft.moment.plate,
                actor.landmarks,
                recolour,
                hidden,
            )

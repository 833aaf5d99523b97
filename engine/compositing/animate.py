"""Compositing a generated head back into its own portrait: `animate`.

The person is lifted off the background, which is filled in behind them and never moves.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, partial

import cv2
import numpy as np
import torch
from torch import Tensor

from ..imaging import Grid, from_pixels, ramp, resize, sample, upload
from ..models.base import Generated
from ..portrait import Portrait, as_floats, fill_in
from ..raster import box_around
from ..tracking import atlas
from ..tracking.person import person_matte
from ..tracking.topology import OUTLINE
from .features import features_to_keep, show_feature
from .moment import Actor, Mattes, Moment
from .paste import draw_face, paste
from .relight import Relighter
from .skin import stray_hair
from .source import Source, atlas_lookup
from .steady import Shading, Steadier
from .texture import Texture

REACH = 1.6
"""How far beyond the face anything moves, in face widths."""
HALO = 0.05
"""The band of background that moves with the head, so that wisps of hair are not left behind."""


@dataclass
class Draft:
    moment: Moment
    generated: Generated
    shading: Shading | None = None
    light: Tensor | None = None
    """(3, 1, 1): the log gain from the portrait's skin to the actor's."""


class Puppeteer:
    def __init__(self, portrait: Portrait, has_face: bool, resolution: float, device: torch.device) -> None:
        self._device, self._has_alpha = device, portrait.alpha is not None
        self._width = portrait.face_width if has_face else 0.0
        self._box = portrait.around_face(REACH) if has_face else portrait.whole
        self._grid = Grid.over(self._box)
        self._source = Source.within(portrait, self._box, resolution, device)
        self._matte = self._background = None
        if portrait.alpha is not None:
            self._matte = Texture(portrait.alpha[self._box], self._grid, device)
        elif has_face:
            matte, background = self._separate(portrait)
            self._matte, self._background = (
                Texture(matte, self._grid, device),
                upload(background.transpose(2, 0, 1), device),
            )
        if self._matte:
            self._matte_at_rest = self._matte.sample(self._grid.positions(device))
        if has_face:
            self._lookup, self._steadier = atlas_lookup(portrait, device), Steadier(device)
            self._outline = upload(atlas.region(OUTLINE)[None], device)
            look = as_floats(atlas.unwrap(portrait.rgb, portrait.landmarks))
            self._relighter = lru_cache(2)(
                lambda looks: Relighter(look, 1 - stray_hair(look), looks.at_rest, device)
            )

    def _separate(self, portrait: Portrait) -> tuple[np.ndarray, np.ndarray]:
        """What moves, and the background behind it."""
        small = self._grid.reduced(max(self._width / 128, 1))
        size = (self._grid.width, self._grid.height)
        person = person_matte(portrait.rgb, portrait.landmarks, small)
        distance = cv2.distanceTransform((person < 0.5).astype(np.uint8), cv2.DIST_L2, 5) / (
            HALO * self._width * small.scale
        )
        moves, hidden = np.clip(2.5 - 1.5 * distance, 0, 1), np.clip(4 - 4 * distance, 0, 1)
        colours = as_floats(portrait.colours[self._box])
        filled = fill_in(
            cv2.resize(colours, (small.width, small.height), interpolation=cv2.INTER_AREA), 1 - hidden
        )
        moves, hidden, filled = (cv2.resize(image, size) for image in (moves, hidden, filled))
        return moves, cv2.blendLinear(filled, colours, hidden, 1 - hidden)

    def draft(self, moment: Moment, generated: Generated) -> Draft:
        return (
            self._with_creases(moment, moment.actor, generated) if moment.actor else Draft(moment, generated)
        )

    def _with_creases(self, moment: Moment, actor: Actor, generated: Generated) -> Draft:
        texture = from_pixels(atlas.unwrap(moment.plate, actor.landmarks)[..., :3], self._device)
        seen = upload(atlas.visibility(actor.landmarks, *moment.plate.shape[1::-1])[None], self._device)
        relighter = self._relighter(actor.looks)
        creases = (moment.values["relight"] * relighter.creases(texture, seen)).expand_as(texture)
        face = None
        if (
            generated.landmarks is not None
            and (painting := generated.paint(view := self._face_view(generated.landmarks))) is not None
        ):
            face = sample(painting[:3], upload(atlas.spread(view.to_unit(generated.landmarks)), self._device))
        shading = Shading(torch.zeros_like(texture[:, :1, :1]), creases, torch.zeros_like(texture), face)
        return Draft(moment, generated, shading, relighter.level(texture, seen))

    def _face_view(self, landmarks: np.ndarray) -> Grid:
        low, high = np.floor(landmarks.min(0)).astype(int), np.ceil(landmarks.max(0)).astype(int) + 1
        return Grid.over((slice(low[1], high[1]), slice(low[0], high[0])), self._width / 64)

    def finish(self, window: Sequence[Draft], centre: int, output: np.ndarray) -> Mattes:
        draft = window[centre]
        (plate, values, actor, _), generated = draft.moment, draft.generated
        head, warp = draw_face(self._source, generated, self._grid, self._width, values["detail"])
        hull = torch.zeros_like(head[:1])
        if actor and draft.light is not None and generated.landmarks is not None:
            landmarks = self._grid.place(generated.landmarks)
            if box := box_around(landmarks, 0.1 * self._width, self._grid.width, self._grid.height):
                part = (slice(None), *box)
                shadings = [neighbour.shading for neighbour in window if neighbour.shading]
                steady = self._steadier(shadings, centre, values["deflicker"])
                maps = torch.cat([steady[:1].exp(), steady[3:], self._outline])
                maps = sample(maps, self._lookup.sample(warp.flow[part]))
                head[part].mul_(maps[:1]).add_(maps[1:4])
                hull[part] = maps[4:]
            recolour = partial(self._relighter(actor.looks).mouth_in_portrait, draft.light)
            for feature in features_to_keep(generated, values):
                show_feature(head, feature, landmarks, self._width, plate, actor.landmarks, recolour)

        mask = torch.ones_like(hull)
        if self._matte:
            matte = self._matte.sample(warp.flow)
            head = (
                torch.cat([head, matte])
                if self._background is None
                else torch.lerp(self._background, head, matte)
            )
            mask = ramp(torch.maximum(matte, self._matte_at_rest), 0, 0.02)
        occlusion = resize(warp.occlusion, self._grid.height, self._grid.width)
        mattes = torch.cat([mask * values["opacity"], hull, occlusion * mask])
        return paste(
            head, from_pixels(output[self._box][..., : len(head)], self._device), mattes, output, self._box
        )

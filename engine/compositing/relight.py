"""Moving the plate's light and creases onto the portrait. Everything here is an atlas of log gains."""

import numpy as np
import torch
from torch import Tensor

from ..imaging import blur, luminance, ramp, resize, upload, weighted_blur, weighted_mean
from ..tracking import atlas
from ..tracking.topology import BROWS, EYES, LIPS, OUTLINE
from .skin import bare_skin

FLOOR = 0.02
"""Added before a log, so that noise in the blacks is not taken for light."""
COARSE = 32
# Sigmas in face widths.
SIDE_LIGHT = 0.05
FRONT_LIGHT = 0.2
TINT = 0.1
CREASE = (0.008, 0.06)


def logs(image: Tensor) -> Tensor:
    return (image + FLOOR).log()


def lit(face: Tensor, log_gain: Tensor) -> Tensor:
    return (face + FLOOR) * log_gain.exp() - FLOOR


class Relighter:
    def __init__(
        self, portrait: np.ndarray, own: np.ndarray, at_rest: np.ndarray, device: torch.device
    ) -> None:
        """The portrait's atlas, the part of it that is face, and the actor's atlas at the reference frame."""
        self._portrait = logs(upload(portrait.transpose(2, 0, 1), device))
        self._skin = upload((bare_skin() * own)[None], device)
        self._at_rest = logs(luminance(upload(at_rest.transpose(2, 0, 1), device)))
        features = atlas.region(*BROWS, *EYES, LIPS, grow=0.035, soften=0.015)
        self._creasable = upload(
            (atlas.region(OUTLINE, grow=-0.09, soften=0.025) * (1 - features))[None], device
        )
        self._dulling = self._dull_highlights()
        inner = torch.from_numpy(np.flatnonzero(atlas.region(OUTLINE, grow=-0.12) > 0.5)).to(device)
        own_range, actors_range = (
            (values := image.flatten()[inner]).median() - values.quantile(0.01)
            for image in (luminance(self._portrait), self._at_rest)
        )
        self._contrast = (own_range / (actors_range + 1e-3)).clamp(1, 2.5)

    def _dull_highlights(self) -> Tensor:
        """Dark skin's highlights stand far above its tone, and would burn out when it is lit as light skin."""
        rises = [
            image - weighted_blur(image, self._skin, FRONT_LIGHT * atlas.SIZE / atlas.WIDTHS)
            for image in (luminance(self._portrait), self._at_rest)
        ]
        own, actors = ((rise * self._skin).flatten().quantile(0.995).clamp(min=0.1) for rise in rises)
        return blur(rises[0].clamp(min=0), 1) * (actors / own - 1).clamp(-0.6, 0)

    def light(self, actor: Tensor, seen: Tensor) -> Tensor:
        """(3, SIZE, SIZE), from the actor's atlas and where it shows the face.

        A face is nearly symmetric and most light is not. So what differs between left and right is taken
        closely, and the rest, which would bring the actor's own features along, only broadly.
        """
        weight = self._skin * seen
        coarse = resize(torch.cat([(logs(actor) - self._portrait) * weight, weight]), COARSE, COARSE)
        weight, pixels = coarse[3:], COARSE / atlas.WIDTHS
        change = coarse[:3] / (weight + 1e-4)
        lightness = luminance(change)
        tint = weighted_blur(change - lightness, weight, TINT * pixels)
        broad = weighted_blur(lightness, weight, FRONT_LIGHT * pixels)
        rest, paired = lightness - broad, weight * weight.flip(2)
        lopsided = blur((rest - rest.flip(2)) / 2 * paired, SIDE_LIGHT * pixels) / (
            blur(paired, SIDE_LIGHT * pixels) + 0.1
        )
        return resize(tint + broad + lopsided, atlas.SIZE, atlas.SIZE) + self._dulling

    def level(self, actor: Tensor, seen: Tensor) -> Tensor:
        """(3, 1, 1): the mean of `light` over the skin."""
        return weighted_mean(logs(actor) - self._portrait, self._skin * seen)

    def to_portrait(self, level: Tensor, mouth: Tensor) -> Tensor:
        """The reverse: the inside of the actor's mouth in the portrait's light, given `level`."""
        skin = weighted_mean(self._portrait, self._skin)
        relative = logs(mouth) - level - skin
        # Shadows take the portrait's contrast, and teeth, alike in any face, only some of its skin's tone.
        lightness = luminance(relative)
        relative += lightness.clamp(max=0) * (self._contrast - 1) + 0.4 * level * ramp(lightness, -0.5, 0)
        return (skin + relative).exp() - FLOOR

    def creases(self, actor: Tensor, seen: Tensor) -> Tensor:
        """(1, SIZE, SIZE): the lines that the actor's expression has drawn since the reference."""
        fine, broad = (sigma * atlas.SIZE / atlas.WIDTHS for sigma in CREASE)
        weight = self._creasable * seen
        change = logs(luminance(actor)) - self._at_rest
        lines = blur(change - weighted_blur(change, weight, broad), fine)
        # The dead band drops noise and tracking error, which would shimmer.
        return (lines - lines.clamp(-0.015, 0.03)).clamp_(-0.4, 0.1) * weight

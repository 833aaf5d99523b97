"""Moving the plate's light and creases onto the portrait. Maps are atlases of log gains."""

from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ...face import atlas
from ...face.skin import bare_skin
from ...face.topology import BROWS, EYES, LIPS, MOUTH, OUTLINE
from ...imaging.pixels import planes
from ...imaging.tensors import blur, luminance, ramp, resize, sample, weighted_blur, weighted_mean
from ...imaging.transfer import upload_each
from ..tone import Tone, lit, logs

COARSE = 32
# How far the portrait goes to meet the actor. All the way would cost its likeness.
HAZE_TAKEN = 0.25
LIPS_TAKEN = 0.7
RIM_TAKEN = 0.7
# Sigmas in face widths.
SIDE_LIGHT = 0.07
FRONT_LIGHT = 0.25
TINT = 0.06
CREASE = (0.006, 0.06)


class Light(NamedTuple):
    haze: Tone
    """Lifts the portrait's blacks to the plate's, before any light."""
    level: Tensor
    """(B, 3, 1, 1): the log gain of the whole face. It is not steadied, so that a flash lights it too."""
    local: Tensor
    """An atlas of log gains on top of that."""
    measured: Tensor
    """The level that the plate has, however much of it is taken."""

    def tone(self, atlas_places: Tensor) -> Tone:
        return self.haze.then(Tone.of_light(sample(self.local, atlas_places).add_(self.level)))


@cache
def _zones() -> np.ndarray:
    """(5, 1, SIZE, SIZE): the face's middle, its rim, the eyes, the lips, and the skin that can crease."""
    features = np.maximum(
        atlas.region(*EYES, LIPS, grow=0.035, soften=0.015), atlas.region(*BROWS, grow=0.015, soften=0.012)
    )
    creasable = atlas.region(OUTLINE, grow=-0.09, soften=0.025) * (1 - features)
    middle, rim = atlas.region(OUTLINE, grow=-0.12), 1 - atlas.region(OUTLINE, grow=-0.08, soften=0.055)
    eyes, lips = (
        atlas.region(*EYES, soften=0.008),
        atlas.region(LIPS, soften=0.01) * (1 - atlas.region(MOUTH)),
    )
    return np.stack([middle, rim, eyes, lips, creasable])[:, None]


class Relighter:
    def __init__(
        self,
        portrait: np.ndarray,
        known: np.ndarray,
        at_rest: np.ndarray,
        in_plate: bool,
        device: torch.device,
    ) -> None:
        """The portrait's atlas, the part of it that is face, and the actor's atlas at the reference frame."""
        self._in_plate = in_plate
        colours, actor, self._skin = upload_each(
            [*map(planes, (portrait, at_rest, bare_skin() * known))], device
        )
        self._middle, periphery, self._eyes, self._lips, self._creasable = upload_each([*_zones()], device)
        self._periphery = resize(RIM_TAKEN * periphery, COARSE, COARSE)
        self._at_rest = logs(luminance(actor))
        self._skin_colour = weighted_mean(colours, self._skin)

        own_depth, actors_depth = map(self._shadow_depth, (logs(luminance(colours)), self._at_rest))
        self._contrast = (own_depth / actors_depth).clamp(1, 2.5)
        self._haze = (HAZE_TAKEN * (1 - actors_depth.expm1() / own_depth.expm1())).clamp(0, 0.22)
        self._portrait = logs(torch.lerp(colours, self._skin_colour, self._haze))
        self._highlights = self._match_highlights(logs(actor))

    def _shadow_depth(self, lightness: Tensor) -> Tensor:
        """The log ratio of a face's darkest features to its middle tone."""
        values = lightness[self._middle > 0.5]
        return (values.quantile(0.01) - values.median()).clamp(max=-0.05)

    def _match_highlights(self, at_rest: Tensor) -> Tensor:
        """Shine and the whites of the eyes stand far above dark skin, and barely above light skin.

        Left so, they would burn out in one direction and go dull in the other. Shading that is deeper than
        the actor's is eased too.
        """
        own, actors = map(self._against_surround, (self._portrait, at_rest))
        own_shine, actors_shine = (
            (luminance(rise) * self._skin).quantile(0.995).clamp(min=0.1) for rise in (own, actors)
        )
        shine = blur(luminance(own).clamp(min=0), 1) * (actors_shine / own_shine - 1).clamp(-0.4, 0.4)
        own_shade, actors_shade = (luminance(rise).clamp(max=0) * self._creasable for rise in (own, actors))
        shine += blur(own_shade, 1) * (actors_shade.sum() / (own_shade.sum() - 1e-3) - 1).clamp(-0.2, 0)
        whites, actors_whites = map(self._eye_whites, (own, actors))
        change = weighted_mean(actors, actors_whites) - weighted_mean(own, whites)
        # An actor whose whites seem darker has only narrowed their eyes.
        lighter = luminance(change)
        change = (0.7 * (change - lighter) + lighter.clamp(min=0)).clamp(-0.8, 0.8)
        # Shine is whiter than skin, so the gain that changes the skin's hue would stain it.
        skin = shine - 0.8 * blur(own - luminance(own), 0.7)
        lips = LIPS_TAKEN * weighted_mean(actors - own, self._lips)
        return (
            torch.lerp(skin, 0.5 * shine + lips, self._lips) * (1 - self._eyes) + blur(whites, 0.7) * change
        )

    def _against_surround(self, image: Tensor) -> Tensor:
        """What `light` leaves of an atlas of logs: all that is finer than its own blurs."""
        lightness, pixels = luminance(image), atlas.SIZE / atlas.WIDTHS
        broad = weighted_blur(lightness, self._skin, FRONT_LIGHT * pixels)
        return image - broad - weighted_blur(image - lightness, self._skin, TINT * pixels)

    def _eye_whites(self, image: Tensor) -> Tensor:
        lightness = luminance(image)
        middle, top = lightness[self._eyes > 0.5].quantile(lightness.new_tensor([0.4, 0.85]))
        return ((lightness - middle) / (top - middle + 1e-3)).clamp(0, 1) * self._eyes

    def measure(self, actor: Tensor, seen: Tensor, strength: Tensor) -> Light:
        """From the actor's atlas and where it shows the face. A portrait on its own takes only creases."""
        level, local = self.level(actor, seen), self.creases(actor, seen).expand(-1, 3, -1, -1)
        taken = strength * self._in_plate
        if self._in_plate:
            local = local + self.light(actor, seen) - level
        haze = Tone(1 - taken * self._haze, taken * self._haze * self._skin_colour)
        return Light(haze, taken * level, strength * local, level)

    def level(self, actor: Tensor, seen: Tensor) -> Tensor:
        """(3, 1, 1): the light over the whole face, from the actor's atlas and where it shows the face."""
        return weighted_mean(logs(actor) - self._portrait, self._skin * seen)

    def light(self, actor: Tensor, seen: Tensor) -> Tensor:
        """(3, SIZE, SIZE): the light from place to place, `level` included.

        A face is nearly symmetric and most light is not. So what differs between left and right is taken
        closely, and the rest, which would bring the actor's own features along, only broadly until it
        nears the outline.
        """
        weight = self._skin * seen
        coarse = resize(torch.cat([(logs(actor) - self._portrait) * weight, weight], 1), COARSE, COARSE)
        weight, pixels = coarse[:, 3:], COARSE / atlas.WIDTHS
        change = coarse[:, :3] / (weight + 1e-4)
        lightness = luminance(change)
        broad = weighted_blur(lightness, weight, FRONT_LIGHT * pixels)
        rest, paired = lightness - broad, weight * weight.flip(3)
        # Shadows are more saturated than lit skin, and the new face does not have them where the actor does.
        tint = weighted_blur(change - lightness, weight * ramp(rest, -0.4, -0.1), TINT * pixels)
        close = blur(
            torch.cat([(rest - rest.flip(3)) / 2 * paired, paired, rest * weight, weight], 1),
            SIDE_LIGHT * pixels,
        )
        lopsided, whole = (close[:, ::2] / (close[:, 1::2] + 0.05)).split(1, 1)
        light = tint + broad + torch.lerp(lopsided, whole, self._periphery)
        return resize(light, atlas.SIZE, atlas.SIZE) + self._highlights

    def creases(self, actor: Tensor, seen: Tensor) -> Tensor:
        """(1, SIZE, SIZE): the lines that the actor's expression has drawn since the reference."""
        fine, broad = (sigma * atlas.SIZE / atlas.WIDTHS for sigma in CREASE)
        weight = self._creasable * seen
        change = logs(luminance(actor)) - self._at_rest
        lines = blur(change - weighted_blur(change, weight, broad), fine)
        # The dead band drops noise and tracking error, which would shimmer.
        return (lines - lines.clamp(-0.012, 0.04)).clamp_(-0.45, 0.1) * weight

    def mouth(self, light: Light, mouth: Tensor) -> Tensor:
        return (self.mouth_in_plate if self._in_plate else self.mouth_in_portrait)(light.measured, mouth)

    def mouth_in_plate(self, level: Tensor, mouth: Tensor) -> Tensor:
        """The inside of the actor's mouth, with shadows as deep as the new face's. `level` is the frame's."""
        return lit(mouth, self._against_skin(level, mouth).clamp(max=0) * (self._contrast - 1) / 2)

    def mouth_in_portrait(self, level: Tensor, mouth: Tensor) -> Tensor:
        """The same in the portrait's light. Teeth, alike in any face, take only some of its skin's tone."""
        lightness = self._against_skin(level, mouth)
        return lit(
            mouth,
            lightness.clamp(max=0) * (self._contrast - 1) - level * (1 - 0.4 * ramp(lightness, -0.5, 0)),
        )

    def _against_skin(self, level: Tensor, pixels: Tensor) -> Tensor:
        return luminance(logs(pixels) - level - logs(self._skin_colour))

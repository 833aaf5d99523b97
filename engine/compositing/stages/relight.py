"""Putting the portrait's face in the plate's light. Maps are atlases of log gains."""

from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ...face import atlas
from ...face.skin import bare_skin
from ...face.topology import EYES, LIPS, MOUTH, OUTLINE
from ...imaging.pixels import planes
from ...imaging.tensors import (
    block_means,
    blur,
    luminance,
    ramp,
    resize,
    sample,
    weighted_blur,
    weighted_mean,
)
from ...imaging.transfer import upload, upload_each
from ..retouch.teeth import teeth_colour
from ..tone import Tone, lit, logs
from .palette import apply_palette, fit_palette

COARSE = 32
# How far the portrait goes to meet the actor. All the way would cost its likeness.
HAZE_TAKEN, MOST_HAZE = 0.15, 0.22
LIPS_TAKEN, MOST_LIP_CHANGE = 0.55, 0.22
MOST_EYE_CHANGE = 1.2
RELIEF_TAKEN, RELIEF_LIMITS = 0.7, (0.75, 1.5)
SHINE_TAKEN = 0.5
# Sigmas in face widths.
SIDE_LIGHT = 0.11
FRONT_LIGHT = 0.45
TINT = 0.2
HIGHLIGHTS = 0.95
"""The quantile of the skin's lightness by which its shine is measured."""
SHADOW = (-0.4, -0.1)
"""Log gains between which a shadow becomes too deep to show the light's colour."""
IRIS_LIGHTNESS = 0.65
"""The share of the portrait's that is taken, with all of its hue. More looks like a contact lens."""
TEETH_TONE = 0.6
"""How much of a change of skin tone reaches the teeth, which are alike in any face."""
TEETH = (0.45, 0.8)
"""Between these shares of their brightness, what shows in a mouth comes to be teeth."""
BRIGHTEST_TEETH = 1.3


class Complexion(NamedTuple):
    """A face at rest, as a float32 RGB atlas."""

    colours: np.ndarray
    iris: np.ndarray
    """(3,)"""
    light: np.ndarray
    """The log gains that were taken out of `colours`."""


class Light(NamedTuple):
    haze: Tone
    """Lifts the portrait's blacks to the plate's, before any light."""
    level: Tensor
    """(B, 3, 1, 1): the log gain of the whole face. It is not steadied, so that a flash lights it too."""
    local: Tensor
    """An atlas of log gains on top of that."""
    creases: Tensor
    """A fine atlas of more. They are not steadied either, since they come and go with the lips."""
    measured: Tensor
    """The level that the plate has, however much of it is taken."""
    iris_change: Tensor
    """(B, 3, 1, 1): what gives the actor's irises the portrait's colour."""
    strength: Tensor

    def tone(self, atlas_places: Tensor) -> Tone:
        shading = resize(self.local + self.level, *self.creases.shape[2:]).add_(self.creases)
        return self.haze.then(Tone.of_light(sample(shading, atlas_places)))


@cache
def _zones() -> np.ndarray:
    """(3, 1, SIZE, SIZE): the face's middle, the eyes and the lips."""
    middle = atlas.region(OUTLINE, grow=-0.12)
    eyes, lips = (
        atlas.region(*EYES, soften=0.008),
        atlas.region(LIPS, soften=0.01) * (1 - atlas.region(MOUTH)),
    )
    return np.stack([middle, eyes, lips])[:, None]


class Relighter:
    """The light on a portrait that keeps its own. Only what it borrows from the actor is changed to suit."""

    def __init__(
        self, portrait: Complexion, known: np.ndarray, actor: Complexion, device: torch.device
    ) -> None:
        """`known` is the part of the portrait's atlas that is face. Neither face has its own light."""
        maps = portrait.colours, actor.colours, portrait.light, actor.light, bare_skin() * known
        colours, actors, self._own_light, self._actors_light, self._skin = upload_each(
            [planes(atlas.coarser(each)) for each in maps], device
        )
        self._middle, self._eyes, self._lips = upload_each([*_zones()], device)
        self._skin_colour = weighted_mean(colours, self._skin)

        own_depth, actors_depth = map(self._shadow_depth, (colours, actors))
        self._contrast = (own_depth / actors_depth).clamp(1, 2.5)
        self._haze = (HAZE_TAKEN * (1 - actors_depth.expm1() / own_depth.expm1())).clamp(0, MOST_HAZE)
        self._portrait = logs(torch.lerp(colours, self._skin_colour, self._haze))
        self._actor = logs(actors)
        self._usual_level = weighted_mean(self._actor + self._actors_light - self._portrait, self._skin)

        own_iris, actors_iris, teeth = upload_each(
            [each[:, None, None] for each in (portrait.iris, actor.iris, teeth_colour(portrait.colours))],
            device,
        )
        palette = fit_palette(atlas.coarser(portrait.colours), known, 1.0)
        self._teeth = teeth * self._skin_colour
        self._palette = None if palette is None else upload(palette[None], device)
        change = (
            torch.lerp(own_iris, self._skin_colour, self._haze) * self._eye_gain(self._actor) - actors_iris
        )
        self._iris_change = change - (1 - IRIS_LIGHTNESS) * luminance(change)

    def _shadow_depth(self, colours: Tensor) -> Tensor:
        """The log ratio of a face's darkest features to its middle tone."""
        values = logs(luminance(colours))[self._middle > 0.5]
        return (values.quantile(0.01) - values.median()).clamp(max=-0.05)

    def _eye_gain(self, actor: Tensor) -> Tensor:
        """The light on the actor's eyes against the portrait's, from their whites, which all people share."""
        own, actors = (weighted_mean(image, self._eye_whites(image)) for image in (self._portrait, actor))
        return (actors - own).exp()

    def _eye_whites(self, image: Tensor) -> Tensor:
        lightness = luminance(image)
        middle, top = lightness[self._eyes > 0.5].quantile(lightness.new_tensor([0.4, 0.85]))
        return ((lightness - middle) / (top - middle + 1e-3)).clamp(0, 1) * self._eyes

    def measure(
        self,
        actor: Tensor,
        shown: Tensor | None,
        seen: Tensor,
        creases: Tensor,
        taken: Tensor,
        strength: Tensor,
    ) -> Light:
        """The light in the actor's atlas, where it is `seen`, less its `creases`. Those `taken` go on.

        `shown` is the atlas of the new face in this pose, if that is not the portrait's.
        """
        own = (
            self._portrait
            if shown is None
            else logs(torch.lerp(shown, self._skin_colour, self._haze).clamp_(min=0))
        )
        weight, change = self._skin * seen, logs(actor).sub_(own)
        level = weighted_mean(change, weight)
        share, local = self._taken(change, weight, level, creases, strength)
        haze = Tone(1 - share * self._haze, share * self._haze * self._skin_colour)
        iris_change = self._iris_change * (level - self._usual_level).exp()
        return Light(haze, share * level, local, taken, level, iris_change, strength)

    def mouth(self, light: Light, mouth: Tensor) -> Tensor:
        """The inside of the actor's mouth in the new face's light, with shadows as deep as that face's."""
        lightness, deeper = self._mouth_shadows(light, mouth)
        mouth = lit(mouth, deeper - light.measured * (1 - (1 - TEETH_TONE) * ramp(lightness, -0.5, 0)))
        # Teeth are no brighter than the portrait's would be, and take their tint.
        brightness = luminance(mouth) / luminance(self._teeth)
        suited = torch.lerp(mouth, brightness * self._teeth, ramp(brightness, *TEETH))
        suited /= (1 + (brightness / BRIGHTEST_TEETH) ** 4) ** 0.25
        return mouth.lerp_(
            suited if self._palette is None else apply_palette(suited, self._palette), light.strength
        )

    def _mouth_shadows(self, light: Light, mouth: Tensor) -> tuple[Tensor, Tensor]:
        """The mouth's log lightness against the skin's, and the gain that would deepen its shadows."""
        lightness = luminance(logs(mouth) - (light.measured + logs(self._skin_colour)))
        return lightness, lightness.clamp(max=0) * (self._contrast - 1)

    def _taken(
        self, change: Tensor, weight: Tensor, level: Tensor, creases: Tensor, strength: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The share of the plate's level that the face takes, and the `Light.local` on top of it."""
        return torch.zeros_like(strength), torch.zeros_like(change)


class PlateRelighter(Relighter):
    """The light on a portrait that takes the plate's."""

    def mouth(self, light: Light, mouth: Tensor) -> Tensor:
        return lit(mouth, self._mouth_shadows(light, mouth)[1] / 2)

    def _taken(
        self, change: Tensor, weight: Tensor, level: Tensor, creases: Tensor, strength: Tensor
    ) -> tuple[Tensor, Tensor]:
        unexplained = change - self._actors_light - block_means(creases, atlas.SIZE)
        plates = self._light(unexplained, weight) + self._actors_light + self._features - level
        return strength, torch.lerp(self._own_light, plates, strength)

    @cached_property
    def _features(self) -> Tensor:
        """Lips and the whites of the eyes stand far above dark skin, and barely above light skin."""
        own, actors = map(self._against_surround, (self._portrait, self._actor))
        whites = self._eye_whites(own)
        change = weighted_mean(actors, self._eye_whites(actors)) - weighted_mean(own, whites)
        hue, lips_change = blur(own - luminance(own), 0.7), weighted_mean(actors - own, self._lips)
        lips = LIPS_TAKEN * (weighted_mean(actors - luminance(actors), self._lips) - hue)
        lips += (LIPS_TAKEN * luminance(lips_change)).clamp(-MOST_LIP_CHANGE, MOST_LIP_CHANGE)
        own_relief, actors_relief = (
            weighted_mean(luminance(each).abs(), self._middle) for each in (own, actors)
        )
        deepening = ((actors_relief / own_relief) ** RELIEF_TAKEN).clamp(*RELIEF_LIMITS) - 1
        skin = deepening * blur(luminance(own), 0.5)
        skin -= SHINE_TAKEN * self._excess_shine(luminance(own) + skin, luminance(actors))
        eyes = blur(whites, 0.7) * change.clamp(-MOST_EYE_CHANGE, MOST_EYE_CHANGE)
        return torch.lerp(skin, lips, self._lips) * (1 - self._eyes) + eyes

    def _excess_shine(self, own: Tensor, actors: Tensor) -> Tensor:
        """What the portrait's highlights have over the actor's. Dark skin's would burn out in a pale tone."""
        own_shine, actors_shine = (each[self._skin > 0.5].quantile(HIGHLIGHTS) for each in (own, actors))
        return blur(own.clamp(min=0), 0.5) * (1 - actors_shine / own_shine.clamp(min=1e-3)).clamp(0, 1)

    def _against_surround(self, image: Tensor) -> Tensor:
        """What `_light` leaves of an atlas of logs: all that is finer than its own blurs."""
        lightness, pixels = luminance(image), atlas.SIZE / atlas.WIDTHS
        broad = weighted_blur(lightness, self._skin, FRONT_LIGHT * pixels)
        return image - broad - weighted_blur(image - lightness, self._skin, TINT * pixels)

    def _light(self, change: Tensor, weight: Tensor) -> Tensor:
        """The light in a difference between the two faces.

        A face is nearly symmetric and most light is not. So what differs between left and right is taken
        closely, and the rest, which would bring the actor's own features along, only broadly.
        """
        coarse = block_means(torch.cat([change * weight, weight], 1), COARSE)
        weight, pixels = coarse[:, 3:], COARSE / atlas.WIDTHS
        change = coarse[:, :3] / (weight + 1e-4)
        lightness = luminance(change)
        broad = weighted_blur(lightness, weight, FRONT_LIGHT * pixels)
        rest, paired = lightness - broad, weight * weight.flip(3)
        # Shadows are more saturated than lit skin, and the new face does not have them where the actor does.
        tint = weighted_blur(change - lightness, weight * ramp(rest, *SHADOW), TINT * pixels)
        lopsided, support = blur(
            torch.cat([(rest - rest.flip(3)) / 2 * paired, paired], 1), SIDE_LIGHT * pixels
        ).split(1, 1)
        return resize(tint + broad + lopsided / (support + 0.05), atlas.SIZE, atlas.SIZE)

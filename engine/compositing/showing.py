"""The second step: showing a portrait's person as they perform. Planes are (C, H, W) float32."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..face import atlas
from ..face.brows import frown
from ..face.iris import iris_colour
from ..face.pose import shape_of
from ..imaging.grid import Box
from ..imaging.pixels import planes
from ..imaging.tensors import sample
from ..models.interface import Generated
from .inputs import ActorAtlas, Directed
from .portrait.at_rest import own_shading
from .portrait.source import Warp
from .portrait.view import View
from .region import DRAFT_SIZE, Region
from .stages.creases import Creases, fine_lightness
from .stages.deflicker import deflicker, refinement
from .stages.features import Cutout, cutouts, own_eyeballs
from .stages.foreground import Foreground, actor_view
from .stages.relight import Complexion, Light, Relighter
from .tone import BLACK, Tone

WARP_WIDTH = 224
"""Samples across the face at which the finish works out its motion and tone, before they are enlarged."""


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
    shares: Array
    """(2, 1, 1): `Shares`."""
    unwrapping: Array
    """(2, SIZE, SIZE): where each atlas pixel of the new face is on the draft's grid."""


class PersonPlanes[Array: (np.ndarray, Tensor)](NamedTuple):
    """What it takes to draw the person at the output's resolution."""

    warp: Warp[Array]
    eyeballs: list[tuple[Box, Array]]
    cutouts: list[Cutout[Array]]


class Lighting(NamedTuple):
    """What a draft finds of the actor, and gives the new face."""

    light: Light
    relighter: Relighter
    in_front: Tensor
    """An atlas of what covers the actor."""
    unlit: Tensor
    """The new face on the draft's grid."""
    atlas_places: Tensor
    unwrapping: Tensor
    """From that grid to the atlas, and back."""


class Person:
    """A portrait's person. They give their own pixels, and take the actor's creases, light and teeth."""

    def __init__(self, view: View, uses_refiner: bool, device: torch.device) -> None:
        self._view, self._source, self._uses_refiner, self.device = view, view.source, uses_refiner, device
        self._scene_stages = lru_cache(4)(self._set_up)

    def draft_planes(
        self, directed: Directed, generated: Generated, region: Region
    ) -> tuple[Warp[np.ndarray], ActorPlanes[np.ndarray] | None]:
        view, actor = region.view.resized(*DRAFT_SIZE), directed.actor
        warp = self._source.warp(generated, view)
        if actor is None or generated.landmarks is None:
            return warp, None
        fine, seen, evidence = actor_view(directed.plate, directed.holdout, actor)
        return warp, ActorPlanes(
            planes(atlas.coarser(fine)),
            fine_lightness(fine),
            seen[None],
            evidence[None],
            np.full((1, 1, 1), frown(shape_of(actor.smoothed))),
            (directed.directing.creases if directed.directing else np.zeros(3)).reshape(3, 1, 1),
            np.reshape(generated.shares, (2, 1, 1)),
            atlas.spread(view.to_unit(generated.landmarks)),
        )

    def finish_planes(
        self, directed: Directed, generated: Generated, region: Region
    ) -> PersonPlanes[np.ndarray]:
        likeness = self._view.likeness
        return PersonPlanes(
            self._source.warp(generated, region.view.reduced(max(region.width / WARP_WIDTH, 1))),
            list(own_eyeballs(generated, region, likeness.eyeballs)) if likeness else [],
            list(cutouts(directed, generated, region)),
        )

    def draft(
        self,
        warp: Warp[Tensor],
        actor: ActorPlanes[Tensor] | None,
        values: Mapping[str, Tensor],
        frames: Sequence[Directed],
    ) -> tuple[Tensor, Lighting | None]:
        """The lit faces of a batch from one scene, on the draft's grid. Only a face is lit."""
        places = self._source.places(warp, *DRAFT_SIZE)
        face = self._source.draw(warp, places, self._view.draft_spacing)
        if actor is None or frames[0].actor is None:
            return face, None
        foreground, creases, relighter = self._scene_stages(frames[0].actor.atlas)
        own_share, actors_share = actor.shares.split(1, 1)
        in_front = values["keep_occluders"] * foreground.find(actor.colours, actor.seen, actor.evidence)
        seen = actor.seen * (1 - in_front)
        lines = creases.measure(actor.lightness, seen, actors_share, actor.frown)
        taken = creases.on_portrait(lines, values["relight"] * values["expression"].clamp(max=1), own_share)
        if any(frame.directing for frame in frames):
            taken += creases.drawn(actor.keyed_creases)
        light = relighter.measure(actor.colours, seen, lines, taken, values["relight"])
        atlas_places = self._source.atlas_places(places)
        lighting = Lighting(light, relighter, in_front, face, atlas_places, actor.unwrapping)
        return light.tone(atlas_places)(face), lighting

    def draw(
        self, planes: PersonPlanes[Tensor], size: Sequence[int], spacing: float, detail: float, blur: float
    ) -> Tensor:
        """(1, 3, *size), as yet unlit. The last three are as `Source.draw` takes them."""
        face = self._source.draw(planes.warp, self._source.places(planes.warp, *size), spacing, detail, blur)
        for box, eyeball in planes.eyeballs:
            face[..., *box].lerp_(*eyeball.split(3, 1))
        return face

    def atlas_places(self, warp: Warp[Tensor]) -> Tensor:
        return self._source.atlas_places(self._source.places(warp, *warp.offsets.shape[2:]))

    def steady_light(self, window: Sequence[Lighting], centre: int, strength: float, places: Tensor) -> Tone:
        """The light of frame `centre` at these atlas `places`, steadied over its neighbours."""
        light = window[centre].light
        change = deflicker([other.light.local for other in window], centre, strength)
        if self._uses_refiner:
            change += strength * refinement(
                [sample(other.unlit, other.unwrapping) for other in window], centre
            )
        return light._replace(local=light.local + change).tone(places)

    def _set_up(self, actor: ActorAtlas) -> tuple[Foreground, Creases, Relighter]:
        own, usual, device = self._view.likeness, actor.usual, self.device
        assert own, "an actor is given only to a face"
        shading = own_shading(usual, actor.shapes)
        at_rest = (usual + BLACK) * np.exp(-shading.expression - shading.light) - BLACK
        actors = Complexion(at_rest.clip(0), iris_colour(usual), shading.light)
        return (
            Foreground(atlas.coarser(usual), device),
            own.creases(usual, shading, own.complexion.colours, own.shading, device),
            own.relighter(own.complexion, own.known, actors, device),
        )

"""The second step: showing a portrait's person as they perform. Planes are (C, H, W) float32."""

from collections.abc import Mapping, Sequence
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..face import atlas
from ..face.brows import frown
from ..face.evidence import acting, evident_moves
from ..face.head import head_model
from ..face.iris import iris_colour
from ..imaging.geometry import smoothstep
from ..imaging.grid import Box, Grid
from ..imaging.pixels import planes
from ..imaging.tensors import ramp, resize, sample, weighted_mean
from ..models.interface import Generated
from ..tracking.parser.skin import parser_input
from .inputs import ActorAtlas, Directed
from .portrait.at_rest import own_shading
from .portrait.skin import OnHead
from .portrait.source import Warp
from .portrait.view import View
from .region import DRAFT_SIZE, Region
from .stages.creases import Creases, fine_lightness, unforeshortened
from .stages.deflicker import deflicker, refinement
from .stages.features import Cutout, cutouts, own_eyeballs
from .stages.foreground import Foreground, actor_view
from .stages.relight import Complexion, Light, Relighter
from .stages.skin_matte import ParsedPlate, feature_prior
from .tone import BLACK, Tone, lit

FEATURE_MARGIN = 0.04
"""In skin coordinates: the soft edge of an eye or a mouth."""
SHADOWED = (0.04, 0.15)
"""Between these mean depths of a cast shadow, as log gains, the actor's creases are lost in it."""
WHITE, BLOWN_OUT = 0.95, (0.15, 0.35)
"""Likewise for the share of their skin that a flash has made white."""
HARSH_LIGHT_DOUBT = 8.0
"""Taken then from the logits of something in front, since the occluder network takes either for a thing."""


class Drawing[Array: (np.ndarray, Tensor)](NamedTuple):
    """Where the person's pixels come from, over a rectangle: from the portrait, from their head, or both."""

    warp: Warp[Array] | None
    head: OnHead[Array] | None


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
    frontality: Array
    """(1, 1, 1): 0 for a head that is too far round to be compared with its usual atlas."""
    creases_seen: Array
    """0 where a turn has foreshortened the skin, whose edge would pass for a crease."""
    keyed_creases: Array
    """(3, 1, 1)"""
    shares: Array
    """(2, 1, 1): `Shares`."""
    unwrapping: Array
    """(2, SIZE, SIZE): where each atlas pixel of the new face is on the draft's grid."""
    for_parser: tuple[Array, Array, Array] | None
    """In a shot: the parser's crop, its `feature_prior`, and where each atlas pixel is in it."""


class PersonPlanes[Array: (np.ndarray, Tensor)](NamedTuple):
    """What it takes to draw the person at the output's resolution."""

    drawing: Drawing[Array]
    viewpoints: list[int]
    """Those of their head that have any weight."""
    eyeballs: list[tuple[Box, Array]]
    cutouts: list[Cutout[Array]]


class Lighting(NamedTuple):
    """What a draft finds of the actor, and gives the new face."""

    light: Light
    relighter: Relighter
    in_front: Tensor
    """An atlas of what covers the actor."""
    parsed: ParsedPlate | None
    known: Tensor | None
    """On the draft's grid: 0 where the person's skin is only filled in."""
    unlit: Tensor
    """The new face on the draft's grid."""
    atlas_places: Tensor
    unwrapping: Tensor
    """From that grid to the atlas, and back."""


class Person:
    """A portrait's person. They give their own pixels, and take the actor's creases, light and teeth."""

    def __init__(self, view: View, uses_refiner: bool, device: torch.device) -> None:
        self._view, self._skin, self._uses_refiner, self.device = view, view.skin, uses_refiner, device
        self._scene_stages = lru_cache(4)(self._set_up)

    def draft_planes(
        self, directed: Directed, generated: Generated, region: Region
    ) -> tuple[Drawing[np.ndarray], ActorPlanes[np.ndarray] | None]:
        view, actor = region.view.resized(*DRAFT_SIZE), directed.actor
        drawing = self._drawing(generated, view)
        if actor is None or generated.landmarks is None:
            return drawing, None
        fine, seen, evidence = actor_view(directed.plate, directed.holdout, actor)
        for_parser = None
        if self._skin:
            square, crop = parser_input(directed.plate, actor.landmarks)
            in_crop = crop.inverse()(actor.landmarks)
            for_parser = planes(square), feature_prior(in_crop), atlas.spread(in_crop)
        return drawing, ActorPlanes(
            planes(atlas.coarser(fine)),
            fine_lightness(fine),
            seen[None],
            evidence[None],
            np.full((1, 1, 1), frown(actor.smoothed)),
            np.full((1, 1, 1), actor.frontality),
            unforeshortened(actor.smoothed),
            (directed.directing.creases if directed.directing else np.zeros(3)).reshape(3, 1, 1),
            np.reshape(generated.shares, (2, 1, 1)),
            atlas.spread(view.to_unit(generated.landmarks)),
            for_parser,
        )

    def finish_planes(
        self, directed: Directed, generated: Generated, region: Region
    ) -> PersonPlanes[np.ndarray]:
        drawing, likeness = self._drawing(generated, region.coarse_view), self._view.likeness
        in_sight = partial(_in_sight, drawing.head, region)
        return PersonPlanes(
            drawing,
            np.flatnonzero(drawing.head.weights).tolist() if drawing.head else [],
            list(own_eyeballs(generated, region, likeness.eyeballs, in_sight)) if likeness else [],
            list(cutouts(directed, generated, region, in_sight)),
        )

    def draft(
        self,
        drawing: Drawing[Tensor],
        viewpoints: Sequence[int],
        actor: ActorPlanes[Tensor] | None,
        values: Mapping[str, Tensor],
        frames: Sequence[Directed],
    ) -> tuple[Tensor, Lighting | None]:
        """The lit faces of a batch from one scene, on the draft's grid. Only a face is lit."""
        face = self._draw(drawing, viewpoints, DRAFT_SIZE, self._view.draft_spacing)
        if actor is None or frames[0].actor is None:
            return face, None
        foreground, creases, relighter = self._scene_stages(frames[0].actor.atlas)
        own_share, actors_share = actor.shares.split(1, 1)
        colours, seen, comparable, parsed, skin = actor.colours, actor.seen, actor.frontality, None, None
        evidence = actor.evidence
        if actor.for_parser:
            crops, features, in_crop = actor.for_parser
            parsed = ParsedPlate.of(crops, features)
            skin, shadow = sample(parsed.logits - features, in_crop), sample(parsed.shadow, in_crop)
            colours, seen = lit(colours, -shadow), seen * parsed.bare(in_crop)
            clipped = weighted_mean((actor.colours.amin(1, keepdim=True) > WHITE).float(), seen)
            harsh = torch.maximum(ramp(-weighted_mean(shadow, seen), *SHADOWED), ramp(clipped, *BLOWN_OUT))
            comparable, evidence = comparable * (1 - harsh), evidence - HARSH_LIGHT_DOUBT * harsh
        found = foreground.find(actor.colours, actor.seen * comparable, evidence, skin)
        in_front = values["keep_occluders"] * found
        seen = seen * (1 - in_front)
        lines = creases.measure(actor.lightness, seen, actors_share, actor.frown)
        lines *= resize(comparable * actor.creases_seen, *lines.shape[2:])
        taken = creases.on_portrait(lines, values["relight"] * values["expression"].clamp(max=1), own_share)
        if any(frame.directing for frame in frames):
            taken += creases.drawn(actor.keyed_creases)
        # A network's own picture may flicker, and that is not the plate's light.
        shown = sample(face, actor.unwrapping) if drawing.warp is None else None
        light = relighter.measure(colours, shown, seen, lines, taken, values["relight"])
        atlas_places = self.atlas_places(drawing)
        known = self._skin.known(drawing.head.places) if self._skin and drawing.head else None
        lighting = Lighting(light, relighter, in_front, parsed, known, face, atlas_places, actor.unwrapping)
        return light.tone(atlas_places)(face), lighting

    def draw(
        self, planes: PersonPlanes[Tensor], size: Sequence[int], spacing: float, detail: float, blur: float
    ) -> Tensor:
        """(1, 3, *size), as yet unlit. The last three are as `Source.draw` takes them."""
        return self._draw(planes.drawing, planes.viewpoints, size, spacing, detail, blur)

    def atlas_places(self, drawing: Drawing[Tensor]) -> Tensor:
        warp, head = drawing
        by_head = self._skin.atlas_places(head.places) if self._skin and head else None
        if warp is None:
            assert by_head is not None
            return by_head
        source = self._view.source
        by_warp = source.atlas_places(source.places(warp, *warp.offsets.shape[2:]))
        return by_warp.lerp_(by_head, head.share) if head and by_head is not None else by_warp

    def steady_light(self, window: Sequence[Lighting], centre: int, strength: float, places: Tensor) -> Tone:
        """The light of frame `centre` at these atlas `places`, steadied over its neighbours."""
        light = window[centre].light
        change = deflicker([other.light.local for other in window], centre, strength)
        if self._uses_refiner:
            change += strength * refinement(
                [sample(other.unlit, other.unwrapping) for other in window], centre
            )
        return light._replace(local=light.local + change).tone(places)

    def _drawing(self, generated: Generated, grid: Grid) -> Drawing[np.ndarray]:
        head = None
        if self._skin and generated.head is not None:
            head = self._skin.on_head(generated.head, generated.head_share, grid)
        is_all_head = head and generated.image is None
        return Drawing(None if is_all_head else self._view.source.warp(generated, grid), head)

    def _draw(
        self,
        drawing: Drawing[Tensor],
        viewpoints: Sequence[int],
        size: Sequence[int],
        spacing: float,
        detail: float = 0.0,
        blur: float = 0.0,
    ) -> Tensor:
        (warp, head), by_head = drawing, None
        if self._skin and head:
            by_head = self._skin.draw(head, viewpoints, size, spacing, blur)
        if warp is None:
            assert by_head is not None
            return by_head
        source = self._view.source
        by_warp = source.draw(warp, source.places(warp, *size), spacing, detail, blur)
        return by_warp.lerp_(by_head, head.share) if head and by_head is not None else by_warp

    def _set_up(self, actor: ActorAtlas) -> tuple[Foreground, Creases, Relighter]:
        own, usual, device = self._view.likeness, actor.usual, self.device
        assert own, "an actor is given only to a face"
        shading = own_shading(usual, evident_moves(actor.faces, is_one_scene=True).mean(0))
        at_rest = (usual + BLACK) * np.exp(-shading.expression - shading.light) - BLACK
        actors = Complexion(at_rest.clip(0), iris_colour(usual), shading.light)
        acted = float(acting(actor.faces).mean())
        return (
            Foreground(usual, device),
            own.creases(usual, shading, own.complexion.colours, own.shading, acted, device),
            own.relighter(own.complexion, own.known, actors, device),
        )


def occlusion_of(drawing: Drawing[Tensor]) -> Tensor:
    """A model's. The head has something to give everywhere."""
    warp, head = drawing
    if warp is None:
        assert head
        return torch.ones_like(head.shade)
    return warp.occlusion + head.share if head else warp.occlusion


def _in_sight(
    head: OnHead[np.ndarray] | None, region: Region, feature: np.ndarray, box: Box
) -> np.ndarray | float:
    """Over a box of the region: 0 where another part of the head hides the `feature`."""
    if head is None:
        return 1.0
    places = Grid.over(box).resample(
        head.places.transpose(1, 2, 0), region.coarse_grid.matrix @ np.linalg.inv(region.grid.matrix)
    )
    outline = head_model().layout[feature]
    reach = np.ptp(outline, axis=0) / 2 + FEATURE_MARGIN
    return smoothstep(np.hypot(*np.moveaxis((places - outline.mean(0)) / reach, 2, 0)), 1.4, 1).astype(
        np.float32
    )

"""The compositing chain, for every mode.

A *draft* settles what is smooth, for a batch of frames on a small grid: the light, the masks, the colour and
the Poisson membrane. The *finish* steadies those over a frame's neighbours, and alone touches the output's
own resolution. `planes` holds the NumPy work that comes before both.
"""

from collections.abc import Sequence
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..core.spec.job import Face
from ..core.spec.modes import Mode
from ..imaging.tensors import resize, sample
from ..imaging.transfer import upload_batch, upload_each, upload_pixels
from .inputs import FrameInputs, Mattes
from .planes import DRAFT_SIZE, BlendPlanes, DraftPlanes, FinishPlanes, draft_planes, finish_planes
from .portrait.prepared import PreparedPortrait
from .region import Region, plate_region, portrait_region
from .retouch.stage import Patch, Retoucher
from .scene import scene_stages
from .stages import grain
from .stages.alpha_blending import Blended, alpha_blend, store
from .stages.colour_correction import colour_correction
from .stages.deflicker import deflicker, refinement
from .stages.features import show_cutout
from .stages.occlusion_mask import combined_mask, occlusion_mask
from .stages.palette import for_blending
from .stages.poisson_blending import poisson_correction, rim_colours
from .stages.relight import Light
from .tone import Tone

REVISION = 6
"""Raise it with any change to the picture, so that finished frames are made again."""


class Prepared(NamedTuple):
    inputs: FrameInputs
    """Without the plate, which need not wait in memory while this frame serves its neighbours."""
    region: Region
    edge_width: float
    """The plate's, as `grain.edge_width` gives it."""
    draft: DraftPlanes[np.ndarray]
    finish: FinishPlanes[np.ndarray] | None = None
    """None on a frame that is only a neighbour."""
    patch: Patch | None = None
    """The actor as directed, to go under the new face. A jaw that opens takes the plate's chin with it."""
    person_warp: np.ndarray | None = None
    """For all that moves of a portrait that is the output."""


class Blend(NamedTuple):
    """On the draft's grid."""

    mask: Tensor
    guides: Tensor
    """The hull and the occlusion."""
    colour: Tone
    membrane: Tensor
    atlas_places: Tensor | None


class Draft(NamedTuple):
    """One frame's share of a batch. What only a face has, or only a plate, may be None."""

    frame: Prepared
    light: Light | None
    in_front: Tensor | None
    blend: Blend | None
    unwrapped: Tensor | None
    """The membrane and then the generated face, as atlases, to compare with the neighbours'."""


class Compositor:
    """One portrait on one actor."""

    def __init__(self, face: Face, mode: Mode, portrait: PreparedPortrait, device: torch.device) -> None:
        self._face, self._mode, self._portrait, self.device = face, mode, portrait, device
        self._source = portrait.source
        self._scene = lru_cache(4)(partial(scene_stages, portrait, in_plate=mode.in_plate, device=device))
        self._retouch = Retoucher(mode)

    def prepare(self, inputs: FrameInputs, is_output: bool) -> Prepared | None:
        """All that needs no device. None if the face is off the picture."""
        person, by_landmarks = self._portrait.person, self._face.option("hull") == "landmarks"
        region = portrait_region(inputs, person.region) if person else plate_region(inputs, by_landmarks)
        if region is None:
            return None
        edges = (
            grain.edge_width(inputs.plate, inputs.actor.landmarks) if inputs.actor and region.hull else 0.0
        )
        inputs, captions, patch = self._retouch(inputs, is_output)
        draft = draft_planes(inputs, region, self._source)
        prepared = Prepared(inputs._replace(plate=np.empty(0)), region, edges, draft)
        if not is_output:
            return prepared
        finish = finish_planes(inputs, region, self._source, self._portrait.eyeballs, draft.actor, captions)
        if person:
            return prepared._replace(finish=finish, person_warp=person.warp(inputs.generated))
        return prepared._replace(finish=finish, patch=patch)

    def draft(self, frames: Sequence[Prepared]) -> list[Draft]:
        """The frames are of one scene."""
        # Torch convolves a lone image in another way, whose rounding would set a chunk apart from the whole.
        planes = [frame.draft for frame in frames] * (2 if len(frames) == 1 else 1)
        batch: DraftPlanes[Tensor] = upload_batch(planes, self.device)
        values, actor = batch.values, frames[0].inputs.actor
        light = in_front = atlas_places = blend = unwrapped = None

        places = self._source.places(batch.warp, *DRAFT_SIZE)
        face = generated = self._source.draw(batch.warp, places, self._portrait.draft_spacing)
        if actor and batch.actor:
            foreground, creases, relighter = self._scene(actor.atlas)
            colours, lightness, seen, evidence, frown, keyed = batch.actor
            in_front = values["keep_occluders"] * foreground.find(colours, seen, evidence)
            seen = seen * (1 - in_front)
            lines = creases.measure(lightness, seen, batch.shares.actor, frown)
            taken = creases.on_portrait(
                lines, values["relight"] * values["expression"].clamp(max=1), batch.shares.portrait
            )
            if any(frame.inputs.directing for frame in frames):
                taken += creases.drawn(keyed)
            light = relighter.measure(colours, seen, lines, taken, values["relight"])
            atlas_places = self._source.atlas_places(places)
            face = light.tone(atlas_places)(face)
        if batch.blend:
            blend = self._blend(face, batch.blend, batch.warp.occlusion, in_front, atlas_places, values)
        if batch.unwrapping is not None:
            membrane = blend.membrane if blend else torch.zeros_like(face)
            unwrapped = sample(torch.cat([membrane, generated], 1), batch.unwrapping)
        results = light, in_front, blend, unwrapped
        return [Draft(frame, *_row(results, index)) for index, frame in enumerate(frames)]

    def _blend(
        self,
        face: Tensor,
        planes: BlendPlanes[Tensor],
        occlusion: Tensor,
        in_front: Tensor | None,
        atlas_places: Tensor | None,
        values: dict[str, Tensor],
    ) -> Blend:
        visible = occlusion_mask(occlusion, values["occlusion_threshold"], planes.occlusion_sigma)
        mask = combined_mask(planes.hull, visible, planes.mask_sigma)
        uncovered = torch.ones_like(mask)
        if in_front is not None and planes.actor_places is not None:
            uncovered -= sample(in_front, planes.actor_places)
        clear = uncovered * planes.clear

        strength = values["color_match"] * self._mode.corrects_colour
        colour = colour_correction(face, planes.plate, mask * clear, strength, planes.pixel_area)
        face = colour(face)
        rim = rim_colours(face, planes.plate, clear, values["relight"])
        membrane = values["poisson"] * poisson_correction(face, rim, mask, planes.pixel_area)
        guides = torch.cat([planes.hull, visible * clear], 1)
        return Blend(mask * uncovered, guides, colour, membrane, atlas_places)

    def finish(
        self, windows: Sequence[tuple[Sequence[Draft], int]], outputs: Sequence[np.ndarray]
    ) -> list[list[Mattes]]:
        """Paint into each output the draft at that index of its consecutive ones."""
        frames = [window[centre].frame for window, centre in windows]
        if person := self._portrait.person:
            warps = [frame.person_warp for frame in frames if frame.person_warp is not None]
            canvases = [*map(person.moved, warps)]
            faces = self._paint(windows, canvases)
            opacities = [frame.inputs.values["opacity"] for frame in frames]
            return [
                [mattes]
                for mattes in map(person.paste, canvases, warps, faces, opacities, outputs, strict=True)
            ]
        under_face = [
            [frame.patch.paste(output, frame.inputs.values["opacity"])] if frame.patch else []
            for frame, output in zip(frames, outputs, strict=True)
        ]
        faces = self._paint(windows, outputs)
        return [[*before, face] for before, face in zip(under_face, faces, strict=True)]

    def _paint(
        self, windows: Sequence[tuple[Sequence[Draft], int]], pictures: Sequence[np.ndarray]
    ) -> list[Mattes]:
        frames = [window[centre].frame for window, centre in windows]
        boxes = [frame.region.box for frame in frames]
        planes = upload_each([frame.finish for frame in frames], self.device)
        patches = [picture[box] for picture, box in zip(pictures, boxes, strict=True)]
        blended = [
            self._finish(*window, own, under, pictures[0].dtype)
            for window, own, under in zip(windows, planes, upload_pixels(patches, self.device), strict=True)
        ]
        return store(blended, pictures, boxes)

    def _finish(
        self,
        window: Sequence[Draft],
        centre: int,
        planes: FinishPlanes[Tensor],
        under: Tensor,
        depth: np.dtype,
    ) -> Blended:
        draft, size = window[centre], under.shape[2:]
        values, actor = draft.frame.inputs.values, draft.frame.inputs.actor
        places, coarse_places = (
            self._source.places(planes.warp, *each) for each in (size, planes.warp.offsets.shape[2:])
        )
        atlas_places = self._source.atlas_places(coarse_places) if actor else None

        softening, streak = self._softness(window, centre)
        spacing = draft.frame.inputs.generated.spacing / draft.frame.region.view.scale
        face = self._source.draw(planes.warp, places, spacing, values["detail"], softening)
        for box, eyeball in planes.eyeballs:
            face[..., *box].lerp_(*eyeball.split(3, 1))

        if tone := self._steady_tone(window, centre, atlas_places):
            tone.enlarged_onto(face)
        if draft.blend:
            face = grain.motion_blur(face, streak)
            grain.add_plate_grain(face, under, values["grain"])
        if actor and draft.light and draft.in_front is not None:
            relighter = self._scene(actor.atlas).relighter
            for cutout in planes.cutouts:
                show_cutout(face, cutout, relighter, draft.light, None if draft.blend else draft.in_front)

        if draft.blend:
            mask, guides = draft.blend.mask * values["opacity"], draft.blend.guides
        else:
            assert planes.cover is not None
            mask = planes.cover
            guides = torch.zeros_like(mask) if atlas_places is None else self._portrait.hull(atlas_places)
        mask = resize(mask, *size)
        if planes.holdout is not None:
            mask *= 1 - planes.holdout
        if planes.palette is not None:
            face = for_blending(face, under, mask, planes.palette)
        return alpha_blend(face, under, mask, guides, depth)

    def _softness(self, window: Sequence[Draft], centre: int) -> tuple[float, complex]:
        """As `grain.softness` gives it, for the plate's edges over the window."""
        inputs, region = window[centre].frame.inputs, window[centre].frame.region
        if not (inputs.actor and region.hull):
            return 0.0, 0j
        edges = float(np.mean([neighbour.frame.edge_width for neighbour in window]))
        own = self._portrait.edge_width * region.width
        return grain.softness(own, edges, inputs.actor.velocity, inputs.values["grain"])

    def _steady_tone(self, window: Sequence[Draft], centre: int, atlas_places: Tensor | None) -> Tone | None:
        """The light, then colour correction, then the membrane."""
        draft, tone = window[centre], None
        strength = draft.frame.inputs.values["deflicker"]
        unwrapped = [neighbour.unwrapped for neighbour in window if neighbour.unwrapped is not None]
        if draft.light and atlas_places is not None:
            change = deflicker([other.light.local for other in window if other.light], centre, strength)
            if self._face.option("refiner") and draft.frame.inputs.generated.image:
                change += strength * refinement([other[:, 3:] for other in unwrapped], centre)
            tone = draft.light._replace(local=draft.light.local + change).tone(atlas_places)
        if draft.blend is None:
            return tone
        _, _, colour, membrane, places = draft.blend
        if tone is None or places is None:
            return Tone(colour.gain.expand_as(membrane), colour.offset + membrane)
        change = sample(deflicker([other[:, :3] for other in unwrapped], centre, strength), places)
        offset = resize(change.add_(membrane).add_(colour.offset), *tone.gain.shape[2:])
        return tone.then(Tone(colour.gain, offset))


def _row(batch: Any, index: int) -> Any:
    """One frame of a nest of batched tensors, as a batch of one."""
    if isinstance(batch, tuple):
        return getattr(batch, "_make", tuple)(_row(part, index) for part in batch)
    return None if batch is None else batch[index : index + 1]

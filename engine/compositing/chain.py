"""The compositing chain: a person is shown, and then placed in the picture.

Both steps are spread over three phases. *Preparing* is the NumPy work, which threads do ahead. A *draft*
settles what is smooth, for a batch of frames on a small grid: the light, the masks, the colour and the
membrane. The *finish* steadies those over a frame's neighbours, and alone touches the output's resolution.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np
from torch import Tensor

from ..imaging.tensors import resize
from ..imaging.transfer import row, upload_batch, upload_each, upload_pixels
from ..models.interface import Generated
from .drafts import Draft, DraftWindow, Limits, Prepared
from .inputs import Mattes
from .placing import Placement
from .placing.plate import draft_blend
from .retouch.stage import Retouched
from .showing import Person, PersonPlanes, occlusion_of
from .stages.alpha_blending import Blended, alpha_blend, store
from .stages.features import show_cutout
from .stages.palette import for_blending

REVISION = 8
"""Raise it with any change to the picture, so that finished frames are made again."""
DRAFT_VALUES = ("occlusion_threshold", "keep_occluders", "relight", "color_match", "poisson", "expression")


class Compositor:
    """One person in one picture."""

    def __init__(self, person: Person, placement: Placement, corrects_colour: bool) -> None:
        self._person, self._placement, self._corrects_colour = person, placement, corrects_colour
        self.device = person.device

    def prepare(self, retouched: Retouched, generated: Generated, is_output: bool) -> Prepared | None:
        """A frame's planes, or None if the face is off the picture."""
        retouched = retouched.pasted()
        if (site := self._placement.site(retouched, generated)) is None:
            return None
        directed, finish = retouched.directed, None
        drawing, actor = self._person.draft_planes(directed, site.generated, site.region)
        if is_output:
            finish = (
                self._person.finish_planes(directed, site.generated, site.region),
                self._placement.limits(retouched, site, actor),
            )
        return Prepared(directed._replace(plate=np.empty(0)), site, drawing, actor, finish)

    def draft(self, frames: Sequence[Prepared]) -> list[Draft]:
        """The drafts of frames from one scene."""
        planes = [
            (self._draft_values(frame), frame.drawing, frame.actor, frame.site.blend) for frame in frames
        ]
        # Torch convolves a lone image in another way, whose rounding would set a chunk apart from the whole.
        values, drawing, actor, plate = upload_batch(planes * (2 if len(frames) == 1 else 1), self.device)
        viewpoints = np.flatnonzero(sum(frame.drawing.head.weights for frame in frames if frame.drawing.head))
        directed = [frame.directed for frame in frames]
        face, lighting = self._person.draft(drawing, viewpoints.tolist(), actor, values, directed)
        blend = plate and draft_blend(face, occlusion_of(drawing), lighting, plate, values)
        return [Draft(frame, row(lighting, index), row(blend, index)) for index, frame in enumerate(frames)]

    def finish(self, windows: Sequence[DraftWindow], outputs: Sequence[np.ndarray]) -> list[Mattes]:
        """Paint each window's own frame into its output."""
        return self._placement.place(windows, outputs, partial(self._paint, windows))

    def _draft_values(self, frame: Prepared) -> dict[str, np.ndarray]:
        values = dict(frame.directed.values)
        values["color_match"] *= self._corrects_colour
        return {name: np.full((1, 1, 1), values[name]) for name in DRAFT_VALUES}

    def _paint(self, windows: Sequence[DraftWindow], pictures: Sequence[np.ndarray]) -> list[Mattes]:
        boxes = [window.own.frame.site.region.box for window in windows]
        planes = upload_each([window.own.frame.finish for window in windows], self.device)
        unders = upload_pixels(
            [picture[box] for picture, box in zip(pictures, boxes, strict=True)], self.device
        )
        blended = [
            self._finish(window, person, limits, under, pictures[0].dtype)
            for window, (person, limits), under in zip(windows, planes, unders, strict=True)
        ]
        return store(blended, pictures, boxes)

    def _finish(
        self,
        window: DraftWindow,
        planes: PersonPlanes[Tensor],
        limits: Limits[Tensor],
        under: Tensor,
        depth: np.dtype,
    ) -> Blended:
        (frame, lighting, blend), size = window.own, under.shape[2:]
        values, light, atlas_places = frame.directed.values, None, None

        blur, streak = self._placement.softness(window)
        spacing = frame.site.generated.spacing / frame.site.region.view.scale
        face = self._person.draw(planes, size, spacing, values["detail"], blur)
        face = self._placement.base(face, under, window)
        for box, eyeball in planes.eyeballs:
            face[..., *box].lerp_(*eyeball.split(3, 1))
        if lightings := [draft.lighting for draft in window.drafts if draft.lighting]:
            atlas_places = self._person.atlas_places(planes.drawing)
            light = self._person.steady_light(lightings, window.centre, values["deflicker"], atlas_places)

        face = self._placement.suit(face, under, light, streak, window, limits)
        if lighting:  # The actor's own features have the plate's grain already.
            for cutout in planes.cutouts:
                show_cutout(
                    face, cutout, lighting.relighter, lighting.light, None if blend else lighting.in_front
                )

        mask, guides = self._placement.mask(window, under, limits, atlas_places)
        mask = resize(mask, *size)
        if limits.holdout is not None:
            mask *= 1 - limits.holdout
        if limits.palette is not None:
            face = for_blending(face, under, mask, limits.palette)
        return alpha_blend(face, under, mask, guides, depth)

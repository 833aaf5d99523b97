"""A job's layers, ready to render any of its frames."""

import filecmp
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby

import numpy as np

from ..core.errors import FacecastError
from ..core.progress import Progress
from ..core.spec.job import Job
from ..media import pq
from ..media.colour import PQ
from ..media.pictures.png import ColourTags
from ..media.reader import Reader
from ..output.frame import RenderedFrame
from . import blurring, building, coverage
from .inputs import Inputs
from .layer import Layer
from .performer import WHOLLY
from .schedule import render_frames
from .squeezing import squeezed


class Renderer:
    def __init__(self, job: Job, inputs: Inputs, progress: Progress) -> None:
        self._inputs, footage = inputs, inputs.footage
        self.layers = building.build_layers(replace(job, device=inputs.device), inputs, progress)
        self._replacing = self.layers if job.replaces else []
        """Those that are to hide an actor."""
        still = None if job.in_plate else inputs.portraits[0]
        others = (each.path for each in inputs.portraits[1:] if each)
        if still and not all(filecmp.cmp(still.path, other, shallow=False) for other in others):
            raise FacecastError(
                "animate makes one picture: give every face the same portrait, or run a job for each"
            )
        self._still = still.canvas if still else None
        self.size = still.size if still else (footage.width, footage.height)
        own_tags = ColourTags(footage.colour, footage.profile, footage.pixel_aspect, footage.chromaticities)
        self.tags = still.tags if still else own_tags
        notes = (
            note
            for layer, sitting in zip(self._replacing, inputs.sittings, strict=False)
            if sitting and (track := layer.performer.track)
            for note in coverage.sitting_notes(track, sitting, inputs.frames)
        )
        self.notes = [*(note for sitting in inputs.sittings if sitting for note in sitting.notes), *notes]

    def render(self, numbers: Sequence[int]) -> Iterator[RenderedFrame]:
        footage, shot = self._inputs.footage, self._inputs.frames
        if numbers and not (numbers[0] in shot and numbers[-1] in shot):
            raise FacecastError(
                f"Frames {numbers[0]}-{numbers[-1]} are not all in the shot: "
                f"choose within {shot[0]}-{shot[-1]}"
            )
        holdouts = [holdout and partial(_held, holdout) for holdout in self._inputs.holdouts]
        frames = render_frames(numbers, self.layers, self._inputs.plates, holdouts, self._still)
        frames = (blurring.blurred(frame, self.blurs(frame.number)) for frame in frames)
        if self.tags.pixel_aspect != 1:
            frames = map(squeezed, frames, Reader(pq.as_light(footage))(numbers), strict=True)
        if self._still is None and footage.colour.transfer == PQ:
            frames = (replace(frame, composite=pq.from_light(frame.composite)) for frame in frames)
        return frames

    def blurs(self, frame: int) -> list[blurring.Blur]:
        return [blur for layer in self._replacing for blur in blurring.blurs(layer.performer, frame)]

    def landmarks(self, layer: Layer, frame: int) -> np.ndarray | None:
        """(478, 2) in the output's pixels, if the layer's face is seen."""
        points = layer.landmarks(frame)
        return None if points is None else points / (float(self.tags.pixel_aspect), 1)

    def covered(self, frame: RenderedFrame) -> list[int]:
        """The faces, from 0, that are tracked but nearly all held out, with no holdout of the editor's."""
        return [
            index
            for index, layer in enumerate(self._replacing)
            if not self._inputs.holdouts[index]
            and layer.performer.strength(frame.number) >= WHOLLY
            and (points := self.landmarks(layer, frame.number)) is not None
            and coverage.is_nearly_empty(frame, points, layer.performer.face.value("opacity", frame.number))
        ]

    def people(self) -> list[coverage.Coverage]:
        performers = [layer.performer for layer in self.layers]
        return coverage.people(self._inputs.analysis, performers, bool(self._replacing), self._inputs.frames)


def _held(holdout: Reader, numbers: Sequence[int]) -> Iterator[np.ndarray]:
    """A frame's neighbours may lie beyond the shot, and so beyond the holdout. Its last picture serves."""
    last = holdout.footage.count
    pictures = holdout(sorted({min(number, last) for number in numbers}))
    for _, alike in groupby(numbers, lambda number: min(number, last)):
        picture = next(pictures)
        yield from (picture for _ in alike)

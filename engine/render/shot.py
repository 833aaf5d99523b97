"""A job, analysed and ready to render any of its frames."""

import importlib
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from ..core.errors import FacecastError
from ..core.progress import Progress, silent
from ..core.spec.job import Face, Job
from ..core.spec.models import MODELS
from ..core.spec.parameters import FIXED
from ..media import pq
from ..media.anamorphic import as_seen
from ..media.colour import PQ
from ..media.footage import Footage
from ..media.opening import open_footage
from ..media.pictures.png import ColourTags
from ..media.reader import Reader
from ..models.interface import load_model
from ..output.analysing import footage_key, shot_frames
from ..output.frame import RenderedFrame
from ..system.assets import sha256
from ..system.cache import digest
from ..tracking.portrait import Portrait
from . import blurring, coverage
from .driving import driving_analysis, frame_rate, in_step, open_driving
from .performances import fingerprint, open_performance
from .squeezing import squeezed

BY_FRAME = ("face", "same_faces", "when_lost", "performance_face")
"""Fixed settings that may leave a frame as it was. A signature holds what they do to its frame."""


class Shot:
    def __init__(self, job: Job, progress: Progress = silent, trusting: bool = False) -> None:
        """A `trusting` shot takes the job's device without a trial."""
        self._progress, self._trusting = progress, trusting
        self._inputs: object = None
        self._setup: object = None
        self.update(job)

    def update(self, job: Job) -> None:
        """Take on a changed job, redoing only what its changes reach."""
        performances = [(each, _stamp(each.path)) for each in job.performances]
        sitters = None if job.driving else [face.option("portrait_face") for face in job.faces]
        length = job.span or performances, job.extend and (job.extend, performances)
        inputs = (_stamp(job.subject), length, job.fps, job.output, sitters)
        if inputs != self._inputs:
            self._inputs = self._setup = self._analysis = None
            self.footage = footage = open_driving(job)
            self._plates = Reader(as_seen(pq.as_light(footage)))
            self.frames, self.rate = shot_frames(job, footage), frame_rate(job, footage)
            self._inputs = inputs
        files = [(_stamp(face.portrait), _stamp(_holdout(face)), face.performance) for face in job.faces]
        setup = (job.model, _stamp(job.checkpoint), job.mode, job.device, files, list(map(_fixed, job.faces)))
        if (setup, performances) != self._setup:
            self._setup = None
            self._prepare(job)
            self._setup = setup, performances
        self.job = job
        for layer, face in zip(self._layers, job.faces, strict=True):
            layer.face = face

    def _prepare(self, job: Job) -> None:
        # Importing torch takes a second, which the analysis, having no use for it, can hide.
        with ThreadPoolExecutor(1) as background:
            background.submit(importlib.import_module, "torch")
            portraits = [_read_portrait(job, face) for face in job.faces]
            self._holdouts = [self._open_holdout(job, face) for face in job.faces]
            if is_network := job.has_portrait and MODELS[job.model].is_network:
                job = self._on_trusted_device(job, portraits[0])
            self._model = load_model(job) if job.has_portrait else None
            self._performances = [
                open_performance(job, face, self.rate, self.frames, self._progress) for face in job.faces
            ]
            self._analysis = self._analysis or driving_analysis(job, self.footage, self._progress)
        self.analysis = self._analysis
        from .building import build_layers, picture_revision

        job = job if is_network else self._on_trusted_device(job, portraits[0])
        self._layers = build_layers(
            job, portraits, self.footage, self._analysis, self._model, self._performances, self._progress
        )
        self.cuts = self.analysis.cuts_in(self.frames)
        still = None if job.in_plate else portraits[0]
        self._still = still.canvas if still else None
        self.size = still.size if still else (self.footage.width, self.footage.height)
        self.tags = still.tags if still else _tags_of(self.footage)
        self._squeeze = float(self.tags.pixel_aspect)
        notes = (
            coverage.small_portrait(layer.track, portrait, self.frames)
            for layer, portrait in zip(self._layers, portraits, strict=True)
            if portrait and job.in_plate
        )
        self.notes = [note for note in notes if note]
        self.performances = [face.performance and fingerprint(face.performance) for face in job.faces]
        """Each face's fingerprint. They are no part of `key`, since one may leave a frame as it was."""
        self._hashes = [
            {
                "portrait": face.portrait and sha256(face.portrait),
                "holdout": holdout and holdout.footage.fingerprint,
            }
            for face, holdout in zip(job.faces, self._holdouts, strict=True)
        ]
        if not job.in_plate and len({hashes["portrait"] for hashes in self._hashes}) > 1:
            raise FacecastError(
                "animate makes one picture: give every face the same portrait, or run a job for each"
            )
        self.key = digest(
            footage_key(self.footage.fingerprint),
            job.model,
            picture_revision(self._model),
            job.mode,
            self._hashes,
            [
                {name: value for name, value in _fixed(face).items() if name not in BY_FRAME}
                for face in job.faces
            ],
            *self.footage.extension,
        )

    def _on_trusted_device(self, job: Job, portrait: Portrait | None) -> Job:
        from .trial import on_trusted_device

        if self._trusting:
            return job
        return on_trusted_device(job, portrait, partial(Shot, trusting=True), self._progress)

    def _open_holdout(self, job: Job, face: Face) -> Reader | None:
        path = _holdout(face)
        if path is None or not job.in_plate:
            return None
        holdout = in_step(open_footage(path), self.footage)
        if 1 < holdout.count < self.frames[-1]:
            raise FacecastError(
                f"The holdout {path} ends at frame {holdout.count} and the shot at {self.frames[-1]}: "
                "make it as long as the footage, or a single picture"
            )
        return Reader(holdout)

    def render(self, numbers: Sequence[int]) -> Iterator[RenderedFrame]:
        """Any rising choice of frames, each as it would be in the whole."""
        from .schedule import render_frames

        if numbers and not (numbers[0] in self.frames and numbers[-1] in self.frames):
            raise FacecastError(
                f"Frames {numbers[0]}-{numbers[-1]} are not all in the shot: "
                f"choose within {self.frames[0]}-{self.frames[-1]}"
            )
        holdouts = [holdout and partial(_held, holdout) for holdout in self._holdouts]
        frames = render_frames(numbers, self._layers, self._plates, holdouts, self._still)
        frames = (blurring.blurred(frame, self._patches(frame.number)) for frame in frames)
        if self._squeeze != 1:
            stored = Reader(pq.as_light(self.footage))(numbers)
            frames = (squeezed(frame, plate) for frame, plate in zip(frames, stored, strict=True))
        if self._still is None and self.footage.colour.transfer == PQ:
            frames = (replace(frame, composite=pq.from_light(frame.composite)) for frame in frames)
        return frames

    def signature(self, frame: int) -> str:
        """Changes whenever the frame's pixels may."""
        layers = [(layer.subject(frame), layer.settings(frame)) for layer in self._layers]
        performed = [
            [(index, key) for other in layer.window(frame) if performance and (key := performance.key(other))]
            for index, (layer, performance) in enumerate(zip(self._layers, self._performances, strict=True))
        ]
        return digest(self.key, frame, layers, self._patches(frame), *filter(None, performed))

    def performed(self, frame: int) -> dict[str, float]:
        """The first face's performance, as values of the controls."""
        return self._layers[0].performed(frame)

    def _patches(self, frame: int) -> list[blurring.Blur]:
        layers = self._layers if self.job.replaces else ()
        return [patch for layer in layers for patch in blurring.patches(layer.track, layer.face, frame)]

    def covered(self, frame: RenderedFrame) -> list[int]:
        """The faces, from 0, that are tracked but nearly all held out, with no holdout of the editor's."""
        return [
            index
            for index, layer in enumerate(self._layers if self.job.replaces else ())
            if not self._holdouts[index]
            and layer.strength(frame.number) >= coverage.WHOLLY
            and (points := layer.landmarks(frame.number)) is not None
            and coverage.is_nearly_empty(
                frame, points / (self._squeeze, 1), layer.face.value("opacity", frame.number)
            )
        ]

    def people(self) -> list[coverage.Coverage]:
        cast = [(layer.track, layer.face) for layer in self._layers]
        return coverage.people(self.analysis, cast, self.job.replaces, self.frames)

    def status(self, frame: int) -> list[str]:
        """For each face: "tracked", "bridged", "faded" or "no-face"."""
        return [layer.status(frame) for layer in self._layers]

    def landmarks(self, frame: int) -> list[np.ndarray]:
        """(478, 2) in output pixels, for each face that is seen."""
        found = (layer.landmarks(frame) for layer in self._layers)
        return [points / (self._squeeze, 1) for points in found if points is not None]

    def describe(self) -> dict[str, Any]:
        return {
            "driving": self.footage.fingerprint,
            "model": self._model and self._model.label,
            "checkpoint": self._model and self._model.sha256,
            "faces": [
                hashes | {"performance": performance} | layer.describe(self.frames)
                for hashes, performance, layer in zip(
                    self._hashes, self.performances, self._layers, strict=True
                )
            ],
        }


def _tags_of(footage: Footage) -> ColourTags:
    return ColourTags(footage.colour, footage.profile, footage.pixel_aspect, footage.chromaticities)


def _read_portrait(job: Job, face: Face) -> Portrait | None:
    """A portrait without a face is refused here, before the long wait for the analysis."""
    if face.portrait is None:
        return None
    portrait = Portrait.read(face.portrait, face.option("portrait_face"), keep_gamut=not job.in_plate)
    if job.needs_face(face):
        _ = portrait.landmarks
    return portrait


def _held(holdout: Reader, numbers: Sequence[int]) -> Iterator[np.ndarray]:
    """A frame's neighbours may lie beyond the shot, and so beyond the holdout. Its last picture serves."""
    last = holdout.footage.count
    pictures = holdout(sorted({min(number, last) for number in numbers}))
    for _, alike in groupby(numbers, lambda number: min(number, last)):
        picture = next(pictures)
        yield from (picture for _ in alike)


def _holdout(face: Face) -> Path | None:
    return Path(face.option("holdout")) if face.option("holdout") else None


def _fixed(face: Face) -> dict[str, Any]:
    return {parameter.name: face.option(parameter.name) for parameter in FIXED if parameter.name != "holdout"}


def _stamp(path: Path | None) -> object:
    """Changes when a file, or any file in a folder, does."""
    if path is None or not path.exists():
        return path
    files = sorted(path.iterdir()) if path.is_dir() else [path]
    return [(file, file.stat().st_mtime_ns, file.stat().st_size) for file in files]

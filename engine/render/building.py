"""What each mode gives the three steps: who is directed, which person is shown, and in which picture."""

from collections.abc import Iterator

import numpy as np

from ..compositing.chain import Compositor
from ..compositing.placing import Placement
from ..compositing.placing.plate import InPlate
from ..compositing.placing.portrait import InPortrait
from ..compositing.portrait.at_rest import at_rest, portrait_shading
from ..compositing.portrait.view import View, bare_view, photographed_view
from ..compositing.showing import Person
from ..compositing.stages import grain
from ..core.errors import FacecastError
from ..core.progress import Progress
from ..core.spec.job import Face, Job
from ..core.spec.models import MODELS
from ..core.spec.modes import MODES
from ..core.spec.parameters import AUTO
from ..imaging.raster import box_around
from ..media import pq
from ..media.anamorphic import as_seen
from ..models.interface import Animator, LoadedModel, Subject
from ..motion.direction import Director, HeadDirector
from ..motion.dub import Dub
from ..motion.from_video import VideoPerformance
from ..motion.retargeting import OnActorsHead, OnOwnHead, Retargeter
from ..motion.take import Take
from ..system.device import pick_device
from ..tracking.analysis import Analysis
from ..tracking.portrait import Portrait
from ..tracking.track import Track
from .inputs import Inputs
from .layer import Layer, NewFace
from .performer import Performer


def build_layers(job: Job, inputs: Inputs, progress: Progress) -> list[Layer]:
    builder, layers = _Builder(job, inputs, progress), []
    cast = job.faces, _tracks(job, inputs.analysis), inputs.performances, inputs.portraits
    for face, track, other, portrait in zip(*cast, strict=True):
        if not (portrait and inputs.model):
            layers.append(builder.own_face(face, track, other))
        else:
            build = builder.in_plate if job.in_plate else builder.in_portrait
            layers.append(build(face, track, other, portrait, inputs.model))
    return layers


class _Builder:
    def __init__(self, job: Job, inputs: Inputs, progress: Progress) -> None:
        self._job, self._inputs, self._analysis, self._progress = job, inputs, inputs.analysis, progress
        self._device = pick_device(job.device)

    def own_face(self, face: Face, track: Track | None, other: Dub | Take | None) -> Layer:
        """The take's own frames, in the plate."""
        performer = Performer(face, self._analysis, Director(track, other) if track else None, self._plate)
        return Layer(performer, None, in_plate=True, is_own_actor=True)

    def in_plate(
        self,
        face: Face,
        track: Track | None,
        other: Dub | Take | None,
        portrait: Portrait,
        model: LoadedModel,
    ) -> Layer:
        """The portrait's face, brought to rest, over the actor's."""
        shading = portrait_shading(portrait) if track else None
        portrait = at_rest(portrait, shading) if shading else portrait
        animator = self._animator(face, track, portrait, model, OnActorsHead)
        if shading:
            view = bare_view(portrait, shading, animator.resolution, self._device)
            edges = (
                grain.edge_width(portrait.rgb, portrait.landmarks, 3 * grain.MAX_SIDE) / portrait.face_width
            )
        else:
            view, edges = (
                photographed_view(portrait, None, portrait.whole, animator.resolution, self._device),
                0,
            )
        performer = Performer(
            face, self._analysis, Director(track, other) if track else None, self._plate, ["opacity"]
        )
        new_face = self._new_face(face, animator, view, InPlate(face.option("hull") == "landmarks", edges))
        return Layer(performer, new_face, in_plate=True, is_own_actor=False)

    def in_portrait(
        self,
        face: Face,
        track: Track | None,
        other: Dub | Take | None,
        portrait: Portrait,
        model: LoadedModel,
    ) -> Layer:
        """The portrait's whole figure, as it was photographed, in its own picture."""
        animator = self._animator(face, track, portrait, model, OnOwnHead)
        box = box_around(animator.extent, 0, *portrait.size) or portrait.whole
        shading = portrait_shading(portrait) if track else None
        view = photographed_view(portrait, shading, box, animator.resolution, self._device)
        is_own_actor = self._analysis.is_still and self._job.subject.samefile(portrait.path)
        performer = Performer(
            face,
            self._analysis,
            HeadDirector(track, other, animator.reference) if track else None,
            self._plate,
            # A head that fades into its own still would show twice, so it comes to rest instead.
            fading=["head", "expression"],
            # Its own light and teeth suit it already, and all that covers it is in it.
            fixed={"relight": 0.0, "keep_occluders": 0.0} if is_own_actor else {},
        )
        new_face = self._new_face(face, animator, view, InPortrait(portrait, box, bool(track), self._device))
        return Layer(performer, new_face, in_plate=False, is_own_actor=is_own_actor)

    def _plate(self, frame: int) -> np.ndarray:
        return next(as_seen(pq.as_light(self._inputs.footage)).read(range(frame, frame + 1)))

    def _animator(
        self,
        face: Face,
        track: Track | None,
        portrait: Portrait,
        model: LoadedModel,
        retargeter: type[Retargeter],
    ) -> Animator:
        footage, frames, output = as_seen(self._inputs.footage), self._inputs.frames, self._job.output
        performance = VideoPerformance(footage, self._analysis, track, frames, face.option("reference"))
        return model.animator(Subject(face, portrait, performance, retargeter, output, self._progress))

    def _new_face(self, face: Face, animator: Animator, view: View, placement: Placement) -> NewFace:
        job = self._job
        person = Person(view, face.option("refiner") and MODELS[job.model].is_network, self._device)
        return NewFace(animator, Compositor(person, placement, MODES[job.mode].corrects_colour))


def _tracks(job: Job, analysis: Analysis) -> Iterator[Track | None]:
    """Each face's actor. None where the subject is the whole picture."""
    taken = {number for face in job.faces for number in (face.option("face"), *face.same_faces())}
    for face in job.faces:
        track = None
        if job.needs_face(face):
            if not analysis.people:
                raise FacecastError(f"No face found in {job.subject}: choose footage that shows one clearly")
            track = Track(analysis, face.option("face"), taken, face.same_faces())
            if not track.appearances:
                raise FacecastError(f"Face {track.face} is not seen in {job.subject}: choose another face")
            taken |= track.numbers
            if (reference := face.option("reference")) != AUTO and reference not in track:
                raise FacecastError(
                    f"The face is not seen on reference frame {reference}: choose another frame, or auto"
                )
        yield track

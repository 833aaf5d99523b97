"""What each mode gives the three steps: who is directed, which person is shown, and in which picture."""

from collections.abc import Iterator
from typing import NamedTuple

import torch

from ..compositing.chain import Compositor
from ..compositing.placing import Placement
from ..compositing.placing.plate import InPlate
from ..compositing.placing.portrait import InPortrait
from ..compositing.portrait.at_rest import portrait_shading
from ..compositing.portrait.skin import Skin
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
from ..tracking.sitting import Sitting
from ..tracking.track import Track
from .inputs import Inputs
from .layer import Layer, NewFace
from .performer import Performer


def build_layers(job: Job, inputs: Inputs, progress: Progress) -> list[Layer]:
    device, layers = pick_device(job.device), []
    cast = job.faces, _tracks(job, inputs.analysis), inputs.performances, inputs.sittings
    for face, track, other, sitting in zip(*cast, strict=True):
        role = _Role(job, inputs, progress, face, track, other, device)
        if sitting and inputs.model:
            layers.append((role.on_plate if job.in_plate else role.on_portrait)(sitting, inputs.model))
        else:
            layers.append(role.own_face())
    return layers


class _Role(NamedTuple):
    """One face of a job, with its actor and whatever performs in their place."""

    job: Job
    inputs: Inputs
    progress: Progress
    face: Face
    track: Track | None
    other: Dub | Take | None
    device: torch.device

    def own_face(self) -> Layer:
        """The take's own frames, in the plate."""
        return Layer(Performer(self.face, self.inputs, self._director()), None, is_own_actor=True)

    def on_plate(self, sitting: Sitting, model: LoadedModel) -> Layer:
        """The person's face, brought to rest, over the actor's."""
        skin = Skin(sitting, self.device) if self.track else None
        portrait = skin.portrait_at_rest() if skin else sitting.views[0]
        animator = self._animator(portrait, sitting, model, OnActorsHead)
        if skin:
            view = bare_view(portrait, skin, animator.resolution, self.device)
            edges = (
                grain.edge_width(portrait.rgb, portrait.landmarks, 3 * grain.MAX_SIDE) / portrait.face_width
            )
        else:
            view = photographed_view(portrait, None, portrait.whole, animator.resolution, self.device)
            edges = 0.0
        new_face = self._new_face(animator, view, InPlate(self.face.option("hull") == "landmarks", edges))
        performer = Performer(self.face, self.inputs, self._director(), ["opacity"], hides_actor=True)
        return Layer(performer, new_face, is_own_actor=False)

    def on_portrait(self, sitting: Sitting, model: LoadedModel) -> Layer:
        """The portrait's whole figure, as it was photographed, in its own picture."""
        portrait = sitting.views[0]
        shading = portrait_shading(portrait) if self.track else None
        animator = self._animator(portrait, sitting, model, OnOwnHead)
        box = box_around(animator.extent, 0, *portrait.size) or portrait.whole
        view = photographed_view(portrait, shading, box, animator.resolution, self.device)
        new_face = self._new_face(animator, view, InPortrait(sitting, box, bool(self.track), self.device))
        director = HeadDirector(self.track, self.other, animator.reference) if self.track else None
        is_own_actor = self.inputs.analysis.is_still and any(
            self.job.subject.samefile(path) for path in (portrait.path, self.face.portrait) if path
        )
        # Its own light and teeth suit it already, and all that covers it is in it.
        fixed = {"relight": 0.0, "keep_occluders": 0.0} if is_own_actor else {}
        # A head that fades into its own still would show twice, so it comes to rest instead.
        performer = Performer(self.face, self.inputs, director, ["head", "expression"], fixed)
        return Layer(performer, new_face, is_own_actor, in_plate=False)

    def _director(self) -> Director | None:
        return Director(self.track, self.other) if self.track else None

    def _animator(
        self, portrait: Portrait, sitting: Sitting, model: LoadedModel, retargeter: type[Retargeter]
    ) -> Animator:
        inputs, face = self.inputs, self.face
        footage, reference = as_seen(inputs.footage), face.option("reference")
        performance = VideoPerformance(footage, inputs.analysis, self.track, inputs.frames, reference)
        return model.animator(
            Subject(face, portrait, performance, retargeter, self.job.output, self.progress, sitting)
        )

    def _new_face(self, animator: Animator, view: View, placement: Placement) -> NewFace:
        person = Person(view, self.face.option("refiner") and MODELS[self.job.model].is_network, self.device)
        return NewFace(animator, Compositor(person, placement, MODES[self.job.mode].corrects_colour))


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

"""Driving a keypoint network, FOMM or RIA-Net, with a performance."""

from collections.abc import Iterator, Sequence
from functools import cache, partial
from itertools import groupby
from typing import NamedTuple

import numpy as np
import torch

from ...core.spec.parameters import PARAMETERS
from ...face.pose import head_pose
from ...face.topology import POINTS_68
from ...imaging.geometry import Similarity
from ...imaging.grid import Box, Grid, to_unit, transform
from ...imaging.raster import box_around, convex_hull, fill_outline
from ...motion.alignment import align
from ...motion.best_frame import choose_reference, face_distances
from ...motion.performance import Scene
from ...system.cache import cached, digest
from ...tracking.track import CROP_WIDTHS
from ..interface import Generated, MotionRequest, Subject
from ..mesh.animator import MeshAnimator
from .describe import describe_performance, motion_in
from .framing import cut, driving_square
from .handing_over import with_head
from .motion import pose_distances, relative, size_ratio, smoothed, weighted
from .network import Motion, Network
from .painter import Painter, Painting

REVISION = 6
WINDOW_MARGIN = 0.1
"""In face widths: how far beyond the landmarks the network paints in a shot."""
WINDOW_SAMPLES = 100
OCCLUSION_HEADROOM = 1.5
"""A visible face's occlusion is lifted to this many times the default threshold."""
AS_PERFORMED = {"head": 1.0, "expression": 1.0, "ema_alpha": 1.0, "detail": 0.0}


class _Setup(NamedTuple):
    """What holds throughout a scene."""

    reference: int
    scale: float
    window: Box | None = None
    """The part of the network's picture that it paints. Beyond it the warped portrait shows."""
    occlusion_gain: float = 1.0


class KeypointAnimator:
    def __init__(self, subject: Subject, network: Network) -> None:
        self._face, self._portrait, self._performance, self._retargeter, output, progress, _ = subject
        self._network, self._painter = network, Painter(self._portrait, network, self._performance.is_face)
        self.batch_size, self.extent, self.resolution = (
            network.batch_size,
            self._painter.extent,
            self._painter.resolution,
        )
        self._square, self._source = self._painter.square, self._painter.source

        found = cached(
            output,
            f"keypoints-{digest([self._performance.key, network.sha256, REVISION])}",
            lambda: describe_performance(network, self._performance, progress)._asdict(),
        )
        self._stretches: dict[int, tuple[range, Motion]] = {}
        for stretch in (stretch for scene in self._performance.scenes for stretch in scene.stretches):
            rows = slice(len(self._stretches), len(self._stretches) + len(stretch))
            motion = Motion(*(torch.from_numpy(found[name][rows]) for name in Motion._fields))
            self._stretches |= dict.fromkeys(stretch, (stretch, motion))
        self._setup, self._mesh = cache(self._set_up), cache(partial(MeshAnimator, subject))

    def reference(self, frame: int) -> int:
        return self._setup(self._performance.scene_at(frame)).reference

    def generate(self, requests: Sequence[MotionRequest]) -> list[Generated]:
        scenes = groupby(requests, lambda request: self._performance.scene_at(request.frame))
        faces = [face for scene, alike in scenes for face in self._generate([*alike], self._setup(scene))]
        if self._retargeter.whole_head or not self._performance.is_face:
            return faces
        heads = zip(faces, self._mesh().generate(requests), strict=True)
        return [with_head(face, head, self._portrait.tracked) for face, head in heads]

    def _generate(self, requests: Sequence[MotionRequest], setup: _Setup) -> Iterator[Generated]:
        motions = [self._motion(request, setup) for request in requests]
        details = [request.values["detail"] for request in requests]
        paintings = self._painter.paint(motions, details, setup.window, setup.occlusion_gain)
        for request, motion, painting in zip(requests, motions, paintings, strict=True):
            yield Generated(painting.warp, *self._placement(request, motion, painting), image=painting.image)

    def _motion(self, request: MotionRequest, setup: _Setup) -> Motion:
        """The keypoints to generate with. Directing is given in full, however strong the actor is made."""
        frame, values, _, turn, pictures = request
        motion = self._driving(frame, values["ema_alpha"])
        if self._face.option("relative"):
            motion = relative(self._source, self._driving(setup.reference), motion, setup.scale)
        motion = weighted(self._source, motion, values["head"], values["expression"])
        if pictures:
            square = driving_square(self._performance, frame, self._network.face_height)
            landmarks = self._performance.landmarks(frame), self._landmarks(request, 1.0)
            filmed, directed = (
                motion_in(self._network, cut(picture, square, self._network.size, True), square, points)
                for picture, points in zip(pictures(), landmarks, strict=True)
            )
            motion = relative(motion, filmed, directed, setup.scale)
        if turn is not None and turn.any():  # No picture of the actor shows it, so the portrait's mesh does.
            poses = self._mesh().generate([request._replace(change=None, turn=each) for each in (None, turn)])
            still, turned = map(self._painter.motion_of_pose, poses)
            motion = relative(motion, still, turned, 1.0)
        return motion

    def _landmarks(self, request: MotionRequest, alpha: float) -> np.ndarray:
        """(478, 3): the actor's, as directed."""
        actor = self._performance.landmarks(request.frame, alpha, self._face.option("smoothing") == "causal")
        assert actor is not None
        if request.change is None:
            return actor
        pose = head_pose(actor)
        return pose.place(pose.remove(actor) + request.change)

    def _placement(
        self, request: MotionRequest, motion: Motion, painting: Painting
    ) -> tuple[np.ndarray | None, np.ndarray, Similarity]:
        """The landmarks, the keypoints and the alignment of a `Generated`."""
        frame, alpha = request.frame, request.values["ema_alpha"]
        square = driving_square(self._performance, frame, self._network.face_height)
        keypoints = transform(square, self._driving(frame, alpha).points.numpy())
        if not self._performance.is_face:
            return None, keypoints, align(transform(self._square, motion.points.numpy()), keypoints, None)
        actor, own = self._landmarks(request, alpha), self._portrait.landmarks[POINTS_68, :2]
        moved = painting.carry(own)
        alignment = align(moved, actor[POINTS_68], Similarity.fit(own, actor[POINTS_68]))
        return alignment.inverse()(actor), keypoints, alignment

    def _driving(self, frame: int, alpha: float = 1.0) -> Motion:
        stretch, motion = self._stretches[frame]
        return smoothed(motion, stretch, frame, alpha, self._face.option("smoothing") == "causal")

    def _set_up(self, scene: Scene) -> _Setup:
        frames = scene.frames
        if self._performance.is_face:
            distances = face_distances(self._performance, scene, self._portrait.landmarks)
        else:
            points = torch.stack([self._driving(frame).points for frame in frames])
            distances = dict(
                zip(frames, pose_distances(points.numpy(), self._source.points.numpy()), strict=True)
            )
        reference = choose_reference(self._face, distances)
        scale = (
            size_ratio(self._source, self._driving(reference)) if self._face.option("adapt_scale") else 1.0
        )
        setup = _Setup(reference, scale)
        if self._performance.is_face and not self._retargeter.whole_head:
            setup = setup._replace(
                window=self._window(frames[:: len(frames) // WINDOW_SAMPLES + 1], reference)
            )
        ordinary = sorted(frames, key=distances.__getitem__)[3 * len(frames) // 4]
        return setup._replace(occlusion_gain=self._occlusion_gain(ordinary, setup))

    def _window(self, frames: Sequence[int], reference: int) -> Box | None:
        """The part of the network's picture that the face stays within, if it moves as the actor's does."""

        def in_crop(frame: int) -> np.ndarray:
            square = driving_square(self._performance, frame, self._network.face_height)
            landmarks = self._performance.landmarks(frame)
            assert landmarks is not None
            return transform(np.linalg.inv(square), landmarks[:, :2])

        size, faces = self._network.size, np.array([*map(in_crop, frames)])
        own = transform(np.linalg.inv(self._square), self._portrait.landmarks[:, :2])
        if self._face.option("relative"):
            faces += own - in_crop(reference)
        pixels = transform(np.linalg.inv(to_unit(size, size)), np.concatenate([own, *faces]))
        return box_around(pixels, WINDOW_MARGIN * size / CROP_WIDTHS, size, size)

    def _occlusion_gain(self, frame: int, setup: _Setup) -> float:
        """The map has no fixed scale. Lift it until the usual threshold spares a visible face."""
        (face,) = self._generate([MotionRequest(frame, AS_PERFORMED)], setup)
        size = self._network.size
        grid = Grid(self._painter.to_crop, size, size)
        points = face.alignment.inverse()(face.keypoints) if face.landmarks is None else face.landmarks
        on_face = face.warp(grid)[2][fill_outline(convex_hull(grid.place(points)), size, size) > 0]
        faintest = max(float(np.percentile(on_face, 2)), 1e-3) if on_face.size else 1.0
        return max(1.0, OCCLUSION_HEADROOM * float(PARAMETERS["occlusion_threshold"].default) / faintest)

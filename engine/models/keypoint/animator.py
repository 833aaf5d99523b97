"""Driving a keypoint network, FOMM or RIA-Net, with a shot's motion."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ...face.portrait import Portrait
from ...imaging.geometry import Similarity
from ...imaging.raster import box_around, convex_hull, fill_outline
from ...imaging.tensors import Grid, from_pixels, moved, ramp, sample, to_unit, transform, upload
from ...motion.best_frame import choose_reference
from ...spec.job import Face
from ...spec.parameters import PARAMETERS
from ...tracking.track import CROP_WIDTHS
from ..interface import Generated, MotionRequest, Warp
from .describe import crop_of, describe
from .framing import Framing
from .motion import pose_distances, relative, size_ratio, smoothed, weighted
from .network import Motion, Network

EDGE = 0.25
"""The share of the way from a face crop's edge to its centre over which the network's work fades in."""
WINDOW_MARGIN = 0.1


@dataclass
class KeypointFace:
    """A `Generated`."""

    image: Tensor
    field: Tensor
    """(3, h, w): how far off each place's portrait pixel is, and its occlusion."""
    square: np.ndarray
    fades: bool
    alignment: Similarity
    keypoints: np.ndarray
    landmarks: np.ndarray | None
    spacing: float = 1.0
    needs_mouth: float = 0.0
    needs_eyes: tuple[float, float] = (0.0, 0.0)

    def warp(self, grid: Grid) -> Warp:
        places, reach = self._locate(grid)
        field = sample(self.field, places)
        return Warp(grid.positions(field.device) + reach * field[:2], field[2:])

    def paint(self, grid: Grid) -> Tensor:
        places, reach = self._locate(grid)
        return torch.cat([sample(self.image, places), reach])

    def _locate(self, grid: Grid) -> tuple[Tensor, Tensor]:
        places = grid.positions(self.image.device, np.linalg.inv(self.square))
        if not self.fades:
            return places, torch.ones_like(places[:1])
        reach = ramp(places.abs(), 1, 1 - EDGE).prod(0, keepdim=True)
        return places, reach * reach * (3 - 2 * reach)


Window = tuple[slice, slice] | None


class _Scene(NamedTuple):
    reference: int
    scale: float
    window: Window = None
    """The part of the network's picture that the face stays within. One serves the scene, since rounding
    follows the window and a frame must not depend on its batch."""
    occlusion_gain: float = 1.0


class _Aim(NamedTuple):
    target: Motion
    """The keypoints to generate with."""
    scene: _Scene
    alignment: Similarity
    keypoints: np.ndarray
    landmarks: np.ndarray | None
    window: Window


class KeypointAnimator:
    def __init__(
        self,
        face: Face,
        portrait: Portrait,
        framing: Framing,
        network: Network,
        driving: Motion,
    ) -> None:
        """`driving` is from `describe_shot`."""
        self._face, self._portrait, self._framing, self._network = face, portrait, framing, network
        self._square, self._device = framing.portrait_square, network.device
        self.batch_size = network.batch_size
        self.extent = transform(self._square, np.array([(-1, -1), (1, -1), (-1, 1), (1, 1)]))
        self.resolution = 2 * float(np.sqrt(abs(np.linalg.det(self._square)))) / network.size

        crop = framing.cut(portrait.colours, self._square, network.size)
        view = crop_of(
            crop, self._square, portrait.landmarks if framing.follows_face or portrait.faces else None
        )
        source = describe(network, [view])
        self._encoded = network.encode(from_pixels(crop, self._device)[None], self._on_device(source))
        self._source = Motion(*(part[0] for part in source))

        self._stretches: dict[int, tuple[int, range, Motion]] = {}
        row = 0
        for scene, stretches in enumerate(framing.scenes):
            for stretch in stretches:
                motion = Motion(*(part[row : row + len(stretch)] for part in driving))
                self._stretches |= dict.fromkeys(stretch, (scene, stretch, motion))
                row += len(stretch)
        self._scenes: dict[int, _Scene] = {}

    def reference(self, frame: int) -> int:
        return self._scene(frame).reference

    def generate(self, requests: Sequence[MotionRequest]) -> list[Generated]:
        aims = [self._aim(request, self._scene(request.frame)) for request in requests]
        return [
            face for _, alike in groupby(aims, lambda aim: aim.window) for face in self._generate([*alike])
        ]

    def _generate(self, aims: Sequence[_Aim]) -> Iterator[KeypointFace]:
        batch = Motion(*map(torch.stack, zip(*(aim.target for aim in aims), strict=True)))
        prediction = self._network.generate(self._encoded, self._on_device(batch), aims[0].window)
        for aim, image, flow, occlusion in zip(aims, *prediction, strict=True):
            field = torch.cat([self._displacement(flow), occlusion * aim.scene.occlusion_gain])
            yield KeypointFace(
                image,
                field,
                self._square,
                self._framing.follows_face,
                aim.alignment,
                aim.keypoints,
                aim.landmarks,
            )

    def _aim(self, request: MotionRequest, scene: _Scene) -> _Aim:
        target = driving = self._driving(request.frame, request.ema_alpha)
        if self._face.option("relative"):
            target = relative(self._source, self._driving(scene.reference), driving, scene.scale)
        target = weighted(self._source, target, request.head, request.expression)
        # The generated face has already moved. Aligning from the source's keypoints would move it twice.
        keypoints = transform(self._framing.square(request.frame), driving.points.numpy())
        alignment = Similarity.fit(transform(self._square, target.points.numpy()), keypoints)
        actor = self._framing.landmarks(request.frame) if self._framing.follows_face else None
        if actor is not None:
            alignment = self._plausible(alignment, actor)
        landmarks = None if actor is None else alignment.inverse()(actor)
        fits = _holds(scene.window, self._window([landmarks], request.margin))
        return _Aim(target, scene, alignment, keypoints, landmarks, scene.window if fits else None)

    def _plausible(self, alignment: Similarity, actor: np.ndarray) -> Similarity:
        """Keypoints that have lost the face would shrink it to a dot. Then the landmarks place it instead."""
        by_landmarks = Similarity.fit(self._portrait.landmarks, actor)
        return alignment if 0.6 < alignment.scale / by_landmarks.scale < 1.6 else by_landmarks

    def _driving(self, frame: int, alpha: float = 1.0) -> Motion:
        _, stretch, motion = self._stretches[frame]
        return smoothed(motion, stretch, frame, alpha, self._face.option("smoothing") == "causal")

    def _window(self, faces: Sequence[np.ndarray | None], margin: float) -> Window:
        """The part of the network's picture that will be looked at."""
        size, known = self._network.size, [landmarks for landmarks in faces if landmarks is not None]
        if not known:
            return None
        pixels = transform(np.linalg.inv(self._square @ to_unit(size, size)), np.concatenate(known))
        return box_around(pixels, margin * size / CROP_WIDTHS, size, size)

    def _displacement(self, flow: Tensor) -> Tensor:
        """(2, h, w) in portrait pixels, from the network's (h, w, 2)."""
        side = len(flow)
        sources = flow.permute(2, 0, 1) * ((side - 1) / side if self._network.align_corners else 1)
        shift = sources - Grid(np.linalg.inv(to_unit(side, side)), side, side).positions(flow.device)
        return moved(shift.contiguous(), self._square * (1, 1, 0))

    def _scene(self, frame: int) -> _Scene:
        index = self._stretches[frame][0]
        if index not in self._scenes:
            self._scenes[index] = self._study(self._framing.scenes[index])
        return self._scenes[index]

    def _study(self, stretches: list[range]) -> _Scene:
        points = torch.cat([self._stretches[stretch.start][2].points for stretch in stretches]).numpy()
        frames = [frame for stretch in stretches for frame in stretch]
        distances = self._framing.distances(frames[0]) or dict(
            zip(frames, pose_distances(points, self._source.points.numpy()).tolist(), strict=True)
        )
        reference = choose_reference(self._face, distances)
        scale = (
            size_ratio(self._source, self._driving(reference)) if self._face.option("adapt_scale") else 1.0
        )
        scene = _Scene(reference, scale)
        faces = [
            self._aim(MotionRequest(frame, 1, 1, 1, 0), scene).landmarks
            for frame in frames[:: len(frames) // 100 + 1]
        ]
        scene = scene._replace(window=self._window(faces, WINDOW_MARGIN))
        ordinary = sorted(frames, key=distances.__getitem__)[3 * len(frames) // 4]
        return scene._replace(occlusion_gain=self._occlusion_gain(MotionRequest(ordinary, 1, 1, 1, 0), scene))

    def _occlusion_gain(self, request: MotionRequest, scene: _Scene) -> float:
        """The map has no fixed scale. Lift it until the usual threshold spares a visible face."""
        (face,) = self._generate([self._aim(request, scene)])
        side = face.field.shape[1]
        points = face.alignment.inverse()(face.keypoints) if face.landmarks is None else face.landmarks
        outline = convex_hull(transform(np.linalg.inv(self._square @ to_unit(side, side)), points))
        on_face = face.field[2].cpu().numpy()[fill_outline(outline, side, side) > 0]
        faintest = np.percentile(on_face, 2) if on_face.size else 1.0
        return max(1.0, 1.5 * float(PARAMETERS["occlusion_threshold"].default) / max(float(faintest), 1e-3))

    def _on_device(self, motion: Motion) -> Motion:
        return Motion(*(upload(part.numpy(), self._device) for part in motion))


def _holds(outer: Window, inner: Window) -> bool:
    return bool(
        outer
        and inner
        and all(a.start <= b.start and b.stop <= a.stop for a, b in zip(outer, inner, strict=True))
    )

"""A keypoint network with a portrait encoded: from keypoints to a warp and a picture."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np

from ...imaging.geometry import smoothstep
from ...imaging.grid import Box, Grid, to_unit, transform
from ...imaging.pixels import as_floats, look_up, planes
from ...imaging.transfer import download, upload_batch, upload_pixels
from ...tracking.portrait import Portrait
from ...tracking.track import CROP_WIDTHS
from ..interface import DETAIL_OCCLUSION, Generated, GeneratedImage
from .describe import motion_in
from .flow import carried, offsets_of, warped
from .framing import cut, portrait_square
from .network import Motion, Network

EDGE = 0.125
"""The share of a face crop's side over which the network's work fades in, so that no square shows."""
WINDOW_EDGE = 0.06
"""The same for a window, in face widths."""
POSE_REDUCTION = 4
"""An estimator sees a picture at a quarter of its size, so a pose is drawn no finer."""


class Painting(NamedTuple):
    warp: Callable[[Grid], np.ndarray]
    image: GeneratedImage
    """They are as `Generated` has them."""
    carry: Callable[[np.ndarray], np.ndarray]
    """Where (N, 2) points of the portrait have moved to."""


class Painter:
    def __init__(self, portrait: Portrait, network: Network, is_face: bool) -> None:
        self._network, self._is_face = network, is_face
        self.square = portrait_square(portrait, is_face, network.face_height)
        self.to_crop = np.linalg.inv(self.square @ to_unit(network.size, network.size))
        """(3, 3): from the portrait's pixels to the network's."""
        self.extent = transform(self.square, np.array([(-1, -1), (1, -1), (-1, 1), (1, 1)]))
        self.resolution = 2 * float(np.sqrt(abs(np.linalg.det(self.square)))) / network.size
        self.pixels = cut(portrait.colours, self.square, network.size, is_face)
        landmarks = portrait.landmarks if is_face or portrait.faces else None
        self.source = motion_in(network, self.pixels, self.square, landmarks)
        self._at_rest: tuple[Box | None, np.ndarray] | None = None
        self._encoded = network.encode(
            next(upload_pixels([self.pixels], network.device)), self._batch([self.source])
        )

    def motion_of_pose(self, posed: Generated) -> Motion:
        """The motion that the network finds in the portrait, once another model has posed it."""
        size = self._network.size
        grid = Grid(self.to_crop, size, size).reduced(POSE_REDUCTION)
        offsets = cv2.resize(cv2.merge([*posed.warp(grid)[:2]]), (size, size)) @ self.to_crop[:2, :2].T
        pixels = look_up(self.pixels, offsets + np.indices((size, size)).T + 0.5)
        return motion_in(self._network, pixels, self.square, posed.landmarks)

    def paint(
        self,
        motions: Sequence[Motion],
        details: Sequence[float],
        window: Box | None = None,
        occlusion_gain: float = 1.0,
    ) -> Iterator[Painting]:
        """A painting for each motion and its `detail`. Beyond the `window`, the warped portrait shows."""
        painted = self._painted(window)[None]
        for detail, image, flow, occlusion in zip(details, *self._predict(motions, window), strict=True):
            offsets, visible = offsets_of(flow, self._network.align_corners), occlusion[0] * occlusion_gain
            if detail:
                trust = detail * smoothstep(cv2.resize(visible, image.shape[1:]), *DETAIL_OCCLUSION)
                image = image + trust * planes(warped(offsets, self._lost(window)))
            field = np.dstack([self._displacement(offsets), visible]).astype(np.float32)
            yield Painting(
                partial(_resample, field, self.square),
                GeneratedImage(np.concatenate([image, painted], dtype=np.float32), self.square),
                partial(_carry, offsets, self.square),
            )

    def _predict(self, motions: Sequence[Motion], window: Box | None) -> list[np.ndarray]:
        predicted = self._network.generate(self._encoded, self._batch(motions), window)
        return download([part[None] for part in predicted])

    def _lost(self, window: Box | None) -> np.ndarray:
        """(size, size, 3): the sharpness and colour that the network takes from the portrait even at rest."""
        if self._at_rest is None or self._at_rest[0] != window:
            (image,), *_ = self._predict([self.source], window)
            lost, box = np.zeros(self.pixels.shape, np.float32), window or np.s_[:, :]
            lost[box] = (as_floats(self.pixels) - image.transpose(1, 2, 0))[box]
            self._at_rest = window, lost
        return self._at_rest[1]

    def _displacement(self, offsets: np.ndarray) -> np.ndarray:
        """(h, w, 2) in portrait pixels."""
        side, shift = len(offsets), offsets @ self.square[:2, :2].T
        return shift * _faded(side, None, EDGE * side)[..., None] if self._is_face else shift

    def _painted(self, window: Box | None) -> np.ndarray:
        """(size, size): how far the network's picture stands in for the warped portrait."""
        size = self._network.size
        if not self._is_face:
            return np.ones((size, size), np.float32)
        return _faded(size, None, EDGE * size) * _faded(size, window, WINDOW_EDGE * size / CROP_WIDTHS)

    def _batch(self, motions: Sequence[Motion]) -> Motion:
        records = [[part.numpy() for part in motion] for motion in motions]
        return Motion(*upload_batch(records, self._network.device))


def _resample(field: np.ndarray, square: np.ndarray, grid: Grid) -> np.ndarray:
    return planes(grid.resample(field, np.linalg.inv(square @ to_unit(len(field), len(field)))))


def _carry(offsets: np.ndarray, square: np.ndarray, points: np.ndarray) -> np.ndarray:
    return transform(square, carried(offsets, transform(np.linalg.inv(square), points)))


def _faded(size: int, box: Box | None, edge: float) -> np.ndarray:
    """(size, size): 1 well inside the box, falling over `edge` pixels to 0 on its outermost ones."""
    steps = np.arange(size, dtype=np.float32)
    down, across = (
        smoothstep(np.minimum(steps - side.start, side.stop - 1 - steps), 0, edge)
        for side in box or (slice(0, size),) * 2
    )
    return down[:, None] * across

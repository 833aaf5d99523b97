"""Driving a network that follows landmarks with the portrait's own face, as the rig poses it.

So it takes the actor's whole expression, and any direction, and never sees their proportions.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from ...imaging.geometry import Similarity
from ...imaging.grid import Grid, transform
from ..interface import Generated, MotionRequest, Subject
from ..mesh.animator import MeshAnimator
from .network import Network
from .painter import Painter


class GuidedAnimator:
    def __init__(self, subject: Subject, network: Network) -> None:
        self._portrait, self._retargeter = subject.portrait, subject.retargeter
        self._guide, self._painter = MeshAnimator(subject), Painter(subject.portrait, network, is_face=True)
        self.batch_size, self.extent, self.resolution = (
            network.batch_size,
            self._painter.extent,
            self._painter.resolution,
        )

    def reference(self, frame: int) -> int:
        return self._guide.reference(frame)

    def generate(self, requests: Sequence[MotionRequest]) -> list[Generated]:
        guides = [self._on_portrait(guide) for guide in self._guide.generate(requests)]
        # Each is a held frame, since the poses of the frames before it are not asked for.
        motions = [*map(self._painter.motion_of_pose, guides)]
        painted = self._painter.paint(motions, [request.values["detail"] for request in requests])
        return [
            guide._replace(
                warp=warp,
                image=image,
                spacing=1.0,
                keypoints=guide.alignment(transform(self._painter.square, motion.points.numpy())),
            )
            for guide, motion, (warp, image, _) in zip(guides, motions, painted, strict=True)
        ]

    def _on_portrait(self, guide: Generated) -> Generated:
        """The guide on the portrait's own pixels, where a network paints. In a shot it comes in the plate."""
        if self._retargeter.whole_head or guide.landmarks is None:
            return guide
        alignment = Similarity.fit(self._portrait.landmarks, guide.landmarks)
        return guide._replace(
            warp=partial(_seen_from_portrait, guide, alignment),
            landmarks=alignment.inverse()(guide.landmarks),
            alignment=alignment,
        )


def _seen_from_portrait(guide: Generated, alignment: Similarity, grid: Grid) -> np.ndarray:
    field = guide.warp(grid.seen_from(alignment.inverse()))
    places = transform(np.linalg.inv(grid.matrix), np.indices((grid.width, grid.height)).T + 0.5)
    field[:2] += np.moveaxis(alignment(places) - places, 2, 0)
    return field

"""Driving a network that follows landmarks with the portrait's own face, as the rig poses it.

So it takes the actor's whole expression, and any direction, and never sees their proportions. It paints the
face where the portrait has it, since a network tears what it moves far. The mesh carries it from there.
"""

from collections.abc import Callable, Sequence
from functools import partial

import cv2
import numpy as np

from ...imaging.geometry import Similarity
from ...imaging.grid import Grid, affine, to_unit, transform
from ...imaging.raster import convex_hull, fill_outline
from ...tracking.track import CROP_WIDTHS
from ..interface import Generated, GeneratedImage, MotionRequest, Subject
from ..mesh.animator import MeshAnimator
from .handing_over import head_share
from .network import Network
from .painter import Painter, Painting

FACE_EDGE = 0.08
"""In face widths: how far within the landmarks' outline the network's work has faded in, in `animate`."""
Warp = Callable[[Grid], np.ndarray]


class GuidedAnimator:
    def __init__(self, subject: Subject, network: Network) -> None:
        self._portrait = subject.portrait
        self._guide, self._painter = MeshAnimator(subject), Painter(subject.portrait, network, is_face=True)
        self.batch_size, self.extent, self.resolution = (
            network.batch_size,
            self._guide.extent,
            self._painter.resolution,
        )

    def reference(self, frame: int) -> int:
        return self._guide.reference(frame)

    def generate(self, requests: Sequence[MotionRequest]) -> list[Generated]:
        guides = self._guide.generate(requests)
        centred = [*map(self._on_portrait, guides)]
        # Each is a held frame, since the poses of the frames before it are not asked for.
        motions = [*map(self._painter.motion_of_pose, centred)]
        paintings = self._painter.paint(motions, [request.values["detail"] for request in requests])
        faces = []
        for guide, face, motion, painting in zip(guides, centred, motions, paintings, strict=True):
            keypoints = face.alignment(transform(self._painter.square, motion.points.numpy()))
            painted = (
                _in_figure(guide, face, painting)
                if guide.head is None
                else face._replace(warp=painting.warp, image=painting.image, spacing=1.0)
            )
            faces.append(painted._replace(keypoints=keypoints))
        return faces

    def _on_portrait(self, guide: Generated) -> Generated:
        """The guide with its face where the portrait's is."""
        assert guide.landmarks is not None
        alignment = Similarity.fit(self._portrait.landmarks, guide.landmarks)
        back = alignment.inverse()
        moved = guide._replace(
            warp=partial(_seen_from, guide.warp, alignment),
            landmarks=back(guide.landmarks),
            alignment=alignment,
        )
        if guide.head is None:
            return moved
        return moved._replace(
            head=back.in_space(guide.head), head_share=head_share(guide.head, self._portrait.tracked)
        )


def _in_figure(guide: Generated, centred: Generated, painting: Painting) -> Generated:
    """The guide's figure, with the network's face on it."""
    assert centred.landmarks is not None
    pixels, square = painting.image
    size = pixels.shape[1]
    outline = convex_hull(transform(np.linalg.inv(square @ to_unit(size, size)), centred.landmarks))
    depths = cv2.distanceTransform(fill_outline(outline, size, size).astype(np.uint8), cv2.DIST_L2, 5)
    pixels[3] *= np.minimum(depths * CROP_WIDTHS / (FACE_EDGE * size), 1)
    image = GeneratedImage(pixels, affine(centred.alignment) @ square)
    face = partial(_seen_from, painting.warp, centred.alignment.inverse())
    return guide._replace(warp=partial(_mixed, guide.warp, face, image), image=image)


def _mixed(figure: Warp, face: Warp, image: GeneratedImage, grid: Grid) -> np.ndarray:
    size, field = image.pixels.shape[1], figure(grid)
    share = grid.resample(image.pixels[3], np.linalg.inv(image.square @ to_unit(size, size)))
    return field + share * (face(grid) - field)


def _seen_from(warp: Warp, placement: Similarity, grid: Grid) -> np.ndarray:
    """The warp, on another canvas, which `placement` takes to its own."""
    field = warp(grid.seen_from(placement.inverse()))
    places = grid.centres()
    field[:2] += np.moveaxis(placement(places) - places, 2, 0)
    return field

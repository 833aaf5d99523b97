"""Reading a performance for the keypoints that a network finds in it."""

from collections.abc import Iterator, Sequence
from itertools import groupby, islice
from typing import NamedTuple

import numpy as np
import torch

from ...core.progress import Progress
from ...face.topology import POINTS_68
from ...imaging.grid import transform
from ...imaging.transfer import upload, upload_pixels
from ...motion.performance import Performance
from ...system.prefetch import prefetch
from .framing import cut, driving_square
from .network import Motion, Network

BATCH = 16
"""Fixed, so that the keypoints do not depend on the machine's memory."""


class Crop(NamedTuple):
    pixels: np.ndarray
    landmarks: np.ndarray | None
    """(68, 2) in -1..1, if it has a face."""


def crop_of(pixels: np.ndarray, square: np.ndarray, landmarks: np.ndarray | None) -> Crop:
    return Crop(
        pixels, None if landmarks is None else transform(np.linalg.inv(square), landmarks[POINTS_68, :2])
    )


def describe(network: Network, crops: Sequence[Crop]) -> Motion:
    """The motion of consecutive crops, on the CPU."""
    images = torch.cat([*upload_pixels([crop.pixels for crop in crops], network.device)])
    landmarks = (
        None
        if crops[0].landmarks is None
        else upload(np.array([crop.landmarks for crop in crops]), network.device)
    )
    return Motion(*(part.cpu() for part in network.describe(images, landmarks)))


def motion_in(
    network: Network, pixels: np.ndarray, square: np.ndarray, landmarks: np.ndarray | None
) -> Motion:
    """The motion in a lone crop, with no batch axis."""
    return Motion(*(part[0] for part in describe(network, [crop_of(pixels, square, landmarks)])))


def describe_performance(network: Network, performance: Performance, progress: Progress) -> Motion:
    """One row for each frame of the performance's scenes, in order."""
    stretches = [stretch for scene in performance.scenes for stretch in scene.stretches]
    total, batches = sum(map(len, stretches)), []
    for stretch in stretches:
        crops = prefetch(_crops(performance, stretch, network), BATCH)
        for _, alike in groupby(crops, lambda crop: crop.landmarks is None):
            context: list[Crop] = []
            while batch := list(islice(alike, BATCH)):
                motion = describe(network, context + batch)
                batches.append([part[len(context) :] for part in motion])
                context = batch[max(len(batch) - network.context, 0) :]
                progress("Finding keypoints", sum(len(points) for points, _ in batches), total)
    return Motion(*map(torch.cat, zip(*batches, strict=True)))


def _crops(performance: Performance, frames: range, network: Network) -> Iterator[Crop]:
    for frame, image in zip(frames, performance.pictures(frames), strict=True):
        square = driving_square(performance, frame, network.face_height)
        reduction = max(image.shape[:2]) / max(performance.size)
        pixels = cut(image, np.diag([reduction, reduction, 1]) @ square, network.size, performance.is_face)
        yield crop_of(pixels, square, performance.landmarks(frame))

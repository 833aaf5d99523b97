"""Reading a shot for the keypoints that a network finds in it."""

from collections.abc import Iterator, Sequence
from itertools import groupby, islice

import numpy as np
import torch

from ...face.topology import POINTS_68
from ...imaging.tensors import from_pixels, transform, upload
from ...media.footage import Footage
from ...progress import Progress
from ...tracking.analysis import LONGEST_SIDE
from .framing import Framing
from .network import Motion, Network

BATCH = 16
"""Fixed, so that the keypoints do not depend on the machine's memory."""

Crop = tuple[np.ndarray, np.ndarray | None]
"""A crop's pixels, and its 68 landmarks in -1..1 if it has a face."""


def crop_of(crop: np.ndarray, square: np.ndarray, landmarks: np.ndarray | None) -> Crop:
    return crop, None if landmarks is None else transform(np.linalg.inv(square), landmarks[POINTS_68, :2])


def describe(network: Network, views: Sequence[Crop]) -> Motion:
    """The motion of consecutive views, on the CPU."""
    crops = torch.stack([from_pixels(crop, network.device) for crop, _ in views])
    landmarks = (
        None if views[0][1] is None else upload(np.array([points for _, points in views]), network.device)
    )
    return Motion(*(part.cpu() for part in network.describe(crops, landmarks)))


def describe_shot(network: Network, footage: Footage, framing: Framing, progress: Progress) -> Motion:
    """One row for each frame of the framing's stretches, in order."""
    stretches = [stretch for scene in framing.scenes for stretch in scene]
    total, batches = sum(map(len, stretches)), []
    for stretch in stretches:
        for _, alike in groupby(
            _views(footage, framing, stretch, network.size), lambda view: view[1] is None
        ):
            context: list[Crop] = []
            while batch := list(islice(alike, BATCH)):
                motion = describe(network, context + batch)
                batches.append([part[len(context) :] for part in motion])
                context = batch[max(len(batch) - network.context, 0) :]
                progress("Finding keypoints", sum(len(points) for points, _ in batches), total)
    return Motion(*map(torch.cat, zip(*batches, strict=True)))


def _views(footage: Footage, framing: Framing, frames: range, size: int) -> Iterator[Crop]:
    for frame, image in zip(frames, footage.read(frames, LONGEST_SIDE), strict=True):
        square = framing.square(frame)
        reduction = max(image.shape[:2]) / max(footage.width, footage.height)
        yield crop_of(
            framing.cut(image, np.diag([reduction, reduction, 1]) @ square, size),
            square,
            framing.landmarks(frame),
        )

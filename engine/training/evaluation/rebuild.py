"""Rebuilding a clip from its first frame and the motion of the rest."""

import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from ...core.spec.job import Face, Job
from ...imaging.tensors import resize
from ...models.keypoint.network import Motion, Network
from ...render.shot import Shot
from ..data.clips import Clip
from ..data.samples import as_frames, as_images, crop_landmarks

Rebuilder = Callable[[Clip], np.ndarray]
"""A model that rebuilds a clip, as (T, size, size, 3) uint8."""

DESCRIBE_BATCH = 32
UNFINISHED = {"reference": 1, "ema_alpha": 1.0, "relight": 0.0, "deflicker": 0.0}


def with_network(network: Network, device: torch.device, clip: Clip) -> np.ndarray:
    """The bare network with absolute motion, as the papers measure it."""
    size = len(clip.frames[0])
    landmarks = torch.from_numpy(crop_landmarks(clip.faces, size)).to(device) if clip.faces else None

    def crops(frames: slice) -> Tensor:
        return resize(as_images(np.array(clip.frames[frames])).to(device), network.size, network.size)

    pieces = []
    for start in range(0, len(clip.frames), DESCRIBE_BATCH):
        frames = slice(max(0, start - network.context), start + DESCRIBE_BATCH)
        motion = network.describe(crops(frames), None if landmarks is None else landmarks[frames])
        pieces.append([x[start - frames.start :] for x in motion])
    points, jacobians = map(torch.cat, zip(*pieces, strict=True))
    source = network.encode(crops(slice(1)), Motion(points[:1], jacobians[:1]))
    batches = map(Motion, points.split(network.batch_size), jacobians.split(network.batch_size), strict=True)
    return np.concatenate(
        [as_frames(resize(network.generate(source, batch).image, size, size)) for batch in batches]
    )


def with_mesh(device: torch.device, clip: Clip) -> np.ndarray:
    """`animate` without smoothing or relighting. It still takes an open mouth and shut eyes from the clip."""
    with tempfile.TemporaryDirectory() as scratch:
        frames = Path(scratch, "frames")
        frames.mkdir()
        for number, frame in enumerate(clip.frames, 1):
            Image.fromarray(frame).save(frames / f"{number}.png", compress_level=0)
        face = Face(frames / "1.png", UNFINISHED)
        shot = Shot(Job(frames, Path(scratch, "out"), (face,), mode="animate", device=device.type))
        return np.array([frame.composite for frame in shot.render(shot.frames)])

"""Trains the occluder network: `python -m facecast.training.occluder STEPS CLIP_OR_PICTURE...`.

The faces in the media must be uncovered; frames in which a hand is found are left out.
"""

import sys
from pathlib import Path

import cv2
import numpy as np
import torch
from safetensors.torch import save_file
from torch.nn import functional
from tqdm import trange

from ...compositing.stages.occluder_net import SHIPPED, SIZE, OccluderNet
from ...face import atlas
from ...face.pose import head_pose
from ...media.opening import open_footage
from ...tracking.analysis import LONGEST_SIDE, analyse
from ...tracking.track import ATLAS_FRAMES
from ...tracking.tracklets import Tracklet
from ...tracking.usual import unwrapped, usual_atlas
from .samples import Pair, Sampler

BATCH = 32
MIN_FACE_WIDTH = 30


def gather(paths: list[Path]) -> tuple[list[list[Pair]], list[np.ndarray]]:
    """Each person's frames beside their usual, and pictures with the faces painted out."""
    people, scenery = [], []
    for footage in map(open_footage, paths):
        frames = range(1, footage.count + 1)
        images = list(footage.read(frames, LONGEST_SIDE))
        analysis = analyse(images)
        for tracklets in map(analysis.tracklets_of, range(1, len(analysis.people) + 1)):
            usual = {tracklet: _small(_usual(tracklet, images)) for tracklet in tracklets}
            pairs = [
                (_small(atlas.unwrap(images[frame - 1], landmarks) / 255), usual[tracklet])
                for tracklet in tracklets
                for frame, landmarks in zip(tracklet.frames, tracklet.landmarks, strict=True)
                if head_pose(landmarks).scale > MIN_FACE_WIDTH
                and not len(analysis.hands_at(frame))
                and atlas.visibility(landmarks, *analysis.size).mean() > 0.7
            ]
            people += [pairs] if pairs else []
        for frame in frames[::40]:
            picture = images[frame - 1].copy()
            for tracklet in (tracklet for tracklet in analysis.tracklets if frame in tracklet.frames):
                cv2.fillConvexPoly(
                    picture,
                    cv2.convexHull(tracklet.landmarks[frame - tracklet.first, :, :2].astype(np.int32)),
                    (40,) * 3,
                )
            scenery.append(picture)
    return people, scenery


def _usual(tracklet: Tracklet, images: list[np.ndarray]) -> np.ndarray:
    frames = tracklet.frames[:: len(tracklet.frames) // ATLAS_FRAMES + 1]
    return usual_atlas(
        np.array([unwrapped(images[n - 1], tracklet.landmarks[n - tracklet.first]) for n in frames])
    )


def _small(picture: np.ndarray) -> np.ndarray:
    return cv2.resize(picture.astype(np.float32), (SIZE, SIZE), interpolation=cv2.INTER_AREA)


def train(sampler: Sampler, steps: int) -> OccluderNet:
    torch.manual_seed(0)
    net = OccluderNet().to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimiser = torch.optim.AdamW(net.parameters(), weight_decay=0.02)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 3e-3, total_steps=steps, pct_start=0.08)
    # Beyond the face, nothing tells an occluder from the background.
    weight = torch.from_numpy(sampler.face_area[..., 0])
    for _ in (bar := trange(steps, mininterval=30)):
        batch = zip(*(sampler() for _ in range(BATCH)), strict=True)
        faces, usuals, covered = (
            torch.from_numpy(np.array(part, np.float32)).permute(0, 3, 1, 2) for part in batch
        )
        with torch.autocast("cpu", torch.bfloat16):
            logits = net(faces, usuals)
        loss = functional.binary_cross_entropy_with_logits(logits.float(), covered, weight)
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(net.parameters(), 0.5)
        optimiser.step()
        schedule.step()
        bar.set_postfix(loss=loss.item(), refresh=False)
    return net


if __name__ == "__main__":
    trained = train(Sampler(*gather(list(map(Path, sys.argv[2:]))), seed=0), int(sys.argv[1]))
    save_file({name: tensor.half().contiguous() for name, tensor in trained.state_dict().items()}, SHIPPED)

"""Trains the occluder network: `python -m recipes.occluder STEPS LONDON_FOLDER CLIP_OR_PICTURE...`.

The faces in the media must be uncovered, with no glasses. Frames in which a hand is near are left out.
"""

import sys
from pathlib import Path

import cv2
import numpy as np
import torch
from facecast.compositing.stages.occluder_net import SHIPPED, OccluderNet
from facecast.face import atlas
from facecast.face.pose import face_crop, head_pose
from facecast.imaging.letterbox import picture_box
from facecast.imaging.pixels import as_floats
from facecast.imaging.raster import convex_hull
from facecast.media.opening import open_footage
from facecast.system.tuning import tune_process
from facecast.tracking.analysis import LONGEST_SIDE
from facecast.tracking.detectors.faces import find_faces
from facecast.tracking.detectors.hands import detect_hands
from torch import Tensor
from torch.nn import functional

from ..london import sitters
from ..small_network import save, train
from .samples import Pair, Sampler

BATCH = 16
MIN_FACE_WIDTH = 30
FRAMES_OF_A_CLIP = 24
CLIP_WEIGHT = 8
"""A person on video counts as so many sitters, since only they talk, turn and have ordinary light."""


def from_london(folder: Path) -> list[list[Pair]]:
    pairs = ([as_floats(atlas.unwrap(*photograph)) for photograph in sitter] for sitter in sitters(folder))
    return [[(rest, smile), (smile, rest), (rest, rest)] for rest, smile in pairs]


def from_footage(path: Path) -> tuple[list[Pair], np.ndarray]:
    """The leftmost face's frames beside its usual atlas, and a picture with the faces painted out."""
    footage = open_footage(path)
    pictures = list(footage.read(range(1, footage.count + 1), LONGEST_SIDE))[
        :: footage.count // FRAMES_OF_A_CLIP + 1
    ]
    found = [(picture, face) for picture in pictures for face in find_faces(picture)[:1]]
    atlases = [
        as_floats(atlas.unwrap(picture, face))
        for picture, face in found
        if head_pose(face).scale > MIN_FACE_WIDTH
        and atlas.visibility(face, picture_box(picture, face)).mean() > 0.7
        and not detect_hands(picture, face_crop(face, 3.0))
    ]
    for face in find_faces(pictures[0]):
        cv2.fillConvexPoly(pictures[0], convex_hull(face).astype(np.int32), (40,) * 3)
    usual = np.median(atlases, 0) if atlases else np.empty(0)
    return [(colours, usual) for colours in atlases], pictures[0]


def main(steps: int, london: Path, media: list[Path]) -> None:
    filmed, scenery = zip(*map(from_footage, media), strict=True)
    sampler = Sampler(
        from_london(london) + CLIP_WEIGHT * [pairs for pairs in filmed if pairs], scenery, seed=0
    )
    torch.manual_seed(0)
    net = OccluderNet()
    # Beyond the face, nothing tells an occluder from the background.
    weight = torch.from_numpy(sampler.face_area[..., 0])

    def loss(faces: Tensor, usual: Tensor, covered: Tensor) -> Tensor:
        return functional.binary_cross_entropy_with_logits(net(faces, usual).float(), covered, weight)

    train(net, sampler, loss, BATCH, steps)
    save(net, SHIPPED)


if __name__ == "__main__":
    tune_process()
    main(int(sys.argv[1]), Path(sys.argv[2]), list(map(Path, sys.argv[3:])))

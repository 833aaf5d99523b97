"""Trains the face parser, after `recipes.head`, in steps that each take one core.

    python -m recipes.parser draw WORK_FOLDER SEED COUNT LONDON_FOLDER SCENERY...
    python -m recipes.parser matte|surface WORK_FOLDER STEPS

DINOv2 is frozen, so `draw` stores its features with the samples, at 0.7 MB each. Seeds can be drawn at once.
"""

import sys
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import torch
from facecast.imaging.raster import convex_hull
from facecast.media.opening import open_footage
from facecast.media.pictures.stills import read_still
from facecast.system import assets
from facecast.system.tuning import tune_process
from facecast.tracking.analysis import LONGEST_SIDE
from facecast.tracking.detectors.faces import find_faces
from facecast.tracking.parser.decoders import FeatureDecoder, MatteDecoder, SurfaceDecoder
from facecast.tracking.parser.dino import Dino
from torch import Tensor
from torch.nn import functional
from tqdm import trange

from ..head.sitters import FITTED, view_files
from ..london import sitter_files
from ..small_network import save, train
from .labels import labelled
from .samples import DEEPEST_SHADOW, Sampler

TAPS = sorted({*MatteDecoder.taps, *SurfaceDecoder.taps})
BATCH = 12
PARTS = ("picture", "matte", "surface", *map(str, TAPS))


def scenery(path: Path) -> np.ndarray:
    """A first frame, with its faces painted out."""
    picture = next(open_footage(path).read(range(1, 2), LONGEST_SIDE))
    for face in find_faces(picture):
        cv2.fillConvexPoly(picture, convex_hull(face).astype(np.int32), (40,) * 3)
    return picture


@torch.inference_mode()
def draw(work: Path, seed: int, count: int, london: Path, media: Sequence[Path]) -> None:
    files = [path for rest, _ in sitter_files(london) for row in view_files(rest) for path in row]
    heads = np.load(work / FITTED).astype(float).reshape(len(files), -1, 3)
    photographs = [labelled(read_still(path), head) for path, head in zip(files, heads, strict=True)]
    # Most footage is near the front.
    sampler = Sampler(photographs + photographs[::5], [*map(scenery, media)], seed)
    dino = Dino(assets.fetch(assets.DINO), TAPS[-1])
    stores: list[np.ndarray] = []
    for index in trange(count, mininterval=60):
        sample = sampler()
        tokens = dino(torch.from_numpy(sample.picture).permute(2, 0, 1)[None] / 255, TAPS)
        parts = [*sample, *(each[0].permute(1, 2, 0).half().numpy() for each in tokens)]
        stores = stores or [
            np.lib.format.open_memmap(work / f"{seed}.{name}.npy", "w+", part.dtype, (count, *part.shape))
            for name, part in zip(PARTS, parts, strict=True)
        ]
        for store, part in zip(stores, parts, strict=True):
            store[index] = part


def matte_loss(found: Tensor, wanted: Tensor) -> Tensor:
    skin, shadow = (wanted / 255).split(1, 1)
    # Edges and thin things are few pixels, and all that an editor sees of a matte.
    edges = (
        1 + 6 * (skin - functional.avg_pool2d(skin, 4).repeat_interleave(4, 2).repeat_interleave(4, 3)).abs()
    )
    unexplained = functional.smooth_l1_loss(
        found[:, 1:], DEEPEST_SHADOW * shadow, reduction="none", beta=0.05
    )
    return (
        functional.binary_cross_entropy_with_logits(found[:, :1], skin, edges)
        + 2 * (unexplained * skin).mean()
    )


def surface_loss(found: Tensor, wanted: Tensor) -> Tensor:
    """The skin coordinates' likelihood under a Laplace distribution whose width the network gives too."""
    (places, spread, logits), (true, on_head) = found.split((2, 1, 1), 1), wanted.split(2, 1)
    errors = (places - true).abs().mean(1, keepdim=True)
    weight = on_head * (1.3 - true.norm(dim=1, keepdim=True))
    # Weighed so that the hard pixels are not given up (Seitzer et al., 2022).
    likelihood = (errors * (-spread).exp() + spread) * (0.5 * spread.detach()).exp() * 5
    return (likelihood * weight).sum() / weight.sum() + functional.binary_cross_entropy_with_logits(
        logits, on_head
    )


def fit(work: Path, name: str, steps: int) -> None:
    torch.manual_seed(0)
    net: FeatureDecoder = MatteDecoder() if name == "matte" else SurfaceDecoder()
    error, random = matte_loss if name == "matte" else surface_loss, np.random.default_rng(0)
    stores = [
        [np.load(str(path).replace(".picture.", f".{part}."), "r") for part in (name, "picture", *net.taps)]
        for path in sorted(work.glob("*.picture.npy"))
    ]

    def sample() -> list[np.ndarray]:
        parts = stores[random.integers(len(stores))]
        index = random.integers(len(parts[0]))
        return [part[index] for part in parts]

    def loss(wanted: Tensor, pictures: Tensor, *tokens: Tensor) -> Tensor:
        return error(net(pictures / 255, tokens), wanted)

    train(net, sample, loss, BATCH, steps)
    save(net, net.shipped)


if __name__ == "__main__":
    tune_process()
    torch.set_num_threads(1)
    step, folder, *rest = sys.argv[1:]
    if step == "draw":
        draw(Path(folder), int(rest[0]), int(rest[1]), Path(rest[2]), [*map(Path, rest[3:])])
    else:
        fit(Path(folder), step, int(rest[0]))

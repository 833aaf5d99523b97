"""The Poisson solver against `cv2.seamlessClone`, and against the exact solution.

python benchmarks/poisson.py
"""

import sys
import timeit
from pathlib import Path

import cv2
import numpy as np
import torch
from facecast.compositing.stages.poisson_blending import poisson_correction
from facecast.face.pose import face_crop
from facecast.imaging.geometry import cut_out, unit_square
from facecast.imaging.raster import convex_hull, fill_outline
from facecast.media.opening import open_footage
from facecast.media.pictures.stills import read_still
from facecast.system import assets
from facecast.tracking.detectors.faces import find_faces

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from exact_poisson import exact_blend


def aligned(picture: np.ndarray, side: int) -> tuple[np.ndarray, np.ndarray]:
    """The face filling a square, and its hull."""
    landmarks = find_faces(picture)[0]
    crop = face_crop(landmarks, 1.3)
    hull = convex_hull((unit_square(side) @ crop.inverse())(landmarks))
    return cut_out(picture, crop, side), fill_outline(hull, side, side) > 0.5


def compare(portrait: np.ndarray, frame: np.ndarray, side: int) -> None:
    (face, _), (plate, inside) = aligned(portrait, side), aligned(frame, side)
    face_planes, plate_planes = (
        torch.from_numpy(image).permute(2, 0, 1).float().contiguous() for image in (face, plate)
    )
    mask = torch.from_numpy(inside)[None].float()
    left, top, width, height = cv2.boundingRect(inside.astype(np.uint8))

    def ours() -> torch.Tensor:
        return face_planes + poisson_correction(face_planes[None], plate_planes[None], mask[None])[0]

    def opencv() -> np.ndarray:
        middle = (left + width // 2, top + height // 2)
        return cv2.seamlessClone(face, plate, inside * np.uint8(255), middle, cv2.NORMAL_CLONE)

    our_time, their_time = (
        1000 * min(timeit.repeat(solver, number=1, repeat=9)) for solver in (ours, opencv)
    )
    error = np.abs(ours().numpy() - exact_blend(face_planes.numpy(), plate_planes.numpy(), inside))[
        :, inside
    ].mean()
    print(
        f"| {side} | {our_time:.1f} ms | {their_time:.1f} ms | {their_time / our_time:.1f}x | {error:.2f} |"
    )


if __name__ == "__main__":
    (plate,) = open_footage(assets.fetch(assets.SAMPLE_CLIP)).read(range(320, 321))
    print("| Face, px | Ours | seamlessClone | Ratio | Mean error, levels |\n|---|---|---|---|---|")
    for side in (512, 900):
        compare(read_still(assets.fetch(assets.SAMPLE_PORTRAIT)), plate, side)

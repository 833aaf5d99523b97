"""How near a rebuilt clip is to the real one. Clips are (T, H, W, 3) uint8.

Faces are measured with dlib's models, which play no part in making them.
"""

import importlib.util
import io
import logging
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch.export.passes import move_to_device_pass
from torch.export.pt2_archive import is_pt2_package
from torch.nn import functional as F

from ...core.errors import FacecastError
from ...imaging.pixels import remap
from ..data.samples import as_images

FVD_FRAMES, FVD_SIZE = 16, 224


class Sighting(NamedTuple):
    points: np.ndarray
    """(68, 2) in pixels"""
    identity: np.ndarray


class FaceMeter:
    def __init__(self) -> None:
        # Importing the package of models would need the retired pkg_resources.
        models = importlib.util.find_spec("face_recognition_models")
        if not (models and models.origin and importlib.util.find_spec("dlib")):
            raise FacecastError("AKD, MKR and AED need dlib: install facecast[train], or pass --no-faces")
        import dlib

        folder = Path(models.origin).parent / "models"
        self._detect = dlib.get_frontal_face_detector()
        self._fit = dlib.shape_predictor(str(folder / "shape_predictor_68_face_landmarks.dat"))
        self._network = dlib.face_recognition_model_v1(
            str(folder / "dlib_face_recognition_resnet_model_v1.dat")
        )

    def __call__(self, image: np.ndarray) -> Sighting | None:
        """The largest face."""
        image = np.ascontiguousarray(image)
        if not (boxes := self._detect(image)):
            return None
        shape = self._fit(image, max(boxes, key=lambda box: box.area()))
        points = np.array([(point.x, point.y) for point in shape.parts()], float)
        return Sighting(points, np.array(self._network.compute_face_descriptor(image, shape)))


def l1(made: np.ndarray, real: np.ndarray) -> float:
    return float(np.abs(made.astype(np.int16) - real).mean() / 255)


def face_scores(made: Sequence[Sighting | None], real: Sequence[Sighting | None]) -> dict[str, float]:
    """MKR over the frames with a real face; AKD and AED over those in which both have one."""
    wanted = [(ours, theirs) for ours, theirs in zip(made, real, strict=True) if theirs]
    found = [(ours, theirs) for ours, theirs in wanted if ours]
    scores = {"MKR": 1 - len(found) / len(wanted)} if wanted else {}
    if found:
        scores["AKD"] = float(np.linalg.norm([a.points - b.points for a, b in found], axis=-1).mean())
        scores["AED"] = float(np.linalg.norm([a.identity - b.identity for a, b in found], axis=-1).mean())
    return scores


class SuppliedNetwork:
    """A program saved by `torch.export`, which takes images in -1..1. Loading one can run any code."""

    def __init__(self, path: Path, device: torch.device) -> None:
        self._path, self._device = path, device
        if not is_pt2_package(content := path.read_bytes()):
            raise FacecastError(f"{path} was not saved by torch.export: see docs/training.md to convert it")
        logging.getLogger("facecast").warning(f"Loading {path}, which is a program and can run any code")
        try:
            self._network = move_to_device_pass(torch.export.load(io.BytesIO(content)), device).module()
        except RuntimeError as error:
            raise FacecastError(f"This PyTorch cannot read {path}: export it again") from error

    @torch.no_grad()
    def _run(self, *images: torch.Tensor) -> np.ndarray:
        try:
            return self._network(*(2 * x.to(self._device) - 1 for x in images)).cpu().numpy()
        except (AssertionError, RuntimeError, ValueError) as error:
            raise FacecastError(
                f"{self._path} is not the network for that metric at this size: see docs/training.md"
            ) from error

    def lpips(self, made: np.ndarray, real: np.ndarray) -> float:
        pairs = zip(as_images(made).split(1), as_images(real).split(1), strict=True)
        return float(np.mean([self._run(*pair) for pair in pairs]))

    def video_features(self, clip: np.ndarray) -> list[np.ndarray]:
        """I3D's features for each whole run of `FVD_FRAMES`."""
        runs = (run for run in as_images(clip).split(FVD_FRAMES) if len(run) == FVD_FRAMES)
        videos = (F.interpolate(run, FVD_SIZE, mode="bilinear").transpose(0, 1)[None] for run in runs)
        return [self._run(video)[0] for video in videos]


def frechet_distance(made: np.ndarray, real: np.ndarray) -> float:
    """Between the Gaussians fitted to two sets of (N, D) features."""
    first, second = np.cov(made, rowvar=False), np.cov(real, rowvar=False)
    shared = np.sqrt(np.linalg.eigvals(first @ second).real.clip(min=0)).sum()
    return float(np.square(made.mean(0) - real.mean(0)).sum() + np.trace(first + second) - 2 * shared)


def flicker(clip: np.ndarray) -> float:
    """The mean change between frames that optical flow does not explain, in grey levels."""
    greys = [cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in clip]
    grid = np.indices(greys[0].shape, np.float32)[::-1].transpose(1, 2, 0).copy()
    changes = []
    for then, now in pairwise(greys):
        places = grid + cv2.calcOpticalFlowFarneback(now, then, np.zeros_like(grid), 0.5, 3, 21, 3, 5, 1.2, 0)
        changes.append(cv2.absdiff(now, remap(then, places)).mean())
    return float(np.mean(changes))


def sharpness(clip: np.ndarray) -> float:
    """The mean absolute Laplacian."""
    greys = (cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in clip)
    return float(np.mean([np.abs(cv2.Laplacian(grey, cv2.CV_32F)).mean() for grey in greys]))

"""Scoring a model by rebuilding clips from their first frames, and the refiner by flicker added to them."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Any

import cv2
import numpy as np
import torch
from torch.nn import functional as F

from ...compositing.stages.refiner import RADIUS, SIZE, Refiner
from ...core.errors import FacecastError
from ...media.opening import open_footage
from ..data.clips import READING_SIDE, Clip, Window, face_width, followed, read_frames
from ..data.samples import as_frames, as_images
from ..refiner.flicker import add_flicker, aligned
from . import metrics
from .rebuild import Rebuilder

STILL = "still frame"
FLICKER = 0.02
"""The deviation of the exposure that is added to test the refiner."""

Scores = dict[str, float]
Report = dict[str, Any]
"""`mean` and each of `clips` give each model's scores; `skipped` gives the reason for each clip left out."""


@dataclass
class Meters:
    faces: metrics.FaceMeter | None = None
    lpips: metrics.SuppliedNetwork | None = None
    fvd: metrics.SuppliedNetwork | None = None
    every: int = 1
    """Faces and LPIPS are measured on one frame in so many."""
    video_features: dict[str, list[np.ndarray]] = field(default_factory=dict)

    def compare(self, rebuilt: Mapping[str, np.ndarray], real: np.ndarray) -> dict[str, Scores]:
        """Each model's scores on one clip. The first frame is their input, so it is not scored."""
        scores = {name: {"L1": metrics.l1(made[1:], real[1:])} for name, made in rebuilt.items()}
        some = slice(1, None, self.every)
        if self.faces:
            wanted = list(map(self.faces, real[some]))
            for name, made in rebuilt.items():
                seen = (
                    [self.faces(made[0])] * len(wanted)
                    if name == STILL
                    else list(map(self.faces, made[some]))
                )
                scores[name] |= metrics.face_scores(seen, wanted)
        if self.lpips:
            for name, made in rebuilt.items():
                scores[name]["LPIPS"] = self.lpips.lpips(made[some], real[some])
        if self.fvd:
            for name, clip in {"": real, **rebuilt}.items():
                self.video_features.setdefault(name, []).extend(self.fvd.video_features(clip))
        return scores

    def overall(self, name: str) -> Scores:
        if len(self.video_features.get(name, ())) < 2:
            return {}
        return {"FVD": metrics.frechet_distance(*(np.array(self.video_features[key]) for key in (name, "")))}


def evaluate(clips: Iterable[tuple[str, Clip]], models: Mapping[str, Rebuilder], meters: Meters) -> Report:
    """The models' scores. A clip that one cannot rebuild is left out for all, so that means compare."""

    def score(clip: Clip) -> dict[str, Scores]:
        real = np.array(clip.frames)
        still = np.broadcast_to(real[0], real.shape).copy()
        return meters.compare({STILL: still} | {name: model(clip) for name, model in models.items()}, real)

    report = _report(clips, score)
    for name, scores in report["mean"].items():
        scores |= meters.overall(name)
    return report


def evaluate_refiner(clips: Iterable[tuple[str, Clip]], refiner: Refiner) -> Report:
    """Flicker and sharpness are shares of the real clip's; `removed` is a share of the flicker added."""
    random = np.random.default_rng(0)

    def score(clip: Clip) -> dict[str, Scores]:
        if not clip.faces:
            raise FacecastError("no face was found: choose clips with faces")
        real = aligned(clip, 2 * SIZE)
        flickering = as_frames(add_flicker(as_images(real), FLICKER, random))
        versions = {
            "flickering": flickering,
            "flickering, refined": _refined(flickering, refiner),
            "real, refined": _refined(real, refiner),
        }
        steady, sharp = max(metrics.flicker(real), 1e-6), max(metrics.sharpness(real), 1e-6)
        scores = {
            name: {
                "L1": metrics.l1(made, real),
                "flicker": metrics.flicker(made) / steady,
                "sharp": metrics.sharpness(made) / sharp,
            }
            for name, made in versions.items()
        }
        before, after = (scores[name]["flicker"] for name in ("flickering", "flickering, refined"))
        scores["flickering, refined"]["removed"] = (before - after) / max(before - 1, 1e-6)
        return scores

    return _report(clips, score)


def _refined(frames: np.ndarray, refiner: Refiner) -> np.ndarray:
    images = as_images(frames).to(refiner.blur.device)
    small = F.adaptive_avg_pool2d(images, SIZE)
    residuals = [
        refiner(small[max(0, n - RADIUS) : n + RADIUS + 1], min(n, RADIUS)) for n in range(len(small))
    ]
    return as_frames(images + F.interpolate(torch.stack(residuals), images.shape[-2:], mode="bilinear"))


def _report(clips: Iterable[tuple[str, Clip]], score: Callable[[Clip], dict[str, Scores]]) -> Report:
    scored, skipped = {}, {}
    for name, clip in clips:
        try:
            if len(clip.frames) < 2:
                raise FacecastError("it has no two frames with a face: use a longer clip, or --crop none")
            scored[name] = score(clip)
        except FacecastError as error:
            skipped[name] = str(error)
    if not scored:
        name, reason = next(iter(skipped.items()))
        raise FacecastError(f"No clip could be scored. {name}: {reason}")
    values: dict[str, dict[str, list[float]]] = {}
    for models in scored.values():
        for model, scores in models.items():
            for metric, value in scores.items():
                values.setdefault(model, {}).setdefault(metric, []).append(value)
    mean = {model: {metric: fmean(each) for metric, each in row.items()} for model, row in values.items()}
    return {"mean": mean, "clips": scored, "skipped": skipped}


def read_clip(path: Path, crop: str, size: int, limit: int | None) -> Clip:
    """With `crop` "face", the longest stretch for which a still window holds the largest face."""
    footage = open_footage(path)
    images = read_frames(footage, limit)
    if crop == "none":
        return _with_faces(
            [cv2.resize(image, (size, size), interpolation=cv2.INTER_AREA) for image in images]
        )
    frames = followed(images, *footage.reduced_size(READING_SIDE))
    longest = Clip()
    for first in (frame for frame in frames if frame.faces):
        run = max(first.faces, key=lambda key: face_width(first.faces[key]))
        window = Window(first.image, first.faces[run], size)
        for frame in frames:
            if not window.holds(frame.faces.get(run)):
                break
            window.add(frame.image, frame.faces[run])
        longest = max(longest, window.clip, key=lambda clip: len(clip.frames))
    return longest


def _with_faces(frames: list[np.ndarray]) -> Clip:
    """A frame in which the face is lost takes the landmarks of the nearest in which it is not."""
    found = {
        index: max(frame.faces.values(), key=face_width)
        for index, frame in enumerate(followed(frames, *frames[0].shape[:2]))
        if frame.faces
    }
    nearest = (min(found, key=lambda seen: abs(seen - index)) for index in range(len(frames)) if found)
    return Clip(frames, [found[index] for index in nearest])

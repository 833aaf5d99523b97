"""A small render on a GPU, set beside the CPU's, before the GPU is trusted with a job."""

import logging
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from ..core.progress import Progress
from ..core.spec.job import Face, Job
from ..imaging.raster import box_around
from ..media.pictures import png
from ..system import assets, verdicts
from ..system.device import pick_device, why_no_cuda
from ..system.verdicts import Verdict
from ..tracking.portrait import Portrait

FRAMES, SIDE = 8, 768
"""One batch, with a face as large as a 1080p close-up's."""
TOLERANCE = 2.0
"""The mean difference in 8-bit levels that rounding explains. Half precision makes under 1.5."""
CPU_LEAD = 1.3
"""So small a render flatters the CPU, which is taken only if it is this many times as fast."""
OpenShot = Callable[[Job], Any]
"""Gives a `Shot` that takes the job's device on trust."""


class Trial(NamedTuple):
    pixels: np.ndarray
    """(frames, H, W, 4): the composite and its mask."""
    seconds: float
    """For a frame, once all is loaded."""

    def differs_by(self, other: Trial) -> float:
        """The mean difference in the worst channel of the worst frame, where either has a face."""
        inside = np.maximum(self.pixels[..., 3:], other.pixels[..., 3:]) > 0
        sums = (cv2.absdiff(self.pixels, other.pixels) * inside).sum(axis=(1, 2))
        return float((sums / inside.sum(axis=(1, 2)).clip(1)).max())


def on_trusted_device(job: Job, portrait: Portrait | None, open_shot: OpenShot, progress: Progress) -> Job:
    """`job` on a device that gives the CPU's picture. For `auto`, that is the faster of them."""
    device = pick_device(job.device)
    if job.device == "auto" and (why := why_no_cuda()):
        logging.getLogger("facecast").warning(f"Rendering on the CPU, as {why}")
    if device.type == "cpu":
        return replace(job, device="cpu")

    def check() -> Verdict:
        progress("Trying the GPU", 0, 0)
        name, fallback = device.type, f"Rendering {job.model} on the CPU, as"
        with staged(job, portrait or Portrait.read(assets.fetch(assets.SAMPLE_PORTRAIT))) as small:
            try:
                plain, fast = (attempt(replace(small, device=each), open_shot) for each in ("cpu", name))
            except verdicts.FAILURES as error:
                return Verdict(
                    "cpu", f"{fallback} a trial of {name} failed ({verdicts.first_line(error)})", False
                )
        if (difference := fast.differs_by(plain)) > TOLERANCE:
            return Verdict("cpu", f"{fallback} {name} gives another picture ({difference:.0f} levels off)")
        if job.device == "auto" and fast.seconds > CPU_LEAD * plain.seconds:
            return Verdict("cpu", f"{fallback} {name} takes {fast.seconds / plain.seconds:.1f} times as long")
        return Verdict(name)

    weights = job.checkpoint and job.checkpoint.name
    subject = [job.device, job.model, weights, job.mode, job.needs_face(job.faces[0])]
    return replace(job, device=verdicts.remembered(subject, device, check))


@contextmanager
def staged(job: Job, portrait: Portrait) -> Iterator[Job]:
    """A short job of the same kind, in which the portrait's mirror image nods in another light."""
    face, picture = job.faces[0], portrait.rgb
    if job.needs_face(face):
        picture = picture[
            box_around(portrait.landmarks, 0.6 * portrait.face_width, *portrait.size) or portrait.whole
        ]
    scale = SIDE / max(picture.shape[:2])
    picture = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    actor, (height, width) = (picture[:, ::-1] * (0.9, 0.8, 0.7)).astype(np.uint8), picture.shape[:2]
    with tempfile.TemporaryDirectory(prefix="facecast-", ignore_cleanup_errors=True) as scratch:
        (plates := Path(scratch, "plates")).mkdir()
        png.write(still := Path(scratch, "portrait.png"), picture, "")
        for number in range(FRAMES):
            turn = cv2.getRotationMatrix2D((width / 2, height), number / 2, 1)
            plate = cv2.warpAffine(actor, turn, (width, height), borderMode=cv2.BORDER_REPLICATE)
            png.write(plates / f"{number}.png", plate, "")
        faces = (
            Face(still, {"crop": face.option("crop")}) if job.has_portrait else Face(None, {"smile": 1.0}),
        )
        yield Job(plates, Path(scratch), faces, job.model, job.checkpoint, job.mode)


def attempt(job: Job, open_shot: OpenShot) -> Trial:
    # In a folder of its own, or it would take the other device's keypoints from the cache.
    shot = open_shot(replace(job, output=job.output / job.device))
    list(shot.render(shot.frames))
    began = time.perf_counter()
    frames = list(shot.render(shot.frames))
    seconds = (time.perf_counter() - began) / len(frames)
    pixels = np.zeros((len(frames), *frames[0].composite.shape[:2], 4), np.uint8)
    for picture, frame in zip(pixels, frames, strict=True):
        picture[..., :3], picture[(*frame.box, 3)] = frame.composite, frame.mattes["mask"]
    return Trial(pixels, seconds)

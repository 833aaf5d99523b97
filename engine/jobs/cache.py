"""Keeping what the first pass finds beside the output, where all machines that render the shot share it."""

import hashlib
import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

from .. import __version__
from ..files import replacing
from ..media.footage import Footage
from ..progress import Progress
from ..render.anamorphic import as_seen
from ..render.prefetch import prefetch
from ..spec.job import Job
from ..tracking.analysis import LONGEST_SIDE, Analysis, analyse

FOLDER = ".facecast"


def digest(*parts: object) -> str:
    """A short name for plain data, under this version of the engine."""
    return hashlib.sha256(json.dumps([__version__, *parts], sort_keys=True).encode()).hexdigest()[:24]


def cached(output: Path, name: str, compute: Callable[[], Mapping[str, Any]]) -> dict[str, np.ndarray]:
    """The arrays stored under `name`. The first to ask computes them, while any others wait."""
    path = output / FOLDER / f"{name}.npz"
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        if not path.exists():
            computed = compute()
            with replacing(path) as partial, partial.open("wb") as file:
                np.savez(file, **computed)
    with np.load(path) as arrays:
        return dict(arrays)


def analysis_key(job: Job, footage: Footage) -> tuple[range, str]:
    """The frames of the shot, and a name for them and their content."""
    frames = job.span or range(1, footage.count + 1)
    footage.check_frames(frames)
    return frames, digest(footage.fingerprint, frames.start, frames.stop)


def shot_analysis(job: Job, footage: Footage, progress: Progress) -> Analysis:
    frames, key = analysis_key(job, footage)

    def compute() -> dict[str, Any]:
        seen = as_seen(footage)
        images = prefetch(seen.read(frames, LONGEST_SIDE), 4)
        return analyse(images, frames, (seen.width, seen.height), progress).to_arrays()

    return Analysis.from_arrays(cached(job.output, f"faces-{key}", compute))

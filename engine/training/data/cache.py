"""Clips on disk, so that footage is decoded and tracked once and any frame can be read alone."""

import hashlib
import random
import shutil
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from filelock import FileLock
from safetensors import safe_open
from safetensors.numpy import save_file

from ...core.progress import Progress
from ...media.opening import open_footage
from ...system.assets import FACE_LANDMARKS
from .clips import Clip, face_clips, whole_frames

JPEG = (cv2.IMWRITE_JPEG_QUALITY, 96, cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444)


class StoredClip:
    def __init__(self, path: Path) -> None:
        self.path = path
        with safe_open(path, "numpy") as file:
            self._offsets = file.get_tensor("offsets")
            self._names = file.keys()

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def read(self, numbers: Sequence[int]) -> Clip:
        """The frames of these numbers, counted from 0."""
        with safe_open(self.path, "numpy") as file:
            jpegs = (file.get_slice("jpegs")[self._offsets[n] : self._offsets[n + 1]] for n in numbers)
            faces, teacher = (
                [
                    file.get_slice(name)[n : n + 1][0].astype(np.float32)
                    for n in numbers
                    if name in self._names
                ]
                for name in ("faces", "teacher")
            )
            return Clip(
                [np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR_RGB)) for jpeg in jpegs], faces, teacher
            )


def _write(clip: Clip, path: Path) -> None:
    jpegs = [cv2.imencode(".jpg", cv2.cvtColor(frame, cv2.COLOR_RGB2BGR), JPEG)[1] for frame in clip.frames]
    arrays = {"jpegs": np.concatenate(jpegs), "offsets": np.cumsum([0, *map(len, jpegs)])}
    if clip.faces:
        arrays["faces"] = np.array(clip.faces, np.float32)
    if clip.teacher:
        arrays["teacher"] = np.array(clip.teacher, np.float16)
    save_file(arrays, path)


def cached(cache: Path, key: object, make: Callable[[], Iterable[Clip]]) -> list[StoredClip]:
    """The clips stored under `key`. Of several processes that ask, one makes them."""
    folder = cache / hashlib.sha256(repr(key).encode()).hexdigest()[:24]
    cache.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if not folder.is_dir():
            unfinished = folder.with_suffix(".part")
            shutil.rmtree(unfinished, ignore_errors=True)
            unfinished.mkdir()
            for index, clip in enumerate(make()):
                _write(clip, unfinished / f"{index:06}.safetensors")
            unfinished.rename(folder)
    return [StoredClip(path) for path in sorted(folder.glob("*.safetensors"))]


def cut_footage(
    paths: Sequence[Path], crop: str, size: int, cache: Path, progress: Progress
) -> list[list[StoredClip]]:
    """The clips of each person. A name's part before `#` is the person, as in the published data sets."""
    cut = face_clips if crop == "face" else whole_frames
    clips = {}
    # In a different order in each process, so that they share the work.
    for done, path in enumerate(random.SystemRandom().sample(paths, len(paths)), 1):
        footage = open_footage(path)
        clips[path] = cached(
            cache, (footage.fingerprint, crop, size, FACE_LANDMARKS.sha256), partial(cut, footage, size)
        )
        progress("Cropping", done, len(paths))
    people: dict[Path, list[StoredClip]] = {}
    for path in paths:
        people.setdefault(path.parent / path.name.partition("#")[0], []).extend(clips[path])
    return [group for group in people.values() if group]

"""Choosing the reader for a path."""

from functools import lru_cache
from pathlib import Path

from ..core.errors import FacecastError
from .blend import open_blend
from .fingerprints import version
from .footage import Footage
from .pictures.animation import Animation, is_animated
from .pictures.sequence import ImageSequence, frames_in
from .pictures.stills import SUFFIXES
from .video.footage import Video


def open_footage(path: Path) -> Footage:
    """Open a video, a folder of frames, a single still or a .blend."""
    if path.is_dir():
        return ImageSequence(frames_in(path))
    if not path.is_file():
        raise FacecastError(f"There is no video or folder of frames at {path}: check the path")
    if path.suffix.lower() == ".blend":
        return open_blend(path, open_footage)
    if is_animated(path):
        return Animation(path)
    return (
        ImageSequence([path]) if path.suffix.lower() in SUFFIXES else _video(path.absolute(), version(path))
    )


@lru_cache(16)
def _video(path: Path, _version: object) -> Video:
    return Video(path)

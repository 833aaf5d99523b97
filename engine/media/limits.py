"""The largest inputs that Facecast takes on."""

from pathlib import Path

from ..core.errors import FacecastError

MAX_PIXELS = 400_000_000
MAX_FRAMES = 10_000_000


def check_size(path: Path, width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise FacecastError(
            f"{path} is {width} x {height}, over the limit of {MAX_PIXELS // 10**6} megapixels: scale it down"
        )


def check_length(path: Path, count: int) -> None:
    if count > MAX_FRAMES:
        raise FacecastError(
            f"{path} lasts {count:,} frames, over the limit of {MAX_FRAMES:,}: cut it shorter"
        )

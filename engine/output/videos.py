"""Which footage a video of ours was made from, so that another take never replaces it by accident."""

import os
import struct
from pathlib import Path

from ..core import provenance
from ..system.cache import digest

_KIND = bytes.fromhex("5d1c0b7e8f3a4c62a1d94e07b6f2c835")
"""Names our own box in an MP4. It holds a hash, which tells only whether footage is the same."""
_LENGTH = 24 + len(digest())


def mark(video: Path, fingerprint: str) -> None:
    """The label that marks it as synthetic stays last."""
    with video.open("r+b") as file:
        file.seek(-len(provenance.MP4_BOX), os.SEEK_END)
        file.write(_box(fingerprint) + provenance.MP4_BOX)


def is_of(video: Path, fingerprint: str) -> bool | None:
    """None for a video from Facecast 0.1, which does not say."""
    with video.open("rb") as file:
        file.seek(max(video.stat().st_size - len(provenance.MP4_BOX) - _LENGTH, 0))
        box = file.read(_LENGTH)
    return box == _box(fingerprint) if _KIND in box else None


def _box(fingerprint: str) -> bytes:
    return struct.pack(">I4s", _LENGTH, b"uuid") + _KIND + digest(fingerprint).encode()

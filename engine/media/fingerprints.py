"""Names for content. Every byte counts: a corrected ProRes or TIFF export can keep the size of the last."""

import hashlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np

from ..core.files import replacing
from ..system.assets import home, sha256

LARGE = 64 << 20
"""Fewer bytes than this are read again in a tenth of a second."""


def version(path: Path) -> tuple[int, ...]:
    """Changes when the file is written or replaced."""
    status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def remembered(kind: str, paths: Sequence[Path], scan: Callable[[], np.ndarray]) -> np.ndarray:
    """What `scan` finds by reading `paths` through. Large files are read once, and again when they change."""
    if sum(path.stat().st_size for path in paths) < LARGE:
        return scan()
    key = hashlib.sha256(ascii([(path.resolve(), version(path)) for path in paths]).encode()).hexdigest()
    stored = home() / "scans" / f"{kind}-{key[:32]}.npz"
    with suppress(Exception), np.load(stored) as arrays:  # A damaged archive can raise anything.
        return arrays["found"]
    found = scan()
    with suppress(OSError):
        stored.parent.mkdir(parents=True, exist_ok=True)
        with replacing(stored) as partial, partial.open("wb") as file:
            np.savez(file, found=found)
    return found


def fingerprint_files(paths: Sequence[Path]) -> str:
    """A digest of the files' content, in order."""
    digests = remembered("files", paths, lambda: np.array([*map(cache(sha256), paths)]))
    return hashlib.sha256(bytes.fromhex("".join(digests))).hexdigest()

"""Keeping what is slow to find beside the output, where all machines that render the shot share it."""

import hashlib
import json
import zipfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

from ..core.files import replacing
from ..core.folders import WORKING


def digest(*parts: object) -> str:
    """A short name for plain data."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:24]


def cache_file(output: Path, name: str) -> Path:
    return output / WORKING / f"{name}.npz"


def stored(output: Path, name: str, compute: Callable[[], Mapping[str, Any]]) -> Path:
    """A sound file of the arrays called `name`. The first to ask computes them, while any others wait."""
    path = cache_file(output, name)
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        if not is_sound(path):
            computed = compute()
            with replacing(path) as partial, partial.open("wb") as file:
                np.savez(file, **computed)
    return path


def cached(output: Path, name: str, compute: Callable[[], Mapping[str, Any]]) -> dict[str, np.ndarray]:
    with np.load(stored(output, name, compute)) as arrays:
        return dict(arrays)


def is_sound(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.testzip() is None
    except OSError, EOFError, ValueError, RuntimeError, zipfile.BadZipFile:
        return False

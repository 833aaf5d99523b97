"""What the add-on must know to tell whether a strip shows its file's own frames, and which."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..core.errors import FacecastError
from .blend import RenderedStrip
from .opening import open_footage
from .pictures.sequence import ImageSequence
from .video.footage import Video


def probe(path: Path, indices: Sequence[int] = ()) -> dict[str, Any]:
    """Without frames if Blender reads the file otherwise. `indices` count a movie's as Blender does."""
    try:
        footage = open_footage(path)
    except FacecastError:
        return {}
    if isinstance(footage, RenderedStrip):
        frames = footage.read(range(1, footage.count + 1), footage.width)
        return {"indices": [int.from_bytes(np.packbits(frame[0, :, 1] > 127).tobytes()) for frame in frames]}
    if isinstance(footage, ImageSequence):
        files = [file.name for file in footage.paths if footage.as_stored]
        return {"files": files, "turned": footage.turned, "hdr": footage.colour.is_hdr}
    if not isinstance(footage, Video):
        return {}
    # Blender ignores a mirroring tag, stops at a join, and shows an AVI with B-frames late.
    if footage.layout.mirrored or len((index := footage.index).shifts) > 1 or index.late or not index.rate:
        return {}
    # It shows the last picture that is due by the nearest tick, so it repeats one that is a tick late.
    ticks = np.floor(np.array(indices) * float(1 / (index.rate * index.tick)) + 0.5) + 0.5
    positions = np.searchsorted(index.seconds, (index.start + ticks) * float(index.tick)) - 1
    numbers = np.searchsorted(footage.positions, positions).clip(max=footage.count - 1)
    return {
        "size": (footage.width, footage.height),
        "fps": float(index.rate),
        "stream": index.stream,
        "deep": footage.layout.deep,
        "numbers": np.where(footage.positions[numbers] == positions, numbers + 1, 0).tolist(),
    }

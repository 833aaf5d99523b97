"""The sound of an exported video."""

from contextlib import suppress
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np

from ...errors import FacecastError
from .index import Index
from .packets import url


class Sound(NamedTuple):
    path: Path
    start: Fraction | float
    """The moment of the first picture, in seconds on the file's own clock."""


def sound_options(sound: Sound, duration: Fraction) -> list[str]:
    """ffmpeg's options to mix all the file's tracks, from input 1 on. Silence fills what they leave."""
    with av.open(url(sound.path), "r") as container:
        tracks = [number for number, track in enumerate(container.streams.audio) if track.cctx]
    start, length = float(sound.start), float(duration)
    inputs, chains = ["-copyts"], []
    parts = [part for part in joined_parts(sound.path) if part[1] < start + length and part[2] > start]
    for number, (address, begins, ends, shift) in enumerate(parts, 1):
        inputs += ["-i", address]
        cut = f"atrim=start={max(begins, start) - shift:f}:end={min(ends, start + length) - shift:f}"
        place = f"asetpts=PTS+({shift - start:f})/TB,aresample=async=1:first_pts=0"
        chains += [f"[{number}:a:{track}]{cut},{place}" for track in tracks]
    graph = "".join(f"{chain}[{n}s];" for n, chain in enumerate(chains))
    graph += "".join(f"[{n}s]" for n in range(len(chains))) + f"amix={len(chains)}:normalize=0,"
    graph += (
        "alimiter=level=0:latency=1," * (len(tracks) > 1) + f"apad=whole_dur={length:f},atrim=end={length:f}"
    )
    return [*inputs, "-filter_complex", graph, "-c:a", "aac", "-b:a", "192k"] if chains else []


def joined_parts(path: Path) -> list[tuple[str, float, float, float]]:
    """Each file that was joined into this one: its address, its beginning and end, and its clock's shift."""
    with suppress(FacecastError):  # A file of sound alone has no index.
        if len((index := Index(path)).shifts) > 1:
            offsets = [0, *(int(index.packets["pos"][first]) for first in index.parts[1:-1]), 0]
            times = [*index.seconds[index.parts[:-1]], np.inf]
            return [
                (
                    f"subfile,,start,{offsets[n]},end,{offsets[n + 1]},,:{url(path)}",
                    times[n],
                    times[n + 1],
                    shift,
                )
                for n, shift in enumerate(index.shifts)
            ]
    return [(url(path), -np.inf, np.inf, 0)]

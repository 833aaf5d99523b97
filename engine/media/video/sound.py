"""The sound of an exported video."""

from collections.abc import Sequence
from contextlib import suppress
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np

from ...core.errors import FacecastError
from .index import Index
from .packets import url


class Sound(NamedTuple):
    path: Path
    start: Fraction | float
    """The moment of the first picture, in seconds on the file's own clock."""
    during: tuple[float, float] = (0.0, np.inf)
    """The seconds of the video between which it is heard."""


def sound_options(sounds: Sequence[Sound], duration: Fraction) -> list[str]:
    """ffmpeg's options to mix all the files' tracks, from input 1 on. Silence fills what they leave."""
    inputs, chains, length, may_clip = [], [], float(duration), False
    for sound in sounds:
        with av.open(url(sound.path), "r") as container:
            tracks = [number for number, track in enumerate(container.streams.audio) if track.cctx]
        start, may_clip = float(sound.start), may_clip or len(tracks) > 1
        for address, begins, ends, shift in joined_parts(sound.path):
            begins, ends = (
                max(begins, start + sound.during[0]),
                min(ends, start + min(sound.during[1], length)),
            )
            if begins < ends:
                inputs += ["-i", address]
                cut = f"atrim=start={begins - shift:f}:end={ends - shift:f}"
                place = f"asetpts=PTS+({shift - start:f})/TB,aresample=async=1:first_pts=0"
                chains += [f"[{len(inputs) // 2}:a:{track}]{cut},{place}" for track in tracks]
    graph = "".join(f"{chain}[{n}s];" for n, chain in enumerate(chains))
    graph += "".join(f"[{n}s]" for n in range(len(chains))) + f"amix={len(chains)}:normalize=0,"
    graph += "alimiter=level=0:latency=1," * may_clip + f"apad=whole_dur={length:f},atrim=end={length:f}"
    return ["-copyts", *inputs, "-filter_complex", graph, "-c:a", "aac", "-b:a", "192k"] if chains else []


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

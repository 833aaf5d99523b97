"""What a video holds, from one ffmpeg run that decodes the first frame and only lists the other packets."""

import hashlib
import re
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from pathlib import Path

import numpy as np

from ...errors import FacecastError
from ..colour import BT709, BT2020, DISPLAY_P3, HLG, PQ, SRGB_CURVE, Colour
from ..footage import DEFAULT_FPS
from ..limits import MAX_PIXELS, check_size
from . import ffmpeg

NO_TIMESTAMP = -(2**63)
KEY, DISCARD = 1, 4
FASTEST = 120
PRIMARIES = {"bt2020": BT2020, "smpte432": DISPLAY_P3}
TRANSFERS = {"smpte2084": PQ, "arib-std-b67": HLG}
TRUNCATION = re.compile(r"moov atom not found|partial file|ended prematurely|Packet corrupt")

FIRST_FRAME = re.compile(
    r"config in time_base: (?P<tick>\d+/\d+), frame_rate: (?P<fps>\d+/\d+).*?"
    r" n: +0 pts: *(?P<start>-?\d+) .*? fmt:(?P<format>\w+) .*?sar:(?P<aspect>\d+/\d+) "
    r"s:(?P<width>\d+)x(?P<height>\d+) .*?color_range:(?P<range>\S+) color_space:(?P<matrix>\S+) "
    r"color_primaries:(?P<primaries>\S+) color_trc:(?P<transfer>\S+)",
    re.DOTALL,
)


@dataclass(frozen=True)
class Probe:
    width: int
    height: int
    pixel_format: str
    pixel_aspect: Fraction
    colour: Colour
    matrix: str
    full_range: bool
    fps: Fraction
    tick: Fraction
    """The unit of the timestamps below, in seconds."""
    start: int
    """When the first frame shows."""
    last: int
    """When the last one does."""
    keyframes: np.ndarray
    container: str
    """ffmpeg's name for it."""
    steady: bool
    """Whether every frame is due on the very tick that `fps` gives. Blender skips one that is a tick late."""
    has_audio: bool
    digest: str

    @property
    def is_deep(self) -> bool:
        """Whether a channel has more than 8 bits."""
        return bool(re.search(r"(?<!55|56|44)\d[lb]e$", self.pixel_format))

    @property
    def has_alpha(self) -> bool:
        return bool(re.search(r"^(yuva|ya|gbrap|pal8)|rgba|bgra|argb|abgr", self.pixel_format))


def input_options(path: Path) -> list[str]:
    """Open `path` with its own timestamps."""
    return ["-copyts", "-max_pixels", str(MAX_PIXELS), "-i", ffmpeg.url(path)]


def probe(path: Path) -> Probe:
    status = path.stat()
    return _probe(path, (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))


@lru_cache(16)
def _probe(path: Path, version: object) -> Probe:
    packet_list = ["-map", "0:V:0", "-c", "copy", "-f", "framecrc", "-"]
    first_frame = ["-map", "0:V:0", "-vf", "showinfo=checksum=0", "-frames:v", "1", "-f", "null", "-"]
    arguments = ["-threads", "1", *input_options(path), *packet_list, *first_frame]
    with ffmpeg.start(*arguments, verbosity="info") as process:
        lines = [line for line in process.stdout if not line.startswith(b"#")]
        process.finish()
        log, reason = process.log(), process.reason()
    if refused := re.search(r"Picture size (\d+)x(\d+) (?:exceeds|is invalid)", log):
        check_size(path, int(refused[1]), int(refused[2]))
    if TRUNCATION.search(log):
        raise FacecastError(f"{path} is cut short, or is not a video: copy or export it again")
    first = FIRST_FRAME.search(log)
    if not first or not lines:
        raise FacecastError(f"{path} holds no video that Facecast can read ({reason}): export it as an MP4")

    dts, pts, flags = np.array([_packet(line) for line in lines]).T
    start = int(first["start"])
    # Some containers time only the decoding of their packets.
    times = dts - dts[0] + start if (pts == NO_TIMESTAMP).any() else pts
    shown = np.sort(times[(flags & DISCARD == 0) & (times >= start)])
    tick = Fraction(first["tick"])
    fps = _rate(_fraction(first["fps"]), (shown - start) * float(tick))
    facts = [first[name] for name in FIRST_FRAME.groupindex] + re.findall(r"rotation of \S+", log)[:1]
    return Probe(
        width=int(first["width"]),
        height=int(first["height"]),
        pixel_format=first["format"],
        pixel_aspect=_fraction(first["aspect"]) or Fraction(1),
        colour=Colour(PRIMARIES.get(first["primaries"], BT709), TRANSFERS.get(first["transfer"], SRGB_CURVE)),
        matrix=first["matrix"],
        full_range=first["range"] == "pc",
        fps=fps,
        tick=tick,
        start=start,
        last=int(shown[-1]),
        keyframes=np.sort(times[flags & KEY != 0]),
        container=log.partition("Input #0, ")[2].partition(",")[0],
        steady=np.array_equal(shown - start, np.floor(np.arange(len(shown)) / float(tick * fps) + 0.5)),
        has_audio=bool(re.search(r"Stream #0:\d+\S*: Audio", log)),
        digest=hashlib.sha256(" ".join(facts).encode() + b"".join(lines)).hexdigest(),
    )


def _fraction(text: str) -> Fraction:
    return Fraction(0) if text.endswith("/0") else Fraction(text)


def _rate(stated: Fraction, seconds: np.ndarray) -> Fraction:
    """A screen or browser recording states its clock's rate, or none, so its usual interval decides."""
    even = np.array_equal(np.rint(seconds * float(stated)), np.arange(len(seconds)))
    if stated and (stated <= FASTEST or even):
        return stated
    intervals = np.diff(np.unique(seconds))
    return Fraction(max(1, round(1 / np.median(intervals)))) if intervals.size else DEFAULT_FPS


def _packet(line: bytes) -> tuple[int, int, int]:
    """The decoding time, display time and flags in a line of ffmpeg's framecrc listing."""
    fields = line.split(b",")
    flags = re.search(rb"F=0x(\w+)", line)
    return int(fields[1]), int(fields[2]), int(flags[1], 16) if flags else KEY

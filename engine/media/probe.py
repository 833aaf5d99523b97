"""What a video holds, from one ffmpeg run that decodes the first frame and only lists the other packets."""

import hashlib
import re
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from pathlib import Path

import numpy as np

from ..errors import FacecastError
from . import ffmpeg
from .colour import BT709, BT2020, DISPLAY_P3, HLG, PQ, SRGB_CURVE, Colour
from .limits import MAX_PIXELS

NO_TIMESTAMP = -(2**63)
KEY, CORRUPT, DISCARD = 1, 2, 4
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
    indexed: bool
    """Whether the container can seek straight to a keyframe."""
    steady: bool
    """Whether the frames are evenly spaced, so that none is repeated or dropped to keep `fps`."""
    turned: bool
    """Whether a rotation tag applies."""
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
    fps, tick = Fraction(first["fps"]), Fraction(first["tick"])
    facts = [first[name] for name in FIRST_FRAME.groupindex]
    return Probe(
        width=int(first["width"]),
        height=int(first["height"]),
        pixel_format=first["format"],
        pixel_aspect=Fraction(first["aspect"]) or Fraction(1),
        colour=Colour(PRIMARIES.get(first["primaries"], BT709), TRANSFERS.get(first["transfer"], SRGB_CURVE)),
        matrix=first["matrix"],
        full_range=first["range"] == "pc",
        fps=fps,
        tick=tick,
        start=start,
        last=int(shown[-1]),
        keyframes=np.sort(times[flags & KEY != 0]),
        indexed=bool(re.search(r"Input #0, (mov|matroska)", log)),
        steady=bool(np.array_equal(np.rint((shown - start) * float(tick * fps)), np.arange(len(shown)))),
        turned=bool(re.search(r"rotation of -?(?!0\.00)\d", log)),
        has_audio=bool(re.search(r"Stream #0:\d+\S*: Audio", log)),
        digest=hashlib.sha256(" ".join(facts).encode() + b"".join(lines)).hexdigest(),
    )


def _packet(line: bytes) -> tuple[int, int, int]:
    """The decoding time, display time and flags in a line of ffmpeg's framecrc listing."""
    fields = line.split(b",")
    flags = re.search(rb"F=0x(\w+)", line)
    return int(fields[1]), int(fields[2]), int(flags[1], 16) if flags else KEY

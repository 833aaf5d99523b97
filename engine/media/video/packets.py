"""Reading a video file through, without decoding it, to list its packets and to find what it has lost."""

import mmap
from collections.abc import Iterator
from contextlib import contextmanager
from io import FileIO
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.stream import Disposition
from isal.isal_zlib import crc32

from ...core.errors import FacecastError

NONE = -(2**63)
PACKET = np.dtype([(name, np.int64) for name in ("pts", "dts", "pos", "size", "crc", "key", "hidden", "bad")])
BROKEN_COUNT, ZEROED = 1, 2
"""The kinds of `bad`: a transport stream's counter skips, or the bytes are gone."""
ZEROS = bytes(64)
SHORTFALL = 0.25
"""The seconds by which a whole file's packets may end before the length that it states."""
PADDING = 1 << 20
"""The bytes that may follow the last packet of a whole file."""
REORDERED = 5
"""A gap in time shows up to so many packets after the place where they were lost."""


def url(path: Path) -> str:
    """`path` in a form that ffmpeg cannot take for an option or a protocol."""
    return f"file:{path.absolute()}"


@contextmanager
def blaming(path: Path, fault: str) -> Iterator[None]:
    """Turn ffmpeg's errors into a message about the file, unless the system has refused it."""
    try:
        yield
    except av.PermissionError, av.FileNotFoundError:
        raise
    except av.FFmpegError as error:
        raise FacecastError(f"{path} {fault}") from error


def open_video(path: Path, file: FileIO | None = None) -> tuple[InputContainer, av.VideoStream]:
    """The file and its default video stream. `sortdts` reads an AVI by its index, which outlasts damage."""
    container = av.open(file or url(path), "r", container_options={"fflags": "+sortdts"})
    streams = [s for s in container.streams.video if s.cctx and not s.disposition & Disposition.attached_pic]
    if not streams:
        container.close()
        raise FacecastError(f"{path} holds no video that Facecast can read: export it as an MP4")
    return container, max(streams, key=lambda stream: bool(stream.disposition & Disposition.default))


def is_joinable(container: InputContainer) -> bool:
    """Whether files of this kind can be joined end to end, as MPEG's streams can."""
    return bool(container.format.flags & av.format.Flags.ts_discont.value)


def scan(path: Path, container: InputContainer, stream: av.VideoStream) -> np.ndarray:
    rows, end, longest_other, reached = [], 0.0, 0, 0
    begins: dict[int, int] = {}
    # These hold a run of zeros only as padding, and their decoders may read through one without a word.
    escapes_zeros = stream.cctx.name in ("h264", "hevc") and "Intra" not in (stream.cctx.profile or "")
    for packet in (packet for packet in container.demux() if packet.size):
        pts, dts, pos = (NONE if value is None else value for value in (packet.pts, packet.dts, packet.pos))
        end = max(end, (max(pts, dts) + (packet.duration or 0)) * float(packet.time_base))
        reached = max(reached, pos + packet.size)
        begins.setdefault(packet.stream_index, pos)
        if packet.stream_index != stream.index:
            longest_other = max(longest_other, packet.size)
            continue
        crc = crc32(data := bytes(packet))
        for side_data in packet.iter_sidedata():  # A WebM's alpha is there.
            crc = crc32(bytes(side_data), crc)
        zeroed = data.startswith(ZEROS[: packet.size]) or (escapes_zeros and ZEROS in data.rstrip(b"\0"))
        bad = ZEROED if zeroed and stream.cctx.codec.lossy else BROKEN_COUNT * packet.is_corrupt
        rows.append((pts, dts, pos, packet.size, crc, packet.is_keyframe, packet.is_discard, bad))
    packets, size, kind = np.array(rows, PACKET), path.stat().st_size, container.format.name
    stated = stream.frames * float(stream.time_base) if kind == "avi" else 0
    if kind.startswith(("matroska", "mxf")) and container.duration_estimation_method == "stream":
        stated = (container.duration or 0) / av.time_base
    entries = stream.index_entries
    if not rows or end < stated - SHORTFALL or (len(entries) and entries[-1].pos + entries[-1].size > size):
        raise FacecastError(f"{path} is cut short, or its end is damaged: copy or export it again")
    # A stream that begins after the opening is not listed, and leaves the rest of the file unread.
    follows = any(begins.get(other.index, 0) > packets["pos"].max() for other in container.streams.video)
    if is_joinable(container) and (follows or reached + PADDING < size):
        raise FacecastError(f"{path} joins unlike videos, or its end is damaged: export it as one MP4")
    # Where a run of zeros begins, in the packet before, the decoder may notice nothing.
    packets["bad"][np.flatnonzero(packets["bad"][1:] == ZEROED)] = ZEROED
    if not kind.startswith("mov"):  # Its index lists every packet, so none can vanish.
        packets["bad"][_before_holes(path, packets, bytes(longest_other) + ZEROS)] = ZEROED
    return packets


def _before_holes(path: Path, packets: np.ndarray, zeros: bytes) -> list[int]:
    """A gap in time is a loss, and not a variable rate, if the file has more zeros there than silence has."""
    known, places = np.flatnonzero(packets["dts"] != NONE), np.maximum.accumulate(packets["pos"].clip(0))
    pace = np.diff(packets["dts"][known]) / np.diff(known)
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        gaps = np.flatnonzero(pace > 1.5 * np.median(pace)) if pace.size else ()
        holes = [
            data.find(zeros, places[max(0, int(known[gap]) - REORDERED)], places[known[gap + 1]])
            for gap in gaps
        ]
    return [int(np.searchsorted(places, places[places <= hole][-1])) for hole in holes if hole >= 0]

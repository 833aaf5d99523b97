"""An open decoder that gives any picture, exactly as it would come out when decoding from the start."""

from collections import deque
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from io import FileIO
from itertools import chain, islice
from typing import Any, NamedTuple

import av
import numpy as np
from av.video.frame import PictureType

from .index import Index
from .packets import NONE, open_video

WITH_ALPHA = {"vp8": "libvpx", "vp9": "libvpx-vp9"}
"""ffmpeg's own decoders leave out a WebM's alpha."""
SKIPPABLE = ("h264", "mpeg2video")
"""Their unused pictures are passed over in a seek. What HEVC marks as unused, a higher layer may use."""
KEPT = 3
"""Deinterlacing asks for a picture and both its neighbours."""


class Decoded(NamedTuple):
    position: int
    frame: av.VideoFrame | None
    """None if it is damaged, or made from a picture that is."""


class Decoder:
    def __init__(self, index: Index, threads: int = 1) -> None:
        self.index, self.threads, self._wanted, self._seeks = index, threads, 0, True
        self._recent: deque[Decoded] = deque(maxlen=KEPT)
        self._file = FileIO(str(index.path))
        self._start(self._open(), -index.unusable, 0)

    def close(self) -> None:
        """Let go of the file, which Windows cannot rename while it is open, but keep the place in it."""
        self._offset = self._file.tell()
        self._file.close()

    def reopen(self) -> None:
        FileIO.__init__(self._file, str(self.index.path))  # In place, since the container holds this object.
        self._file.seek(self._offset)

    def first(self) -> list[Decoded]:
        """The first two. A recording can begin with pictures that refer to ones before it, and never show."""
        return list(islice((found for found in self._pictures if found.frame), 2))

    def at(self, position: int) -> av.VideoFrame | None:
        """None if it is damaged. A packet that holds no picture repeats the one before."""
        index, recent, self._wanted = self.index, self._recent, position
        if index.damaged[position]:
            return None
        key = max(0, int(np.searchsorted(index.key_positions, position, "right")) - 1) * self._seeks
        if (recent and position < recent[0].position) or index.keys[key] > self._fed:
            self._seek(key)
        while True:
            while (not recent or recent[-1].position < position) and (picture := next(self._pictures, None)):
                recent.append(picture)
            if found := [picture for picture in recent if picture.position <= position]:
                return found[-1].frame if found[-1].position == position or recent[-1].frame else None
            if key == 0:
                return None
            key = (key - 1) * self._seeks
            self._seek(key)

    def _open(self) -> Iterator[av.Packet]:
        self._file.seek(0)
        self._container, self._stream = open_video(self.index.path, self._file)
        self._codec: Any = self._stream.cctx
        if {name.lower(): value for name, value in self._stream.metadata.items()}.get("alpha_mode") == "1":
            self._codec = av.CodecContext.create(WITH_ALPHA.get(self._codec.name, self._codec.name), "r")
        self._codec.thread_type, self._codec.thread_count = "AUTO", self.threads
        return self._demux()

    def _demux(self) -> Iterator[av.Packet]:
        return (packet for packet in self._container.demux(self._stream) if packet.size)

    def _seek(self, key: int) -> None:
        """Containers land only near where they are sent, so a packet's address tells which one it is."""
        table, first = self.index.packets, int(self.index.keys[key])
        for aim in self.index.keys[key::-1][:3]:
            pts, dts = table[["pts", "dts"]][aim].tolist()
            with suppress(av.FFmpegError):
                if self.index.joinable or pts == dts == NONE:
                    self._container.seek(int(table["pos"][: aim + 1].max()), unsupported_byte_offset=True)
                else:
                    self._container.seek(dts if pts == NONE else pts, stream=self._stream)
                for packet in (packets := self._demux()):
                    same = np.flatnonzero((table["pos"] == packet.pos) & (table["size"] == packet.size))
                    if same.size and same[0] <= first:
                        self._codec.flush_buffers()
                        return self._start(chain([packet], packets), int(same[0]), first)
                    if same.size:
                        break
        return self._start(self._open(), -self.index.unusable, first)

    def _start(self, packets: Iterator[av.Packet], number: int, first: int) -> None:
        """Decode from packet `first`, where `packets` begin at `number`."""
        pictures, self._fed = self._decode(islice(packets, first - number, None), first), first
        # HEVC reports no concealment, and may have nothing but B-frames.
        self._pictures = pictures if self._codec.name == "hevc" else _vouched(pictures)
        self._recent.clear()

    def _decode(self, packets: Iterator[av.Packet], first: int) -> Iterator[Decoded]:
        index, codec = self.index, self._codec
        start = int(index.positions[first])
        position, damaged_until, sought = start - 1, 0, first > 0
        skips = index.timed and codec.name in SKIPPABLE and codec.field_order <= 1
        for number in range(first, len(index.packets)):
            if (packet := next(packets, None)) is None:
                yield Decoded(position + 1, None)
                return
            self._fed, ends = number, number + 1 in index.parts
            packet.pts, packet.dts = int(index.positions[number]), number
            codec.skip_frame = "NONREF" if skips and packet.pts <= self._wanted - KEPT else "DEFAULT"
            for feed in [packet, None] if ends else [packet]:
                try:
                    frames = codec.decode(feed)
                except av.FFmpegError:
                    frames, damaged_until = [], index.next_key(number)
                    yield Decoded(position + 1, None)
                if frames and sought and not damaged_until and frames[0].pts > start:
                    self._seeks = False  # Intra refresh has no whole keyframes, and never quite catches up.
                    return
                sought &= not frames
                for due, frame in enumerate(frames, number + 1 - len(frames)):
                    if feed is not None:
                        due = -1 if frame.dts is None else frame.dts - codec.reorder_depth
                    position = frame.pts if index.timed else max(position + 1, due)
                    if frame.is_corrupt or frame.decode_error_flags:
                        damaged_until = max(damaged_until, index.next_key(index.order[frame.pts]))
                    yield Decoded(position, None if position < damaged_until else frame)
            if ends:
                codec.flush_buffers()


def _vouched(pictures: Iterator[Decoded]) -> Iterator[Decoded]:
    """B-frames come out before a picture that they are made from, and are damaged if it is."""
    held: list[Decoded] = []
    for picture in pictures:
        held.append(picture)
        if picture.frame is None or picture.frame.pict_type != PictureType.B:
            yield from held if picture.frame else (Decoded(position, None) for position, _ in held)
            held = []
    yield from held


_idle: deque[Decoder] = deque(maxlen=2)
"""For a shot's plate and its holdout. More would only hold memory."""


@contextmanager
def borrowed(index: Index, threads: int) -> Iterator[Decoder]:
    """A decoder that nobody else is using. It keeps its place for the next read, unless this one fails."""
    for decoder in [each for each in list(_idle) if (each.index, each.threads) == (index, threads)]:
        with suppress(ValueError):  # Another thread has just taken it.
            _idle.remove(decoder)
            decoder.reopen()
            break
    else:
        decoder = Decoder(index, threads)
    with closing(decoder), suppress(GeneratorExit):
        yield decoder
    _idle.append(decoder)

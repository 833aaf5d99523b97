"""Video files as footage."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from ...core.errors import FacecastError
from ..footage import Footage
from ..limits import check_length
from ..timing import constant_rate
from .decoder import Decoder, borrowed
from .index import Index
from .packets import blaming
from .pixels import Layout, deinterlaced

UNREADABLE = "is cut short, or is not a video: copy or export it again"
FASTEST_INTERLACED = 30
THREADS = min(8, max(1, (os.cpu_count() or 1) // 2))
"""Half the cores are left to the work on the frames."""
BRIEF, SEEKING_THREADS = 16, 8
"""A read this short is mostly a seek. Skipped pictures fill threads too, so more than the cores help."""
UNCONVERTED = dict.fromkeys((8, 16, 17), "YCgCo") | dict.fromkeys((12, 13), "a chroma-derived matrix")
UNCONVERTED |= {10: "constant-luminance BT.2020", 11: "SMPTE ST 2085", 14: "ICtCp", 15: "IPT-C2", 3: "code 3"}
"""The matrices that ffmpeg's scaler lacks, by their ITU-T H.273 codes."""


class Video(Footage):
    """A variable rate becomes a constant one by timestamp, so that the frames stay in step with the sound."""

    timed = True

    def __init__(self, path: Path) -> None:
        self.path = path
        with blaming(self.path, UNREADABLE):
            self.index = index = Index(path)
            with closing(Decoder(index)) as decoder:
                opening = decoder.first()
        if not opening or (first := opening[0].frame) is None:
            raise FacecastError(f"{path} holds no video that Facecast can read: export it as an MP4")
        if (matrix := UNCONVERTED.get(first.colorspace)) and not first.format.is_rgb:
            raise FacecastError(
                f"{path} stores its colour as {matrix}, which Facecast cannot convert: "
                "export it with the BT.709 or the non-constant BT.2020 matrix"
            )
        self.layout = layout = Layout(first, index.pixel_aspect == 1)
        self.width, self.height = (first.width, first.height)[:: -1 if layout.transposed else 1]
        self.pixel_aspect = 1 / index.pixel_aspect if layout.transposed else index.pixel_aspect
        self.colour, self.has_audio = layout.colour, index.has_audio

        shown = np.flatnonzero(index.packets["hidden"][index.order] == 0)
        shown = shown[shown >= (opening[0].position if index.timed else 0)]
        rate = index.rate
        if first.interlaced_frame:  # A second field can have a packet of its own, and count in the rate.
            rate /= 1 + (rate > FASTEST_INTERLACED and opening[-1].position == opening[0].position + 2)
            due = (index.seconds[shown] - index.seconds[shown[0]]) * float(rate)
            shown = shown[(np.diff(due, prepend=-1) > 0.75) | (abs(due - np.rint(due)) < 0.25)]
        self.start = float(index.seconds[shown[0]])
        self.fps, frames = constant_rate(index.seconds[shown], rate)
        self.count = int(frames[-1]) + 1
        check_length(path, self.count)
        self.positions = shown[np.searchsorted(frames, np.arange(self.count), "right") - 1]
        """Which picture each frame shows."""
        facts = self.width, self.height, self.colour, self.pixel_aspect, layout.transposed, layout.flips
        tags = repr([*facts, first.colorspace, first.color_range, self.fps]).encode()
        content = b"".join(part.tobytes() for part in (index.packets["crc"], self.positions.astype(np.int64)))
        self.fingerprint = hashlib.sha256(tags + content).hexdigest()

    def read(self, frames: range, longest_side: int | None = None) -> Iterator[np.ndarray]:
        self.check_frames(frames)
        size = self.reduced_size(longest_side) if longest_side else (self.width, self.height)
        reformatters = VideoReformatter(), VideoReformatter()
        threads = SEEKING_THREADS if len(frames) <= BRIEF else THREADS
        with blaming(self.path, UNREADABLE), borrowed(self.index, threads) as decoder:
            for number in frames:
                image = self.layout.convert(self._frame(decoder, number), size, *reformatters)
                yield self.for_analysis(image, longest_side) if longest_side else image

    def seconds(self, frame: int) -> float:
        """When `frame` starts, on the file's own clock."""
        return self.start + float((frame - 1) / self.fps)

    def _frame(self, decoder: Decoder, number: int) -> av.VideoFrame:
        def at(number: int) -> av.VideoFrame | None:
            return decoder.at(int(self.positions[min(max(number, 1), self.count) - 1]))

        if (frame := at(number)) is None:
            last = next((n for n in range(number, self.count) if at(n + 1)), self.count)
            raise FacecastError(
                f"{self.path} is damaged in frames {number}-{last}: "
                "copy or export it again, or use a part well clear of them"
            )
        if not frame.interlaced_frame:
            return frame
        return deinterlaced(at(number - 1) or frame, frame, at(number + 1) or frame)

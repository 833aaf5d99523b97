"""Any stretch of a file's sound: as mono for the lips, or as stereo for a video."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import chain, groupby, islice, pairwise, takewhile
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from av.stream import Disposition

from ..core.errors import FacecastError
from ..core.spec.job import is_named_as_sound
from .video.index import Index
from .video.packets import blaming, is_joinable, url

UNREADABLE = "is damaged, or is not a sound: export it as a WAV"
PRE_ROLL = 0.5
"""Seconds decoded ahead of a stretch: a codec's first frames after a seek lean on earlier ones."""
JITTER = 0.01
"""Seconds by which a frame's stamp may miss the end of the one before, as Matroska's rounded stamps do."""
OPPOSED = -0.5
"""A channel whose correlation with the loudest is below this is inverted. Unrelated ones stay near 0."""


def is_voice(path: Path) -> bool:
    """Whether the file holds sound and no picture but a cover. If it cannot be read, its name decides."""
    if path.is_file():
        with suppress(av.FFmpegError), av.open(url(path), "r") as container:
            covers = (each.disposition & Disposition.attached_pic for each in container.streams.video)
            return bool(container.streams.audio) and all(covers)
    return is_named_as_sound(path)


class AudioStream(NamedTuple):
    address: str
    stream: int
    shift: float
    """From its own stamps to the file's clock. Each recording that was joined into a file has its own."""

    def time(self, frame: av.AudioFrame) -> float:
        assert frame.time is not None
        return frame.time + self.shift


class Audio:
    """All the file's tracks, mixed. Times are seconds on the file's own clock."""

    def __init__(self, path: Path) -> None:
        self.path = path
        if not path.is_file():
            raise FacecastError(f"There is no sound file at {path}: check the path")
        with blaming(self.path, UNREADABLE), av.open(url(path), "r") as container:
            channels = {each.index: each.cctx.channels for each in container.streams.audio if each.cctx}
            parts = _joined_parts(path) if is_joinable(container) else [(url(path), 0.0)]
        self.channels = sum(channels.values())
        self._tracks = [
            AudioStream(address, stream, shift) for address, shift in parts for stream in channels
        ]
        starts = [
            track.time(frame) for track in self._tracks for frame in islice(self._frames(track, -np.inf), 1)
        ]
        if not starts:
            raise FacecastError(f"{path} has no sound: choose a sound file, or a video with a sound track")
        self.start = min(starts)

    @cached_property
    def end(self) -> float:
        return max(map(self._end, self._tracks))

    def read(self, start: float, count: int, rate: int) -> np.ndarray:
        """(count,) float32 mono, with full scale at 1. Silence fills what the sound does not reach."""
        channels: dict[tuple[int, int], np.ndarray] = defaultdict(lambda: np.zeros(count, np.float32))
        for track in self._tracks:
            for rows, samples, _ in self._pieces(track, start, count, rate):
                for number, channel in enumerate(samples.T):
                    channels[track.stream, number][rows] += channel / samples.shape[1]
        every = np.array([np.zeros(count, np.float32), *channels.values()])
        levels = np.linalg.norm(every, axis=1)
        # A cable that is wired the other way round would cancel the voice.
        every[every @ every[levels.argmax()] < OPPOSED * levels * levels.max()] *= -1
        return every.sum(0)

    def add_to(self, stereo: np.ndarray, start: float, rate: int) -> None:
        """Mix into (N, 2). Each channel keeps its level, and goes to its own side or else to both.

        ffmpeg's downmix drops the subwoofer channel, which is where it puts a recorder's third or fourth.
        """
        for track in self._tracks:
            for rows, samples, layout in self._pieces(track, start, len(stereo), rate):
                places = [channel.description for channel in layout.channels]
                places = ["left", "right"] if len(places) == 2 else places  # A WAV seldom names them.
                stereo[rows] += samples @ [["right" not in place, "left" not in place] for place in places]

    def _end(self, track: AudioStream) -> float:
        with blaming(self.path, UNREADABLE), av.open(track.address, "r") as container:
            stated = ((container.start_time or 0) + (container.duration or 0)) / av.time_base + track.shift
        # The stated length may be a guess from the bit rate, or that of a longer picture.
        for origin in (stated - PRE_ROLL, -np.inf):
            frames = self._frames(track, origin)
            if ends := [track.time(frame) + frame.samples / frame.sample_rate for frame in frames]:
                return max(ends)
        return self.start

    def _pieces(
        self, track: AudioStream, start: float, count: int, rate: int
    ) -> Iterator[tuple[slice, np.ndarray, av.AudioLayout]]:
        """`count` samples from `start`, in pieces: each one's rows, its (N, channels) and their layout."""
        for opening, run in groupby(self._runs(track, start, start + count / rate), itemgetter(0)):
            resampler = av.AudioResampler("flt", opening.layout, rate)
            row = round((track.time(opening) - start) * rate)
            frames = chain((frame for _, frame in run), [None])
            for piece in chain.from_iterable(map(resampler.resample, frames)):
                samples = piece.to_ndarray().reshape(piece.samples, -1)[max(-row, 0) : max(count - row, 0)]
                rows, row = slice(max(row, 0), max(row, 0) + len(samples)), row + piece.samples
                yield rows, np.nan_to_num(samples, posinf=0, neginf=0), opening.layout

    def _runs(self, track: AudioStream, start: float, end: float) -> Iterator[tuple[av.AudioFrame, ...]]:
        """Each frame, after the one that opens its unbroken run of one format."""
        due, known, opening = -np.inf, None, None
        for frame in takewhile(lambda frame: track.time(frame) <= end, self._frames(track, start - PRE_ROLL)):
            form = frame.format.name, frame.layout.name, frame.sample_rate
            if form != known or abs(track.time(frame) - due) > JITTER:
                due, known, opening = track.time(frame), form, None
            due += frame.samples / frame.sample_rate
            if due > start - PRE_ROLL:
                yield (opening := opening or frame), frame

    def _frames(self, track: AudioStream, origin: float) -> Iterator[av.AudioFrame]:
        """A track's frames, from `origin` or earlier. A damaged packet leaves a gap."""
        with blaming(self.path, UNREADABLE), av.open(track.address, "r") as container:
            stream = container.streams[track.stream]
            assert isinstance(stream, av.AudioStream) and stream.time_base
            if origin - track.shift > (stream.start_time or 0) * stream.time_base:
                try:
                    container.seek(round((origin - track.shift) * av.time_base))
                except av.FFmpegError:  # FLAC, for one, refuses a time past its end.
                    yield from self._frames(track, -np.inf)
                    return
            for packet in container.demux(stream):
                with suppress(av.FFmpegError):
                    yield from (frame for frame in packet.decode() if frame.pts is not None)


def _joined_parts(path: Path) -> list[tuple[str, float]]:
    """The address of each file that was joined into this one, and its clock's shift."""
    with suppress(FacecastError):  # A file of sound alone has no index.
        index = Index(path)
        offsets = pairwise([0, *index.packets["pos"][index.parts[1:-1]], 0])
        addresses = (f"subfile,,start,{start},end,{end},,:{url(path)}" for start, end in offsets)
        return list(zip(addresses, index.shifts, strict=True))
    return [(url(path), 0.0)]

"""Any stretch of a file's sound, as mono samples."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from av.container import InputContainer

from ..core.errors import FacecastError
from .video.packets import is_joinable, url
from .video.sound import joined_parts

PRE_ROLL = 0.5
"""Seconds decoded ahead of a stretch: a codec's first frames after a seek lean on earlier ones."""
JITTER = 0.01
"""Seconds by which a frame's stamp may miss the end of the one before, as Matroska's rounded stamps do."""


class AudioStream(NamedTuple):
    address: str
    stream: int
    shift: float
    """From its own stamps to the file's clock. Each recording that was joined into a file has its own."""

    def time(self, frame: av.AudioFrame) -> float:
        assert frame.time is not None
        return frame.time + self.shift


class Audio:
    """All the file's tracks mixed, as an export mixes them. Times are seconds on the file's own clock."""

    def __init__(self, path: Path) -> None:
        self.path = path
        if not path.is_file():
            raise FacecastError(f"There is no sound file at {path}: check the path")
        with self._opened(url(path)) as container:
            streams = [stream.index for stream in container.streams.audio if stream.cctx]
            parts = joined_parts(path) if is_joinable(container) else [(url(path), -np.inf, np.inf, 0)]
        self._tracks = [
            AudioStream(address, stream, shift) for address, *_, shift in parts for stream in streams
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
        """(count,) float32, with full scale at 1. Silence fills what the sound does not reach."""
        mixed = np.zeros(count, np.float32)
        for track in self._tracks:
            for time, samples in self._resampled(track, start, start + count / rate, rate):
                first = round((time - start) * rate)
                part = samples[max(-first, 0) : max(count - first, 0)]
                mixed[max(first, 0) :][: len(part)] += np.nan_to_num(part, posinf=0, neginf=0)
        return mixed

    def _end(self, track: AudioStream) -> float:
        with self._opened(track.address) as container:
            stated = ((container.start_time or 0) + (container.duration or 0)) / av.time_base + track.shift
        # The stated length may be a guess from the bit rate, or that of a longer picture.
        for origin in (stated - PRE_ROLL, -np.inf):
            frames = self._frames(track, origin)
            if ends := [track.time(frame) + frame.samples / frame.sample_rate for frame in frames]:
                return max(ends)
        return self.start

    def _resampled(
        self, track: AudioStream, start: float, end: float, rate: int
    ) -> Iterator[tuple[float, np.ndarray]]:
        """When each unbroken run of one format begins, and its samples."""
        runs: list[list[av.AudioFrame]] = []
        due, form = -np.inf, None
        for frame in self._frames(track, start - PRE_ROLL):
            if track.time(frame) > end:
                break
            before, form = form, (frame.format.name, frame.layout.name, frame.sample_rate)
            if form != before or abs(track.time(frame) - due) > JITTER:
                runs.append([])
                due = track.time(frame)
            due += frame.samples / frame.sample_rate
            if due > start - PRE_ROLL:
                runs[-1].append(frame)
        for run in filter(None, runs):
            resampler = av.AudioResampler("flt", run[0].layout, rate)
            channels = run[0].layout.nb_channels
            parts = [out.to_ndarray()[0] for frame in (*run, None) for out in resampler.resample(frame)]
            yield track.time(run[0]), np.concatenate([np.zeros(0), *parts]).reshape(-1, channels).mean(1)

    def _frames(self, track: AudioStream, origin: float) -> Iterator[av.AudioFrame]:
        """A track's frames, from `origin` or earlier. A damaged packet leaves a gap."""
        with self._opened(track.address) as container:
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

    @contextmanager
    def _opened(self, address: str) -> Iterator[InputContainer]:
        try:
            with av.open(address, "r") as container:
                yield container
        except av.PermissionError:
            raise
        except av.FFmpegError as error:
            raise FacecastError(f"{self.path} is damaged, or is not a sound: export it as a WAV") from error

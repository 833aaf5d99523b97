"""Video files, decoded to the pixels and the timing that Blender shows."""

import math
import os
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path

import cv2
import numpy as np

from ...errors import FacecastError
from ..footage import Footage
from ..limits import check_length
from . import ffmpeg, yuv
from .probe import input_options, probe

BLENDER_FLAGS = "neighbor+accurate_rnd+full_chroma_int"
TONE_MAP = "zscale=t=linear:npl=203,format=gbrpf32le,zscale=p=bt709,tonemap=mobius,zscale=t=iec61966-2-1"
SEEK_MARGINS = {"mov": 0, "matroska": 0, "avi": 1, "mpegts": 1, "mxf": 1}
"""How many keyframes early to aim. Other containers lose count in a seek, and are decoded from the start."""
THREADS = str(min(8, max(1, (os.cpu_count() or 1) // 2)))
"""Half the cores are left to the work on the frames. Threads that have to share a core only add cost."""


class Video(Footage):
    """A variable rate becomes a constant one by timestamp, so that the frames stay in step with the sound."""

    timed = True

    def __init__(self, path: Path) -> None:
        self.path = path
        self.stream = stream = probe(path)
        self.width, self.height, self.fps = stream.width, stream.height, stream.fps
        self.pixel_aspect, self.colour, self.fingerprint = stream.pixel_aspect, stream.colour, stream.digest
        self.has_audio, self.steady = stream.has_audio, stream.steady
        self.count = math.floor((stream.last - stream.start) * stream.tick * self.fps + Fraction(1, 2)) + 1
        check_length(path, self.count)

    def read(self, frames: range, longest_side: int | None = None) -> Iterator[np.ndarray]:
        self.check_frames(frames)
        if not frames:
            return
        stream = self.stream
        width, height = self.reduced_size(longest_side) if longest_side else (self.width, self.height)
        filters = [f"scale={width}:{height}:flags=area"]
        if self._is_common() and width % 2 == height % 2 == 0:
            filters.append(f"format={stream.pixel_format}")
            for planes in self._decode(frames, filters, (height * 3 // 2, width), np.uint8):
                yield yuv.to_rgb(planes, stream.matrix, stream.full_range)
        elif longest_side:
            filters += ["format=gbrap", "premultiply=inplace=1"] if stream.has_alpha else []
            filters += [TONE_MAP] if self.colour.is_hdr else []
            yield from self._decode(frames, [*filters, "format=rgb24"], (height, width, 3), np.uint8)
        else:
            yield from self._exact(frames)

    def _is_common(self) -> bool:
        """Whether it is the kind of video that `yuv` converts."""
        stream = self.stream
        return (
            stream.pixel_format in ("yuv420p", "yuvj420p")
            and stream.matrix in yuv.MATRICES
            and not self.colour.is_hdr
        )

    def _exact(self, frames: range) -> Iterator[np.ndarray]:
        """ffmpeg's exact conversion is a third quicker into planes, which OpenCV interleaves cheaply."""
        deep, alpha = self.stream.is_deep, self.stream.has_alpha
        layout = (("gbrp", "gbrap"), ("gbrp16le", "gbrap16le"))[deep][alpha]
        filters = [f"scale=flags={BLENDER_FLAGS}", f"format={layout}"]
        shape, dtype = (3 + alpha, self.height, self.width), np.uint16 if deep else np.uint8
        for green, blue, red, *rest in self._decode(frames, filters, shape, dtype):
            yield cv2.merge([red, green, blue, *rest])

    def _decode(
        self, frames: range, filters: list[str], shape: tuple[int, ...], dtype: type
    ) -> Iterator[np.ndarray]:
        arguments = ["-filter_threads", THREADS, "-threads", THREADS, *self._seek(frames[0])]
        arguments += [*input_options(self.path), "-map", "0:V:0", "-fps_mode", "passthrough"]
        arguments += [
            "-vf",
            ",".join([self._select(frames), *filters]),
            "-threads",
            "1",
            "-f",
            "rawvideo",
            "-",
        ]
        with ffmpeg.start(*arguments) as process:
            for number in frames:
                image: np.ndarray = np.empty(shape, dtype)
                if process.stdout.readinto(image.data.cast("B")) < image.nbytes:
                    process.finish()
                    raise FacecastError(
                        f"{self.path} is damaged at frame {number} ({process.reason()}): export it again"
                    )
                yield image

    def seconds(self, frame: int) -> Fraction:
        """When `frame` starts, on the file's own clock."""
        return self.stream.start * self.stream.tick + (frame - 1) / self.fps

    def _seek(self, frame: int) -> list[str]:
        keyframes = self.stream.keyframes
        index = int(np.searchsorted(keyframes, float(self.seconds(frame) / self.stream.tick), "right")) - 1
        index -= SEEK_MARGINS.get(self.stream.container, index)
        if index < 1:
            return []
        microseconds = math.ceil(int(keyframes[index]) * self.stream.tick * 10**6)
        return ["-seek_timestamp", "1", "-noaccurate_seek", "-ss", f"{microseconds}us"]

    def _select(self, frames: range) -> str:
        """Filters that number the frames from 0 by their timestamps, wherever decoding starts, and pick."""
        filters = [f"setpts=PTS-({self.stream.start})", "tpad=stop=1:stop_mode=clone", f"fps={self.fps}"]
        filters.append(f"trim=start_pts={frames[0] - 1}:end_pts={frames[-1]}")
        if frames.step > 1:
            filters.append(f"framestep={frames.step}")
        return ",".join(filters)

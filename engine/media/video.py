"""Video files, decoded to the pixels and the timing that Blender shows."""

import math
import re
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path

import numpy as np

from ..errors import FacecastError
from . import ffmpeg
from .footage import Footage
from .probe import input_options, probe

BLENDER_FLAGS = "neighbor+accurate_rnd+full_chroma_int"


class Video(Footage):
    """A variable rate becomes a constant one by timestamp, so that the frames stay in step with the sound."""

    timed = True

    def __init__(self, path: Path) -> None:
        self.path = path
        self.stream = stream = probe(path)
        self.width, self.height, self.fps = stream.width, stream.height, stream.fps
        self.pixel_aspect, self.colour, self.fingerprint = stream.pixel_aspect, stream.colour, stream.digest
        self.has_audio, self.steady, self.turned = stream.has_audio, stream.steady, stream.turned
        self.count = math.floor((stream.last - stream.start) * stream.tick * self.fps + Fraction(1, 2)) + 1

    def read(self, frames: range, longest_side: int | None = None) -> Iterator[np.ndarray]:
        self.check_frames(frames)
        if not frames:
            return
        if longest_side is None:
            deep = bool(re.search(r"(?<!55|56)\d[lb]e$", self.stream.pixel_format))
            alpha = bool(re.search(r"^(yuva|ya|gbrap|pal8)|rgba|bgra|argb|abgr", self.stream.pixel_format))
            layout = (("rgb24", "rgba"), ("rgb48le", "rgba64le"))[deep][alpha]
            convert = f"scale=flags={BLENDER_FLAGS},format={layout}"
            shape, dtype = (self.height, self.width, 3 + alpha), np.uint16 if deep else np.uint8
        else:
            width, height = self.reduced_size(longest_side)
            convert = f"scale={width}:{height}:flags=area,format=rgb24"
            shape, dtype = (height, width, 3), np.uint8
        output = ["-map", "0:V:0", "-vf", f"{self._select(frames)},{convert}", "-fps_mode", "passthrough"]
        output += ["-f", "rawvideo", "-"]
        with ffmpeg.start(*self._seek(frames[0]), *input_options(self.path), *output) as process:
            for number in frames:
                image = np.empty(shape, dtype)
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
        if not self.stream.indexed:
            index -= 1  # Without an index, a seek may land a little after the keyframe that it aims at.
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

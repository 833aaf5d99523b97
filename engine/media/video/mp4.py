"""Writing H.264 video that plays anywhere, marked as synthetic."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, Interpolation, VideoReformatter

from ...core import provenance
from ..audio import Audio
from ..colour import BT709, BT2020, Colour, over_black, to_integers
from ..pictures.stills import read_picture
from .packets import url

SUFFIXES = (".mp4", ".m4v", ".mov")
SAMPLE_RATE = 48_000
FINEST_RATE = 1_001_000
"""The largest denominator that keeps any rate's numerator within ffmpeg's 32 bits."""


class Sound(NamedTuple):
    path: Path
    start: Fraction | float
    """The moment of the first picture, in seconds on the file's own clock."""
    during: tuple[float, float] = (0.0, np.inf)
    """The seconds of the video between which it is heard."""


class Timing(NamedTuple):
    frames: int
    fps: Fraction
    sounds: Sequence[Sound] = ()


def read_frame(path: Path) -> np.ndarray:
    """A frame for `write`. A video's tags can say HDR and wide gamuts, but not a profile or linear light."""
    picture = read_picture(path)
    return picture.in_srgb() if picture.profile or picture.pixels.dtype.kind == "f" else picture.pixels


def write(
    path: Path, images: Iterator[np.ndarray], timing: Timing, colour: Colour, pixel_aspect: Fraction
) -> None:
    """HDR gets 10 bits and the rest 8. Alpha goes over black, and an odd side gains a pixel."""
    dtype, layout = (np.uint16, "rgb48le") if colour.is_hdr else (np.uint8, "rgb24")
    stereo = _mixed(timing) if timing.sounds else np.zeros(0)
    with _writing(path) as file:
        rate = timing.fps.limit_denominator(FINEST_RATE)
        video = file.add_stream("libx264", rate, {"preset": "veryfast", "crf": "16"})
        audio = file.add_stream("aac", SAMPLE_RATE, {"b": "192k"}) if timing.sounds else None
        codec, converter = video.cctx, VideoReformatter()
        codec.pix_fmt = "yuv420p10le" if colour.is_hdr else "yuv420p"
        codec.color_trc = colour.transfer if colour.is_hdr else BT709
        codec.colorspace = BT2020 if colour.primaries == BT2020 else BT709
        codec.color_primaries, codec.color_range = colour.primaries, ColorRange.MPEG
        codec.sample_aspect_ratio, codec.thread_type = pixel_aspect, "AUTO"
        for number, image in enumerate(images):
            pixels, (height, width, _) = over_black(to_integers(image, dtype)), image.shape
            pixels = cv2.copyMakeBorder(pixels, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
            if not number:
                codec.height, codec.width, _ = pixels.shape
            frame = converter.reformat(
                av.VideoFrame.from_numpy_buffer(np.asarray(pixels, dtype), layout),
                format=codec.pix_fmt,
                dst_colorspace=codec.colorspace,
                dst_color_range=codec.color_range,
                interpolation=Interpolation.BICUBIC | Interpolation.ACCURATE_RND,
            )
            file.mux(video.encode(frame))
            if audio:
                first, stop = (round(each / timing.fps * SAMPLE_RATE) for each in (number, number + 1))
                sound = av.AudioFrame.from_ndarray(stereo[first:stop].reshape(1, -1), "flt", "stereo")
                sound.rate, sound.pts = SAMPLE_RATE, first
                file.mux(audio.encode(sound))
        file.mux([*video.encode(), *(audio.encode() if audio else ())])


@contextmanager
def _writing(path: Path) -> Iterator[av.container.OutputContainer]:
    try:
        with av.open(url(path), "w", "mp4", container_options={"movflags": "+faststart"}) as file:
            file.metadata["comment"] = f"Digital source type: {provenance.SOURCE_TYPE}"
            yield file
    except av.FFmpegError as error:
        raise OSError(error.errno, f"The video could not be written ({error.strerror})") from error
    with path.open("ab") as written:
        written.write(provenance.MP4_BOX)


def _mixed(timing: Timing) -> np.ndarray:
    """(N, 2): the sounds, mixed in a file because an hour of them takes 1.4 GB."""
    silence = np.zeros((round(timing.frames / timing.fps * SAMPLE_RATE), 2), np.float32)
    with tempfile.TemporaryFile() as file:
        silence.tofile(file)  # A full disk would kill the process if the mapped file had holes.
        stereo = np.memmap(file, silence.dtype, shape=silence.shape)
    for sound in timing.sounds:
        first, stop = (round(min(second * SAMPLE_RATE, len(stereo))) for second in sound.during)
        Audio(sound.path).add_to(stereo[first:stop], sound.start + first / SAMPLE_RATE, SAMPLE_RATE)
    stereo /= max(1, float(stereo.max()), -float(stereo.min()))
    return stereo


def is_ours(path: Path) -> bool:
    if not path.is_file() or path.stat().st_size < len(provenance.MP4_BOX):
        return False
    with path.open("rb") as file:
        file.seek(-len(provenance.MP4_BOX), os.SEEK_END)
        return file.read() == provenance.MP4_BOX

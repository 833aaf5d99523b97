"""Writing H.264 video that plays anywhere, marked as synthetic."""

import os
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from .. import provenance
from ..colour import BT709, BT2020, Colour, over_black, to_integers
from . import ffmpeg
from .probe import input_options

SUFFIXES = (".mp4", ".m4v", ".mov")


class Sound(NamedTuple):
    path: Path
    start: Fraction
    """The moment of the first picture, in seconds on the file's own clock."""


class Timing(NamedTuple):
    frames: int
    fps: Fraction
    sound: Sound | None = None


def write(
    path: Path, images: Iterator[np.ndarray], timing: Timing, colour: Colour, pixel_aspect: Fraction
) -> None:
    """HDR gets 10 bits and the rest with 8. Alpha goes over black, and an odd side gains a pixel."""
    first = next(images)
    height, width, _ = first.shape
    dtype, layout = (np.uint16, "rgb48le") if colour.is_hdr else (np.uint8, "rgb24")
    arguments = ["-f", "rawvideo", "-pixel_format", layout, "-framerate", str(timing.fps)]
    arguments += ["-video_size", f"{width + width % 2}x{height + height % 2}", "-i", "-"]
    if timing.sound:
        arguments += input_options(timing.sound.path)
    arguments += ["-map", "0:v", "-vf", _picture_filters(colour, pixel_aspect)]
    if timing.sound:
        arguments += _sound_options(timing.sound, timing.frames / timing.fps)
    arguments += ["-c:v", "libx264", "-preset", "veryfast", "-crf", "16"]
    arguments += ["-map_metadata", "-1", "-map_chapters", "-1", "-movflags", "+faststart"]
    arguments += ["-metadata", f"comment=Digital source type: {provenance.SOURCE_TYPE}"]
    with ffmpeg.start(*arguments, "-f", "mp4", "-y", ffmpeg.url(path)) as process:
        with suppress(BrokenPipeError):  # It has failed, and says why below.
            for image in chain([first], images):
                pixels = over_black(to_integers(image, dtype))
                if width % 2 or height % 2:
                    pixels = np.pad(pixels, ((0, height % 2), (0, width % 2), (0, 0)), "edge")
                process.stdin.write(pixels.tobytes())
        if not process.finish():
            raise OSError(0, f"The video could not be written ({process.reason()})")
    with path.open("ab") as file:
        file.write(provenance.MP4_BOX)


def is_ours(path: Path) -> bool:
    if not path.is_file() or path.stat().st_size < len(provenance.MP4_BOX):
        return False
    with path.open("rb") as file:
        file.seek(-len(provenance.MP4_BOX), os.SEEK_END)
        return file.read() == provenance.MP4_BOX


def _picture_filters(colour: Colour, pixel_aspect: Fraction) -> str:
    matrix = "bt2020nc" if colour.primaries == BT2020 else "bt709"
    transfer, layout = (colour.transfer, "yuv420p10le") if colour.is_hdr else (BT709, "yuv420p")
    return (
        f"scale=out_color_matrix={matrix}:out_range=tv:flags=accurate_rnd,format={layout},"
        f"setparams=colorspace={matrix}:color_primaries={colour.primaries}:color_trc={transfer}:range=tv,"
        f"setsar=r={pixel_aspect}:max=65535"
    )


def _sound_options(sound: Sound, duration: Fraction) -> list[str]:
    """Silence fills whatever part of the picture the sound does not cover."""
    start, length = f"{float(sound.start):.6f}", f"{float(duration):.6f}"
    filters = (
        f"atrim=start={start},asetpts=PTS-({start})/TB,aresample=async=1:first_pts=0,"
        f"apad=whole_dur={length},atrim=end={length}"
    )
    return ["-map", "1:a:0", "-af", filters, "-c:a", "aac", "-b:a", "192k"]

"""Writing H.264 video that plays anywhere, marked as synthetic."""

import os
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from fractions import Fraction
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
from imageio_ffmpeg import get_ffmpeg_exe

from ...core import provenance
from ..audio import Audio
from ..colour import BT709, BT2020, Colour, over_black, to_integers
from ..pictures.stills import read_picture
from .packets import url

SUFFIXES = (".mp4", ".m4v", ".mov")
SAMPLE_RATE = 48_000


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
    first = next(images)
    height, width, _ = first.shape
    dtype, layout = (np.uint16, "rgb48le") if colour.is_hdr else (np.uint8, "rgb24")
    source = ["-f", "rawvideo", "-pixel_format", layout, "-framerate", str(timing.fps)]
    source += ["-video_size", f"{width + width % 2}x{height + height % 2}", "-i", "-"]
    target = ["-vf", _picture_filters(colour, pixel_aspect), "-c:v", "libx264", "-preset", "veryfast"]
    target += ["-crf", "16", "-metadata", f"comment=Digital source type: {provenance.SOURCE_TYPE}"]
    target += ["-movflags", "+faststart", "-f", "mp4", "-y", url(path)]
    hidden = getattr(subprocess, "CREATE_NO_WINDOW", 0)
    with tempfile.TemporaryFile() as log, _mixed(timing) as sound:
        command = [get_ffmpeg_exe(), "-nostdin", "-v", "error", *source, *sound, *target]
        encoder = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=log, stderr=log, creationflags=hidden
        )
        assert encoder.stdin
        try:
            for image in chain([first], images):
                pixels = over_black(to_integers(image, dtype))
                if width % 2 or height % 2:
                    pixels = np.pad(pixels, ((0, height % 2), (0, width % 2), (0, 0)), "edge")
                try:
                    encoder.stdin.write(pixels.tobytes())
                except OSError:  # It has failed, and says why below. Windows does not call it a broken pipe.
                    break
        finally:
            with suppress(OSError):
                encoder.stdin.close()
            encoder.wait()
        if encoder.returncode:
            log.seek(0)
            reason = log.readline().decode(errors="replace").rpartition("] ")[2].strip()
            raise OSError(0, f"The video could not be written ({reason or 'no reason given'})")
    with path.open("ab") as file:
        file.write(provenance.MP4_BOX)


@contextmanager
def _mixed(timing: Timing) -> Iterator[list[str]]:
    """ffmpeg's options for the sounds, which are mixed in a file because an hour of them takes 1.4 GB."""
    if not timing.sounds:
        yield []
        return
    with tempfile.NamedTemporaryFile(prefix="facecast-", delete_on_close=False) as file:
        # A full disk would kill the process if the mapped file had holes.
        np.zeros((count := round(timing.frames / timing.fps * SAMPLE_RATE), 2), np.float32).tofile(file)
        stereo = np.memmap(file, np.float32, "r+", shape=(count, 2))
        try:
            for sound in timing.sounds:
                first, stop = (round(min(second * SAMPLE_RATE, count)) for second in sound.during)
                Audio(sound.path).add_to(stereo[first:stop], sound.start + first / SAMPLE_RATE, SAMPLE_RATE)
            stereo /= max(1, float(stereo.max()), -float(stereo.min()))
        finally:
            del stereo  # Windows cannot delete a mapped file.
        file.close()
        yield ["-f", "f32le", "-ar", str(SAMPLE_RATE), "-ac", "2", "-i", file.name, "-b:a", "192k"]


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

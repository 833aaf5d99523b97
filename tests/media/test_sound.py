"""The sound of an export is all there, and in step."""

from fractions import Fraction

import numpy as np
import pytest
from facecast.media.colour import SRGB
from facecast.media.opening import open_footage
from facecast.media.video import mp4
from footage_kit import H264, encode, ffmpeg, numbered

RATE = 48000


def beep(start, pitch=1000, seconds=2):
    source = f"aevalsrc=0.4*sin(2*PI*{pitch}*t)*between(t\\,{start}\\,{start + 0.2}):s={RATE}:d={seconds}"
    return ["-f", "lavfi", "-i", source]


def exported(path, frames):
    footage, video = open_footage(path), path.with_name("export.mp4")
    timing = mp4.Timing(len(frames), footage.fps, [mp4.Sound(path, footage.seconds(frames[0]))])
    mp4.write(video, footage.read(frames), timing, SRGB, Fraction(1))
    return np.frombuffer(ffmpeg("-i", video, "-ac", "1", "-ar", RATE, "-f", "f32le", "-"), np.float32)


def onsets(samples):
    loud = np.flatnonzero(abs(samples) > 0.1)
    return loud[np.diff(loud, prepend=-RATE) > RATE // 10] / RATE


@pytest.mark.parametrize(
    ("name", "options"),
    [
        *((f"h264.{kind}", [*H264, "-c:a", "pcm_s16le"]) for kind in ("avi", "mov", "mkv")),
        ("xvid.avi", ["-c:v", "mpeg4", "-bf", "2", "-c:a", "pcm_s16le"]),
        ("mjpeg.avi", ["-c:v", "mjpeg", "-c:a", "pcm_s16le"]),
        ("late.mp4", [*H264, "-output_ts_offset", "3.7"]),
        ("broadcast.ts", H264),
        ("disc.mpg", ["-c:v", "mpeg2video", "-bf", "2"]),
    ],
)
@pytest.mark.parametrize("first", [1, 11])
def test_sound_is_in_step(tmp_path, name, options, first):
    path = encode(tmp_path / name, numbered(50), *options, inputs=beep(1))
    assert onsets(exported(path, range(first, 51))) == pytest.approx([1 - (first - 1) / 25], abs=0.005)


@pytest.mark.parametrize("kind", ["mkv", "mp4", "ts"])
def test_every_track_is_heard(tmp_path, kind):
    tracks = [*beep(9), *beep(0.5), *beep(1.2, 2000)]
    streams = [word for number in range(4) for word in ("-map", number)]
    path = encode(tmp_path / f"screen.{kind}", numbered(50), *streams, *H264, inputs=tracks)
    assert onsets(exported(path, range(1, 51))) == pytest.approx([0.5, 1.2], abs=0.005)


@pytest.mark.parametrize(("kind", "options"), [("ts", H264), ("mpg", ["-c:v", "mpeg2video", "-bf", "2"])])
def test_joined_files_keep_each_parts_sound(tmp_path, kind, options):
    first = encode(tmp_path / f"1.{kind}", numbered(50), *options, inputs=beep(1, seconds=1.5))
    second = encode(tmp_path / f"2.{kind}", numbered(50), *options, inputs=beep(0.4))
    (path := tmp_path / f"a, b.{kind}").write_bytes(first.read_bytes() + second.read_bytes())
    assert onsets(exported(path, range(1, 101))) == pytest.approx([1, 2.4], abs=0.005)
    assert onsets(exported(path, range(56, 101))) == pytest.approx([0.2], abs=0.005)


def test_an_encoder_that_stops_says_why(tmp_path):
    frames = (np.zeros((512, 512, 3), np.uint8) for _ in range(200))
    with pytest.raises(OSError, match=r"could not be written \(.*No such file"):
        mp4.write(tmp_path / "gone" / "a.mp4", frames, mp4.Timing(200, Fraction(25)), SRGB, Fraction(1))

"""The sound of an export is all there, and in step."""

import wave
from fractions import Fraction

import numpy as np
import pytest
from facecast.media.audio import Audio
from facecast.media.colour import SRGB
from facecast.media.opening import open_footage
from facecast.media.video import mp4
from footage_kit import H264, describe, encode, ffmpeg, numbered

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


def recording(path, channels, voice_on, *options, layout=None):
    """A file whose one loud channel, counted from 1, holds a beep. It states no layout but the one given."""
    samples = np.zeros((2 * RATE, channels), "<i2")
    samples[RATE : RATE + RATE // 5, voice_on - 1] = 0.4 * 2**15 * np.sin(np.arange(RATE // 5) / 8)
    with wave.open(str(bare := path.with_name("bare.wav")), "wb") as file:
        file.setparams((channels, 2, RATE, 0, "NONE", ""))
        file.writeframes(samples.tobytes())
    stated = ["-ch_layout", layout] if layout else ["-guess_layout_max", "0"]
    if path.suffix == ".wav" and not layout:
        return bare
    if path.suffix == ".mov":
        return encode(path, numbered(50), *H264, *options, inputs=[*stated, "-i", bare])
    ffmpeg(*stated, "-i", bare, *options, path)
    return path


def sides(*paths):
    """(N, 2): the left and right of a video that has these files' sound."""
    video = paths[0].with_name("export.mp4")
    timing = mp4.Timing(50, Fraction(25), [mp4.Sound(path, 0) for path in paths])
    mp4.write(video, iter(numbered(50)), timing, SRGB, Fraction(1))
    assert "48000 Hz, stereo" in describe(video)
    return np.frombuffer(ffmpeg("-i", video, "-f", "f32le", "-"), np.float32).reshape(-1, 2)


@pytest.mark.parametrize(
    ("name", "channels", "voice_on", "layout"),
    [
        ("mono.wav", 1, 1, None),
        ("recorder.wav", 3, 3, None),
        ("recorder.wav", 8, 4, None),
        ("recorder.wav", 8, 1, None),
        ("recorder.wav", 12, 11, None),
        ("recorder.wav", 64, 64, None),
        ("camera.mov", 16, 4, None),
        ("camera.mka", 8, 4, None),
        ("converted.wav", 3, 3, "2.1"),
        ("converted.flac", 8, 4, "7.1"),
        ("dialogue.wav", 12, 3, "7.1.4"),
    ],
)
def test_a_voice_on_any_channel_is_heard_on_both_sides(tmp_path, name, channels, voice_on, layout):
    codec = [] if name.endswith("flac") else ["-c:a", "pcm_s16le"]
    path = recording(tmp_path / name, channels, voice_on, *codec, layout=layout)
    for side in sides(path).T:
        assert onsets(side) == pytest.approx([1], abs=0.005)
        assert abs(side).max() == pytest.approx(0.4, abs=0.05)
    heard = Audio(path).read(0, 2 * RATE, RATE)
    assert onsets(heard * channels) == pytest.approx([1], abs=0.005)


@pytest.mark.parametrize(("channels", "voice_on", "layout"), [(2, 2, None), (6, 2, "5.1"), (6, 6, "5.1")])
def test_a_channel_that_has_a_side_keeps_it_beside_a_telephones_mono(tmp_path, channels, voice_on, layout):
    ffmpeg(*beep(9), "-ar", 8000, telephone := tmp_path / "telephone.wav")
    mixed = sides(telephone, recording(tmp_path / "sided.wav", channels, voice_on, layout=layout))
    assert abs(mixed).max(0) == pytest.approx([0, 0.4], abs=0.05)


def test_many_loud_channels_do_not_clip(tmp_path):
    alike = "|".join(f"c{number}=c0" for number in range(12))
    ffmpeg(*beep(1), "-af", f"pan=7.1.4|{alike}", path := tmp_path / "loud.wav")
    beeping = sides(path)[RATE + 1000 : RATE + 9000, 0]
    assert abs(beeping).max() < 1.05 and beeping.std() == pytest.approx(0.707, abs=0.05)


@pytest.mark.parametrize("layouts", [("5.1", "stereo"), ("stereo", "5.1"), ("mono", "5.1")])
def test_a_broadcast_is_heard_across_a_change_of_layout(tmp_path, layouts):
    parts = [ffmpeg(*beep(0.5, seconds=1), "-ch_layout", each, "-f", "ac3", "-") for each in layouts]
    (path := tmp_path / "programme.ac3").write_bytes(b"".join(parts))
    assert onsets(sides(path)[:, 0]) == pytest.approx([0.5, 1.5], abs=0.05)

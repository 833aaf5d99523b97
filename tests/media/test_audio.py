"""Any stretch of a sound is read at its right time."""

import numpy as np
import pytest
from facecast.core.errors import FacecastError
from facecast.media.audio import Audio, is_voice
from facecast.media.opening import open_footage
from footage_kit import H264, encode, ffmpeg, numbered

RATE = 16000


def beeps(*starts, seconds=8, rate=48000):
    gate = "+".join(f"between(t\\,{start}\\,{start + 0.2})" for start in starts)
    return ["-f", "lavfi", "-i", f"aevalsrc=0.4*sin(2*PI*1000*t)*({gate}):s={rate}:d={seconds}"]


def onsets(audio, start, seconds):
    loud = np.flatnonzero(abs(audio.read(start, seconds * RATE, RATE)) > 0.12)
    return list(start + loud[np.diff(loud, prepend=-RATE) > RATE // 10] / RATE)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("plain.wav", []),
        ("surround.wav", ["-af", "pan=5.1|c0=c0|c1=c0|c2=c0|c3=c0|c4=c0|c5=c0", "-c:a", "pcm_s24le"]),
        ("telephone.wav", ["-ar", "8000", "-c:a", "pcm_mulaw"]),
        ("lossless.flac", ["-ar", "44100"]),
        ("variable.mp3", ["-q:a", "4"]),
        ("phone.m4a", []),
        ("vorbis.ogg", []),
        ("message.opus", []),
        ("rounded stamps.mka", ["-c:a", "flac"]),
    ],
)
def test_a_sound_is_read_from_any_point(tmp_path, name, options):
    ffmpeg(*beeps(1, 6), *options, tmp_path / name)
    audio = Audio(tmp_path / name)
    assert audio.end - audio.start == pytest.approx(8, abs=0.03)
    assert onsets(audio, -2, 12) == pytest.approx([audio.start + 1, audio.start + 6], abs=0.003)
    assert onsets(audio, 5.5, 1) == pytest.approx([audio.start + 6], abs=0.003)
    assert not audio.read(-5, RATE, RATE).any() and not audio.read(20, RATE, RATE).any()


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("late.mp4", [*H264, "-output_ts_offset", "3.7"]),
        ("broadcast.ts", H264),
        ("disc.mpg", ["-c:v", "mpeg2video", "-bf", "2"]),
        ("camera.mkv", [*H264, "-c:a", "pcm_s16le"]),
    ],
)
def test_a_videos_sound_is_on_its_pictures_clock(tmp_path, name, options):
    path = encode(tmp_path / name, numbered(100), *options, inputs=beeps(3, seconds=4))
    due = open_footage(path).seconds(76)
    assert onsets(Audio(path), due - 0.5, 1) == pytest.approx([due], abs=0.005)


def test_joined_recordings_follow_one_another(tmp_path):
    part = encode(tmp_path / "part.ts", numbered(50), *H264, inputs=beeps(1, seconds=2))
    (path := tmp_path / "joined.ts").write_bytes(part.read_bytes() * 2)
    audio, footage = Audio(path), open_footage(path)
    assert onsets(audio, 0, 8) == pytest.approx([footage.seconds(26), footage.seconds(76)], abs=0.005)
    assert audio.end == pytest.approx(footage.seconds(101), abs=0.03)


def test_the_length_is_not_taken_from_the_bit_rate(tmp_path):
    ffmpeg(*beeps(7.5), "-q:a", "2", "-write_xing", "0", tmp_path / "bare.mp3")
    assert Audio(tmp_path / "bare.mp3").end == pytest.approx(8, abs=0.06)


def test_every_track_is_mixed(tmp_path):
    ffmpeg(*beeps(1), *beeps(2, rate=22050), "-map", "0", "-map", "1", "-c:a", "flac", tmp_path / "two.mka")
    assert onsets(Audio(tmp_path / "two.mka"), 0, 3) == pytest.approx([1, 2], abs=0.003)


def test_a_gap_in_the_stamps_stays_a_gap(tmp_path):
    ffmpeg(*beeps(1, 6), "-af", "aselect=not(between(t\\,2\\,3))", "-c:a", "pcm_s16le", tmp_path / "gap.mka")
    assert onsets(Audio(tmp_path / "gap.mka"), 0, 8) == pytest.approx([1, 6], abs=0.003)


def test_what_is_not_a_sound_is_named(tmp_path):
    (tmp_path / "notes.wav").write_text("not a sound")
    encode(tmp_path / "mute.mp4", numbered(5), *H264)
    ffmpeg(*beeps(1), "-t", "0", tmp_path / "empty.wav")
    causes = {
        "gone.wav": "no sound file",
        "notes.wav": "is not a sound",
        "mute.mp4": "has no sound",
        "empty.wav": "has no sound",
    }
    for name, cause in causes.items():
        with pytest.raises(FacecastError, match=cause):
            Audio(tmp_path / name)


@pytest.mark.parametrize(
    "mixing",
    [
        "pan=stereo|c0=c0|c1=-1*c0",
        "pan=stereo|c0=-0.9*c0|c1=c0",
        "pan=quad|c0=c0|c1=-1*c0|c2=c0|c3=-1*c0",
        "volume=0.5,asplit[one][other];[other]aeval=-val(0)[inverted];[one]anull;[inverted]anull",
    ],
    ids=["stereo", "uneven", "quad", "two tracks"],
)
def test_channels_in_opposite_phase_do_not_cancel(tmp_path, mixing):
    ffmpeg(*beeps(1), "-filter_complex", mixing, "-c:a", "flac", tmp_path / "inverted.mka")
    assert abs(Audio(tmp_path / "inverted.mka").read(0, 2 * RATE, RATE)).max() == pytest.approx(0.4, abs=0.04)


def test_a_voice_is_known_by_its_streams(tmp_path):
    cover = ["-i", encode(tmp_path / "cover.png", numbered(1)), "-map", "0", "-map", "1", "-c:v", "png"]
    voices = {
        "browser.webm": ["-live", "1"],
        "memo.mp4": [],
        "memo.mov": [],
        "no ending": ["-f", "wav"],
        "album.mp3": cover,
        "podcast.mp4": [*cover, "-disposition:v", "attached_pic"],
    }
    for name, options in voices.items():
        ffmpeg(*beeps(1, 6), *options, path := tmp_path / name)
        audio = Audio(path)
        assert is_voice(path) and audio.end - audio.start == pytest.approx(8, abs=0.03)
        assert onsets(audio, 5.5, 1) == pytest.approx([audio.start + 6], abs=0.01)
    for name in ("take.mp4", "take.webm", "theora.ogg"):
        assert not is_voice(encode(tmp_path / name, numbered(5), inputs=beeps(0, seconds=1)))
    assert not any(map(is_voice, (tmp_path, tmp_path / "cover.png", tmp_path / "gone.mp4")))

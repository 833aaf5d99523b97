"""Video as people have it."""

import shutil
from fractions import Fraction
from pathlib import Path

import numpy as np
import psutil
import pytest
from facecast.core.errors import FacecastError
from facecast.media import limits
from facecast.media.colour import BT2020, HLG, PQ, Colour
from facecast.media.opening import open_footage
from facecast.media.video.decoder import Decoder
from footage_kit import H264, bars, decode, encode, everything, ffmpeg, numbered, numbers, patches

BARS = np.stack([bars()] * 2)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("plain.mp4", [*H264, "-g", "12", "-sc_threshold", "0"]),
        ("open-gop.mp4", [*H264, "-x264-params", "open-gop=1:keyint=12:scenecut=0:b-adapt=0"]),
        ("late.mp4", [*H264, "-g", "12", "-output_ts_offset", "3.7"]),
        ("plain.mkv", [*H264, "-g", "12"]),
        ("broadcast.ts", [*H264, "-g", "12"]),
        ("b-frames.avi", [*H264, "-g", "12"]),
        ("bare.h264", [*H264, "-g", "12"]),
        ("hevc.mov", ["-c:v", "libx265", "-pix_fmt", "yuv420p", "-x265-params", "keyint=12:log-level=none"]),
        ("disc.mpg", ["-c:v", "mpeg2video", "-q:v", "2", "-bf", "2"]),
        ("web.webm", ["-c:v", "libvpx-vp9", "-g", "12", "-deadline", "realtime"]),
        ("camera.mxf", ["-c:v", "mpeg2video", "-q:v", "2", "-bf", "2"]),
        ("prores.mov", ["-c:v", "prores_ks"]),
        ("open-gop.ts", [*H264, "-x264-params", "open-gop=1:keyint=12:scenecut=0:b-adapt=0"]),
        ("open-gop.avi", [*H264, "-x264-params", "open-gop=1:keyint=12:scenecut=0:b-adapt=0"]),
        ("bare.hevc", ["-c:v", "libx265", "-pix_fmt", "yuv420p", "-x265-params", "keyint=12:log-level=none"]),
        ("xvid.avi", ["-c:v", "mpeg4", "-q:v", "2", "-bf", "2"]),
        ("mjpeg.avi", ["-c:v", "mjpeg", "-q:v", "2"]),
        ("av1.mp4", ["-c:v", "libaom-av1", "-cpu-used", "8", "-g", "12", "-pix_fmt", "yuv420p"]),
        ("fragments.mp4", [*H264, "-g", "12", "-movflags", "frag_keyframe+empty_moov"]),
        ("stream.flv", [*H264, "-g", "12"]),
        ("windows.wmv", ["-c:v", "wmv2", "-q:v", "2"]),
    ],
)
def test_any_range_gives_its_own_frames_at_the_exact_rate(tmp_path, name, options):
    footage = open_footage(encode(tmp_path / name, numbered(60), *options, rate="30000/1001"))
    assert (footage.count, footage.fps) == (60, Fraction(30000, 1001))
    for frames in (
        range(1, 61),
        range(12, 15),
        range(24, 25),
        range(37, 50, 4),
        range(47, 49),
        range(60, 61),
        range(11, 14),
        range(2, 60, 19),
        range(1, 2),
    ):
        assert numbers(footage.read(frames)) == list(frames)


def test_a_clip_trimmed_without_encoding_starts_where_it_shows(tmp_path):
    whole = encode(tmp_path / "whole.mp4", numbered(60), *H264, "-g", "25", "-sc_threshold", "0")
    ffmpeg("-ss", "0.4", "-i", whole, "-c", "copy", tmp_path / "trimmed.mp4")
    footage = open_footage(tmp_path / "trimmed.mp4")
    assert numbers(everything(footage)) == list(range(11, 61))
    assert numbers(footage.read(range(30, 32))) == [40, 41]


def test_a_variable_rate_is_held_by_time(tmp_path):
    dropped = ["-vf", "select='not(between(n,20,24))'", "-fps_mode", "passthrough"]
    footage = open_footage(encode(tmp_path / "phone.mp4", numbered(50), *dropped, *H264, "-g", "10"))
    expected = [*range(1, 21), *[20] * 5, *range(26, 51)]
    assert footage.fps == 25
    assert numbers(everything(footage)) == expected
    assert numbers(footage.read(range(23, 28))) == expected[22:27]


def test_a_frame_a_tick_late_is_still_read(tmp_path):
    late = ["-bf", "0", "-enc_time_base", "1:1000", "-bsf:v", "setts=ts=TS+eq(N\\,4)"]
    footage = open_footage(encode(tmp_path / "jitter.mkv", numbered(9), *H264, *late))
    assert numbers(everything(footage)) == list(range(1, 10))


@pytest.mark.parametrize("matrix", ["unknown", "bt470bg", "smpte170m", "bt709", "bt2020nc"])
@pytest.mark.parametrize("levels", ["tv", "pc"])
def test_colour_follows_the_tags_and_equals_blenders_conversion(tmp_path, matrix, levels):
    frames = np.stack([bars(), np.random.default_rng(0).integers(0, 256, (32, 64, 3), np.uint8)])
    convert = f"scale=out_color_matrix={matrix.replace('unknown', 'bt601')}:out_range={levels},format=yuv420p"
    tags = f"setparams=colorspace={matrix}:range={levels}"
    path = encode(tmp_path / "tagged.mp4", frames, "-vf", f"{convert},{tags}", "-crf", "1")
    footage = open_footage(path)
    assert np.array_equal(everything(footage), decode(path, (32, 64, 3)))
    for longest_side in (None, 32):
        assert abs(patches(everything(footage, longest_side)[0]) - patches(bars())).max() <= 4


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_rotation_tag_is_applied(tmp_path, turns):
    stored = encode(tmp_path / "stored.mp4", np.rot90(BARS, -turns, (1, 2)), *H264)
    ffmpeg("-display_rotation", 90 * turns, "-i", stored, "-c", "copy", tmp_path / "phone.mp4")
    footage = open_footage(tmp_path / "phone.mp4")
    assert (footage.width, footage.height) == (64, 32)
    assert abs(patches(everything(footage)[0]) - patches(bars())).max() <= 4
    assert footage.fingerprint != open_footage(stored).fingerprint


@pytest.mark.parametrize("layout", ["yuv420p", "yuv422p", "yuv444p", "gray"])
def test_odd_sizes_are_kept(tmp_path, layout):
    path = encode(tmp_path / "odd.mkv", bars(33, 65)[None], "-c:v", "ffv1", "-pix_fmt", layout)
    assert np.array_equal(everything(open_footage(path)), decode(path, (33, 65, 3)))
    assert everything(open_footage(path), 40).shape == (1, 20, 40, 3)


def test_non_square_pixels_keep_their_stored_size(tmp_path):
    footage = open_footage(encode(tmp_path / "hdv.mp4", BARS, "-vf", "setsar=4/3", *H264))
    assert (footage.width, footage.height, footage.pixel_aspect) == (64, 32, Fraction(4, 3))


def test_prores_keeps_its_depth_and_its_alpha(tmp_path):
    ramp = np.linspace(20000, 24000, 64).astype(np.uint16)[None, None, :, None]
    frames = np.broadcast_to(ramp, (1, 32, 64, 4)).copy()
    frames[:, :16, :, 3], frames[:, 16:, :, 3] = 65535, 0
    footage = open_footage(
        encode(tmp_path / "4444.mov", frames, "-c:v", "prores_ks", "-pix_fmt", "yuva444p10le")
    )
    (image,) = everything(footage)
    assert image.dtype == np.uint16
    assert len(np.unique(image[8, :, 1])) > 40
    assert abs(image.astype(int) - frames[0]).max() < 257
    (small,) = everything(footage, 32)
    assert small[2].min() > 70 and not small[-2].any()


@pytest.mark.parametrize(("tag", "transfer"), [("arib-std-b67", HLG), ("smpte2084", PQ)])
def test_hdr_keeps_its_values_and_is_analysed_as_it_looks(tmp_path, tag, transfer):
    convert = f"format=gbrp,zscale=tin=iec61966-2-1:pin=bt709:t={tag}:p=bt2020:m=bt2020nc:r=tv:npl=203"
    path = encode(tmp_path / "hdr.mp4", BARS, "-vf", f"{convert},format=yuv420p10le", "-crf", "1")
    footage = open_footage(path)
    assert footage.colour == Colour(BT2020, transfer)
    assert abs(everything(footage) - decode(path, (32, 64, 3), "rgb48le").astype(int)).max() <= 64
    assert abs(patches(everything(footage, 64)[0]) - patches(bars())).mean() < 12


@pytest.mark.parametrize("name", ["one.mp4", "one.mkv", "one.gif"])
def test_a_single_frame(tmp_path, name):
    assert numbers(everything(open_footage(encode(tmp_path / name, numbered(1))))) == [1]


@pytest.mark.parametrize("name", ["-i.mp4", "50% %03d [a] {b}.mp4", "concat:x|y.mp4", "Клип 顔 'q\".mp4"])
def test_a_name_stays_text(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    plain = encode(tmp_path / "plain.mp4", numbered(3), *H264)
    footage = open_footage(Path(shutil.copy(plain, name)))
    assert numbers(everything(footage)) == [1, 2, 3]
    assert footage.fingerprint == open_footage(plain).fingerprint


def test_a_replaced_file_is_read_afresh(tmp_path):
    before = open_footage(encode(tmp_path / "take.mp4", numbered(3), *H264))
    after = open_footage(encode(tmp_path / "take.mp4", numbered(4)[1:], *H264))
    assert after.fingerprint != before.fingerprint


@pytest.mark.parametrize(
    ("name", "options"),
    [("a.mp4", ["-movflags", "+faststart"]), *((f"a.{kind}", []) for kind in ("mp4", "mkv", "avi", "mov"))],
)
def test_a_truncated_video_is_refused_on_opening(tmp_path, name, options):
    noise = np.random.default_rng(0).integers(0, 256, (30, 32, 64, 3), np.uint8)
    path = encode(tmp_path / name, noise, *H264, *options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(FacecastError, match="cut short"):
        open_footage(path)


def test_files_without_pictures_are_named(tmp_path):
    ffmpeg("-f", "lavfi", "-i", "sine=d=0.1", tmp_path / "sound.m4a")
    (tmp_path / "page.mp4").write_text("<!DOCTYPE html><title>Sign in</title>")
    (tmp_path / "empty.mov").touch()
    for name in ("sound.m4a", "page.mp4", "empty.mov", "absent.mp4"):
        with pytest.raises(FacecastError, match=rf"{name}.*(no video|not a video|check the path)"):
            open_footage(tmp_path / name)


def test_video_past_a_limit_is_refused(tmp_path, monkeypatch):
    (tmp_path / "huge.y4m").write_text("YUV4MPEG2 W30000 H20000 F25:1 C420\nFRAME\n")
    with pytest.raises(FacecastError, match="not a video"):  # ffmpeg's own limit comes first.
        open_footage(tmp_path / "huge.y4m")
    with monkeypatch.context() as patch, pytest.raises(FacecastError, match="64 x 32, over the limit"):
        patch.setattr(limits, "MAX_PIXELS", 2000)
        open_footage(encode(tmp_path / "large.mp4", numbered(1), *H264))
    monkeypatch.setattr(limits, "MAX_FRAMES", 2)
    with pytest.raises(FacecastError, match="3 frames, over the limit"):
        open_footage(encode(tmp_path / "long.mp4", numbered(3), *H264))


@pytest.mark.parametrize(
    "name",
    ["grid_bbaf2n.mpg", "intel_hand_over_mouth.mkv", "intel_headturn_woman.gif", "lia_ted_tiny_face.mp4"],
)
def test_real_clips_equal_ffmpegs_own_decoding_from_any_frame(media, name):
    footage = open_footage(path := media / "clips" / name)
    expected = decode(path, (footage.height, footage.width, 3))
    assert footage.count == len(expected)
    for first in (footage.count - 2, footage.count // 2, 1):
        read = np.stack(list(footage.read(range(first, first + 3))))
        assert np.array_equal(read[..., :3], expected[first - 1 : first + 2])


def test_two_reads_at_once_do_not_disturb_each_other(tmp_path):
    footage = open_footage(encode(tmp_path / "take.mp4", numbered(40), *H264, "-g", "12"))
    pairs = zip(footage.read(range(1, 11)), footage.read(range(31, 41)), strict=True)
    assert [numbers(pair) for pair in pairs] == [[number, number + 30] for number in range(1, 11)]


def test_the_file_is_open_only_during_a_read_and_the_next_needs_no_seek(tmp_path, monkeypatch):
    def is_open():
        return any(Path(file.path).parent == tmp_path for file in psutil.Process().open_files())

    noise = np.random.default_rng(0).integers(0, 256, (40, 128, 64, 3), np.uint8)
    path = encode(tmp_path / "take.mp4", np.concatenate([numbered(40), noise], axis=1), *H264)
    footage = open_footage(path)
    assert not is_open()
    unfinished = footage.read(range(1, 9))
    assert numbers([next(unfinished)]) == [1] and is_open()
    unfinished.close()
    assert not is_open()
    monkeypatch.delattr(Decoder, "_start")
    for frame in range(2, 41):
        path.rename(tmp_path / "renamed.mp4").rename(path)
        assert numbers(footage.read(range(frame, frame + 1))) == [frame] and not is_open()


@pytest.mark.parametrize(
    ("matrix", "name"),
    [
        ("ycgco", "YCgCo"),
        ("bt2020c", "constant-luminance BT.2020"),
        ("ictcp", "ICtCp"),
        ("smpte2085", "SMPTE ST 2085"),
        ("chroma-derived-nc", "a chroma-derived matrix"),
    ],
)
def test_a_matrix_that_cannot_be_converted_is_named(tmp_path, matrix, name):
    path = encode(
        tmp_path / "graded.mp4", BARS, "-vf", f"format=yuv420p,setparams=colorspace={matrix}", *H264
    )
    with pytest.raises(FacecastError, match=f"stores its colour as {name}.*export it with the BT.709"):
        open_footage(path)

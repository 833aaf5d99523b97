"""Phone clips, calls, broadcasts and keyed video: each frame comes out once, or is named as damaged."""

import re
from fractions import Fraction

import cv2
import numpy as np
import pytest
from facecast.core.errors import FacecastError
from facecast.media.opening import open_footage
from facecast.media.timing import constant_rate
from footage_kit import H264, bars, decode, encode, everything, ffmpeg, numbered, numbers, patches

MPEG2 = ["-c:v", "mpeg2video", "-q:v", "2", "-bf", "2"]
HEVC = ["-c:v", "libx265", "-pix_fmt", "yuv420p", "-x265-params", "keyint=12:log-level=none"]
VP9 = ["-c:v", "libvpx-vp9", "-deadline", "realtime", "-g", "12"]
CONSTANT_BITS = ["-b:v", "2M", "-minrate", "2M", "-maxrate", "2M", "-bufsize", "100k"]


def joined(path, *parts):
    path.write_bytes(b"".join(part.read_bytes() for part in parts))
    return path


def textured(count):
    """Numbered frames whose top and bottom hold moving detail, so that no two packets are alike."""
    frames = numbered(count).copy()
    detail = cv2.resize(np.random.default_rng(0).integers(0, 256, (16, 128, 3), np.uint8), (256, 32))
    for number, frame in enumerate(frames):
        frame[:8], frame[24:] = detail[:8, number : number + 64], detail[24:, 128 - number : 192 - number]
    return frames


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("vp9.webm", [*VP9, "-pix_fmt", "yuva420p"]),
        ("vp9.mkv", [*VP9, "-pix_fmt", "yuva420p"]),
        ("vp8.webm", ["-c:v", "libvpx", "-auto-alt-ref", "0", "-g", "12", "-pix_fmt", "yuva420p"]),
        ("animation.mov", ["-c:v", "qtrle"]),
        ("png.mov", ["-c:v", "png"]),
        ("ffv1.mkv", ["-c:v", "ffv1", "-pix_fmt", "yuva420p"]),
    ],
)
def test_a_key_is_kept(tmp_path, name, options):
    frames = np.concatenate([numbered(20), np.full((20, 32, 64, 1), 255, np.uint8)], axis=3)
    frames[:, :8, :, 3] = 0
    footage = open_footage(encode(tmp_path / name, frames, *options))
    (image,) = footage.read(range(15, 16))
    assert numbers([image]) == [15]
    assert image[:6, :, 3].max() < 8 and image[10:, :, 3].min() > 247
    frames[:, 24:, :, 3] = 0
    assert open_footage(encode(tmp_path / f"2{name}", frames, *options)).fingerprint != footage.fingerprint


@pytest.mark.parametrize(
    ("kind", "options"), [("ts", H264), ("ts", HEVC), ("ts", MPEG2), ("mpg", MPEG2), ("h264", H264)]
)
@pytest.mark.parametrize("later", ["null", "scale=128:64", "scale=32:16"])
def test_joined_files_give_every_frame_even_if_the_size_changes(tmp_path, kind, options, later):
    frames, options = numbered(60), [*options, "-g", "12"]
    first = encode(tmp_path / f"1.{kind}", frames[:30], *options)
    second = encode(tmp_path / f"2.{kind}", frames[30:], "-vf", later, *options)
    footage = open_footage(joined(tmp_path / f"both.{kind}", first, second))
    assert (footage.count, footage.fps, footage.width, footage.height) == (60, 25, 64, 32)
    for frames in (range(1, 61), range(50, 53), range(29, 33), range(31, 32), range(14, 16)):
        assert numbers(footage.read(frames)) == list(frames)


def test_a_join_that_leaps_forward_is_not_a_long_freeze(tmp_path):
    first = encode(tmp_path / "1.ts", numbered(10), *H264)
    second = encode(tmp_path / "2.ts", numbered(20)[10:], *H264, "-output_ts_offset", "3600")
    assert numbers(everything(open_footage(joined(tmp_path / "both.ts", first, second)))) == [*range(1, 21)]


@pytest.mark.parametrize("other", [[*H264, "-mpegts_start_pid", "300"], MPEG2])
@pytest.mark.parametrize("bits", ["1", "50M"])
def test_unlike_streams_joined_are_refused(tmp_path, other, bits):
    first = encode(tmp_path / "1.ts", numbered(30), *H264, "-muxrate", bits)
    second = encode(tmp_path / "2.ts", numbered(60)[30:], *other, "-muxrate", bits)
    with pytest.raises(FacecastError, match=r"both\.ts (joins unlike videos|is damaged in frames 3\d-)"):
        everything(open_footage(joined(tmp_path / "both.ts", first, second)))


def test_a_broadcast_that_begins_between_keyframes_starts_at_its_first_whole_picture(tmp_path):
    whole = encode(
        tmp_path / "whole.ts", textured(48), *MPEG2, "-g", "12", "-sc_threshold", "1e9"
    ).read_bytes()
    (tmp_path / "late.ts").write_bytes(whole[len(whole) // 3 // 188 * 188 :])
    assert numbers(everything(open_footage(tmp_path / "late.ts"))) == [*range(25, 49)]


@pytest.mark.parametrize(("container", "options"), [("mkv", H264), ("mp4", H264), ("webm", VP9)])
def test_a_call_that_changes_size_shape_and_colour_tags(tmp_path, container, options):
    changes = [
        "scale=out_color_matrix=bt601:out_range=tv,setparams=colorspace=smpte170m:range=tv",
        "scale=128:64:out_color_matrix=bt709:out_range=pc,setparams=colorspace=bt709:range=pc",
        "scale=32:32:out_color_matrix=bt709:out_range=tv,setparams=colorspace=bt709:range=tv",
    ]
    kind = "webm" if container == "webm" else "ts"
    for number, change in enumerate(changes):
        encode(
            tmp_path / f"{number}.{kind}",
            np.stack([bars()] * 4),
            "-vf",
            change,
            "-pix_fmt",
            "yuv420p",
            *options,
        )
    (tmp_path / "list.txt").write_text("".join(f"file {number}.{kind}\n" for number in range(3)))
    ffmpeg("-f", "concat", "-i", tmp_path / "list.txt", "-c", "copy", path := tmp_path / f"call.{container}")
    frames = everything(open_footage(path))
    assert frames.shape == (12, 32, 64, 3)
    for frame in (*frames[:8], *frames[8:, :, 16:48]):
        assert abs(patches(frame) - patches(bars())).max() <= 8
    assert not frames[8:, :, :16].any() and not frames[8:, :, 48:].any()


def test_hdr_joined_to_standard_video_is_shown_as_standard(tmp_path):
    hdr = "format=gbrp,zscale=tin=iec61966-2-1:pin=bt709:t=smpte2084:p=bt2020:m=bt2020nc:r=tv:npl=203"
    first = encode(tmp_path / "1.ts", np.stack([bars()] * 9), *H264)
    second = encode(tmp_path / "2.ts", np.stack([bars()] * 9), "-vf", hdr, *H264, "-pix_fmt", "yuv420p10le")
    frames = everything(open_footage(joined(tmp_path / "both.ts", first, second)))
    assert abs(patches(frames[12]) - patches(bars())).mean() <= 8


@pytest.mark.parametrize(
    ("name", "options"),
    [
        *((f"h264.{kind}", H264) for kind in ("mp4", "mkv", "ts", "avi")),
        *(
            ("hevc.mp4", HEVC),
            ("hevc.ts", HEVC),
            ("mpeg2.mpg", MPEG2),
            ("mpeg2.ts", MPEG2),
            ("vp9.webm", VP9),
        ),
        *(("prores.mov", ["-c:v", "prores_ks"]), ("xvid.avi", ["-c:v", "mpeg4", "-q:v", "2", "-bf", "2"])),
    ],
)
@pytest.mark.parametrize("place", [0.4, 0.5, 0.6])
def test_damaged_frames_are_named_and_the_rest_are_right(tmp_path, name, options, place):
    frames = textured(96)
    frames[:, :8] ^= np.random.default_rng(0).integers(0, 64, frames[:, :8].shape, np.uint8)
    front = ["-movflags", "+faststart"] if name.endswith(".mp4") else []
    whole = encode(tmp_path / name, frames, *options, *front, "-g", "12")
    expected, data = everything(open_footage(whole)), bytearray(whole.read_bytes())
    header = max(0, data.find(b"mdat"))
    start, length = header + int((len(data) - header) * place), (len(data) - header) // 20
    data[start : start + length] = bytes(length)
    (path := tmp_path / f"holed-{name}").write_bytes(data)
    footage = open_footage(path)
    with pytest.raises(FacecastError, match=r"holed-.* is damaged in frames \d+-\d+") as refusal:
        everything(footage)
    first, last = map(int, re.search(r"frames (\d+)-(\d+)", str(refusal.value)).groups())
    assert footage.count == 96 and 20 < first <= last < first + 40
    for part in (range(last + 1, 97), range(1, first)):
        assert np.array_equal(list(footage.read(part)), expected[part.start - 1 : part.stop - 1])


@pytest.mark.parametrize(("name", "options"), [("a.mp4", H264), ("a.mkv", H264), ("a.mov", MPEG2)])
def test_damage_inside_one_picture_reaches_those_shown_before_it(tmp_path, name, options):
    frames = textured(24) ^ np.random.default_rng(0).integers(0, 32, (24, 32, 64, 3), np.uint8)
    whole = open_footage(encode(tmp_path / name, frames, *options, "-g", "12", "-b_strategy", "0"))
    data, packet = bytearray(whole.path.read_bytes()), whole.index.packets[1]
    assert whole.index.positions[1] > 2
    data[packet["pos"] + 30 : packet["pos"] + packet["size"] - 30] = bytes(packet["size"] - 60)
    (path := tmp_path / f"holed-{name}").write_bytes(data)
    with pytest.raises(FacecastError, match=r"damaged in frames [12]-1"):
        list(open_footage(path).read(range(1, 3)))


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("cbr.ts", ["-c:v", "libx264", *CONSTANT_BITS, "-nal-hrd", "cbr"]),
        ("cbr.mpg", ["-c:v", "mpeg2video", *CONSTANT_BITS]),
        (
            "avc-intra.mxf",
            ["-s", "1280x720", "-pix_fmt", "yuv422p10le", "-c:v", "libx264", "-avcintra-class", "100"],
        ),
        ("dnxhr.mov", ["-s", "256x128", "-pix_fmt", "yuv422p", "-c:v", "dnxhd", "-profile:v", "dnxhr_lb"]),
        *((f"{codec}.avi", ["-c:v", codec]) for codec in ("rawvideo", "v210", "huffyuv", "utvideo")),
        (
            "gaps.mkv",
            [*H264, "-vf", "select='not(eq(n,2))'", "-fps_mode", "passthrough", "-c:a", "pcm_s16le"],
        ),
    ],
)
def test_black_silence_and_padding_are_not_damage(tmp_path, name, options):
    silence = ["-f", "lavfi", "-i", "anullsrc=d=0.3"] * (name == "gaps.mkv")
    path = encode(tmp_path / name, np.zeros((6, 32, 64, 3), np.uint8), *options, rate="50", inputs=silence)
    frames = everything(open_footage(path))
    assert len(frames) == 6 and frames.max() <= np.iinfo(frames.dtype).max // 100


@pytest.mark.parametrize("kind", ["mp4", "mkv", "ts"])
def test_intra_refresh_gives_any_range_as_in_the_whole(tmp_path, kind):
    options = ["-x264-params", "intra-refresh=1:keyint=10:scenecut=0"]
    footage = open_footage(path := encode(tmp_path / f"live.{kind}", textured(80), *H264, *options))
    whole = decode(path, (32, 64, 3))
    for first in range(70, 0, -3):
        assert np.array_equal(list(footage.read(range(first, first + 5))), whole[first - 1 : first + 4])


@pytest.mark.parametrize("kind", ["mp4", "mkv"])
@pytest.mark.parametrize(
    ("rate", "times", "missing"),
    [
        (30, "N/30+(random(0)-0.5)*0.02*gt(N\\,0)", None),
        (30, "N/30+eq(mod(N\\,4)\\,1)/120", None),
        (60, "N/60+(random(0)-0.5)*0.008*gt(N\\,0)", None),
        (240, "(N+gte(N\\,50))/240", 50),
        (120, "(N+gte(N\\,50))/120", 50),
    ],
)
def test_uneven_timestamps_give_the_real_rate(tmp_path, kind, rate, times, missing):
    options = ["-vf", f"settb=1/90000,setpts=({times})/TB", "-fps_mode", "passthrough"]
    options += ["-enc_time_base", "1/90000"]
    footage = open_footage(encode(tmp_path / f"phone.{kind}", numbered(200), *options, *H264, rate="1000"))
    assert footage.fps == rate
    assert numbers(everything(footage)) == sorted([*range(1, 201), *[missing] * bool(missing)])


def test_a_rate_is_chosen_that_loses_no_picture():
    seconds = np.cumsum(np.random.default_rng(0).uniform(0.031, 0.0356, 60))
    assert constant_rate(seconds, Fraction(1000))[0] == constant_rate(seconds, Fraction(0))[0] == 30
    assert constant_rate(np.round(np.arange(9000) * 1.001 / 30, 3), Fraction(1000))[0] == Fraction(
        30000, 1001
    )
    rate, frames = constant_rate(np.cumsum([1 / 30] * 60 + [1 / 60] * 40), Fraction(60))
    assert rate == 60 and len(set(frames)) == 100


@pytest.mark.parametrize("kind", ["mkv", "mp4"])
def test_the_default_video_is_read(tmp_path, kind):
    slate = encode(tmp_path / "slate.mp4", numbered(109)[100:], *H264)
    take = encode(tmp_path / "take.mp4", numbered(9), *H264)
    streams = ["-map", "0", "-map", "1", "-disposition:0", "0", "-disposition:1", "default"]
    ffmpeg("-i", slate, "-i", take, *streams, "-c", "copy", path := tmp_path / f"angles.{kind}")
    assert numbers(everything(open_footage(path))) == [*range(1, 10)]


@pytest.mark.parametrize(
    ("name", "options"), [("camera.mp4", H264), ("camera.ts", H264), ("disc.mpg", MPEG2), ("tape.mxf", MPEG2)]
)
@pytest.mark.parametrize("order", ["top", "bottom"])
def test_interlaced_video_comes_out_without_combing(tmp_path, name, options, order):
    fields = np.full((48, 32, 256, 3), 30, np.uint8)
    for number, field in enumerate(fields):
        field[:, 4 * number : 4 * number + 24] = 220
    weave = ["-vf", f"tinterlace=interleave_{order},setfield={order[0]}ff", "-flags", "+ildct+ilme"]
    footage = open_footage(path := encode(tmp_path / name, fields, *weave, *options, "-g", "6", rate="50"))
    frames = everything(footage)
    assert (footage.fps, footage.count) == (25, 24)
    assert (abs(decode(path, (32, 256, 3))[1:-1] - fields[2:-2:2].astype(int)) > 60).mean() > 0.01
    assert (abs(frames[1:-1] - fields[2:-2:2].astype(int)) > 60).mean() < 0.001
    for first in (19, 13, 7, 5):
        assert np.array_equal(list(footage.read(range(first, first + 2))), frames[first - 1 : first + 1])


def field_coded(path, count):
    """H.264 with a packet for each field, as camcorders write it. x264 cannot, so it holds raw samples."""

    def golomb(*values):
        return "".join(f"{value + 1:b}".zfill(2 * (value + 1).bit_length() - 1) for value in values)

    def unit(kind, bits):
        bits += "1" + "0" * (-(len(bits) + 1) % 8)
        return b"\0\0\0\1" + bytes([0x60 | kind]) + int(bits, 2).to_bytes(len(bits) // 8)

    stream = b""
    for number, frame in enumerate(numbered(count)):
        stream += unit(7, f"{77:08b}00000000{30:08b}{golomb(0, 0, 2, 1)}0{golomb(3, 0)}00100")
        stream += unit(8, f"{golomb(0, 0)}00{golomb(0, 0, 0)}000{golomb(0, 0, 0)}100")
        for bottom in (0, 1):
            marking = "0" if bottom else f"{golomb(number)}00"
            bits = f"{golomb(0, 7, 0)}00001{bottom}{marking}{golomb(0, 1)}"
            for block in np.split(frame[bottom::2, :, 0].clip(16, 235), 4, axis=1):
                bits += golomb(25)
                bits += "0" * (-len(bits) % 8) + "".join(
                    f"{value:08b}" for value in [*block.flat, *[128] * 128]
                )
            stream += unit(1 if bottom else 5, bits)
    path.with_suffix(".h264").write_bytes(stream)
    ffmpeg("-i", path.with_suffix(".h264"), "-c", "copy", "-bsf:v", "setts=ts=N/50/TB:duration=1/50/TB", path)
    return path


def test_fields_in_packets_of_their_own_make_one_frame(tmp_path):
    footage = open_footage(field_coded(tmp_path / "camcorder.ts", 20))
    assert (footage.fps, footage.count) == (25, 20)
    first_fields = [frame[::2].repeat(2, axis=0) for frame in everything(footage)]
    assert numbers(first_fields) == [*range(1, 21)]


@pytest.mark.parametrize("kind", ["mp4", "mov", "mkv"])
def test_copies_that_differ_only_in_a_turn_or_a_flip_are_told_apart(tmp_path, kind):
    stored = encode(tmp_path / "stored.mp4", bars(64, 64)[None], *H264)
    fingerprints = set()
    for angle in (0, 90, 180, 270):
        for flip in ([], ["-display_hflip"]):
            path = tmp_path / f"{angle}-{len(flip)}.{kind}"
            ffmpeg("-display_rotation", angle, *flip, "-i", stored, "-c", "copy", path)
            fingerprints.add((footage := open_footage(path)).fingerprint)
            assert np.array_equal(everything(footage), decode(path, (64, 64, 3)))
    assert len(fingerprints) == 8

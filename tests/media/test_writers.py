"""What we write, as other programs read it."""

import errno
import io
from fractions import Fraction
from pathlib import Path
from xml.etree import ElementTree

import cv2
import numpy as np
import pytest
from facecast.core import provenance
from facecast.media.colour import BT2020, HLG, SRGB, Colour
from facecast.media.pictures import exr, png
from facecast.media.video import mp4
from footage_kit import bars, decode, describe, display_p3_profile, patches
from PIL import Image


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("shape", [(1, 1, 3), (37, 51, 4), (700, 1001, 3)])
def test_a_png_holds_every_value(tmp_path, dtype, shape):
    image = np.random.default_rng(0).integers(0, np.iinfo(dtype).max, shape, dtype, endpoint=True)
    png.write(path := tmp_path / "frame.png", image, "signature")
    assert np.array_equal(cv2.imread(str(path), cv2.IMREAD_UNCHANGED)[..., [2, 1, 0, 3][: shape[2]]], image)


@pytest.mark.parametrize(
    "box",
    [np.s_[0:0, 0:0], np.s_[5:9, 7:7], np.s_[:1080, :1920], np.s_[300:700, 900:1201], np.s_[1079:, 1919:]],
)
def test_a_matte_is_its_box_on_black(tmp_path, box):
    expected = np.zeros((1080, 1920), np.uint8)
    expected[box] = np.random.default_rng(0).integers(1, 256, expected[box].shape)
    png.write_matte(path := tmp_path / "matte.png", expected[box], box, (1920, 1080), "signature")
    assert np.array_equal(cv2.imread(str(path), cv2.IMREAD_UNCHANGED), expected)
    with Image.open(path) as image:
        assert image.mode == "L"
        image.verify()


def test_a_png_carries_its_look_and_its_provenance(tmp_path):
    png.write(
        path := tmp_path / "frame.png", bars(), "", png.ColourTags(SRGB, display_p3_profile(), Fraction(4, 3))
    )
    with Image.open(path) as image:
        assert (image.info["icc_profile"], image.info["aspect"]) == (display_p3_profile(), (3, 4))
        description = ElementTree.parse(io.BytesIO(image.info["xmp"])).find(".//{*}Description")
    source_type = description.get("{http://iptc.org/std/Iptc4xmpExt/2008-02-29/}DigitalSourceType")
    assert source_type == "http://cv.iptc.org/newscodes/digitalsourcetype/compositeSynthetic"


def test_a_stamp_tells_whole_from_short_from_edited(tmp_path):
    png.write(path := tmp_path / "frame.png", bars(), "signature")
    assert png.read_stamp(path) == "signature"
    Image.open(path).save(tmp_path / "edited.png")
    assert png.read_stamp(tmp_path / "edited.png") is None
    path.write_bytes(path.read_bytes()[:-20])
    assert png.read_stamp(path) == ""


def test_an_exr_carries_its_stamp_and_its_provenance(tmp_path):
    exr.write(path := tmp_path / "顔.exr", np.ones((4, 4, 4), np.float32), "signature")
    assert exr.read_stamp(path) == "signature"
    assert provenance.SOURCE_TYPE.encode() in path.read_bytes()


def test_a_video_keeps_colour_and_shape(tmp_path):
    path, timing = tmp_path / "odd.mp4", mp4.Timing(3, Fraction(30000, 1001))
    mp4.write(path, iter([bars(33, 65)] * 3), timing, SRGB, Fraction(4, 3))
    frames = decode(path, (34, 66, 3))
    assert len(frames) == 3
    assert abs(patches(frames[1]) - patches(bars())).max() <= 4
    assert all(fact in describe(path) for fact in ("yuv420p(tv, bt709", "SAR 4:3", "29.97 fps"))
    assert mp4.is_ours(path)


def test_an_hdr_video_stays_hdr(tmp_path):
    path, timing = tmp_path / "hdr.mp4", mp4.Timing(1, Fraction(25))
    mp4.write(path, iter([bars() * np.uint16(257)]), timing, Colour(BT2020, HLG), Fraction(1))
    assert "yuv420p10le(tv, bt2020nc/bt2020/arib-std-b67" in describe(path)
    assert abs(patches(decode(path, (32, 64, 3), "rgb48le")[0]) - patches(bars())).max() <= 3


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="It needs a device that is always full")
def test_a_full_disk_is_told_as_one():
    with pytest.raises(OSError, match="could not be written") as fault:
        mp4.write(Path("/dev/full"), iter([bars()] * 3), mp4.Timing(3, Fraction(25)), SRGB, Fraction(1))
    assert fault.value.errno == errno.ENOSPC

"""Portraits as people have them."""

import struct
import zlib

import cv2
import numpy as np
import OpenEXR
import pytest
from facecast.errors import FacecastError
from facecast.media.pictures.stills import read_still
from footage_kit import bars, display_p3_profile, in_display_p3, linear, patches
from PIL import ExifTags, Image, ImageCms, ImageOps

BARS = bars()


def assert_looks_like(path, expected, tolerance):
    image = read_still(path)
    assert image.shape[:2] == expected.shape[:2]
    assert image.flags.writeable and image.flags.c_contiguous
    assert abs(patches(image) - patches(expected)).max() <= tolerance


@pytest.mark.parametrize(
    ("name", "mode", "tolerance"),
    [
        *((f"plain.{suffix}", "RGB", 0) for suffix in ("png", "tif", "bmp", "tga", "jp2")),
        *((f"lossy.{suffix}", "RGB", 4) for suffix in ("jpg", "webp", "heic", "avif")),
        *(("cmyk.jpg", "CMYK", 3), ("cmyk.tif", "CMYK", 0), ("palette.png", "P", 0), ("palette.gif", "P", 0)),
        ("alpha.png", "RGBA", 0),
        ("-50% [Лицо] 顔 %04d.PNG", "RGB", 0),
    ],
)
def test_each_format_gives_the_same_picture(tmp_path, name, mode, tolerance):
    Image.fromarray(BARS).convert(mode, palette=Image.Palette.ADAPTIVE).save(tmp_path / name, quality=95)
    assert_looks_like(tmp_path / name, BARS, tolerance)


def test_the_content_counts_and_not_the_suffix(tmp_path):
    Image.fromarray(BARS).save(tmp_path / "download.jpg", "WEBP", lossless=True)
    assert_looks_like(tmp_path / "download.jpg", BARS, 0)


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp", "heic", "avif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_an_orientation_tag_is_applied_once(tmp_path, suffix, orientation):
    stored = Image.fromarray(BARS)
    stored.getexif()[ExifTags.Base.Orientation] = {6: 8, 8: 6}.get(orientation, orientation)
    stored = Image.fromarray(np.asarray(ImageOps.exif_transpose(stored)))
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    stored.save(tmp_path / f"phone.{suffix}", exif=exif.tobytes(), quality=95)
    assert_looks_like(tmp_path / f"phone.{suffix}", BARS, 4)


@pytest.mark.parametrize(
    ("mode", "suffix"),
    [("L", "png"), ("L", "jpg"), ("LA", "png"), ("I;16", "png"), ("I;16", "tif"), ("I;16", "pgm")],
)
def test_grey_becomes_three_channels(tmp_path, mode, suffix):
    grey = BARS[..., 1]
    image = Image.fromarray(grey * np.uint16(257)) if mode == "I;16" else Image.fromarray(grey).convert(mode)
    image.save(tmp_path / f"grey.{suffix}")
    assert_looks_like(tmp_path / f"grey.{suffix}", np.dstack([grey] * 3), 1)


@pytest.mark.parametrize("suffix", ["png", "tif"])
@pytest.mark.parametrize("channels", [3, 4])
def test_16_bits_are_kept(tmp_path, suffix, channels):
    pixels = np.random.default_rng(0).integers(0, 65536, (8, 9, channels), np.uint16)
    cv2.imwrite(str(tmp_path / f"deep.{suffix}"), pixels[..., [2, 1, 0, 3][:channels]])
    assert np.array_equal(read_still(tmp_path / f"deep.{suffix}"), pixels)


def test_a_palettes_transparency_becomes_alpha(tmp_path):
    image = Image.fromarray(BARS).convert("P", palette=Image.Palette.ADAPTIVE)
    image.save(tmp_path / "cut-out.png", transparency=image.getpixel((0, 0)))
    assert read_still(tmp_path / "cut-out.png")[[0, -1], 0, 3].tolist() == [0, 255]


@pytest.mark.parametrize(("suffix", "tolerance"), [("png", 3), ("tif", 3), ("jpg", 6), ("heic", 6)])
def test_a_wide_gamut_is_converted(tmp_path, suffix, tolerance):
    stored = in_display_p3(BARS)
    assert abs(patches(stored) - patches(BARS)).max() > 30
    Image.fromarray(stored).save(tmp_path / f"p3.{suffix}", icc_profile=display_p3_profile(), quality=98)
    assert_looks_like(tmp_path / f"p3.{suffix}", BARS, tolerance)


def test_an_srgb_profile_changes_nothing(tmp_path):
    pixels = np.random.default_rng(0).integers(0, 256, (32, 32, 3), np.uint8)
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    Image.fromarray(pixels).save(tmp_path / "tagged.png", icc_profile=profile)
    assert np.array_equal(read_still(tmp_path / "tagged.png"), pixels)


@pytest.mark.parametrize("layer", ["", "ViewLayer.Combined."])
def test_an_exr_is_encoded_and_its_alpha_made_straight(tmp_path, layer):
    premultiplied = 0.5 * np.dstack([linear(BARS / 255), np.ones(BARS.shape[:2])])
    channels = {layer + name: premultiplied[..., at].astype(np.float16) for at, name in enumerate("RGBA")}
    OpenEXR.File({}, channels).write(str(tmp_path / "render.exr"))
    assert_looks_like(tmp_path / "render.exr", BARS, 0.2)
    assert (read_still(tmp_path / "render.exr")[..., 3] == 32768).all()


@pytest.mark.parametrize("suffix", ["png", "jpg", "webp", "heic", "avif", "tif", "exr"])
def test_a_file_cut_short_is_named(tmp_path, suffix):
    path, noise = (
        tmp_path / f"half.{suffix}",
        np.random.default_rng(0).integers(0, 256, (96, 96, 3), np.uint8),
    )
    if suffix == "exr":
        OpenEXR.File({}, {"RGB": noise.astype(np.float32)}).write(str(path))
    else:
        Image.fromarray(noise).save(path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(FacecastError, match=rf"half\.{suffix} is (a )?damaged"):
        read_still(path)


def test_a_web_page_is_told_the_formats(tmp_path):
    (tmp_path / "face.jpg").write_text("<!DOCTYPE html><title>Sign in</title>")
    with pytest.raises(FacecastError, match="not an image that Facecast reads: use PNG, JPEG, HEIC"):
        read_still(tmp_path / "face.jpg")


def test_a_picture_past_the_limit_is_refused_from_its_header(tmp_path):
    Image.fromarray(BARS).save(path := tmp_path / "huge.png")
    data = bytearray(path.read_bytes())
    data[16:24] = struct.pack(">II", 30_000, 20_000)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    path.write_bytes(data)
    with pytest.raises(FacecastError, match="30000 x 20000, over the limit of 400 megapixels"):
        read_still(path)

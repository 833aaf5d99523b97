"""Portraits as people have them."""

import struct
import zlib

import cv2
import numpy as np
import OpenEXR
import pillow_heif
import pytest
from facecast.core.errors import FacecastError
from facecast.media.pictures.stills import read_still
from footage_kit import bars, display_p3_profile, encode, in_display_p3, linear, patches
from PIL import ExifTags, Image, ImageCms, ImageOps, PngImagePlugin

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


@pytest.mark.parametrize(
    ("transfer", "primaries"),
    [("smpte2084", "bt2020"), ("arib-std-b67", "bt2020"), ("iec61966-2-1", "smpte432"), ("linear", "bt709")],
)
@pytest.mark.parametrize("suffix", ["avif", "png", "heic"])
def test_stated_primaries_and_transfer_are_honoured(tmp_path, suffix, transfer, primaries):
    convert = f"format=gbrp,zscale=tin=iec61966-2-1:pin=bt709:t={transfer}:p={primaries}:npl=203"
    path = encode(tmp_path / "wide.png", BARS[None], "-vf", f"{convert},format=gbrp16le")
    stored = cv2.imread(str(path), cv2.IMREAD_UNCHANGED)[..., ::-1]
    assert abs(patches(stored) - patches(BARS)).max() > 30
    if suffix == "avif":
        options = ["-vf", f"{convert}:m=bt709:r=pc,format=yuv444p10le", "-crf", "0", "-cpu-used", "8"]
        path = encode(tmp_path / "wide.avif", BARS[None], *options)
    if suffix == "heic":
        codes = path.read_bytes().partition(b"cICP")[2]
        heif = pillow_heif.from_bytes("RGB;16", (64, 32), stored.tobytes())
        path = tmp_path / "wide.heic"
        heif.save(path, quality=-1, color_primaries=codes[0], transfer_characteristics=codes[1])
    assert_looks_like(path, BARS, 4)


def test_a_pngs_gamma_and_chromaticities_are_honoured(tmp_path):
    tags = PngImagePlugin.PngInfo()
    tags.add(b"gAMA", struct.pack(">I", round(1e5 / 1.8)))
    tags.add(b"cHRM", struct.pack(">8I", 31270, 32900, 68000, 32000, 26500, 69000, 15000, 6000))
    stored = np.rint(255 * linear(in_display_p3(BARS) / 255) ** (1 / 1.8)).astype(np.uint8)
    Image.fromarray(stored).save(tmp_path / "old.png", pnginfo=tags)
    assert_looks_like(tmp_path / "old.png", BARS, 4)


@pytest.mark.parametrize("mode", ["I;16", "LA;16", "RGB;16", "RGBA;16"])
def test_a_deep_heif_keeps_its_depth(tmp_path, mode):
    channels = len(mode.partition(";")[0])
    grey = np.broadcast_to(np.linspace(20000, 24000, 64).astype(np.uint16)[:, None], (32, 64, channels))
    pillow_heif.from_bytes(mode, (64, 32), grey.tobytes()).save(tmp_path / "deep.heic", quality=-1)
    image = read_still(tmp_path / "deep.heic")
    assert image.shape == (32, 64, 4 - channels % 2)
    assert abs(image - grey[..., :1].astype(int)).max() < 128


TO_XYZ = [[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]]
TO_AP0 = [[0.4396, 0.383, 0.1774], [0.0898, 0.8134, 0.0968], [0.0175, 0.1115, 0.8709]]
TO_AP1 = [[0.6131, 0.3395, 0.0474], [0.0702, 0.9164, 0.0134], [0.0206, 0.1096, 0.8698]]


@pytest.mark.parametrize(
    ("matrix", "chromaticities"),
    [
        (TO_XYZ, (1.0, 0.0, 0.0, 1.0, 0.0, 0.0, 1 / 3, 1 / 3)),
        (TO_AP0, (0.7347, 0.2653, 0.0, 1.0, 0.0001, -0.077, 0.32168, 0.33767)),
        (TO_AP1, (0.713, 0.293, 0.165, 0.83, 0.128, 0.044, 0.32168, 0.33767)),
    ],
)
def test_an_exrs_chromaticities_are_honoured(tmp_path, matrix, chromaticities):
    stored = (linear(BARS / 255) @ np.transpose(matrix)).astype(np.float32)
    OpenEXR.File({"chromaticities": chromaticities}, {"RGB": stored}).write(str(tmp_path / "wide.exr"))
    assert_looks_like(tmp_path / "wide.exr", BARS, 2)


@pytest.mark.parametrize("step", [1, 2])
def test_a_luminance_chroma_exr_has_its_colours(tmp_path, step):
    """Written by hand, because OpenEXR's Python module cannot write channels of two sizes."""
    light = linear(BARS / 255)
    y = light @ [0.2126, 0.7152, 0.0722]
    planes = {"BY": (light[..., 2] / y - 1, step), "RY": (light[..., 0] / y - 1, step), "Y": (y, 1)}
    window = struct.pack("<4i", 0, 0, 63, 31)
    listed = b"".join(
        f"{name}\0".encode() + struct.pack("<4i", 1, 0, n, n) for name, (_, n) in planes.items()
    )
    attributes = {
        "channels chlist": listed + b"\0",
        "compression compression": b"\0",
        "lineOrder lineOrder": b"\0",
    }
    attributes |= {
        "dataWindow box2i": window,
        "displayWindow box2i": window,
        "screenWindowCenter v2f": bytes(8),
    }
    attributes |= dict.fromkeys(("pixelAspectRatio float", "screenWindowWidth float"), struct.pack("<f", 1))
    header = b"v/1\x01\x02\0\0\0"
    for name, data in attributes.items():
        header += f"{name} ".replace(" ", "\0").encode() + struct.pack("<i", len(data)) + data
    lines = []
    for row in range(32):
        data = b"".join(
            plane[row, ::n].astype("<f2").tobytes() for plane, n in planes.values() if row % n == 0
        )
        lines.append(struct.pack("<2i", row, len(data)) + data)
    offsets = len(header) + 1 + 8 * 32 + np.cumsum([0, *map(len, lines[:-1])], dtype="<u8")
    (tmp_path / "yc.exr").write_bytes(header + b"\0" + offsets.tobytes() + b"".join(lines))
    assert_looks_like(tmp_path / "yc.exr", BARS, 1)

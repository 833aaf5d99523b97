"""Single images, however they were saved."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import pillow_heif
from PIL import ExifTags, Image, ImageCms, UnidentifiedImageError

from ...core.errors import FacecastError
from ..colour import CHROMATICITIES, LINEAR, SRGB, Colour, to_srgb
from ..limits import check_size
from . import exr, icc, png

SUFFIXES = frozenset(
    {".avif", ".bmp", ".exr", ".heic", ".heif", ".jp2", ".jpeg", ".jpg", ".jfif", ".png", ".ppm", ".tga"}
    | {".tif", ".tiff", ".webp"}
)
FORMATS = "PNG, JPEG, HEIC, WebP, AVIF, TIFF or EXR"
HEADER_BYTES = 1 << 16
XYZ = (1, 0, 0, 1, 0, 0, 1 / 3, 1 / 3)
FROM_XYZ = np.array([[3.241, -1.5374, -0.4986], [-0.9692, 1.876, 0.0416], [0.0556, -0.204, 1.057]])

pillow_heif.register_heif_opener()


class StoredPicture(NamedTuple):
    pixels: np.ndarray
    """Upright (H, W, 3 or 4): uint8 or uint16 with straight alpha, or premultiplied scene-linear float32."""
    profile: bytes | None = None
    """The ICC profile that `pixels` are in, unless that is sRGB. Without one, the last three say."""
    turned: bool = False
    """Whether an orientation tag was applied."""
    colour: Colour = SRGB
    chromaticities: tuple[float, ...] | None = None
    gamma: float | None = None
    converted: bool = False
    """Whether the file's channels are not the red, green and blue of `pixels`."""

    def in_srgb(self) -> np.ndarray:
        """uint8 or uint16, with straight alpha."""
        if self.profile:
            return icc.to_srgb(self.pixels, self.profile)
        if self.pixels.dtype.kind == "u" and (self.colour, self.chromaticities, self.gamma) == (
            SRGB,
            None,
            None,
        ):
            return self.pixels
        depth = np.uint8 if self.pixels.dtype == np.uint8 else np.uint16
        return to_srgb(self.pixels, self.colour, depth, self.chromaticities, self.gamma)


def read_still(path: Path) -> np.ndarray:
    """(H, W, 3 or 4) uint8 or uint16: upright sRGB with straight alpha."""
    return read_picture(path).in_srgb()


def read_frame(path: Path) -> np.ndarray:
    """A plate's `StoredPicture.pixels`."""
    return read_picture(path).pixels


def read_picture(path: Path) -> StoredPicture:
    if not path.is_file():
        raise FacecastError(f"There is no image file at {path}: check the path")
    with path.open("rb") as file:
        head = file.read(HEADER_BYTES)
    if head.startswith(exr.MAGIC):
        pixels, primaries = exr.read(path)
        if primaries and np.allclose(
            primaries, XYZ, atol=1e-3
        ):  # No face could be painted in those channels.
            pixels[..., :3] = pixels[..., :3] @ FROM_XYZ.T
            return StoredPicture(pixels, converted=True)
        return StoredPicture(pixels, chromaticities=primaries)
    with opened(path) as image:
        return decode(image, path, head)


@contextmanager
def opened(path: Path) -> Iterator[Image.Image]:
    with path.open("rb") as file:
        try:
            with Image.open(file) as image:
                check_size(path, *image.size)
                yield image
        except UnidentifiedImageError as error:
            raise FacecastError(
                f"{path} is damaged, or not an image that Facecast reads: use {FORMATS}"
            ) from error
        except (OSError, SyntaxError, ValueError, EOFError, RuntimeError, ImageCms.PyCMSError) as error:
            raise FacecastError(f"{path} is damaged or incomplete: copy or export it again") from error


def decode(image: Image.Image, path: Path, head: bytes) -> StoredPicture:
    orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
    profile = image.info.get("icc_profile") or b""
    if (bits := _bits(image, head)) > 8:
        pixels = _decode_deep(image, path, bits)
    elif icc.mode(profile) == image.mode in ("CMYK", "L") and not image.has_transparency_data:
        pixels = np.asarray(icc.transform(profile).apply(image))
    else:
        mode = "RGBA" if image.has_transparency_data else "RGB"
        pixels = np.asarray(image if image.mode == mode else image.convert(mode))
    # Pillow turns a TIFF upright as it loads, and so does OpenCV.
    turn = 1 if image.format == "TIFF" else orientation
    pixels = upright(pixels, turn in (5, 6, 7, 8), (turn in (3, 4, 7, 8), turn in (2, 3, 6, 7)))
    picture = StoredPicture(
        np.require(pixels, requirements=["C", "W"]),
        turned=orientation in range(2, 9),
        converted=icc.mode(profile) in ("CMYK", "L"),
    )
    codes = _colour_codes(image, path, head)
    colour = Colour.nearest(*codes or SRGB)
    if profile and not colour.is_hdr:
        return picture._replace(
            profile=profile if icc.mode(profile) == "RGB" and not icc.is_srgb(profile) else None
        )
    if codes or "srgb" in image.info:
        return picture._replace(colour=colour, gamma=1 if codes and codes[1] == LINEAR else None)
    # A PNG's older tags. The gammas that are written for standard video count as sRGB.
    gamma, xy = 1 / (image.info.get("gamma") or 0.45), tuple(np.roll(image.info.get("chromaticity", ()), -2))
    wide = len(xy) == 8 and min(xy) > 0 and not np.allclose(xy, CHROMATICITIES[SRGB.primaries], atol=0.02)
    return picture._replace(chromaticities=xy if wide else None, gamma=None if 1.9 < gamma < 2.5 else gamma)


def _colour_codes(image: Image.Image, path: Path, head: bytes) -> tuple[int, int] | None:
    """The primaries and the transfer that the file states. Pillow tells them only for HEIF."""
    if tags := image.info.get("nclx_profile"):
        return tags["color_primaries"], tags["transfer_characteristics"]
    if image.format == "AVIF" and (box := re.search(rb"colrnclx\0(.)\0(.)", head, re.DOTALL)):
        return ord(box[1]), ord(box[2])
    return png.read_colour_codes(path) if image.format == "PNG" else None


def _bits(image: Image.Image, head: bytes) -> int:
    """Of a channel in the file. Pillow keeps only 8 of them, and the other libraries only a first frame."""
    if getattr(image, "is_animated", False) and image.format in ("PNG", "AVIF"):
        return 8
    if image.format == "PNG":
        return head[24]
    if image.format == "AVIF" and (box := re.search(rb"pixi\0{4}.(.)", head, re.DOTALL)):
        return ord(box[1])
    if image.format == "TIFF" and image.mode != "CMYK":
        return 16 if np.max(image.getexif().get(ExifTags.Base.BitsPerSample, 8)) > 8 else 8
    return 16 if image.mode.startswith("I") or image.info.get("bit_depth", 8) > 8 else 8


def _decode_deep(image: Image.Image, path: Path, bits: int) -> np.ndarray:
    if image.format == "HEIF":
        heif = np.atleast_3d(np.asarray(pillow_heif.open_heif(path, convert_hdr_to_8bit=False)))
        return heif if heif.shape[2] > 2 else heif[..., [0, 0, 0, 1][: heif.shape[2] + 2]]
    stored = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)
    if stored is None or stored.dtype not in (np.uint16, np.float32):
        raise ValueError("Unreadable pixels")
    conversions = {1: cv2.COLOR_GRAY2RGB, 3: cv2.COLOR_BGR2RGB, 4: cv2.COLOR_BGRA2RGBA}
    pixels: np.ndarray = cv2.cvtColor(stored, conversions[np.atleast_3d(stored).shape[2]])
    return pixels if bits == 16 else pixels << 16 - bits | pixels >> 2 * bits - 16


def upright(pixels: np.ndarray, transposed: bool, flips: tuple[bool, bool]) -> np.ndarray:
    """`flips` are of the rows and of the columns, after any transposing."""
    pixels = cv2.transpose(pixels) if transposed else pixels
    for axis in np.flatnonzero(flips):
        pixels = cv2.flip(pixels, int(axis))
    return pixels

"""Single images, however they were saved."""

from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import pillow_heif
from PIL import ExifTags, Image, ImageCms, UnidentifiedImageError

from ...errors import FacecastError
from ..colour import to_integers
from ..limits import check_size
from . import exr, icc

SUFFIXES = frozenset(
    {".avif", ".bmp", ".exr", ".heic", ".heif", ".jp2", ".jpeg", ".jpg", ".jfif", ".png", ".ppm", ".tga"}
    | {".tif", ".tiff", ".webp"}
)
FORMATS = "PNG, JPEG, HEIC, WebP, AVIF, TIFF or EXR"

pillow_heif.register_heif_opener()


class Picture(NamedTuple):
    pixels: np.ndarray
    """Upright (H, W, 3 or 4): uint8 or uint16 with straight alpha, or premultiplied scene-linear float32."""
    profile: bytes | None = None
    """The ICC profile that `pixels` are in, unless that is sRGB."""
    turned: bool = False
    """Whether an orientation tag was applied."""


def read_still(path: Path) -> np.ndarray:
    """(H, W, 3 or 4) uint8 or uint16: upright sRGB with straight alpha."""
    pixels, profile, _ = read_picture(path)
    if pixels.dtype.kind == "f":
        return to_integers(pixels, np.uint16)
    return icc.to_srgb(pixels, profile) if profile else pixels


def read_frame(path: Path) -> np.ndarray:
    """A plate's `Picture.pixels`."""
    return read_picture(path).pixels


def read_picture(path: Path) -> Picture:
    if not path.is_file():
        raise FacecastError(f"There is no image file at {path}: check the path")
    with path.open("rb") as file:
        if file.read(4) == exr.MAGIC:
            return Picture(exr.read(path))
        try:
            with Image.open(file) as image:
                check_size(path, *image.size)
                return _decode(image, path)
        except UnidentifiedImageError as error:
            raise FacecastError(
                f"{path} is damaged, or not an image that Facecast reads: use {FORMATS}"
            ) from error
        except (OSError, SyntaxError, ValueError, EOFError, RuntimeError, ImageCms.PyCMSError) as error:
            raise FacecastError(f"{path} is damaged or incomplete: copy or export it again") from error


def _decode(image: Image.Image, path: Path) -> Picture:
    orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
    profile = image.info.get("icc_profile") or b""
    if _is_deep(image, path):
        pixels = _decode_deep(path)
    elif icc.mode(profile) == image.mode in ("CMYK", "L") and not image.has_transparency_data:
        pixels = np.asarray(icc.transform(profile).apply(image))
    else:
        mode = "RGBA" if image.has_transparency_data else "RGB"
        pixels = np.asarray(image if image.mode == mode else image.convert(mode))
    # Pillow turns a TIFF upright as it loads, and so does OpenCV.
    pixels = np.require(
        _upright(pixels, 1 if image.format == "TIFF" else orientation), requirements=["C", "W"]
    )
    differs = icc.mode(profile) == "RGB" and not icc.is_srgb(profile)
    return Picture(pixels, profile if differs else None, orientation in range(2, 9))


def _is_deep(image: Image.Image, path: Path) -> bool:
    """Whether the file has more than the 8 bits a channel that Pillow would keep."""
    if image.format == "PNG":
        with path.open("rb") as file:
            return file.read(25)[24] == 16
    if image.format == "TIFF" and image.mode != "CMYK":
        return bool(np.max(image.getexif().get(ExifTags.Base.BitsPerSample, 8)) > 8)
    return image.mode.startswith("I")


def _decode_deep(path: Path) -> np.ndarray:
    pixels = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None or pixels.dtype not in (np.uint16, np.float32):
        raise ValueError("Unreadable pixels")
    conversions = {1: cv2.COLOR_GRAY2RGB, 3: cv2.COLOR_BGR2RGB, 4: cv2.COLOR_BGRA2RGBA}
    return cv2.cvtColor(pixels, conversions[np.atleast_3d(pixels).shape[2]])


def _upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        pixels = pixels[:, ::-1]
    if orientation in (3, 4, 7, 8):
        pixels = pixels[::-1]
    return pixels

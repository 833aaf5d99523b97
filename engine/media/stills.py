"""Single images, however they were saved."""

import io
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
import pillow_heif
from PIL import ExifTags, Image, ImageCms, UnidentifiedImageError

from ..errors import FacecastError
from . import exr
from .colour import to_integers
from .limits import check_size

SUFFIXES = frozenset(
    {".avif", ".bmp", ".exr", ".heic", ".heif", ".jp2", ".jpeg", ".jpg", ".jfif", ".png", ".ppm", ".tga"}
    | {".tif", ".tiff", ".webp"}
)
EXR_MAGIC = b"v/1\x01"

pillow_heif.register_heif_opener()
Image.MAX_IMAGE_PIXELS = None  # check_size has a higher limit and a clearer message.


def read_still(path: Path) -> np.ndarray:
    """(H, W, 3 or 4) uint8 or uint16: upright sRGB with straight alpha."""
    image = read_frame(path)
    return to_integers(image, np.uint16) if image.dtype.kind == "f" else image


def read_frame(path: Path) -> np.ndarray:
    """As `read_still`, but an image of floats stays scene-linear float32, with premultiplied alpha."""
    if not path.is_file():
        raise FacecastError(f"There is no image file at {path}: check the path")
    with path.open("rb") as file:
        if file.read(4) == EXR_MAGIC:
            return exr.read(path)
        try:
            with Image.open(file) as image:
                check_size(path, *image.size)
                return np.require(_decode(image, path), requirements=["C", "W"])
        except UnidentifiedImageError as error:
            raise FacecastError(
                f"{path} is not an image that Facecast reads: use PNG, JPEG, HEIC, WebP, AVIF, TIFF or EXR"
            ) from error
        except (OSError, SyntaxError, ValueError, EOFError, ImageCms.PyCMSError) as error:
            raise FacecastError(f"{path} is damaged or incomplete: copy or export it again") from error


def _decode(image: Image.Image, path: Path) -> np.ndarray:
    # Pillow turns a TIFF upright as it loads, and so does OpenCV.
    orientation = 1 if image.format == "TIFF" else image.getexif().get(ExifTags.Base.Orientation, 1)
    profile = image.info.get("icc_profile")
    if _is_deep(image, path):
        pixels = _decode_deep(path)
    elif profile and _space(profile) == image.mode in ("CMYK", "L"):
        pixels = np.asarray(_to_srgb(profile, image.mode).apply(image))
    else:
        mode = "RGBA" if image.has_transparency_data else "RGB"
        pixels = np.asarray(image if image.mode == mode else image.convert(mode))
    if profile and _space(profile) == "RGB" and pixels.dtype.kind == "u":
        pixels = _apply_profile(pixels, profile)
    return _upright(pixels, orientation)


def _is_deep(image: Image.Image, path: Path) -> bool:
    """Whether the file has more than the 8 bits a channel that Pillow would keep."""
    if image.format == "PNG":
        with path.open("rb") as file:
            return file.read(25)[24] == 16
    if image.format == "TIFF" and image.mode != "CMYK":
        return bool(np.max(image.getexif().get(ExifTags.Base.BitsPerSample, 8)) > 8)
    return False


def _decode_deep(path: Path) -> np.ndarray:
    pixels = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None or pixels.dtype not in (np.uint16, np.float32):
        raise ValueError("Unreadable pixels")
    conversions = {1: cv2.COLOR_GRAY2RGB, 3: cv2.COLOR_BGR2RGB, 4: cv2.COLOR_BGRA2RGBA}
    return cv2.cvtColor(pixels, conversions[np.atleast_3d(pixels).shape[2]])


def _space(profile: bytes) -> str | None:
    """The Pillow mode that an ICC profile describes; None if it is sRGB already."""
    if b"sRGB" in profile or "sRGB".encode("utf-16-be") in profile:
        return None
    return {b"RGB ": "RGB", b"CMYK": "CMYK", b"GRAY": "L"}.get(profile[16:20])


@lru_cache(4)
def _to_srgb(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform:
    return ImageCms.buildTransform(io.BytesIO(profile), ImageCms.createProfile("sRGB"), mode, "RGB")


def _apply_profile(pixels: np.ndarray, profile: bytes) -> np.ndarray:
    rgb = pixels[..., :3]
    coarse = to_integers(rgb, np.uint8)
    converted = np.asarray(_to_srgb(profile, "RGB").apply(Image.fromarray(coarse)))
    if pixels.dtype == np.uint16:
        # Pillow converts 8 bits, so the finer steps are carried across unchanged.
        converted = (rgb + 257 * (converted.astype(np.int32) - coarse)).clip(0, 65535).astype(np.uint16)
    return np.dstack([converted, pixels[..., 3:]])


def _upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        pixels = pixels[:, ::-1]
    if orientation in (3, 4, 7, 8):
        pixels = pixels[::-1]
    return pixels

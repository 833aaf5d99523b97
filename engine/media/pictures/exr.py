"""OpenEXR frames: float32 (H, W, 3 or 4), scene-linear, with premultiplied alpha."""

import io
import os
from pathlib import Path

import cv2
import numpy as np
import OpenEXR

from ...core import provenance
from ...core.errors import FacecastError
from ..colour import BT709, CHROMATICITIES
from ..limits import check_size

MAGIC = b"v/1\x01"
STAMP = "facecast"


def read(path: Path) -> tuple[np.ndarray, tuple[float, ...] | None]:
    """The picture in its display window, and its chromaticities. Of many layers, it is the combined one."""
    try:
        header = _header(path)
        (left, top), (right, bottom) = header["displayWindow"]
        primaries = header.get("chromaticities")
        width, height = int(right - left + 1), int(bottom - top + 1)
        check_size(path, width, height)
        with path.open("rb") as stream, OpenEXR.File(stream) as file:
            layers = {name: (part, channel) for part in file.parts for name, channel in part.channels.items()}
            part, channel = layers[layer := _picture_layer(path, list(layers))]
            pixels = np.atleast_3d(channel.pixels).astype(np.float32)
            if layer == "Y":
                pixels = _from_luminance(pixels, part.channels, primaries or CHROMATICITIES[BT709])
            x, y = (int(edge) for edge in part.header["dataWindow"][0] - (left, top))
    except (RuntimeError, ValueError, IndexError) as error:
        raise FacecastError(f"{path} is a damaged EXR file: export it again") from error
    if (x, y, *pixels.shape[:2]) == (0, 0, height, width):
        return pixels, primaries
    inside = pixels[max(-y, 0) : max(height - y, 0), max(-x, 0) : max(width - x, 0)]
    picture = np.zeros((height, width, pixels.shape[2]), np.float32)
    picture[max(y, 0) :, max(x, 0) :][: inside.shape[0], : inside.shape[1]] = inside
    return picture, primaries


def write(path: Path, image: np.ndarray, stamp: str, chromaticities: tuple[float, ...] | None = None) -> None:
    """Write half floats where they hold `image` exactly, and full floats otherwise."""
    with np.errstate(over="ignore"):
        half = image.astype(np.float16)
    pixels = half if np.array_equal(half, image) else np.ascontiguousarray(image)
    header = {"compression": OpenEXR.ZIP_COMPRESSION, "xmp": provenance.XMP, STAMP: stamp}
    header |= {"chromaticities": chromaticities} if chromaticities else {}
    encoded = io.BytesIO()
    OpenEXR.File(header, {"RGBA"[: image.shape[2]]: pixels}).write(encoded)
    with path.open("wb") as file:
        file.write(encoded.getbuffer())
        file.flush()
        os.fsync(file.fileno())  # Unlike a PNG's, its end does not show whether a power cut shortened it.


def read_stamp(path: Path) -> str | None:
    """What `write` was given, or None for anyone else's file."""
    try:
        return _header(path).get(STAMP)
    except RuntimeError, IndexError:
        return None


def _from_luminance(luminance: np.ndarray, channels: dict, primaries: tuple[float, ...]) -> np.ndarray:
    """RGB or RGBA from Y, with whichever of the coarser RY and BY, and of A, the file has."""
    x, y = np.reshape(primaries, (4, 2)).T
    shares = np.linalg.solve([x[:3], y[:3], np.ones(3)], [x[3], y[3], 1]) * y[:3] / y[3]
    size = luminance.shape[1::-1]
    planes = {
        name: cv2.resize(each.pixels.astype(np.float32), size)
        for name, each in channels.items()
        if name in ("RY", "BY", "A")
    }
    red, blue = ((planes.get(name, 0) + 1) * luminance[..., 0] for name in ("RY", "BY"))
    green = (luminance[..., 0] - shares[0] * red - shares[2] * blue) / shares[1]
    return np.dstack([red, green, blue, *([planes["A"]] if "A" in planes else [])]).astype(np.float32)


def _header(path: Path) -> dict:
    with path.open("rb") as stream:
        return OpenEXR.File(stream, header_only=True).header()


def _picture_layer(path: Path, names: list[str]) -> str:
    for name in ("RGBA", "RGB", *(name for name in names if name.endswith("Combined")), "Y"):
        if name in names:
            return name
    if not names:
        raise ValueError("No part could be read")
    raise FacecastError(f"{path} has no RGB channels, only {', '.join(names)}: export its combined pass")

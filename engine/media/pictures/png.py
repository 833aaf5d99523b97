"""A fast PNG writer: the Up filter and ISA-L's deflate, with a stamp that marks the file as ours."""

import os
import struct
from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
from isal import isal_zlib

from ...core import provenance
from ..colour import SRGB, Colour

MAGIC = b"\x89PNG\r\n\x1a\n"
COLOUR_TYPES = {1: 0, 3: 2, 4: 6}
UP = 2
STAMP = b"fcST"
"""A private chunk. Its capital last letter tells editors to drop it when they change the picture."""

_STAMP_OFFSET = len(MAGIC) + 25
_END = b"\0\0\0\0IEND\xaeB`\x82"
_BAND_BYTES = 1 << 20


class ColourTags(NamedTuple):
    """How a viewer should show the stored values."""

    colour: Colour = SRGB
    profile: bytes | None = None
    pixel_aspect: Fraction = Fraction(1)
    chromaticities: tuple[float, ...] | None = None
    """For an EXR."""


PLAIN = ColourTags()


def write(path: Path, image: np.ndarray, stamp: str, tags: ColourTags = PLAIN) -> None:
    """Write (H, W, 1, 3 or 4) uint8 or uint16."""
    height, width, channels = image.shape
    rows = np.ascontiguousarray(image, image.dtype.newbyteorder(">")).view(np.uint8).reshape(height, -1)
    _write(path, (width, height, 8 * image.itemsize, COLOUR_TYPES[channels]), _filtered(rows), stamp, tags)


def write_matte(
    path: Path,
    matte: np.ndarray,
    box: tuple[slice, slice],
    size: tuple[int, int],
    stamp: str,
    pixel_aspect: Fraction = Fraction(1),
) -> None:
    """Write a grey frame of `size` (width, height) that is the uint8 `matte` in `box` and 0 elsewhere."""
    width, height = size
    (top, bottom, _), (left, right, _) = box[0].indices(height), box[1].indices(width)
    # Zeros are rows of black with no filter.
    above, below = (np.zeros((count, 1 + width), np.uint8) for count in (top, height - bottom))
    bands = chain([above], _filtered(matte, left, width - right), [below])
    _write(path, (width, height, 8, COLOUR_TYPES[1]), bands, stamp, ColourTags(pixel_aspect=pixel_aspect))


def _filtered(rows: np.ndarray, left: int = 0, right: int = 0) -> Iterator[np.ndarray]:
    """Bands of rows between black margins, small enough to stay in the processor's cache. Each is reused."""
    length = 1 + left + rows.shape[1] + right
    band = np.zeros((max(1, _BAND_BYTES // length), length), np.uint8)
    inside = band[:, 1 + left : length - right]
    inside[: len(rows[:1])] = rows[:1]
    yield band[: len(rows[:1])]
    band[:, 0] = UP
    for top in range(1, len(rows), len(band)):
        count = len(current := rows[top : top + len(band)])
        np.subtract(current, rows[top - 1 : top - 1 + count], out=inside[:count])
        yield band[:count]


def _write(
    path: Path, form: tuple[int, ...], bands: Iterable[np.ndarray], stamp: str, tags: ColourTags
) -> None:
    """`form` is the width, the height, the bits and the colour type."""
    header = MAGIC + _chunk(b"IHDR", struct.pack(">IIBB3x", *form))
    header += _chunk(STAMP, stamp.encode()) + provenance.PNG_CHUNK
    if tags.pixel_aspect != 1:
        header += _chunk(b"pHYs", struct.pack(">IIx", *tags.pixel_aspect.as_integer_ratio()[::-1]))
    if tags.colour != SRGB:
        header += _chunk(b"cICP", bytes([*tags.colour, 0, 1]))
    if tags.profile:
        header += _chunk(b"iCCP", b"plate\0\0" + isal_zlib.compress(tags.profile))
    compressor = isal_zlib.compressobj(1)
    with path.open("wb") as file:
        file.write(header)
        for piece in filter(None, (compressor.compress(band.ravel().data) for band in bands)):
            file.write(_chunk(b"IDAT", piece))
        file.write(_chunk(b"IDAT", compressor.flush()) + _END)


def read_stamp(path: Path) -> str | None:
    """The stamp of a frame that we wrote: empty if the frame was cut short, and None for anyone else's."""
    with path.open("rb") as file:
        file.seek(_STAMP_OFFSET)
        length, kind = struct.unpack(">I4s", file.read(8).ljust(8))
        if kind != STAMP:
            return None
        stamp = file.read(length).decode(errors="replace")
        file.seek(-len(_END), os.SEEK_END)
        return stamp if file.read() == _END else ""


def read_colour_codes(path: Path) -> tuple[int, int] | None:
    """The primaries and the transfer in a cICP chunk."""
    with path.open("rb") as file:
        file.seek(len(MAGIC))
        while len(head := file.read(8)) == 8 and head[4:] != b"IDAT":
            if head[4:] == b"cICP":
                return struct.unpack("BB", file.read(2).ljust(2))
            file.seek(int.from_bytes(head[:4]) + 4, os.SEEK_CUR)
    return None


def _chunk(kind: bytes, data: bytes) -> bytes:
    checksum = isal_zlib.crc32(data, isal_zlib.crc32(kind))
    return b"".join([struct.pack(">I4s", len(data), kind), data, struct.pack(">I", checksum)])

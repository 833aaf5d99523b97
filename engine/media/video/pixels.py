"""Decoded pictures as upright RGB, with the very values that Blender shows."""

from fractions import Fraction

import av
import cv2
import numpy as np
from av.filter import Graph
from av.video.reformatter import ChromaLocation, Interpolation, VideoReformatter

from ..colour import Colour, Depth
from ..pictures.stills import upright

BLENDER = Interpolation.POINT | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT
LAYOUTS = (("gbrp", "gbrap"), ("gbrp16le", "gbrap16le"))
"""ffmpeg's exact conversion is 40% quicker into planes, which OpenCV interleaves cheaply."""
SAME_SHAPE = 0.02
"""Encoders round a size to whole blocks, which changes its shape by up to this share."""


class Layout:
    """Gives every picture the size, depth, colour and orientation of the first, though a call's change."""

    def __init__(self, first: av.VideoFrame, square_pixels: bool) -> None:
        components, self._square_pixels = first.format.components, square_pixels
        self.deep = max(component.bits for component in components) > 8
        self._layout = LAYOUTS[self.deep][first.format.has_palette or any(c.is_alpha for c in components)]
        self.colour = Colour.nearest(first.color_primaries, first.color_trc)
        matrix = first.side_data.get("DISPLAYMATRIX")
        a, b, _, c, d = (
            np.frombuffer(memoryview(matrix), np.int32)[:5].tolist() if matrix else (1, 0, 0, 0, 1)
        )
        self.transposed = abs(b) > abs(a)
        self.flips = (b < 0, c < 0) if self.transposed else (d < 0, a < 0)
        """Of the rows and of the columns, after any transposing."""
        self.mirrored = a * d < b * c

    def convert(
        self,
        frame: av.VideoFrame,
        size: tuple[int, int],
        scaler: VideoReformatter,
        converter: VideoReformatter,
    ) -> np.ndarray:
        width, height = whole = size[::-1] if self.transposed else size
        shape = frame.width / frame.height / (width / height)
        if self._square_pixels and abs(shape - 1) > SAME_SHAPE + 1 / min(size):
            width, height = round(width * min(shape, 1)), round(height / max(shape, 1))
        # Blender repeats each chroma sample over its block of pixels, wherever the tag sites it.
        frame.chroma_location = ChromaLocation.CENTER
        if (frame.width, frame.height) != (width, height):
            layout = None if frame.format.is_planar else self._layout
            frame = scaler.reformat(frame, width, height, layout, interpolation="AREA", threads=1)
        changed = Colour.nearest(frame.color_primaries, frame.color_trc) != self.colour
        primaries, transfer = self.colour if changed else (None, None)
        frame = converter.reformat(
            frame,
            format=self._layout,
            interpolation=BLENDER,
            dst_color_primaries=primaries,
            dst_color_trc=transfer,
            threads=1,
        )
        dtype: Depth = np.uint16 if self.deep else np.uint8
        planes: list[np.ndarray] = [
            np.frombuffer(memoryview(plane), dtype).reshape(height, -1)[:, :width] for plane in frame.planes
        ]
        image: np.ndarray = cv2.merge([planes[2], *planes[:2], *planes[3:]])
        if (width, height) != whole:
            x, y = whole[0] - width, whole[1] - height
            image = np.pad(image, [(y // 2, y - y // 2), (x // 2, x - x // 2), (0, 0)])
        return upright(image, self.transposed, self.flips)


def deinterlaced(before: av.VideoFrame, frame: av.VideoFrame, after: av.VideoFrame) -> av.VideoFrame:
    """The picture at the moment of its first field. What stands still keeps the lines of both."""
    graph = Graph()
    graph.threads = 1
    source = graph.add_buffer(frame, time_base=Fraction(1))
    graph.link_nodes(source, graph.add("bwdif", "send_frame"), graph.add("buffersink")).configure()
    for picture in (before, frame, after):
        alike = (picture.width, picture.height, picture.format.name) == (
            frame.width,
            frame.height,
            frame.format.name,
        )
        graph.vpush(picture if alike else frame)
    graph.vpull()
    return graph.vpull()

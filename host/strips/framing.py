"""One framing that does the work of two: a shot strip's, and that of a strip inside it."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from ...engine.core.errors import FacecastError
from .. import compat
from ..compat import Strip
from . import keyframes, styling

UNSEEN = 1e-4
"""A change to a scale or an angle that moves no pixel of a 4K picture."""
Rows = Sequence[Sequence[float]]


class Placement(NamedTuple):
    """The values of `styling.PLACEMENT`. Blender flips the whole frame, after the rest."""

    offset_x: float = 0
    offset_y: float = 0
    scale_x: float = 1
    scale_y: float = 1
    rotation: float = 0
    flip_x: float = False
    flip_y: float = False


def placement(strip: Strip) -> Placement:
    return Placement(*map(strip.path_resolve, styling.PLACEMENT))


def place(strip: Strip, values: Placement) -> None:
    for path, value in zip(styling.PLACEMENT, values, strict=True):
        styling.assign(strip, path, value)


def is_framed(strip: Strip) -> bool:
    return placement(strip) != Placement() or bool(keyframes.animated(strip) & {*styling.PLACEMENT})


def is_whole_frame(strip: Strip, size: Sequence[int]) -> bool:
    """Whether the strip, whose picture has that size, always covers the screen and no more."""
    render, placed = strip.id_data.render, placement(strip)
    scaled = round(size[0] * placed.scale_x), round(size[1] * placed.scale_y)
    return (
        scaled == (render.resolution_x, render.resolution_y)
        and placed._replace(scale_x=1, scale_y=1) == Placement()
        and tuple(strip.transform.origin) == (0.5, 0.5)
        and not (keyframes.animated(strip) & {*styling.FRAMING} or any(map(strip.path_resolve, styling.CROP)))
    )


def can_combine(meta: Strip, inner: Strip) -> bool:
    """It cannot if the meta is cropped, or squeezes a picture that is turned."""
    outer = placement(meta)
    is_sheared = outer.scale_x != outer.scale_y and inner.transform.rotation != 0
    return not (is_sheared or any(map(meta.path_resolve, styling.CROP)))


def combined(meta: Strip, outer: Placement, strip: Strip, inner: Placement, size: Sequence[int]) -> Placement:
    """What puts the strip, whose picture has that `size`, where the two placements put it together."""
    render = meta.id_data.render
    outer_x, outer_y = _pivot(meta, (render.resolution_x, render.resolution_y))
    inner_x, inner_y = _pivot(strip, size)
    sign_x, sign_y = (-1 if flip else 1 for flip in (inner.flip_x, inner.flip_y))
    # The strip's pivot, from the meta's.
    x = (sign_x * (inner_x + inner.offset_x) - outer_x) * outer.scale_x
    y = (sign_y * (inner_y + inner.offset_y) - outer_y) * outer.scale_y
    cos, sin = math.cos(outer.rotation), math.sin(outer.rotation)
    return Placement(
        sign_x * (cos * x - sin * y + outer_x + outer.offset_x) - inner_x,
        sign_y * (sin * x + cos * y + outer_y + outer.offset_y) - inner_y,
        outer.scale_x * inner.scale_x,
        outer.scale_y * inner.scale_y,
        inner.rotation + sign_x * sign_y * outer.rotation,
        bool(outer.flip_x) != bool(inner.flip_x),
        bool(outer.flip_y) != bool(inner.flip_y),
    )


def combined_rows(meta: Strip, outers: Rows, source: Strip, inners: Rows) -> list[Placement]:
    """`combined`, frame by frame."""
    pairs, size = zip(outers, inners, strict=True), size_of(source)
    return [combined(meta, Placement(*outer), source, Placement(*inner), size) for outer, inner in pairs]


def size_of(strip: Strip) -> list[int]:
    """The size of the strip's picture as it is read."""
    if strip.type in ("MOVIE", "IMAGE"):
        return [strip.elements[0].orig_width, strip.elements[0].orig_height]
    if strip.type == "MOVIECLIP" and (clip := compat.clip_of(strip)):
        return list(clip.size)
    return [strip.id_data.render.resolution_x, strip.id_data.render.resolution_y]


def move_inwards(meta: Strip, source: Strip, frames: range) -> None:
    """Give the source the meta's framing on top of its own, as it is during `frames`."""
    if not can_combine(meta, source):
        raise FacecastError(
            f"The original cannot take on the crop or squeeze of {meta.name}: reset that first"
        )
    if not is_framed(meta):
        return
    outers, inners = (list(keyframes.sample(each, styling.PLACEMENT, frames)) for each in (meta, source))
    rows = combined_rows(meta, outers, source, inners)
    keyframes.clear(source, styling.PLACEMENT)
    place(source, rows[0])
    for path, values in zip(styling.PLACEMENT, zip(*rows, strict=True), strict=True):
        if max(values) - min(values) > UNSEEN:
            keyframes.write(source, path, keyframes.thinned(dict(zip(frames, values, strict=True)), UNSEEN))


def _pivot(strip: Strip, size: Sequence[int]) -> tuple[float, float]:
    """From the picture's centre."""
    x, y = strip.transform.origin
    return (x - 0.5) * size[0], (y - 0.5) * size[1]

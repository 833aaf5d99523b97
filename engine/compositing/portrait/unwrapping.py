"""A person's photographs in skin coordinates, each completed from the others and from its mirror image."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from ...face.head import (
    beyond_outline,
    draw_head,
    ear_level,
    facing,
    head_model,
    head_vertices,
    on_skin,
    skin_region,
    with_collar,
)
from ...face.pose import face_crop, head_pose
from ...face.topology import BROWS, EYE_SOCKETS, LIPS, NOSTRILS
from ...imaging.geometry import smoothstep, unit_square
from ...imaging.grid import Grid
from ...imaging.pixels import as_floats, fill_in, look_up, over
from ...tracking.parser.skin import SkinMatte
from ...tracking.portrait import Portrait
from ..tone import BLACK

MAP_SIZE, PLACES_SIZE = 192, 512
"""The sides at which smooth maps, and the places in a photograph, are worked out."""
HIDDEN_DEPTH = (0.08, 0.16)
"""In face widths behind the nearest skin: between these, a point comes to be hidden by it."""
FALL_OFF, GRAZING = 0.3, 0.45
"""The power of the cosine that skin's brightness follows in soft light, and where that levels off."""
EDGE = 0.035
"""In face widths. Skin this near to hair or background has some of their colour."""
KEPT_ANYWAY = 0.6
"""The quality of a feature that glasses or hair lie over. Another view may show it, but no fill can."""
MIRRORED = 0.65
"""The quality of a mirror image, against the picture's."""
GIVING_WAY = (0.4, 0.8)
"""Between these shares of the best quality, a view comes to keep its own pixels."""
KNOWN = (0.25, 0.55)
"""The qualities between which a view comes to show the skin, and not a smear of it."""
MIDDLE = (-0.12, -0.25)
"""Where the middle of the face begins, as `beyond_outline` measures."""
LIGHT, FILL, PORES = 0.07, 0.04, 0.008
"""Sigmas in skin coordinates: of the light that views are matched in, and of a fill's colour and detail."""
RIDGE = 0.02
"""In skin coordinates: the width of what a three-quarter view shows of the nose's edge."""
BROAD_LIGHT = 0.25
"""A view keeps the shading that is finer than this, since it is what the head looks like from there."""
DEEPEST_PORE = 2.0
"""Against the mean nearby. A mole or a crease must not be copied."""
DONOR_BAND = 0.13
"""The width, in skin coordinates, of the skin that is copied."""


class Unwrapped(NamedTuple):
    pixels: np.ndarray
    """(S, S, 3) float32."""
    quality: np.ndarray
    """(MAP_SIZE, MAP_SIZE): how squarely the camera saw the bare skin there, from 0 to 1."""
    in_sight: np.ndarray
    """The same, but 1 wherever it saw the middle of the face at all."""

    @property
    def known(self) -> np.ndarray:
        """1 where the pixels show the skin. In the middle of the face, a smear is better than a fill."""
        return smoothstep(self.quality + KNOWN[0] * _middle(), *KNOWN)

    def mirrored(self) -> Unwrapped:
        return Unwrapped(cv2.flip(self.pixels, 1), MIRRORED * self.quality[:, ::-1], self.in_sight[:, ::-1])


def turning_shade(landmarks: np.ndarray) -> np.ndarray:
    """(576,): each vertex's brightness over what it has from the front. Skin darkens as it turns away."""
    pose = head_pose(landmarks)
    shape = with_collar(pose.remove(landmarks))
    now, frontal = (np.hypot(facing(each).clip(0), GRAZING) for each in (shape @ pose.rotation.T, shape))
    return (now / frontal) ** FALL_OFF


def unwrapped(view: Portrait, size: int) -> Unwrapped:
    vertices, width = head_vertices(view.tracked), view.face_width
    x, y, z, squareness, shade = on_skin(
        np.column_stack([vertices, facing(vertices), turning_shade(view.tracked)]), PLACES_SIZE
    )
    # Sampled from a copy that is no finer than the skin, or it would alias.
    grid = Grid.over(view.head_box, max(width * 2 / head_model().scale / size, 1))
    colours = as_floats(
        cv2.resize(view.colours[view.head_box], (grid.width, grid.height), interpolation=cv2.INTER_AREA)
    )
    places = grid.place(np.dstack([x, y]).reshape(-1, 2)).reshape(*x.shape, 2).astype(np.float32)
    pixels = look_up(colours, cv2.resize(places, (size, size)), cv2.INTER_CUBIC).clip(0, 1)
    pixels /= cv2.merge([cv2.resize(shade, (size, size))] * 3)

    x, y, z, squareness = (_small(each) for each in (x, y, z, squareness))
    places, to_crop = np.dstack([x, y]), unit_square(MAP_SIZE) @ face_crop(view.tracked, 2).inverse()
    nearest, on_head = draw_head(to_crop.in_space(vertices), vertices[:, 2], MAP_SIZE, MAP_SIZE)
    nearest = np.where(on_head > 0, nearest, np.float32(1e9))
    # The true nose may stand out a little beyond the tracked one, so what lies beside it is not sure.
    sure, likely = (
        smoothstep((z - look_up(depths, to_crop(places))) / width, *HIDDEN_DEPTH[::-1])
        for depths in (cv2.erode(nearest, np.ones((5, 5))), cv2.dilate(nearest, np.ones((3, 3))))
    )
    visible = ((places > 1) & (places < np.subtract(view.size, 1))).all(2).astype(np.float32)
    if view.alpha is not None:
        visible *= look_up(view.alpha, places) > 0.9
    matte = SkinMatte.of(view.rgb, view.tracked)
    reach = np.ones((2 * round(EDGE * width * len(matte.logits) / 2 / matte.crop.scale) + 1,) * 2)
    is_skin = smoothstep(matte._replace(logits=cv2.erode(matte.logits, reach)).at(places), 0.5, 0.9)
    # A statue or a drawing has no skin that the parser knows.
    is_skin = np.maximum(
        is_skin, _middle() * smoothstep(np.average(is_skin, weights=_middle() * likely + 1e-6), 0.6, 0.3)
    )
    # Half of a pair of glasses would look worse than all of it. A fringe or a hat above them is left out.
    kept = np.maximum(
        _features(0.0) * np.maximum(_below_brows(), smoothstep(matte.at(places), 0.5, 0.9)),
        np.maximum(_middle(), _features(0.07)) * _below_brows() * smoothstep(squareness, *KNOWN),
    )
    visible *= np.maximum(is_skin * _without_ears(), KEPT_ANYWAY * kept)
    quality, in_sight = (
        squareness.clip(0) * sure * visible,
        smoothstep(visible, 0, KEPT_ANYWAY) * likely * _middle(),
    )
    quality = cv2.erode(quality.astype(np.float32), np.ones((3, 3)))
    return Unwrapped(pixels, *(cv2.GaussianBlur(each, (0, 0), 1.2) for each in (quality, in_sight)))


def pooled(views: Sequence[Unwrapped]) -> Unwrapped:
    """The first view, with what the others and their mirror images show better, and the rest filled in."""
    whole = views[0]
    for view in views[1:]:
        whole = _united(whole, _matched(view, whole))
    whole = _clear_of_the_ridge(whole)
    return _filled(_united(whole, _matched(whole.mirrored(), whole)))


def completed(view: Unwrapped, whole: Unwrapped) -> np.ndarray:
    """A view's own pixels, in the broad light of the `whole`, which supplies the rest."""
    view = _matched(view, whole, BROAD_LIGHT)
    return _mixed(_matched(whole, view).pixels, view.pixels, np.maximum(view.known, view.in_sight))


def _preferred(view: Unwrapped, other: Unwrapped) -> np.ndarray:
    return smoothstep((view.quality + 1e-3) / (other.quality + 1e-3), *GIVING_WAY)


def _clear_of_the_ridge(view: Unwrapped) -> Unwrapped:
    """A side view without the shadow on the edge of its nose, which a mirror would double."""
    halves = view.quality.reshape(MAP_SIZE, 2, -1).sum((0, 2))
    side, size = np.clip(3 * (halves[1] - halves[0]) / (halves.sum() + 1e-6), -1, 1), len(view.pixels)
    across = np.linspace(-1, 1, size)
    places = np.arange(size) + side * RIDGE * size / 2 * np.exp(-np.square(across / (3 * RIDGE)))
    x, y = np.meshgrid(places.astype(np.float32), np.arange(size, dtype=np.float32))
    return view._replace(pixels=cv2.remap(view.pixels, x, y, cv2.INTER_CUBIC)) if abs(side) > 0.5 else view


def _united(view: Unwrapped, other: Unwrapped) -> Unwrapped:
    share = cv2.GaussianBlur(_preferred(view, other), (0, 0), 1.5)
    quality = other.quality + share * (view.quality - other.quality)
    return view._replace(pixels=_mixed(other.pixels, view.pixels, share), quality=quality)


def _matched(view: Unwrapped, target: Unwrapped, sigma: float = LIGHT) -> Unwrapped:
    """The view, times the smooth gain that gives it the target's colours where both see the skin."""
    both = smoothstep(np.minimum(view.quality, target.quality), 0.15, 0.5) * (1 - _features(0.02)) + 1e-4
    ratio = np.log((_small(target.pixels) + BLACK) / (_small(view.pixels) + BLACK))
    gain = np.exp(_smooth(ratio, both, sigma))
    return view._replace(pixels=view.pixels * cv2.resize(gain, view.pixels.shape[:2]))


def _filled(view: Unwrapped) -> Unwrapped:
    """What no view shows takes the colour of the skin beside it, and copies of its pores or its beard."""
    size, plain = view.pixels.shape[:2], 1 - _features(0.03)
    known = view.known
    colours = cv2.resize(_smooth(_small(view.pixels), known * view.quality * plain, FILL), size)
    grey = cv2.cvtColor(view.pixels, cv2.COLOR_RGB2GRAY) + BLACK
    detail = grey / cv2.GaussianBlur(grey, (0, 0), PORES * size[0] / 2) - 1
    deepest = DEEPEST_PORE * cv2.resize(
        _smooth(_small(np.abs(detail))[..., None].repeat(3, 2), known * plain, LIGHT)[..., 0], size
    )
    detail = np.minimum(np.maximum(detail, -deepest), deepest) * cv2.resize(known * plain, size)
    borrowed = look_up(detail, cv2.resize(_donors(known > 0.7), size) * np.float32(size[0] / MAP_SIZE))
    return view._replace(pixels=_mixed(colours * cv2.merge([1 + borrowed] * 3), view.pixels, known))


def _donors(known: np.ndarray) -> np.ndarray:
    """(S, S, 2): for each pixel, a known one at about its height. They go to and fro, so have no seam."""
    band, middle = DONOR_BAND * MAP_SIZE / 2, MAP_SIZE / 2

    def within(places: np.ndarray, edge: np.ndarray | float) -> np.ndarray:
        return np.where(places > edge, edge - band + np.abs((places - edge) % (2 * band) - band), places)

    x, y = np.meshgrid(*[np.arange(MAP_SIZE) + 0.5 - middle] * 2)
    rows = np.flatnonzero(known.mean(1) >= min(DONOR_BAND, known.mean(1).max()))
    y = np.where(y < 0, -within(-y, middle - rows[0]), within(y, rows[-1] - middle))
    reach = cv2.GaussianBlur((known * np.abs(x)).max(1, keepdims=True), (0, 0), 4)[:, 0]
    x = np.sign(x) * within(np.abs(x), np.interp(y + middle, np.arange(MAP_SIZE), reach) - 2)
    return (np.dstack([x, y]) + middle).astype(np.float32)


def _smooth(image: np.ndarray, weight: np.ndarray, sigma: float) -> np.ndarray:
    """The local mean of a map where `weight` is high, carried on over the rest."""
    weight = weight.astype(np.float32)
    total, support = (
        cv2.GaussianBlur(each, (0, 0), sigma * MAP_SIZE / 2) for each in (image * weight[..., None], weight)
    )
    return fill_in(
        total / (support[..., None] + 1e-9), smoothstep(support / (support.max() + 1e-9), 0.02, 0.3)
    )


def _mixed(under: np.ndarray, paint: np.ndarray, share: np.ndarray) -> np.ndarray:
    return over(under, paint, cv2.resize(share.astype(np.float32), under.shape[:2]))


def _small(image: np.ndarray) -> np.ndarray:
    return cv2.resize(image, (MAP_SIZE, MAP_SIZE), interpolation=cv2.INTER_AREA)


@cache
def _features(grow: float) -> np.ndarray:
    return skin_region((*BROWS, *EYE_SOCKETS, LIPS, NOSTRILS), grow, MAP_SIZE)


@cache
def _middle() -> np.ndarray:
    return smoothstep(on_skin(beyond_outline(), MAP_SIZE)[0], *MIDDLE)


@cache
def _below_brows() -> np.ndarray:
    heights = np.linspace(-1, 1, MAP_SIZE)[:, None] - head_model().layout[BROWS, 1].mean()
    return smoothstep(heights, -0.01, 0.03)


@cache
def _without_ears() -> np.ndarray:
    beyond, level = on_skin(np.column_stack([beyond_outline(), ear_level()]), MAP_SIZE)
    return 1 - level * smoothstep(beyond, 0.03, 0.08)

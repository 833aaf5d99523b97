"""What a shot remembers of each control that is baked. Frames count from the start of the source's media."""

from dataclasses import asdict, dataclass
from typing import Any

from .. import compat
from ..compat import Strip
from ..strips import keyframes, links
from .properties import BAKE_ANCHOR


@dataclass(frozen=True)
class Bake:
    start: int
    stop: int
    keys: list[tuple[int, float]] | None = None
    """The curve as it was written. Facecast 0.2 did not keep it."""
    before: dict[str, Any] | None = None
    """What the control was: its value, its keyframes, and whether a driver or modifiers had a say."""

    @property
    def frames(self) -> range:
        return range(self.start, self.stop)


def of(strip: Strip) -> dict[str, Bake]:
    """By the name of each control's property."""
    known = links.memory(strip).get("bakes", {}) if strip.facecast.baked else {}
    return {path: Bake(**data) for path, data in known.items()}


def frames(strip: Strip) -> dict[str, range]:
    return {path: bake.frames for path, bake in of(strip).items()}


def store(strip: Strip, bakes: dict[str, Bake]) -> None:
    links.remember(strip, bakes={path: asdict(bake) for path, bake in bakes.items()} or None)
    strip.facecast.baked = bool(bakes)
    keyframes.clear(strip, BAKE_ANCHOR)
    if bakes:
        anchor = keyframes.write(strip, BAKE_ANCHOR, {compat.timing(strip).media_start: 0})
        anchor.hide = anchor.lock = True


def keep_in_step(strip: Strip) -> None:
    """A slip moves the picture and leaves the keyframes. The anchor is one of them, and tells by how much."""
    if anchor := keyframes.keyed_curve(strip, BAKE_ANCHOR):
        for point in anchor.keyframe_points[:1]:
            keyframes.shift(strip, compat.timing(strip).media_start - point.co.x, (*of(strip), BAKE_ANCHOR))

"""Finding room on the timeline."""

from collections.abc import Iterator
from typing import Any

from ...engine.core.errors import FacecastError
from .. import compat
from ..compat import Strip


def _during(container: Any, frames: range) -> Iterator[Strip]:
    for strip in compat.strips_in(container):
        time = compat.timing(strip)
        if time.left < frames.stop and frames.start < time.right:
            yield strip


def is_empty(container: Any, frames: range, number: int, ignoring: Strip | None = None) -> bool:
    return all(strip.channel != number or strip == ignoring for strip in _during(container, frames))


def has_picture(source: Strip, frames: range, below: int) -> bool:
    """Whether anything but its own results shows between the source and that channel."""
    between = (s for s in _during(compat.container_of(source), frames) if source.channel < s.channel < below)
    return any(s.type != "SOUND" and not s.mute and not s.facecast.link.role for s in between)


def free(container: Any, frames: range, lowest: int) -> int:
    """The first channel from `lowest` up that is visible, unlocked, and empty during `frames`."""
    for number in range(lowest, compat.TOP_CHANNEL):
        channel = container.channels[number]
        if not (channel.mute or channel.lock) and is_empty(container, frames, number):
            return number
    raise FacecastError(f"No channel from {lowest} up is free for the result: move the strip down")


def above_all(meta: Strip, ignoring: Strip | None = None) -> int:
    """The channel over all that the meta holds."""
    highest = max(strip.channel for strip in compat.strips_in(meta) if strip != ignoring)
    return free(meta, range(0), highest + 1)
